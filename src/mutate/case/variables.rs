//! Mutations of variables, and new variables for other mutations.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::{Point, update_pointer_types};
use crate::ir::{Deref, Input, InstKind, Lanes, Mode, Scalar, Type, Value, VarId, Variable};

/// The modes in which one invocation, or one workgroup, keeps values of its own.
pub(super) const TEMPORARY: [Mode; 3] = [Mode::FunctionTemp, Mode::ShaderTemp, Mode::Shared];
/// The modes that take their values from the case's data.
pub(super) const SUPPLIED: [Mode; 3] = [Mode::Uniform, Mode::Ubo, Mode::Ssbo];

/// Moves a variable to another kind of storage that can hold it.
pub fn change_mode(mutant: &mut Mutant) -> Option<()> {
    let (at, var) = mutant.named_variable()?;
    let old = mutant.case.module.variables[var].mode;
    let family = [TEMPORARY, SUPPLIED].into_iter().find(|family| family.contains(&old))?;
    let mode = mutant.pick(family.into_iter().filter(|&mode| mode != old))?;
    mutant.set_mode(at, var, mode);
    mutant.update_pointers();
    Some(())
}

/// Makes an array one element longer or shorter, or makes a variable a part of a larger one.
pub fn change_type(mutant: &mut Mutant) -> Option<()> {
    let (_, var) = mutant.named_variable()?;
    let (old, step) = (mutant.case.module.variables[var].ty, [-1, 1][mutant.below(2)]);
    if let Type::Array(id) = old
        && mutant.one_in(2)
    {
        let types = &mut mutant.case.module.types;
        let (element, length) = types.array_parts(id);
        let ty = types.array(element, length.checked_add_signed(step).filter(|&new| new > 0)?);
        mutant.set_type(var, ty);
        mutant.update_pointers();
        return Some(());
    }
    let ty = Some(mutant.holder(old)).filter(|&ty| ty != old)?;
    let parts = Vec::from_iter(mutant.case.module.types.parts(ty));
    let part = mutant.pick(parts).filter(|part| part.ty == old)?;
    mutant.set_type(var, ty);
    let module = &mut mutant.case.module;
    for function in module.functions.values_mut() {
        function.rewrite(|cursor, id| {
            let inst = &cursor.function.insts[id];
            if let (InstKind::Deref(Deref::Var(named)), Some(dest)) = (&inst.kind, inst.dest)
                && *named == var
            {
                let whole = cursor.var(var, &module.variables[var]);
                let pointer = cursor.part(whole, part);
                cursor.replace(dest.id, pointer.src());
                cursor.remove();
            }
        });
    }
    Some(())
}

/// Switches `precise`, or gives a variable an initializer or takes it away.
pub fn change_flags(mutant: &mut Mutant) -> Option<()> {
    let (_, var) = mutant.named_variable()?;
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
    /// A variable, and a point at which the code names it.
    fn named_variable(&mut self) -> Option<(Point, VarId)> {
        let (at, id) =
            self.instruction(|inst| matches!(inst.kind, InstKind::Deref(Deref::Var(_))))?;
        let InstKind::Deref(deref) = self.function(at).insts[id].kind else { return None };
        Some((at, deref.variable()?))
    }

    /// Inserts a deref of a whole variable.
    pub(super) fn pointer_to(&mut self, at: &mut Point, var: VarId) -> Value {
        let variable = self.case.module.variables[var].clone();
        self.build(at, |builder| builder.var(var, &variable))
    }

    /// Declares a variable, as a local of the function at a point if its mode says so, and gives a
    /// pointer to it.
    pub(super) fn declare(&mut self, at: &mut Point, variable: Variable) -> Value {
        let is_local = variable.mode == Mode::FunctionTemp;
        let var = self.case.module.declare(variable);
        if is_local {
            self.function(*at).locals.push(var);
        }
        self.pointer_to(at, var)
    }

    /// Declares a variable that starts with `pattern` over and over, or with any values, as far as
    /// its mode lets it start with something.
    pub(super) fn variable(
        &mut self,
        at: &mut Point,
        mode: Mode,
        ty: Type,
        pattern: Option<&[u64]>,
    ) -> Value {
        let mut contents = self.lanes(ty).unwrap_or_default();
        if let Some(pattern) = pattern {
            // One lane may keep another value, so that reading the wrong part shows.
            let odd = self.below(2 * contents.len()).max(pattern.len());
            for (index, lane) in contents.iter_mut().enumerate().filter(|&(index, _)| index != odd)
            {
                *lane = pattern[index % pattern.len()];
            }
        }
        let mut variable = Variable::new("", mode, ty);
        let is_float = |ty: Type| ty.scalar().is_some_and(Scalar::is_float);
        let has_floats = self.case.module.types.any_part(ty, &is_float);
        variable.precise = has_floats && !mode.is_read_only() && self.one_in(3);
        if SUPPLIED.contains(&mode) {
            let var = self.case.module.variables.next_key();
            self.case.data.insert(var, Input::Lanes(Lanes(contents.to_vec())));
        } else if mode != Mode::Shared && !contents.is_empty() {
            variable.initializer = Some(contents[..].into());
        }
        self.declare(at, variable)
    }

    /// A type that is `ty`, or an array or struct of it, at any depth.
    pub(super) fn holder(&mut self, ty: Type) -> Type {
        let count = 1 + self.below(3);
        let outer = match self.below(5) {
            0 | 1 => return ty,
            2 => self.case.module.types.structure(&vec![ty; count]),
            _ => self.case.module.types.array(ty, 1 + count as u32),
        };
        if self.one_in(3) { self.holder(outer) } else { outer }
    }

    /// Gives a variable a type whose lanes repeat those that it has, and repeats its values to match.
    fn set_type(&mut self, var: VarId, ty: Type) {
        let module = &mut self.case.module;
        let (lanes, variable) = (module.types.lane_count(ty) as usize, &mut module.variables[var]);
        variable.ty = ty;
        let resized = |old: &[u64]| old.iter().copied().cycle().take(lanes).collect::<Vec<_>>();
        variable.initializer = variable.initializer.as_deref().map(|old| resized(old).into());
        if let Some(Input::Lanes(Lanes(data))) = self.case.data.get_mut(&var) {
            *data = resized(data);
        }
    }

    /// Gives a variable another mode. A local belongs to the function at a point.
    pub(super) fn set_mode(&mut self, at: Point, var: VarId, mode: Mode) {
        let module = &mut self.case.module;
        module.retain_variables(|other, _| other != var);
        match mode.list() {
            Some(list) => module.list_mut(list).push(var),
            None => module.functions[at.function].locals.push(var),
        }
        let variable = &mut module.variables[var];
        (variable.mode, variable.layout, variable.spelling) = (mode, None, Default::default());
        variable.initializer.take_if(|_| mode == Mode::Shared);
    }

    /// Brings pointers up to date with the modes and types of their variables.
    pub(super) fn update_pointers(&mut self) {
        let module = &mut self.case.module;
        for function in module.functions.values_mut() {
            update_pointer_types(function, &module.variables);
        }
    }
}
