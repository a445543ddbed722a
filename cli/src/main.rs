//! The `shadersmith` command.

fn main() -> std::process::ExitCode {
    shadersmith_cli::commands::main()
}
