//! Constant globals: for variables that nothing writes, and for literals and expressions of them.
//!
//! Each is an [`Idiom::Constant`] where it is used, and the printer declares it.

use rustc_hash::FxHashSet;

use super::Tree;
use super::walk::for_each_stmt;
use crate::emit::source::tree::{Body, ExprId, Idiom, Kind, Stmt};
use crate::ir::{
    Defs, InstKind, List, Mode, Module, Op, Scalar, Spelling, Src, Type, Types, VarId,
};

/// People write integers up to this one as they are, and give names to other numbers.
const LARGEST_UNNAMED: u64 = 4;

/// Leaves [`Spelling::Constants`] only on the variables that can be constants, and takes those out
/// of their lists. The module's pointers must have been lowered.
pub fn find_constant_variables(module: &mut Module) {
    if module.variables.values().all(|variable| !variable.spelling.contains(Spelling::Constants)) {
        return;
    }
    let mut written = FxHashSet::default();
    for function in module.functions.values() {
        let defs = Defs::new(function);
        let mut write = |pointer: Src| written.extend(defs.root(function, pointer.value));
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Load { .. } | InstKind::Deref(_) => {}
            InstKind::Copy { to, .. } => write(to),
            ref kind => kind.for_each_src(&mut write),
        });
    }
    for (var, variable) in &mut module.variables {
        let is_constant = matches!(variable.mode, Mode::ShaderTemp | Mode::FunctionTemp)
            && !written.contains(&var)
            && (variable.initializer.as_deref())
                .is_some_and(|lanes| is_plain(&module.types, variable.ty, lanes));
        if !is_constant {
            variable.spelling -= Spelling::Constants;
        }
    }
    let is_kept =
        |module: &Module, var: VarId| !module.variables[var].spelling.contains(Spelling::Constants);
    let mut globals = std::mem::take(module.list_mut(List::Globals));
    globals.retain(|&var| is_kept(module, var));
    *module.list_mut(List::Globals) = globals;
    for id in module.functions.keys() {
        let mut locals = std::mem::take(&mut module.functions[id].locals);
        locals.retain(|&var| is_kept(module, var));
        module.functions[id].locals = locals;
    }
}

/// Whether every lane can be written in digits. Any other float is made from its bits by a function,
/// which is no constant expression.
pub fn is_plain(types: &Types, ty: Type, lanes: &[u64]) -> bool {
    let is_plain = |(scalar, &bits): (Scalar, &u64)| {
        !scalar.is_float() || bits == 0 || (scalar.decode_float(bits) as f32).is_normal()
    };
    types.lane_types(ty).into_iter().zip(lanes).all(is_plain)
}

impl Tree<'_> {
    /// The value of a variable that [`find_constant_variables`] found.
    pub fn constant_variable(&mut self, var: VarId) -> Option<ExprId> {
        let variable = &self.program.module.variables[var];
        let is_constant = variable.spelling.contains(Spelling::Constants);
        let lanes = variable.initializer.as_deref().filter(|_| is_constant)?;
        let literal = self.expr(variable.ty, Kind::Literal(lanes.into()), &[]);
        Some(self.wrap(Idiom::Constant, literal))
    }

    /// Names the literals and constant expressions of a function. They were constant expressions
    /// already, so a front end can reject nothing new.
    pub(super) fn name_constants(&mut self, body: &mut Body) {
        let name_operands = |tree: &mut Self, kind: &Kind, operands: &mut [ExprId]| {
            // Other kinds may need an operand to be a literal, as a texture's offset must be.
            let takes_names = matches!(kind, Kind::Op(_) | Kind::Index | Kind::Call(_))
                || matches!(kind, Kind::Idiom(idiom) if !matches!(idiom, Idiom::Constant | Idiom::Abstract));
            if takes_names {
                for operand in operands {
                    *operand = tree.named(*operand);
                }
            }
        };
        for_each_stmt(body, &mut |stmt| {
            let assigns = matches!(stmt, Stmt::Declare(..) | Stmt::Assign(..) | Stmt::Return(_));
            for operand in stmt.operands_mut() {
                *operand = self.rebuild(*operand, &name_operands);
                if assigns {
                    *operand = self.named(*operand);
                }
            }
        });
    }

    fn named(&mut self, id: ExprId) -> ExprId {
        let expr = self.at(id);
        let is_small = |id| matches!(self.at(id).literal(), Some([..=LARGEST_UNNAMED]));
        let deserves_name = match expr.kind {
            Kind::Literal(_) => !is_small(id) && !expr.ty.is_aggregate(),
            Kind::Idiom(Idiom::Abstract) => !is_small(expr.operands[0]),
            ref kind => matches!(kind, Kind::Op(_)),
        };
        if deserves_name && self.is_foldable(id) { self.wrap(Idiom::Constant, id) } else { id }
    }

    /// Whether every language takes an expression as the value of a constant. It must also be
    /// harmless to evaluate, since it may come from code that never runs.
    fn is_foldable(&self, id: ExprId) -> bool {
        use Op::*;
        let expr = self.at(id);
        let from = || self.at(expr.operands[0]).shape().scalar;
        let folds = match expr.kind {
            Kind::Literal(ref lanes) => is_plain(&self.program.module.types, expr.ty, lanes),
            Kind::Idiom(Idiom::Constant) => return true,
            Kind::Idiom(Idiom::Abstract | Idiom::Implicit) | Kind::Swizzle(_) => true,
            Kind::Op(Convert | Bitcast) => !from().is_float() && !expr.shape().scalar.is_float(),
            // HLSL rounds a `double` in a helper function.
            Kind::Op(Ffloor | Fceil) => from() != Scalar::F64,
            Kind::Op(Idiv | Irem) => !from().is_signed(),
            // GLSL has functions for these on vectors, and does not promise that those are constant.
            #[rustfmt::skip]
            Kind::Op(
                Select | Not | And | Or | Xor | Xnor | Ieq | Ine | Ilt | Ile | Igt | Ige | Feq | Fne
                    | Flt | Fle | Fgt | Fge
            ) => expr.shape().lanes == 1,
            #[rustfmt::skip]
            ref kind => matches!(kind, Kind::Op(
                Vec2 | Vec3 | Vec4 | Mat2 | Mat3 | Mat4 | Ineg | Iabs | Iadd | Isub | Imul | Imin
                    | Imax | Iclamp | Inot | Iand | Ior | Ixor | Ishl | Ishr | Fneg | Fabs | Fadd
                    | Fsub | Fmul | Fscale | Fmin | Fmax | Fclamp
            )),
        };
        folds && expr.operands.iter().all(|&operand| self.is_foldable(operand))
    }
}
