//! Generated operands give tight error bounds, so that a slightly wrong compiler is caught.

use std::fmt::Write;

use enumset::EnumSet;
use shadersmith::interpret::{self, Options};
use shadersmith::ir::{Op, Property, Semantics};
use shadersmith::{Case, generate, text};

use crate::{PORTABLE, config, run};

/// The case with every result of `op` 0.5% too large, if it uses `op`.
fn slightly_wrong(source: &str, op: Op) -> Option<Case> {
    let call = format!(" = {op} ");
    if !source.contains(&call) {
        return None;
    }
    let mut wrong = String::new();
    for line in source.lines() {
        let Some((dest, operands)) = line.split_once(&call) else {
            writeln!(wrong, "{line}").unwrap();
            continue;
        };
        let (register, ty) = dest.trim().split_once(": ").unwrap();
        let lanes = ty.split_once('x').map_or(1, |(_, lanes)| lanes.parse().unwrap());
        let swizzle = if lanes == 1 { "" } else { &".xyzw"[..=lanes] };
        let [right, factor] = ["right", "factor"].map(|name| format!("%{name}{}", &register[1..]));
        writeln!(wrong, "{right}: {ty}{call}{operands}").unwrap();
        writeln!(wrong, "{factor}: {ty} = const {}", vec!["1.005"; lanes].join(", ")).unwrap();
        writeln!(wrong, "{dest} = fmul {right}{swizzle}, {factor}{swizzle}").unwrap();
    }
    Some(text::parse(&wrong).unwrap())
}

/// With `--nocapture`, this test prints how many cases it took to catch each operation's error.
#[test]
fn half_a_percent_in_any_approximate_operation_is_caught_within_2000_cases() {
    let is_approximate = |op: &Op| op.is(Property::Approximate);
    let mut uncaught: EnumSet<Op> = EnumSet::<Op>::all().iter().filter(is_approximate).collect();
    let options = Options { optimized: true, ..Options::new(Semantics::Strict) };
    for seed in 0..2000 {
        // Both the right and the wrong case are parsed from this text, so their variable ids match.
        let source = text::print(&generate::from_seed(seed, &config(PORTABLE, 200)));
        for op in uncaught {
            let Some(wrong) = slightly_wrong(&source, op) else { continue };
            let expected = run(&text::parse(&source).unwrap(), PORTABLE);
            if expected.compare(&interpret::run_with(&wrong, &options).unwrap().outputs).is_err() {
                println!("{op}: {}", seed + 1);
                uncaught.remove(op);
            }
        }
        if uncaught.is_empty() {
            break;
        }
    }
    assert_eq!(uncaught, EnumSet::empty());
}
