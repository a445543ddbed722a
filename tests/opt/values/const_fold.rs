//! Constant folding, judged by the interpreter.

use shadersmith::ir::Op;
use shadersmith::opt::{self, Context, Expr, Pass};
use shadersmith::text;
use strum::VariantArray;

use super::sample::Sampler;

const SAMPLES: usize = 200;

#[test]
fn every_operation_folds_as_it_runs() {
    let mut sampler = Sampler::new(false);
    let operands = [0, 1, 2, 3].map(Expr::Name);
    for &op in Op::VARIANTS {
        let cases = (0..200 * SAMPLES).filter_map(|_| sampler.checked("const-fold", op, &operands));
        let mut folded = 0;
        for mut case in cases.take(SAMPLES) {
            opt::find("const-fold").unwrap().run(&mut case.module, &mut Context::default());
            assert_eq!(case.module.instruction_count(), 1, "{}", text::print(&case));
            folded += 1;
        }
        assert_eq!(folded, SAMPLES, "{op} is seldom defined");
    }
}
