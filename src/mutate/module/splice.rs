//! Copying a function from another module, which may be of another stage.
//!
//! The donor's inputs, outputs and buffers become private variables, so the interface of the module
//! stays as it is. What only the donor's stage or resources allow, such as sampling a texture, is
//! left out, and a constant stands for its result.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;

use super::mutant::Mutant;
use super::operands::plain;
use super::operations::is_arithmetic;
use crate::choose::Choose;
use crate::spirv::{Function, Id, Inst, Module, Operand};

/// A longer function than this is not copied, or modules would grow quickly.
const MOST_INSTRUCTIONS: usize = 400;

/// Calls a copy of one of the donor's functions at some point, and uses something that it computes.
pub fn splice(mutant: &mut Mutant) -> Option<()> {
    let (donor, points) = (mutant.donor?, mutant.all_points());
    let is_short = |function: &&Function| {
        !function.blocks.is_empty() && function.end - function.start <= MOST_INSTRUCTIONS
    };
    let function = mutant.u.pick(donor.flow.functions.iter().filter(is_short))?;
    mutant.cursor = mutant.u.pick(points)?;
    let mut importer = Importer { donor, names: FxHashMap::default(), variables: Vec::new() };
    let body = importer.function(mutant, function)?;
    let Inst { id: callee, ty: returned, .. } = body[0];

    let mut arguments = Vec::new();
    for parameter in donor.insts[function.start..function.end]
        .iter()
        .filter(|inst| inst.op == Op::FunctionParameter)
    {
        arguments.push(match donor.def(parameter.ty).filter(|ty| ty.op == Op::TypePointer) {
            Some(pointer) => importer.variable(mutant, pointer)?,
            None => mutant.value(importer.names[&parameter.ty]),
        });
    }
    mutant.add_function(body);
    let mut variables = importer.variables;
    variables.retain(|&(_, ty)| mutant.shape(ty).is_some());
    for &(variable, ty) in &variables {
        let value = mutant.value(ty);
        mutant.store(variable, value);
    }
    let result = mutant.call(callee, returned, &arguments);
    if mutant.shape(returned).is_some() {
        return mutant.observe(result, returned);
    }
    // A shader writes its outputs last, so the last variables that it names are the likeliest.
    let (variable, ty) = mutant.u.pick(variables.into_iter().rev().take(2))?;
    let loaded = mutant.emit(Op::Load, ty, &[variable]);
    mutant.observe(loaded, ty)
}

struct Importer<'d> {
    donor: &'d Module,
    /// What stands for each of the donor's ids.
    names: FxHashMap<Id, Id>,
    /// The variables that the copy shares with its caller, with the types of what they hold.
    variables: Vec<(Id, Id)>,
}

