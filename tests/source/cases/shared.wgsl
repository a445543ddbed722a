@group(0) @binding(0) var<storage, read_write> v3_out: array<u32, 1>;
var<workgroup> v1_flags: array<atomic<u32>, 4>;
var<private> v0_out: u32 = 0u;
var<private> v2_local_invocation_index: u32;

fn fn0_main() {
    atomicStore(&v1_flags[0u], u32(true));
    atomicStore(&v1_flags[1u], u32(false));
    atomicStore(&v1_flags[2u], u32(false));
    atomicStore(&v1_flags[3u], 0u);
    atomicAdd(&v1_flags[3u], 0u);
    let t0 = u32(vec3<bool>(vec3u(atomicLoad(&v1_flags[0u]), atomicLoad(&v1_flags[1u]), atomicLoad(&v1_flags[2u]))).x);
    v0_out = t0;
}

@compute @workgroup_size(1, 1, 1)
fn main(
    @builtin(local_invocation_index) local_invocation_index: u32,
) {
    v2_local_invocation_index = local_invocation_index;
    fn0_main();
    v3_out[v2_local_invocation_index] = v0_out;
}
