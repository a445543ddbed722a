//! Moves on single instructions.

use shadersmith::ir::{
    Alu, BlockId, Builder, Constant, Deref, FunctionId, Input, InstId, InstKind, Lanes, Mode, Op,
    Scalar, Src, Swizzle, Type, Value, ValueType, Variable,
};

use super::{Edit, Site, edit, instructions};
use crate::case::draft::{Draft, before};
use crate::case::{Candidate, size};

fn removal(Site { function, id, .. }: Site<'_>) -> Edit {
    edit(move |draft| draft.remove(function, id))
}

fn effects(base: &Candidate) -> impl Iterator<Item = Site<'_>> {
    instructions(base)
        .filter(|site| site.inst.kind.has_effect() && !matches!(site.inst.kind, InstKind::Jump(_)))
}

/// Instructions that compute a value of a type that has constants.
fn computations(base: &Candidate) -> impl Iterator<Item = (Site<'_>, Value, Type)> {
    instructions(base).filter(|site| !matches!(site.inst.kind, InstKind::Const(_))).filter_map(
        |site| {
            let value = site.inst.dest?;
            Some((
                site,
                value,
                value.ty.data().filter(|ty| ty.scalar().is_some() || ty.is_aggregate())?,
            ))
        },
    )
}

/// The first value that an instruction gave; zero if it never ran.
fn computed(base: &Candidate, site: Site<'_>, ty: Type) -> Constant {
    let lanes = base.counts().and_then(|counts| counts.first_value(site.function, site.id));
    lanes.map_or_else(|| splat(base, ty, 0), Into::into)
}

fn splat(base: &Candidate, ty: Type, number: i64) -> Constant {
    base.case.module.types.lane_types(ty).iter().map(|scalar| scalar.encode_int(number)).collect()
}

fn to_constant(Site { function, id, .. }: Site<'_>, lanes: Constant) -> Edit {
    edit(move |draft| *draft.kind(function, id) = InstKind::Const(lanes.clone()))
}

pub(super) fn remove_dead(base: &Candidate) -> Vec<Edit> {
    let dead = instructions(base).filter(|site| base.is_dead(site.function, site.id));
    dead.map(|Site { function, id, .. }| edit(move |draft| draft.release(function, id))).collect()
}

pub(super) fn remove_effects(base: &Candidate) -> Vec<Edit> {
    effects(base).map(removal).collect()
}

pub(super) fn remove_only_effects(base: &Candidate) -> Vec<Edit> {
    let edits = effects(base).map(removal).chain(freeze(base));
    let keeping = |inner: Edit| {
        edit(move |draft| {
            inner(draft);
            draft.sweeps = false;
        })
    };
    edits.map(keeping).collect()
}

/// Replaces each computed value by a constant: the first result that it had when the case ran. The
/// rest of the run then usually stays the same.
pub(super) fn freeze(base: &Candidate) -> Vec<Edit> {
    computations(base).map(|(site, _, ty)| to_constant(site, computed(base, site, ty))).collect()
}

pub(super) fn small_constants(base: &Candidate) -> Vec<Edit> {
    let each = |(site, _, ty)| [0, 1, 2].map(|number| to_constant(site, splat(base, ty, number)));
    computations(base).flat_map(each).collect()
}

/// As [`freeze`], but reads the value from a new uniform, to keep a bug that constant folding would
/// hide.
pub(super) fn read_input(base: &Candidate) -> Vec<Edit> {
    let each = |(site, value, ty): (Site<'_>, Value, Type)| {
        let (Site { function, block, id, .. }, lanes) = (site, computed(base, site, ty));
        // A buffer cannot hold a `bool`.
        let stored = match ty {
            Type::Shape(shape) if shape.scalar == Scalar::Bool => {
                Scalar::U32.by(shape.lanes).into()
            }
            _ => ty,
        };
        edit(move |draft| {
            let variable = Variable::new("in", Mode::Ubo, stored);
            let var = draft.case.module.declare(variable.clone());
            draft.case.data.insert(var, Input::Lanes(Lanes(lanes.to_vec())));
            let mut builder = before(draft.function(function), block, id);
            let pointer = builder.var(var, &variable);
            let mut input = builder.load(pointer);
            if stored != ty {
                input = builder.alu(Op::Convert, ty, &[input.src()]);
            }
            draft.replace(function, value.id, input.src());
        })
    };
    computations(base).map(each).collect()
}