impl Importer<'_> {
    /// A copy of a function, without its `OpFunctionEnd`.
    fn function(&mut self, mutant: &mut Mutant, function: &Function) -> Option<Vec<Inst>> {
        let (donor, mut body) = (self.donor, Vec::new());
        let insts = &donor.insts[function.start..function.end];
        self.names.extend(
            insts.iter().filter(|inst| inst.id != 0).map(|inst| (inst.id, mutant.draft.fresh())),
        );
        for inst in insts {
            let is_needed = inst.is_terminator()
                || matches!(inst.op, Op::Function | Op::FunctionParameter | Op::Phi);
            if let Some(copy) =
                portable(donor, inst).and_then(|inst| self.instruction(mutant, inst))
            {
                body.push(copy);
            } else if is_needed {
                return None;
            } else if donor.gives_data(inst)
                && let Some(ty) = self.id(mutant, inst.ty)
            {
                let constant = [Operand::Id(mutant.constant(ty))];
                body.push(Inst::new(Op::CopyObject, ty, self.names[&inst.id], &constant));
            } else {
                self.names.remove(&inst.id);
            }
        }
        Some(body)
    }

    /// An instruction with the ids that stand for its own, if all of them can be imported.
    fn instruction(&mut self, mutant: &mut Mutant, mut inst: Inst) -> Option<Inst> {
        let mut is_whole = true;
        inst.rename(|id| {
            let new = self.id(mutant, id);
            is_whole &= new.is_some();
            new.unwrap_or(id)
        });
        is_whole.then_some(inst)
    }

    /// What stands for an id. A type, a constant or a global variable is declared when it is first met.
    fn id(&mut self, mutant: &mut Mutant, id: Id) -> Option<Id> {
        if let Some(&name) = self.names.get(&id) {
            return Some(name);
        }
        let donor = self.donor;
        let at = donor.position(id).filter(|&at| donor.flow.function_at(at).is_none())?;
        let def = &donor[at];
        // A declaration that names a later one may be part of a cycle.
        if def.mentions().any(|part| donor.position(part) >= Some(at)) {
            return None;
        }
        let name = match plain(def.op).unwrap_or(def.op) {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                mutant.ty(donor.shape(id)?)
            }
            // Of all extended instructions, only GLSL's are portable.
            Op::ExtInstImport => mutant.glsl(),
            Op::TypePointer => {
                let pointee = self.id(mutant, def.word(1))?;
                mutant.pointer_type(own_class(def)?, pointee)
            }
            Op::Variable => self.variable(mutant, donor.def(def.ty)?)?,
            Op::Undef => {
                let ty = self.id(mutant, def.ty).filter(|_| donor.is_data(def.ty))?;
                mutant.null(ty)
            }
            op @ (Op::TypeArray | Op::TypeStruct) => {
                let copy = self.instruction(mutant, Inst::new(op, 0, 0, &def.operands))?;
                mutant.draft.declare_distinct(op, 0, &copy.operands)
            }
            op @ (Op::TypeVoid
            | Op::TypeMatrix
            | Op::TypeFunction
            | Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::ConstantComposite
            | Op::ConstantNull) => {
                let copy = self.instruction(mutant, Inst::new(op, def.ty, 0, &def.operands))?;
                mutant.draft.declare(op, copy.ty, &copy.operands)
            }
            _ => return None,
        };
        self.names.insert(id, name);
        Some(name)
    }

    /// A new variable for one of the donor's pointer types.
    fn variable(&mut self, mutant: &mut Mutant, pointer: &Inst) -> Option<Id> {
        let class = own_class(pointer)?;
        let ty = self.id(mutant, pointer.word(1))?;
        let initializer = mutant.constant(ty);
        let variable = mutant.variable(class, ty, Some(initializer));
        self.variables.push((variable, ty));
        Some(variable)
    }
}

/// The storage class that the copy of a pointer type has.
fn own_class(pointer: &Inst) -> Option<StorageClass> {
    match pointer.class().filter(|_| pointer.op == Op::TypePointer)? {
        StorageClass::Function => Some(StorageClass::Function),
        StorageClass::PhysicalStorageBuffer => None,
        _ => Some(StorageClass::Private),
    }
}

/// An instruction in a form that any shader may hold, with no hints or promises, if it has one.
fn portable(donor: &Module, inst: &Inst) -> Option<Inst> {
    let with = |operands: &[Operand]| Some(Inst::new(inst.op, inst.ty, inst.id, operands));
    let (operands, none) = (&inst.operands, Operand::Literal(0));
    match inst.op {
        Op::Function => with(&[none, operands[1]]),
        Op::SelectionMerge => with(&[operands[0], none]),
        Op::LoopMerge => with(&[operands[0], operands[1], none]),
        Op::Load => with(&operands[..1]),
        Op::Store => with(&operands[..2]),
        Op::FunctionParameter | Op::Label | Op::Variable => with(operands),
        Op::Branch | Op::BranchConditional | Op::Switch => with(operands),
        Op::Return | Op::ReturnValue | Op::Unreachable => with(operands),
        // Before SPIR-V 1.4, a selection needs a condition for each lane.
        Op::Select => {
            let condition = donor.shape(donor.def(inst.word(0))?.ty)?;
            with(operands)
                .filter(|_| donor.shape(inst.ty).is_some_and(|ty| ty.lanes == condition.lanes))
        }
        _ if inst.is_access_chain() => with(operands),
        _ if (inst.op == Op::Phi || is_arithmetic(donor, inst)) && donor.gives_data(inst) => {
            with(operands)
        }
        _ => None,
    }
}
