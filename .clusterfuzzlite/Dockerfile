FROM gcr.io/oss-fuzz-base/base-builder-rust

# The image's own nightly may be older than this project's `rust-version`.
ENV RUSTUP_TOOLCHAIN=nightly-2026-03-02
RUN rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src

COPY . $SRC/shadersmith
WORKDIR $SRC/shadersmith
COPY .clusterfuzzlite/build.sh $SRC/