/// Replaces a value by one of its own operands, or a load by what was stored through its pointer.
pub(super) fn forward(base: &Candidate) -> Vec<Edit> {
    let mut stored = rustc_hash::FxHashMap::default();
    let mut edits = Vec::new();
    for Site { function, inst, .. } in instructions(base).collect::<Vec<_>>().into_iter().rev() {
        let (defs, body) = (base.defs(function), &base.case.module.functions[function]);
        let mut sources = inst.kind.srcs();
        match inst.kind {
            InstKind::Store { pointer, value, .. } => {
                _ = stored.insert((function, defs.root(body, pointer.value)), value)
            }
            InstKind::Load { pointer } => {
                sources.extend(stored.get(&(function, defs.root(body, pointer.value))).copied())
            }
            _ => {}
        }
        let Some(value) = inst.dest else { continue };
        for src in sources.into_iter().filter_map(|src| src.fitted(defs.src_type(src), value.ty)) {
            let is_phi = inst.kind.is_phi();
            edits.push(edit(move |draft| {
                draft.replace(function, value.id, src);
                draft.needs_repair = is_phi;
            }));
        }
    }
    edits.reverse();
    edits
}

/// Replaces a value by one of the nearest earlier values that has, or can be swizzled to, its type.
pub(super) fn reuse(base: &Candidate) -> Vec<Edit> {
    const NEAREST: usize = 4;
    let values: Vec<_> =
        instructions(base).filter_map(|site| Some((site, site.inst.dest?))).collect();
    let mut edits = Vec::new();
    for (index, &(Site { function, .. }, value)) in values.iter().enumerate() {
        let earlier = values[index + 1..].iter().filter(|(site, _)| site.function == function);
        let earlier = earlier.filter_map(|(_, other)| other.src().fitted(other.ty, value.ty));
        edits.extend(
            earlier
                .take(NEAREST)
                .map(|src| edit(move |draft| draft.replace(function, value.id, src))),
        );
    }
    edits
}

/// Stores one value, or one lane of it, to a new output and removes existing writes of outputs, so
/// that the code which fed only those writes can be removed.
pub(super) fn observe(base: &Candidate) -> Vec<Edit> {
    let writes_output = |site: &Site<'_>| match site.inst.kind {
        InstKind::Store { pointer, .. }
        | InstKind::Copy { to: pointer, .. }
        | InstKind::Atomic { pointer, .. } => {
            let mode = base
                .defs(site.function)
                .value_type(pointer.value)
                .pointer()
                .map(|p| p.mode.storage());
            matches!(mode, Some(Mode::ShaderOut | Mode::Ssbo))
        }
        ref kind => matches!(kind, InstKind::Image(_)) && kind.has_effect(),
    };
    let writes: Vec<_> =
        effects(base).filter(writes_output).map(|site| (site.function, site.id)).collect();
    // Either all writes of outputs are removed or just one is, since the bug may be in another write.
    let singles =
        writes.iter().map(|&write| vec![write]).filter(|_| (2..=4).contains(&writes.len()));
    let choices: Vec<_> = [writes.clone()].into_iter().chain(singles).collect();

    let mut edits = Vec::new();
    for (Site { function, block, id, .. }, value, ty) in computations(base) {
        let lanes = ty.shape().filter(|shape| shape.lanes > 1).map_or(0, |shape| shape.lanes);
        let parts = (0..lanes).map(|lane| value.src().lane(lane)).chain([value.src()]);
        for src in parts {
            for dropped in &choices {
                let dropped = dropped.clone();
                edits.push(edit(move |draft| {
                    for &(holder, write) in dropped.iter().filter(|&&write| write != (function, id))
                    {
                        draft.remove(holder, write);
                    }
                    output(draft, function, (block, id), src, src.result_type(value.ty));
                    if src != value.src() {
                        draft.tidy = vec!["scalarize", "copy-prop"];
                    }
                }));
            }
        }
    }
    edits.reverse();
    edits
}

