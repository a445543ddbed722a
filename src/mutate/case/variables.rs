//! Mutations of variables.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::update_pointer_types;
use crate::ir::{Defs, Input, InstKind, Lanes, Mode, Scalar, Type, VarId, Variable};

/// The modes in which one invocation, or one workgroup, keeps values of its own.
const TEMPORARY: [Mode; 3] = [Mode::FunctionTemp, Mode::ShaderTemp, Mode::Shared];
/// The modes that take their values from the case's data.
const SUPPLIED: [Mode; 3] = [Mode::Uniform, Mode::Ubo, Mode::Ssbo];

/// Makes an operand come from a new variable, or from an element of a new array. The variable is
/// either written just before, or holds from the start the value that the operand first had.
pub fn through_memory(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|ty| ty.shape().is_some())?;
    let (at, element) = (&mut operand.at, operand.ty.data()?);
    let length = mutant.below(5) as u32;
    let ty = if length == 0 { element } else { mutant.case.module.types.array(element, length) };
    let mode = *mutant.pick(TEMPORARY.iter().chain(&SUPPLIED))?;
    let is_written = mode == Mode::Shared || (!mode.is_read_only() && mutant.one_in(2));

    let function = mutant.function(*at);
    let definition = Defs::new(function).inst(operand.src.value);
    let known = mutant.counts.first_value(at.function, definition).and_then(|lanes| {
        let picked = operand.src.swizzle().map_or(vec![0], |swizzle| swizzle.lanes().collect());
        picked.into_iter().map(|lane| lanes.get(usize::from(lane)).copied()).collect()
    });
    let one: Vec<u64> = known.or_else(|| Some(mutant.lanes(element)?.to_vec()))?;
    let mut contents = one.repeat(length.max(1) as usize);
    if length > 1 && mutant.one_in(2) {
        let lane = mutant.below(contents.len());
        contents[lane] = mutant.lane(element.scalar()?);
    }

    let mut variable = Variable::new("", mode, ty);
    if SUPPLIED.contains(&mode) {
        mutant
            .case
            .data
            .insert(mutant.case.module.variables.next_key(), Input::Lanes(Lanes(contents)));
    } else if mode != Mode::Shared {
        variable.initializer = Some(contents.into());
    }
    let mut pointer = mutant.declare(at, variable);
    if length > 0 {
        let existing =
            if mutant.one_in(2) { mutant.existing(*at, Scalar::U32.into()) } else { None };
        let constant = mutant.below(length as usize) as u32;
        pointer = mutant.build(at, |builder| {
            let index = existing.unwrap_or_else(|| builder.index(constant).src());
            builder.element(pointer, index, element)
        });
    }
    let loaded = mutant.build(at, |builder| {
        if is_written {
            builder.store(pointer, operand.src);
        }
        builder.load(pointer)
    });
    mutant.set_operand(operand, loaded.src());
    Some(())
}

/// Moves a variable to another kind of storage that can hold it.
pub fn change_mode(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant.instruction(
        |inst| matches!(inst.kind, InstKind::Deref(deref) if deref.variable().is_some()),
    )?;
    let InstKind::Deref(deref) = mutant.function(at).insts[id].kind else { return None };
    let var = deref.variable()?;
    let old = mutant.case.module.variables[var].mode;
    let family = [TEMPORARY, SUPPLIED].into_iter().find(|family| family.contains(&old))?;
    let mode = mutant.pick(family.into_iter().filter(|&mode| mode != old))?;

    let module = &mut mutant.case.module;
    module.retain_variables(|other, _| other != var);
    match mode.list() {
        Some(list) => module.list_mut(list).push(var),
        None => module.functions[at.function].locals.push(var),
    }
    let variable = &mut module.variables[var];
    (variable.mode, variable.layout) = (mode, None);
    variable.initializer.take_if(|_| mode == Mode::Shared);
    mutant.update_pointers();
    Some(())
}

/// Makes an array variable one element longer or shorter.
pub fn change_length(mutant: &mut Mutant) -> Option<()> {
    let var = mutant.variable(|variable| matches!(variable.ty, Type::Array(_)))?;
    let (step, module) = ([-1, 1][mutant.below(2)], &mut mutant.case.module);
    let (element, length) = module.types.elements(module.variables[var].ty)?;
    let ty = module.types.array(element, length.checked_add_signed(step)?);
    let (lanes, variable) = (module.types.lane_count(ty) as usize, &mut module.variables[var]);
    variable.ty = ty;
    let resized = |old: &[u64]| old.iter().copied().cycle().take(lanes).collect::<Vec<_>>();
    variable.initializer = variable.initializer.as_deref().map(|old| resized(old).into());
    if let Some(Input::Lanes(Lanes(data))) = mutant.case.data.get_mut(&var) {
        *data = resized(data);
    }
    mutant.update_pointers();
    Some(())
}

/// Switches `precise`, or gives a variable an initializer or takes it away.
pub fn change_flags(mutant: &mut Mutant) -> Option<()> {
    let var = mutant.variable(|variable| !variable.mode.is_read_only())?;
    let lanes = mutant.lanes(mutant.case.module.variables[var].ty)?;
    let (switches_precise, variable) = (mutant.one_in(2), &mut mutant.case.module.variables[var]);
    if switches_precise {
        variable.precise = !variable.precise;
    } else {
        variable.initializer = variable.initializer.is_none().then(|| lanes[..].into());
    }
    Some(())
}

impl Mutant<'_, '_> {
    fn variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<VarId> {
        let module = &self.case.module;
        let found = Vec::from_iter(module.declared().filter(|&var| wanted(&module.variables[var])));
        self.pick(found)
    }

    fn update_pointers(&mut self) {
        let module = &mut self.case.module;
        for function in module.functions.values_mut() {
            update_pointer_types(function, &module.variables);
        }
    }
}
