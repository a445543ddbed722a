//! Binaries, good and bad.

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use shadersmith_reducer::spirv::{self, Module, Options, ParseError};

use crate::{HEADER_WORDS, bytes, generated};

#[test]
fn either_byte_order_is_written_back_exactly() {
    let words = generated(1, 100);
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        let bytes: Vec<_> = words.iter().copied().flat_map(order).collect();
        assert_eq!(Module::parse(&bytes).unwrap().to_bytes(), bytes);
    }
}

#[test]
fn bad_input_names_its_cause() {
    let good = bytes(&generated(1, 20));
    let error = |bytes: &[u8]| Module::parse(bytes).err().unwrap();
    assert_eq!(error(b""), ParseError::Empty);
    assert_eq!(error(b"OpCapability Shader\n"), ParseError::NotSpirv);
    assert_eq!(error(&good[..12]), ParseError::ShortHeader);
    assert_eq!(error(&good[..20]), ParseError::OnlyHeader);
    assert_eq!(error(&good[..good.len() - 4]), ParseError::OpenFunction);
    assert_eq!(error(&good[..23]), ParseError::PartialWord(23));
    assert_eq!(error(&good[..24]), ParseError::ShortInstruction { at: 20, needs: 2, left: 1 });
    assert_eq!(error(&[&good[..20], &[0; 4]].concat()), ParseError::EmptyInstruction(20));
}

#[test]
fn damaged_modules_are_read_exactly_and_no_move_panics_on_them() {
    let (mut random, mut readable) = (ChaCha8Rng::seed_from_u64(0), 0);
    let words = generated(2, 25);
    for _ in 0..40 {
        let mut words = words.clone();
        for _ in 0..8 {
            let at = random.random_range(HEADER_WORDS..words.len());
            words[at] = words[at] & !0xffff | random.random_range(0..260);
        }
        let Ok(module) = Module::parse(&bytes(&words)) else { continue };
        assert_eq!(module.to_bytes(), bytes(&words));
        let base = module.into();
        for step in spirv::moves(&Options::default()) {
            let sites = (step.sites)(&base);
            (0..sites.count.min(2)).for_each(|site| _ = (sites.apply)(site..site + 1));
        }
        readable += 1;
    }
    assert!(readable > 20);
}
