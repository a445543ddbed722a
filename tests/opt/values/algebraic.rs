//! The table of algebraic rules, judged by the interpreter.

use shadersmith::Case;
use shadersmith::opt::{self, Context, Expr, Pass, RULES, Rule};

use super::sample::Sampler;

const SAMPLES: usize = 200;

fn fires(rule: &Rule, mut case: Case) -> bool {
    let mut context = Context::with_notes();
    opt::find("algebraic").unwrap().run(&mut case.module, &mut context);
    context.notes.unwrap().iter().any(|note| note.ends_with(&format!(": {rule}")))
}

#[test]
fn every_rule_fires_and_holds_on_edge_values() {
    let mut sampler = Sampler::new(true);
    for rule in RULES {
        let Expr::Op(op, operands) = rule.from else { panic!("{rule} starts with no operation") };
        let cases = (0..1000 * SAMPLES).filter_map(|_| sampler.checked("algebraic", op, operands));
        let fired = cases.filter(|case| fires(rule, case.clone())).take(SAMPLES).count();
        assert_eq!(fired, SAMPLES, "{rule} seldom applies");
    }
}
