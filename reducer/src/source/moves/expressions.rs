//! Moves that replace an expression by a simpler one of its type.
//!
//! An optimizer folds constants, and the bug often goes with them. So an operand or a variable is
//! offered as well as a literal.

use std::cmp::Reverse;

use crate::source::analysis::{Program, Type};
use crate::source::edit::Change;
use crate::source::syntax::{Kind, NodeId};
use crate::source::value::Value;

/// How many operands are tried in the place of one expression.
const MOST_OPERANDS: usize = 6;
/// How many variables of the file, and how many of the function, are considered for one expression.
const NEAREST_VARIABLES: usize = 12;
/// How many of the variables considered are tried in the place of one expression.
const MOST_VARIABLES: usize = 3;

fn literal(program: &Program, id: NodeId, is_one: bool) -> Option<Change> {
    let is_useful =
        program.tree.parent(id).kind != Kind::Statement && program.kind(id) != Kind::Literal;
    Some(vec![
        program.replace(id, program.literal(&program.types[id], is_one).filter(|_| is_useful)?),
    ])
}

/// Replaces a whole initializer, or a whole value that is stored or returned, by a literal. The
/// declarations that only this value needed are then swept.
pub(super) fn literals_for_roots(program: &Program) -> Vec<Change> {
    let is_constant = program.constants();
    let is_root = |&id: &NodeId| match program.tree.parent(id).kind {
        Kind::Variable | Kind::Return | Kind::Assignment => program.types[id] != Type::Unknown,
        _ => false,
    };
    program
        .reads()
        .filter(|&id| !is_constant[id])
        .filter(is_root)
        .filter_map(|id| literal(program, id, true))
        .collect()
}

/// Replaces an expression by 1. This is tried before 0, since a compiler folds a product with 0 and
/// drops the other operand.
pub(super) fn ones(program: &Program) -> Vec<Change> {
    program.reads().filter_map(|id| literal(program, id, true)).collect()
}

pub(super) fn zeros(program: &Program) -> Vec<Change> {
    program.reads().filter_map(|id| literal(program, id, false)).collect()
}

pub(super) fn operands(program: &Program) -> Vec<Change> {
    hoist(program, 1..=1)
}

/// Replaces an expression by an operand two to four levels below it. This helps where a direct
/// operand would need a conversion, and so save nothing.
pub(super) fn distant_operands(program: &Program) -> Vec<Change> {
    hoist(program, 2..=4)
}

/// Replaces each expression by those that are so many levels below it.
fn hoist(program: &Program, depths: std::ops::RangeInclusive<usize>) -> Vec<Change> {
    let (is_constant, mut changes) = (program.constants(), Vec::new());
    for id in program.reads() {
        if program.kind(id) == Kind::Parentheses {
            changes.push(vec![program.replace(id, program.value(id))]);
            continue;
        }
        let (mut level, mut found) = (vec![id], Vec::new());
        for depth in 1..=*depths.end() {
            level = level.iter().flat_map(|&inner| program.operands(inner)).collect();
            level.retain(|&operand| !is_constant[operand] || is_constant[id]);
            level.sort_by_key(|&operand| Reverse(program.span(operand).len()));
            level.truncate(MOST_OPERANDS);
            if depths.contains(&depth) {
                found.extend(&level);
            }
        }
        // Only a variable can be an argument that is written to, so a statement's call is left whole.
        let is_statement = program.tree.parent(id).kind == Kind::Statement;
        found.retain(|&operand| !is_statement || program.kind(operand) == Kind::Call);
        for operand in found.into_iter().take(MOST_OPERANDS) {
            changes.extend(substitutions(program, id, program.value(operand)));
        }
    }
    changes
}

/// The ways to put a value in an expression's place: as it is, where any type may do, and converted.
fn substitutions(program: &Program, id: NodeId, value: Value) -> Vec<Change> {
    let parent = program.tree[id].parent;
    let takes_other_types = program.is_constructor(parent)
        || matches!(program.kind(parent), Kind::Binary | Kind::Statement | Kind::Member);
    let is_other = value.ty.numeric().is_some() && value.ty != program.types[id];
    let as_it_is = (takes_other_types && is_other).then(|| program.replace(id, value.clone()));
    as_it_is
        .into_iter()
        .chain(program.replace_converted(id, value))
        .map(|edit| vec![edit])
        .collect()
}

pub(super) fn variables(program: &Program) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    let is_usable =
        |&id: &NodeId| program.types[id].numeric().is_some() && program.scope(id).is_some();
    let (locals, globals): (Vec<_>, Vec<_>) = tree
        .all(Kind::Variable)
        .rev()
        .filter(is_usable)
        .partition(|&id| program.functions[id].is_some());
    for id in
        program.reads().filter(|&id| program.functions[id].is_some() && program.span(id).len() > 1)
    {
        let Some(wanted) = program.types[id].numeric() else { continue };
        let earlier = &locals[..locals.partition_point(|&local| local < id)];
        let near = globals
            .iter()
            .take(NEAREST_VARIABLES)
            .chain(earlier.iter().rev().take(NEAREST_VARIABLES));
        let mut near: Vec<_> = near
            .copied()
            .filter(|&variable| program.is_visible(variable, tree[id].span.start))
            .collect();
        near.sort_by_key(|&variable| {
            program.types[variable].numeric().is_none_or(|own| !own.suits(wanted, program.language))
        });
        for variable in near.into_iter().take(MOST_VARIABLES) {
            let value = Value::text(program.head(variable), program.types[variable].clone());
            changes.extend(program.replace_converted(id, value).map(|edit| vec![edit]));
        }
    }
    changes
}
