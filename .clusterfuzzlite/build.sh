#!/bin/bash
# Builds the libFuzzer targets into $OUT, each with its seeds, its options and any dictionary.
set -eu
cd "$SRC/shadersmith"

# ClusterFuzzLite and OSS-Fuzz set SANITIZER. Without one, stable Rust will do.
cargo fuzz build -O --debug-assertions --sanitizer "${SANITIZER:-none}"

mkdir -p "$OUT"
for source in fuzz/fuzz_targets/*.rs; do
  target=$(basename "$source" .rs)
  cp "fuzz/target/x86_64-unknown-linux-gnu/release/$target" "$OUT/"
  zip -q -j -FS "$OUT/${target}_seed_corpus.zip" "corpus/seeds/$target"/*
  # libFuzzer's default of 4096 bytes is half of what a program of the default size takes.
  printf '[libfuzzer]\nmax_len = 16384\n' >"$OUT/$target.options"
done
cp fuzz/*.dict "$OUT/"
