//! Checks portable float results against a compiler that takes every liberty allowed: it
//! reassociates, distributes, fuses, moves terms across comparisons, rounds either way and flushes
//! denormals.

use std::fmt::Write;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use shadersmith::interpret::{self, Run};
use shadersmith::ir::{Outputs, Scalar, Semantics};

use crate::{valid, widest_bound};

#[derive(Clone, Debug)]
enum Tree {
    Leaf(f64),
    Node(Operator, Box<Tree>, Box<Tree>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Add,
    Mul,
    Div,
}

use Operator::{Add, Div, Mul};
use Tree::{Leaf, Node};

fn node(operator: Operator, a: Tree, b: Tree) -> Tree {
    Node(operator, a.into(), b.into())
}

struct Compiler {
    scalar: Scalar,
    rng: ChaCha8Rng,
}

impl Compiler {
    /// A random expression. Its leaves come from a few similar values, so that terms often cancel.
    fn tree(&mut self, depth: u32) -> Tree {
        if depth == 0 || self.rng.random_bool(0.2) {
            let large = if self.scalar == Scalar::F16 { 255.0 } else { 4095.0 };
            let sizes = [0.0, 1.0, 3.0, 0.375, 1.0 / 256.0, large, large - 1.0, large * 8.0];
            let sign = if self.rng.random() { 1.0 } else { -1.0 };
            return Leaf(sign * sizes[self.rng.random_range(0..sizes.len())]);
        }
        let operator = [Add, Add, Add, Add, Mul, Mul, Mul, Div][self.rng.random_range(0..8)];
        node(operator, self.tree(depth - 1), self.tree(depth - 1))
    }

    fn rearrange(&mut self, tree: Tree) -> Tree {
        let Node(outer, a, b) = tree else { return tree };
        let (mut a, mut b) = (self.rearrange(*a), self.rearrange(*b));
        if outer != Div && self.rng.random() {
            (a, b) = (b, a);
        }
        match (outer, a) {
            (Add | Mul, Node(inner, x, y)) if inner == outer => node(outer, *x, node(outer, *y, b)),
            (Mul | Div, Node(Add, x, y)) => {
                node(Add, node(outer, *x, b.clone()), node(outer, *y, b))
            }
            (Mul, Node(Div, x, y)) => node(Div, node(Mul, *x, b), *y),
            (Div, Node(Mul, x, y)) => node(Mul, *x, node(Div, *y, b)),
            (_, a) => node(outer, a, b),
        }
    }

    fn evaluate(&mut self, tree: &Tree) -> f64 {
        let unrounded = match *tree {
            Leaf(value) => value,
            Node(Add, ref a, ref b) => match &**a {
                Node(Mul, x, y) if self.rng.random() => {
                    self.evaluate(x).mul_add(self.evaluate(y), self.evaluate(b))
                }
                a => self.evaluate(a) + self.evaluate(b),
            },
            Node(Mul, ref a, ref b) => self.evaluate(a) * self.evaluate(b),
            Node(Div, ref a, ref b) => {
                let divisor = self.evaluate(b);
                self.evaluate(a) * self.round(1.0 / divisor)
            }
        };
        self.round(unrounded)
    }

