#!/bin/bash
# Builds the libFuzzer targets into $OUT, each with its seeds and any dictionary.
set -eu
cd "$SRC/shadersmith"

# ClusterFuzzLite and OSS-Fuzz set SANITIZER. Without one, stable Rust will do.
cargo fuzz build -O --debug-assertions --sanitizer "${SANITIZER:-none}"

mkdir -p "$OUT"
for source in fuzz/fuzz_targets/*.rs; do
  target=$(basename "$source" .rs)
  cp "fuzz/target/x86_64-unknown-linux-gnu/release/$target" "$OUT/"
  # naga makes its own first cases.
  [[ $target == naga ]] || zip -q -j -FS "$OUT/${target}_seed_corpus.zip" "corpus/seeds/$target"/*
done
cp fuzz/*.dict "$OUT/"
