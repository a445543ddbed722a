//! Checks a pass of your own on generated programs, and reduces the first that it gets wrong.
//!
//! The pass here has a bug for `cargo run --example own_pass` to find.

use shadersmith::check::{Checker, Error, Failure};
use shadersmith::generate::{self, Config};
use shadersmith::ir::{InstKind, Module, Op, Semantics};
use shadersmith::opt::{Context, Pass};
use shadersmith::{Case, text};
use shadersmith_reducer::{Limits, case};

/// Turns `a < b` around, for a machine that has no such instruction.
struct FlipLess;

impl Pass for FlipLess {
    fn name(&self) -> &str {
        "flip-less"
    }

    fn run(&self, module: &mut Module, _: &mut Context) -> bool {
        let mut changed = false;
        for function in module.functions.values_mut() {
            function.for_each_inst_mut(|inst| {
                if let InstKind::Alu(alu) = &mut inst.kind
                    && alu.op == Op::Ilt
                {
                    alu.operands.swap(0, 1);
                    alu.op = Op::Ige; // The bug: this should be `Op::Igt`.
                    changed = true;
                }
            });
        }
        changed
    }
}

fn failure(case: &Case) -> Option<Failure> {
    match Checker::default().with_pass(&FlipLess).check(case) {
        Err(Error::Failed(failure)) => Some(*failure),
        // An unusable case says nothing about the pass.
        Ok(_) | Err(Error::Unusable(_)) => None,
    }
}

fn main() {
    // Each case draws its list of passes from these, so the pass also sees built-in passes' output.
    let passes = ["vars-to-ssa", "copy-prop", FlipLess.name()].map(String::from).into();
    let config = Config { passes, ..Config::default() };
    let (original, first) = (0..10_000)
        .map(|seed| generate::from_seed(seed, &config))
        .find_map(|case| failure(&case).map(|failure| (case, failure)))
        .expect("the pass has a bug");

    // Holding the signature fixed keeps the reducer from drifting to another bug.
    let fails_alike = |case: &Case| failure(case).is_some_and(|f| f.signature == first.signature);
    let reduced = case::reduce(&original, Semantics::Strict, &Limits::default(), fails_alike);

    let (from, to) = (original.module.instruction_count(), reduced.module.instruction_count());
    println!("{}", failure(&reduced).expect("a reduced case still fails"));
    println!("reduced from {from} instructions to {to}:\n\n{}", text::print(&reduced));
}
