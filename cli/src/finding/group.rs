//! Telling apart the bugs behind one signature, by what their reduced cases contain.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shadersmith::Case;
use shadersmith::check::{self, Kind, Signature};
use shadersmith::ir::{ConstructKind, Deref, InstKind, Op};

/// The passes, operations and constructs that a reduced case still needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group(pub BTreeSet<String>);

impl Group {
    /// An outside compiler's wrong result, hang, bare signal or unknown error says nothing of its cause.
    pub fn applies_to(signature: &Signature) -> bool {
        let is_silent = match signature.kind {
            Kind::Miscompile | Kind::Hang => true,
            Kind::Crash => signature.symptom.starts_with("SIG"),
            Kind::Rejected => signature.symptom.ends_with("ERROR_UNKNOWN"),
            _ => false,
        };
        is_silent && signature.target != check::OPTIMIZER
    }

    pub fn of(signature: &Signature, reduced: &Case) -> Option<Self> {
        if !Self::applies_to(signature) {
            return None;
        }
        let mut parts: BTreeSet<String> = reduced.passes.iter().cloned().collect();
        for function in reduced.module.functions.values() {
            function.for_each_inst(|_, _, inst| parts.extend(name(&inst.kind)));
            function.body.for_each_construct(&mut |_, construct| {
                parts.insert(String::from(match construct.kind {
                    ConstructKind::If { .. } => "if",
                    ConstructKind::Switch { .. } => "switch",
                    ConstructKind::Loop { .. } => "loop",
                }));
            });
        }
        if parts.is_empty() {
            // An empty group would cover every other.
            parts.insert("plain memory access".into());
        }
        Some(Self(parts))
    }

    /// A case that contains all that a known bug needs is taken to be that bug, less well reduced.
    pub fn covers(known: Option<&Self>, other: Option<&Self>) -> bool {
        known.zip(other).is_none_or(|(known, other)| known.0.is_subset(&other.0))
    }
}

/// `None` for what nearly every case needs in order to read its inputs and show a result.
fn name(kind: &InstKind) -> Option<String> {
    Some(match kind {
        InstKind::Alu(alu) if matches!(alu.op, Op::Mov | Op::Vec2 | Op::Vec3 | Op::Vec4) => {
            return None;
        }
        InstKind::Alu(alu) => alu.op.to_string(),
        InstKind::Texture(access) => access.op.to_string(),
        InstKind::Atomic { op, .. } => format!("atomic {op}"),
        InstKind::Image(_) => "image".into(),
        InstKind::Deref(Deref::Cast { .. }) => "cast".into(),
        InstKind::SelectPointer { .. } => "select_pointer".into(),
        InstKind::Copy { .. } => "copy".into(),
        InstKind::Call { .. } => "call".into(),
        InstKind::Derivative { .. } => "derivative".into(),
        InstKind::Barrier(_) => "barrier".into(),
        InstKind::Undef => "undef".into(),
        _ => return None,
    })
}
