use crate::{Sandbox, listed};

const GRAFT: &str = "shir 1
compute 2
ssbo @data: i32
shader_out @out: i32
input @data = [20]
fn @main() {
  function_temp @t: i32
  %data = var @data
  %x = load %data
  %sum: i32 = iadd %x, %x
  %t = var @t
  store %t, %sum
  %y = load %t
  %out = var @out
  store %out, %y
}
";

#[test]
fn run_prints_results() {
    let sandbox = Sandbox::new();
    sandbox.write("a.shir", GRAFT);
    assert_eq!(
        sandbox.expect(0, "run a.shir").stdout,
        "@data = [20]\n@out[0] = [40]\n@out[1] = [40]\n"
    );
}

#[test]
fn undefined_behaviour_is_shown_beside_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.shir", GRAFT.replace("iadd", "idiv").replace("[20]", "[0]"));
    let stderr = sandbox.expect(1, "run a.shir").stderr;
    assert!(stderr.contains("a.shir:10") && stderr.contains("%sum: i32 = idiv"), "{stderr}");
}

#[test]
fn validate_shows_every_error_and_goes_on_to_the_next_file() {
    let sandbox = Sandbox::new();
    sandbox.write("good.shir", GRAFT);
    sandbox.write(
        "bad.shir",
        GRAFT.replace("%x, %x", "%x.x, %x").replace("@out: i32", "@out: i32 in shared"),
    );
    let stdout = sandbox.expect(1, "validate bad.shir good.shir").stdout;
    for part in [
        "ssa-dimension",
        "bad.shir:10",
        "(line 9)",
        "%x ",
        "variable-list",
        "bad.shir:4",
        "good.shir: valid",
    ] {
        assert!(stdout.contains(part), "{part}\n{stdout}");
    }
    sandbox.write("glsl.shir", "#version 450\n");
    assert!(sandbox.expect(2, "validate glsl.shir").stderr.contains("looks like GLSL"));
    assert!(sandbox.expect(2, "validate missing.shir").stderr.contains("missing.shir"));
}

#[test]
fn opt_traces_and_keeps_results() {
    let sandbox = Sandbox::new();
    sandbox.write("a.shir", GRAFT);
    let stderr = sandbox
        .expect(0, "opt a.shir --passes graft,dce --trace --print-after dce -o b.shir")
        .stderr;
    assert!(stderr.contains("graft: changed") && stderr.contains("// after dce"), "{stderr}");
    assert!(!sandbox.read("b.shir").contains("var @t"));
    assert_eq!(sandbox.expect(0, "run a.shir").stdout, sandbox.expect(0, "run b.shir").stdout);
    assert!(
        sandbox.expect(2, "opt a.shir --passes grafting").stderr.contains("no pass `grafting`")
    );
}

#[test]
fn gen_and_convert_write_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("a.shir", GRAFT);
    for (format, start) in [
        ("shir", &b"shir "[..]),
        ("spv", b"\x03\x02\x23\x07"),
        ("glsl", b"#version 450"),
        ("hlsl", b""),
        ("wgsl", b""),
    ] {
        sandbox.expect(0, &format!("gen --seed 5 --count 2 --format {format} -o many"));
        sandbox.expect(0, &format!("convert a.shir -o b.{format}"));
        for name in ["many/5", "many/6", "b"] {
            let bytes = std::fs::read(sandbox.path(format!("{name}.{format}"))).unwrap();
            assert!(bytes.starts_with(start) && bytes.len() > 100, "{name}.{format}");
        }
    }
    assert_eq!(sandbox.expect(0, "gen --seed 6").stdout, sandbox.read("many/6.shir"));
    sandbox.expect(0, "validate many/5.shir many/6.shir b.shir");
    sandbox.expect(2, "convert a.shir -o b.metal");
}

#[test]
fn a_case_cannot_choose_a_target_file() {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", "version = 1\nlanguage = \"glsl\"\n[[steps]]\ncommand = [\"touch\", \"ran\", \"{input}\"]\n");
    sandbox.write("a.shir", GRAFT.replace("compute", "target own.toml\ncompute"));
    assert!(sandbox.expect(2, "replay a.shir").stderr.contains("--target"));
}

#[test]
fn every_command_has_an_example_and_completes() {
    let sandbox = Sandbox::new();
    let script = sandbox.expect(0, "completions bash").stdout;
    let help = sandbox.expect(0, "--help").stdout;
    let rows = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = rows
        .filter_map(|row| row[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.len() >= 10, "{help}");
    for command in commands {
        assert!(
            sandbox
                .expect(0, &format!("{command} --help"))
                .stdout
                .contains(&format!("  shadersmith {command} "))
        );
        assert!(script.contains(command));
    }
}

#[test]
fn each_fault_is_in_a_listed_pass_and_each_pass_has_one() {
    let (passes, faults) = (listed("passes"), listed("faults"));
    assert!(passes.iter().all(|(pass, _)| faults.iter().any(|(_, owner)| owner == pass)));
    assert!(
        faults
            .iter()
            .all(|(_, owner)| owner == "validator" || passes.iter().any(|(pass, _)| pass == owner))
    );
}