    /// Rounds `value` up or down at random to the lane type, and flushes a denormal to zero.
    fn round(&mut self, value: f64) -> f64 {
        let mut bits = self.scalar.encode_float(value);
        let nearest = self.scalar.decode_float(bits);
        if nearest.is_finite() && nearest != value && self.rng.random() {
            bits = if nearest.abs() < value.abs() { bits + 1 } else { bits - 1 };
        }
        let least =
            if self.scalar == Scalar::F16 { 2f64.powi(-14) } else { f32::MIN_POSITIVE.into() };
        Some(self.scalar.decode_float(bits))
            .filter(|x| x.is_nan() || x.abs() >= least)
            .unwrap_or(0.0)
    }
}

/// Appends a tree's instructions, and gives the register of its result.
fn write(tree: &Tree, scalar: Scalar, body: &mut String) -> usize {
    let value = match tree {
        Leaf(value) => format!("const {value:?}"),
        Node(operator, a, b) => {
            let (a, b) = (write(a, scalar, body), write(b, scalar, body));
            format!("f{operator:?} %{a}, %{b}").to_lowercase()
        }
    };
    let register = body.lines().count();
    writeln!(body, "%{register}: {scalar} = {value}").unwrap();
    register
}

/// Runs `body`, which leaves its result in `%r`, under portable semantics. Gives `None` if the run
/// is undefined.
fn run(scalar: Scalar, body: &str) -> Option<Run> {
    let case = valid(&format!(
        "shir 1\ncompute 1\nshader_out @out: {scalar}\n\
         fn @main() {{\n{body}\n%out = var @out\nstore %out, %r\n}}"
    ));
    interpret::run(&case, Semantics::Portable).ok()
}

/// Counts the runs that were defined, by whether their result is exact.
#[derive(Debug, Default)]
struct Defined {
    exact: u32,
    approximate: u32,
}

impl Defined {
    fn count(&mut self, run: &Run) {
        if widest_bound(run, *run.outputs.keys().next().unwrap()) == 0.0 {
            self.exact += 1;
        } else {
            self.approximate += 1;
        }
    }
}

fn assert_accepts(run: &Run, scalar: Scalar, value: f64, body: &str) {
    let bits = scalar.encode_float(value);
    let outputs: Outputs = run.outputs.keys().map(|&var| (var, vec![bits])).collect();
    run.compare(&outputs).unwrap_or_else(|difference| panic!("{difference}\n{body}"));
}

#[test]
fn no_rearrangement_changes_a_portable_result() {
    for scalar in [Scalar::F16, Scalar::F32] {
        let mut compiler = Compiler { scalar, rng: ChaCha8Rng::seed_from_u64(1) };
        let mut defined = Defined::default();
        for _ in 0..5000 {
            let (tree, mut body) = (compiler.tree(3), String::new());
            let result = write(&tree, scalar, &mut body);
            write!(body, "%r: {scalar} = mov %{result}").unwrap();
            let Some(run) = run(scalar, &body) else { continue };
            defined.count(&run);
            let mut changed = tree.clone();
            for round in 0..12 {
                changed = compiler.rearrange(if round % 3 == 0 { tree.clone() } else { changed });
                assert_accepts(&run, scalar, compiler.evaluate(&changed), &body);
            }
        }
        assert!(defined.exact > 500 && defined.approximate > 500, "{scalar}: {defined:?}");
    }
}

/// The compiler turns `x + b < c` into `x < c - b`, and `min(x + b, c)` into `min(x, c - b) + b`.
#[test]
fn no_term_moved_across_a_comparison_changes_a_portable_result() {
    for scalar in [Scalar::F16, Scalar::F32] {
        let mut compiler = Compiler { scalar, rng: ChaCha8Rng::seed_from_u64(2) };
        let mut defined = Defined::default();
        for round in 0..9000 {
            let [x, b, c] = [0, 0, 1].map(|depth| compiler.tree(depth));
            let mut body = String::new();
            let left = write(&node(Add, x.clone(), b.clone()), scalar, &mut body);
            let right = write(&c, scalar, &mut body);
            let [x, b, c] = [x, b, c].map(|tree| compiler.evaluate(&tree));
            let moved = compiler.round(c - b);
            let (ending, value) = match round % 3 {
                0 => (
                    format!("%less: bool = flt %{left}, %{right}\n%r: {scalar} = convert %less"),
                    f64::from(x < moved),
                ),
                1 => (format!("%r: {scalar} = fstep %{right}, %{left}"), f64::from(x >= moved)),
                _ => (
                    format!("%r: {scalar} = fmin %{left}, %{right}"),
                    compiler.round(x.min(moved) + b),
                ),
            };
            body += &ending;
            let Some(run) = run(scalar, &body) else { continue };
            defined.count(&run);
            assert_accepts(&run, scalar, value, &body);
        }
        assert!(defined.exact > 3000 && defined.approximate > 200, "{scalar}: {defined:?}");
    }
}
