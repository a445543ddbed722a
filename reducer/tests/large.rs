//! Large cases, which must not take quadratic time.

use shadersmith::Case;
use shadersmith::check::{self, Checker, Error};
use shadersmith::ir::Semantics;
use shadersmith_reducer::engine::Event;
use shadersmith_reducer::{Limits, case};

#[test]
fn the_work_of_a_reduction_is_a_small_multiple_of_the_case() {
    let fault = check::find_fault("graft-past-write");
    let fails = |case: &Case| {
        matches!(Checker::default().with_fault(fault).check(case), Err(Error::Failed(_)))
    };
    let large = |seed| Case { passes: vec!["graft".into()], ..check::optimizer_case(seed, 10_000) };
    let mut failing = (0..100).map(large).filter(fails);
    for original in [(); 2].map(|()| failing.next().expect("the fault shows in a large case")) {
        // Each candidate takes time in proportion to the best case so far.
        let first = original.module.instruction_count();
        let (mut size, mut work) = (first, 0);
        let mut watch = |event: Event<'_, case::Candidate>| {
            work += size;
            if let Event::Improved(_, best) = event {
                size = best.case.module.instruction_count();
            }
        };
        case::reduce_watched(&original, Semantics::Strict, &Limits::default(), fails, &mut watch);
        assert!(work < 100 * first, "the work was {} times the case", work / first);
        assert!(size < 20, "{size} of {first} instructions are left");
    }
}