/// Stores `src` to a new output, just after the instruction at `place`.
fn output(
    draft: &mut Draft<'_>,
    function: FunctionId,
    place: (BlockId, InstId),
    mut src: Src,
    ty: ValueType,
) {
    let Some(mut ty) = ty.data() else { return };
    let module = &mut draft.case.module;
    let var = module.variables.next_key();
    let is_phi = module.functions[function].insts[place.1].kind.is_phi();
    let mut builder: Builder<'_> = before(&mut module.functions[function], place.0, place.1);
    builder.position += usize::from(!is_phi);
    if let Some(shape) = ty.shape().filter(|shape| shape.scalar == Scalar::Bool) {
        ty = Scalar::U32.by(shape.lanes).into();
        src = builder.alu(Op::Convert, ty, &[src]).src();
    }
    let variable = Variable::new("out", Mode::ShaderOut, ty);
    let pointer = builder.var(var, &variable);
    builder.store(pointer, src);
    module.declare(variable);
}

/// Replaces an operation by an addition or an equality test of its first two operands. If it has no
/// second operand of the same type, the first is used twice.
pub(super) fn plain_operations(base: &Candidate) -> Vec<Edit> {
    let plainer = |(site, _, ty): (Site<'_>, Value, Type)| {
        let InstKind::Alu(alu) = &site.inst.kind else { return None };
        let shape_of = |src| base.defs(site.function).src_type(src).shape();
        let first = *alu.operands.first()?;
        let (given, result) = (shape_of(first)?, ty.shape()?);
        let second = alu.operands.get(1).filter(|&&src| shape_of(src) == Some(given));
        let [sum, equality] =
            if given.scalar.is_float() { [Op::Fadd, Op::Feq] } else { [Op::Iadd, Op::Ieq] };
        let op = match result {
            _ if given.scalar == Scalar::Bool || size::PLAIN_OPS.contains(&alu.op) => return None,
            _ if result == given => sum,
            _ if result == Scalar::Bool.by(given.lanes) => equality,
            _ => return None,
        };
        let operands = [first, *second.unwrap_or(&first)][..].into();
        let (Site { function, id, .. }, plain) = (site, Alu { op, exact: alu.exact, operands });
        Some(edit(move |draft| *draft.kind(function, id) = InstKind::Alu(plain.clone())))
    };
    computations(base).filter_map(plainer).collect()
}

/// Drops `exact`, masks, swizzles and optional texture operands, and makes indices zero.
pub(super) fn simplify_operands(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for Site { function, block, id, inst } in instructions(base) {
        let mut change = |change: fn(&mut InstKind)| {
            let mut changed = inst.kind.clone();
            change(&mut changed);
            if changed != inst.kind {
                edits.push(edit(move |draft| change(draft.kind(function, id))));
            }
        };
        change(|kind| match kind {
            InstKind::Alu(alu) => alu.exact = false,
            InstKind::Store { value, mask, .. } | InstKind::WriteTemp { value, mask, .. } => {
                *mask = size::whole_mask(value.dimension);
            }
            InstKind::Texture(access) => access.operands.retain(|(role, _)| !role.is_optional()),
            InstKind::Image(access) => access.descriptor = None,
            _ => {}
        });
        change(|kind| {
            kind.for_each_src_mut(|src| {
                *src = src
                    .swizzle()
                    .map_or(*src, |old| Src::vector(src.value, Swizzle::identity(old.count())));
            });
        });
        if let InstKind::Deref(Deref::Element { parent, index }) = inst.kind
            && base.defs(function).constant(&base.case.module.functions[function], index).is_none()
        {
            edits.push(edit(move |draft| {
                let index = before(draft.function(function), block, id).index(0).src();
                *draft.kind(function, id) = InstKind::Deref(Deref::Element { parent, index });
            }));
        }
    }
    edits
}
