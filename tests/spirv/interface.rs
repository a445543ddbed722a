use shadersmith::emit::{DecodeError, Interface, Layout, ResourceKind, Results, Slot};
use shadersmith::ir::{Matrix, Scalar, Types};

use crate::{ADDRESSES, HANDLES, parse};

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn offsets_follow_the_glsl_rules() {
    let mut types = Types::default();
    let float = Scalar::F32.into();
    let members = [
        Scalar::U8.into(),
        Scalar::F32.by(3).into(),
        float,
        types.array(float, 2),
        Matrix { column: Scalar::F32.by(2), columns: 2 }.into(),
        types.structure(&[Scalar::F16.into()]),
        Scalar::U16.into(),
        Scalar::F64.by(3).into(),
    ];
    let ty = types.structure(&members);
    let offsets = |layout: Layout| -> Vec<u32> {
        layout.lanes(&types, ty).into_iter().map(|(offset, _)| offset).collect()
    };
    let std140 = [0, 16, 20, 24, 28, 32, 48, 64, 68, 80, 84, 96, 112, 128, 136, 144];
    let std430 = [0, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 58, 64, 72, 80];
    assert_eq!(offsets(Layout::Std140), std140);
    assert_eq!(offsets(Layout::Std430), std430);
    assert_eq!(Layout::Std140.size(&types, ty), 160);
}

const BUFFERS: &str = "shir 1
compute 2
ubo @u: [u32; 2]
ssbo @s: (u8, u32)
shader_out @o: u32x3
input @u = [1, 2]
input @s = [3, 4]
fn @main() {
}";

#[test]
fn buffers_hold_the_data_and_decode_without_padding() {
    let interface = Interface::new(&parse(BUFFERS));
    let [uniform, storage, output] = &interface.resources[..] else { panic!("three resources") };
    assert_eq!(uniform.kind, ResourceKind::UniformBuffer);
    assert_eq!(words(&uniform.bytes), [1, 0, 0, 0, 2, 0, 0, 0]);
    assert_eq!(words(&storage.bytes), [3, 4, 0, 0]);
    assert_eq!(output.bytes, [0; 32]);

    let results = [(Slot::Binding(1), bytes([0xff05, 6, 9, 9])), (Slot::Binding(2), bytes(0..8))];
    let outputs = interface.decode(&results.into()).unwrap();
    assert_eq!(outputs, [(storage.var, vec![5, 6]), (output.var, vec![0, 1, 2, 4, 5, 6])].into());
}

#[test]
fn results_that_do_not_fit_name_the_slot() {
    let interface = Interface::new(&parse(BUFFERS));
    assert_eq!(interface.decode(&Results::new()), Err(DecodeError::Missing(Slot::Binding(1))));
    let error = interface.decode(&[(Slot::Binding(1), vec![0; 8])].into()).unwrap_err();
    assert_eq!(error.to_string(), "binding 1 holds 16 bytes, but 8 were read back");
}

#[test]
fn a_compact_array_spans_locations() {
    let interface = Interface::new(&parse(HANDLES));
    assert_eq!(words(&interface.inputs[1].bytes), [5f32.to_bits(), 0, 0, 0]);
    let passed = interface.outputs[2].var;
    assert_eq!(interface.location(passed), Some(2));

    let mut results: Results = interface.slots().map(|(slot, n)| (slot, vec![0; n])).collect();
    results.insert(Slot::Location(2), bytes(0..16));
    results.insert(Slot::Location(3), bytes(100..116));
    let outputs = interface.decode(&results).unwrap();
    assert_eq!(outputs[&passed][..10], [0, 1, 2, 3, 100, 4, 5, 6, 7, 104]);
}

#[test]
fn a_texture_splits_into_levels() {
    let case = parse(
        "shir 1
        compute 1
        uniform @t: sampler<1d, u32>
        input @t = texture r32ui size 2, 1, 1 levels 2 clamp [1, 2, 3]
        fn @main() {
        }",
    );
    let interface = Interface::new(&case);
    let levels = interface.resources[0].levels();
    assert_eq!(levels, [([2, 1, 1], &bytes([1, 2])[..]), ([1, 1, 1], &bytes([3])[..])]);
}

#[test]
fn only_buffers_behind_a_global_pointer_are_addressed() {
    assert_eq!(Interface::new(&parse(ADDRESSES)).addressed, [0]);
}
