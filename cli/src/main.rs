//! The `shadersmith` command.

fn main() {}
