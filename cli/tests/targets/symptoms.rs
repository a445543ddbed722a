//! One bug keeps one symptom from program to program, and two bugs get two.

use crate::{StandIn, check_sum, failure};

#[track_caller]
fn assert_symptom(fault: &str, message: &str, symptom: &str) {
    let stand_in = StandIn::new(&[fault], "", "").saying(message);
    assert_eq!(failure(check_sum(&mut stand_in.start())).signature.symptom, symptom);
}

#[test]
fn refusals_lose_what_varies() {
    for (message, symptom) in [
        (
            "error: line 71: ID '45[%45]' defined in block '9[%9]' does not dominate its use\n  %9 = OpLabel",
            "ID _ defined in block _ does not dominate its use",
        ),
        (
            "input.glsl\nERROR: input.glsl:12: 'total' : undeclared identifier",
            "_ : undeclared identifier",
        ),
        ("0:31(7): error: cannot convert vec3 to `v12' at 0x7ffd10", "cannot convert _ to _ at _"),
        ("input.hlsl:9:14: E5002: Can't convert from uint to float.", "Can't convert from _ to _."),
        (
            "error: Function [2] 'f' is invalid\n  │\n  = Expression [7] is invalid\n  = Shift by too much\n",
            "Shift by too much",
        ),
        (
            "Function [0] '' is invalid: \n\tExpression [5] is invalid\n\tNo Add of Vector { size: Bi }\nIt failed",
            "No Add of _",
        ),
        ("Could not open /tmp/x/y.bin", "Could not open _"),
        ("mycc 1.0\nfatal: no switch here\nstopping", "fatal: no switch here"),
        ("mycc 1.0\ngiving up on 'OpDPdx'\n", "giving up on OpDPdx"),
        ("", "no message"),
    ] {
        assert_symptom("refuse", message, symptom);
    }
}

#[test]
fn crashes_keep_their_site() {
    for (message, symptom) in [
        (
            "cc: ../src/nir.c:812: nir_shrink: Assertion `bits == 32' failed.",
            "nir_shrink: Assertion `bits == 32' failed.",
        ),
        (
            "cc: /src/fold.cpp:90: bool opt::Fold(const std::vector<int>&): Assertion `a && b' failed.",
            "Fold: Assertion `a && b' failed.",
        ),
        (
            "NIR validation failed after nir_opt_if in ../src/lvp.c:310\n1 errors:\n%4 = mov %3\n\
             error: src->ssa != NULL (../src/nir_validate.c:170)\n",
            "NIR validation failed after nir_opt_if: src->ssa != NULL",
        ),
        (
            "thread 'main' (77) panicked at /home/a/naga-30.0.1/src/back/spv.rs:4:9:\nno expression [12]",
            "back/spv.rs: no expression",
        ),
        ("no\nUNREACHABLE executed at /src/ISel.cpp:99!", "UNREACHABLE executed: ISel.cpp:99"),
        ("a.c:3: internal compiler error: in lower", "internal compiler error: in lower"),
        (
            "Traceback (most recent call last):\n  File \"cc.py\", line 3\n    f()\nKeyError: no 12",
            "KeyError: no _",
        ),
        ("something unusual", "SIGABRT"),
    ] {
        assert_symptom("abort", message, symptom);
    }
}
