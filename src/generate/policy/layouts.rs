//! Drawing the layout of each buffer.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use crate::ir::analysis::escaped_variables;
use crate::ir::{Feature, Layout, List, Mode, Module, Packing, Profile, Spelling};

/// How often a storage buffer has the layout of a uniform buffer.
const STD140_STORAGE: f64 = 0.15;
/// The share of cases whose buffers may depart from std140 and std430. The rest keep the layouts
/// that pointers into several buffers can share.
const VARIED_CASES: f64 = 0.4;
/// The chance of each departure, for each buffer of such a case.
const DEPARTURE: f64 = 0.35;
/// How often a buffer of such a case is a block of its own members.
const BLOCK_MEMBERS: f64 = 0.6;
/// How often a buffer that escapes stays plain std430, so that SPIR-V can keep its addresses.
const PLAIN_ESCAPED: f64 = 0.9;
/// Amounts of padding, in words. Odd ones misalign what follows, as far as the packing lets them.
const PADDINGS: [u8; 5] = [1, 1, 2, 3, 5];

/// Gives the buffers layouts that `profile` allows.
pub fn draw_layouts(module: &mut Module, profile: &Profile, random: &mut ChaCha8Rng) {
    let is_varied = random.random_bool(VARIED_CASES);
    let mut escaped = escaped_variables(module);
    escaped.retain(|_| random.random_bool(PLAIN_ESCAPED));
    for index in 0..module.list(List::Uniforms).len() {
        let var = module.list(List::Uniforms)[index];
        if escaped.contains(&var) {
            continue;
        }
        let variable = &mut module.variables[var];
        if variable.mode == Mode::Ssbo && random.random_bool(STD140_STORAGE) {
            variable.layout = Some(Layout::Std140);
        }
        if !is_varied || !variable.is_buffer() {
            continue;
        }
        let departures: [fn(&mut Layout, u8); 6] = [
            |layout, _| layout.packing = Packing::Std430,
            |layout, _| layout.packing = Packing::Scalar,
            |layout, _| layout.row_major = true,
            |layout, words| layout.member_padding = words,
            |layout, words| layout.array_padding = words,
            |layout, words| layout.matrix_padding = words,
        ];
        let needs =
            |layout: Layout| layout.needs(&module.types, variable.ty, variable.mode != Mode::Ssbo);
        let plain = variable.buffer_layout();
        let mut layout = plain;
        for depart in departures {
            let (mut alone, words) = (plain, *PADDINGS.choose(random).expect("there are some"));
            depart(&mut alone, words);
            // A departure that needs no feature makes no difference to this type.
            let needed = needs(alone);
            if random.random_bool(DEPARTURE)
                && !needed.is_empty()
                && needed.is_subset(profile.features)
            {
                depart(&mut layout, words);
            }
        }
        if layout != plain {
            variable.layout = Some(layout);
        }
        // A padded struct that is not the block itself is an inner struct to a SPIR-V consumer.
        let must_be_block = layout.member_padding > 0 && !profile.has(Feature::ExplicitStrides);
        if random.random_bool(BLOCK_MEMBERS) || must_be_block {
            variable.spelling |= profile.spellings() & Spelling::BlockMembers;
        }
    }
}
