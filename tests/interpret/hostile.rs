//! Checks portable float results against a compiler that takes every liberty allowed: it
//! reassociates, distributes, fuses, rounds either way and flushes denormals.

use std::fmt::Write;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use shadersmith::interpret;
use shadersmith::ir::{Outputs, Scalar, Semantics};

use crate::valid;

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
    /// Few and similar leaves, so that terms cancel.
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

    /// Either neighbour, or zero for a denormal.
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

#[test]
fn no_rearrangement_changes_a_portable_result() {
    for scalar in [Scalar::F16, Scalar::F32] {
        let mut compiler = Compiler { scalar, rng: ChaCha8Rng::seed_from_u64(1) };
        let tolerances =
            ["", "tolerance 0.000001", "tolerance 0.0001", "tolerance 0.01", "tolerance 0.25"];
        let (mut exact, mut approximate) = (0, 0);
        for _ in 0..5000 {
            let (tree, mut body) = (compiler.tree(3), String::new());
            let result = write(&tree, scalar, &mut body);
            let tightest = tolerances.iter().find_map(|tolerance| {
                let case = valid(&format!(
                    "shir 1\ncompute 1\nshader_out @out: {scalar} {tolerance}\n\
                     fn @main() {{\n{body}%out = var @out\nstore %out, %{result}\n}}"
                ));
                Some((tolerance, interpret::run(&case, Semantics::Portable).ok()?))
            });
            let Some((tolerance, run)) = tightest else { continue };
            *if tolerance.is_empty() { &mut exact } else { &mut approximate } += 1;
            let mut changed = tree.clone();
            for round in 0..12 {
                changed = compiler.rearrange(if round % 3 == 0 { tree.clone() } else { changed });
                let bits = scalar.encode_float(compiler.evaluate(&changed));
                let outputs: Outputs = run.outputs.keys().map(|&var| (var, vec![bits])).collect();
                if let Err(difference) = run.compare(&outputs) {
                    panic!("{difference} with {tolerance}\n{tree:?}\n{changed:?}");
                }
            }
        }
        assert!(
            exact > 500 && approximate > 500,
            "{scalar}: {exact} and {approximate} were defined"
        );
    }
}
