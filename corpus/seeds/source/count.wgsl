alias Pair = vec2<u32>;
struct Counts { total: u32, pairs: array<Pair, 4>, }
@group(0) @binding(0) var<storage, read_write> counts: Counts;
fn step(at: ptr<function, u32>) -> bool { *at += 1u; return *at >= 4u; }
@compute @workgroup_size(1) fn main() {
  var at = 0u;
  loop { let pair = counts.pairs[at]; counts.total += pair.x; continuing { break if step(&at); } }
}
