//! Moves on constants, initializers and inputs.

use std::sync::Arc;

use shadersmith::ir::{Input, InstKind, Lanes, Scalar, Texture, Type};

use super::{Edit, Site, edit, instructions};
use crate::case::Candidate;
use crate::case::draft::Draft;
use crate::case::size::oddness;

/// Sets one lane of a constant, initializer or input, given the lane's index and new bits.
type SetLane = dyn Fn(&mut Draft<'_>, usize, u64) + Send + Sync;

fn lanes_mut(input: &mut Input) -> &mut Vec<u64> {
    let (Input::Lanes(Lanes(lanes)) | Input::Texture(Texture { texels: Lanes(lanes), .. })) = input;
    lanes
}

/// Drops an input, shortens its list of lanes so that it repeats, or shrinks its texture.
pub(super) fn simplify_inputs(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (&var, input) in &base.case.data {
        edits.push(edit(move |draft| _ = draft.case.data.remove(&var)));
        let mut propose = |change: &dyn Fn(&mut Input)| {
            let mut simpler = input.clone();
            change(&mut simpler);
            edits.push(edit(move |draft| _ = draft.case.data.insert(var, simpler.clone())));
        };
        let length = lanes_mut(&mut input.clone()).len();
        for kept in [0, 1, 4, length / 2] {
            propose(&|input| lanes_mut(input).truncate(kept));
        }
        let (Input::Texture(texture), ty) = (input, base.case.module.variables[var].ty) else {
            continue;
        };
        let dim = match ty {
            Type::Sampler(sampler) => sampler.dim,
            Type::Image(image) => image.dim,
            _ => continue,
        };
        let halved = texture.size.map(|size| size.div_ceil(2));
        for (size, levels) in [([1; 3], 1), (texture.size, 1), (halved, texture.levels.div_ceil(2))]
        {
            let mut smaller = Texture { size, levels, ..texture.clone() };
            smaller.texels.0.truncate(smaller.lane_count(dim) as usize);
            propose(&|input| *input = Input::Texture(smaller.clone()));
        }
    }
    edits
}

/// Sets lanes of constants, initializers and inputs to `number`, wherever `number` is simpler.
pub(super) fn set_to(base: &Candidate, number: i64) -> Vec<Edit> {
    let module = &base.case.module;
    let mut edits = Vec::new();
    let mut each_lane = |types: &[Scalar], lanes: &[u64], set: Arc<SetLane>| {
        for (index, (&scalar, &old)) in types.iter().cycle().zip(lanes).enumerate() {
            let (new, set) = (scalar.encode_int(number), set.clone());
            if oddness(scalar, new) < oddness(scalar, old) {
                edits.push(edit(move |draft| set(draft, index, new)));
            }
        }
    };
    for Site { function, id, inst, .. } in instructions(base) {
        let (InstKind::Const(lanes), Some(dest)) = (&inst.kind, inst.dest) else { continue };
        let set = move |draft: &mut Draft<'_>, index: usize, bits| {
            if let InstKind::Const(lanes) = draft.kind(function, id) {
                lanes[index] = bits;
            }
        };
        let types = dest.ty.data().map(|ty| module.types.lane_types(ty));
        each_lane(&types.unwrap_or_default(), lanes, Arc::new(set));
    }
    for (var, variable) in &module.variables {
        let types = match base.case.data.get(&var) {
            Some(Input::Texture(texture)) => vec![texture.format.channel()],
            _ => module.types.lane_types(variable.ty),
        };
        let data = base
            .case
            .data
            .get(&var)
            .cloned()
            .map(|mut input| std::mem::take(lanes_mut(&mut input)));
        let set =
            move |draft: &mut Draft<'_>, index: usize, bits| match draft.case.data.get_mut(&var) {
                Some(input) => lanes_mut(input)[index] = bits,
                None => {
                    if let Some(lanes) = &mut draft.case.module.variables[var].initializer {
                        Arc::make_mut(lanes)[index] = bits;
                    }
                }
            };
        each_lane(
            &types,
            data.as_deref().or(variable.initializer.as_deref()).unwrap_or_default(),
            Arc::new(set),
        );
    }
    edits
}
