//! Runs the rows of `operations.txt`, whose first lines say how to read them.

use std::fmt::Write;

use enumset::EnumSet;
use shadersmith::interpret::{self, Run, Undefined, UndefinedKind};
use shadersmith::ir::{Op, Outputs, Scalar, Semantics};

use crate::{bits, valid, widest_bound};

/// A type, and what was written in brackets after it.
struct Literal {
    ty: &'static str,
    lanes: &'static str,
}

impl Literal {
    fn scalar(&self) -> Scalar {
        self.ty.trim_start_matches("mat<").split('x').next().unwrap().parse().unwrap()
    }

    fn swizzle(&self) -> &'static str {
        match self.ty.split_once('x') {
            Some((_, lanes @ ("2" | "3" | "4"))) => &".xyzw"[..=lanes.parse().unwrap()],
            _ => "",
        }
    }
}

struct Row {
    text: &'static str,
    flags: Vec<&'static str>,
    op: Op,
    operands: Vec<Literal>,
    result: Literal,
    tolerance: Option<f64>,
}

fn rows() -> impl Iterator<Item = Row> {
    let lines = include_str!("operations.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|text| {
        let (row, tolerance) = text.split_once(" within ").unzip();
        let words = row.unwrap_or(text).split(' ').filter(|&word| word != "=");
        let (literals, mut flags): (Vec<_>, Vec<_>) = words.partition(|word| word.ends_with(')'));
        let mut ty = "";
        let literals = literals.into_iter().map(|word| {
            let (written, lanes) = word.trim_end_matches(')').split_once('(').unwrap();
            ty = if written.is_empty() { ty } else { written };
            Literal { ty, lanes }
        });
        let mut operands: Vec<_> = literals.collect();
        let (op, result) = (flags.pop().unwrap().parse().unwrap(), operands.pop().unwrap());
        Row { text, flags, op, operands, result, tolerance: tolerance.map(|t| t.parse().unwrap()) }
    })
}

/// The widest error bound of the only result.
fn bound(run: &Run) -> f64 {
    widest_bound(run, *run.outputs.keys().next().unwrap())
}

impl Row {
    fn semantics(&self) -> &'static [Semantics] {
        match self.flags.first() {
            Some(&"portable") => &[Semantics::Portable],
            Some(_) => &[Semantics::Strict],
            None => &[Semantics::Strict, Semantics::Portable],
        }
    }

    fn run(&self, semantics: Semantics) -> Result<Run, Undefined> {
        let (mut body, mut operands) = (String::new(), Vec::new());
        for (index, operand) in self.operands.iter().enumerate() {
            let lanes = operand.lanes.split(',').map(|lane| match (operand.scalar(), lane) {
                (Scalar::Bool, _) => (lane == "1").to_string(),
                (scalar, _) => format!("{:#x}", bits(scalar, lane)),
            });
            let value = match operand.lanes {
                "poison" => "undef".into(),
                _ => format!("const {}", lanes.collect::<Vec<_>>().join(", ")),
            };
            writeln!(body, "%{index}: {} = {value}", operand.ty).unwrap();
            operands.push(format!("%{index}{}", operand.swizzle()));
        }
        let (ty, swizzle) = (self.result.ty, self.result.swizzle());
        let exact = if self.flags.contains(&"exact") { "exact" } else { "" };
        writeln!(body, "%r: {ty} = {exact} {} {}", self.op, operands.join(", ")).unwrap();
        // No output may hold a `bool`, so a `bool` result is stored as a `u32`.
        let stored = ty.replace("bool", "u32");
        let copy = if stored == ty { "" } else { "n" };
        if stored != ty {
            writeln!(body, "%rn: {stored} = convert %r{swizzle}").unwrap();
        }
        let source = format!(
            "shir 1\ncompute 1\nshader_out @out: {stored}\n\
             fn @main() {{\n{body}%out = var @out\nstore %out, %r{copy}{swizzle}\n}}"
        );
        interpret::run(&valid(&source), semantics)
    }

    fn check(&self, semantics: Semantics) -> Result<(), String> {
        let undefined = match self.result.lanes {
            "poison" => Some(UndefinedKind::PoisonResult),
            "unbounded" => Some(UndefinedKind::ApproximateResult),
            other => other.parse().ok(),
        };
        match (self.run(semantics), undefined) {
            (Ok(run), None) if self.result.lanes == "approximate" && bound(&run) > 0.0 => Ok(()),
            (Ok(run), None) if self.result.lanes != "approximate" => self.check_lanes(&run),
            (Err(found), Some(kind)) if found.kind == kind => Ok(()),
            (found, _) => Err(format!("{:x?}", found.map(|run| run.outputs))),
        }
    }

    fn check_lanes(&self, run: &Run) -> Result<(), String> {
        let scalar = self.result.scalar();
        let (&var, found) = run.outputs.first_key_value().unwrap();
        assert_eq!(found.len(), self.result.lanes.split(',').count(), "{}", self.text);
        let (bound, stated) = (bound(run), self.tolerance.unwrap_or(0.0));
        if !(stated / 2.0..=stated).contains(&bound) {
            return Err(format!("the bound is {bound:.1e}"));
        }
        for (index, lane) in self.result.lanes.split(',').enumerate() {
            let accepts = |bits| {
                let mut lanes = found.clone();
                lanes[index] = bits;
                run.compare(&Outputs::from([(var, lanes)])).is_ok()
            };
            let expected = bits(scalar, lane.trim_start_matches('±'));
            let negated = expected ^ 1 << (scalar.bits() - 1);
            let right = match self.tolerance {
                Some(_) => {
                    let (x, y) = (scalar.decode_float(expected), scalar.decode_float(found[index]));
                    let rounding = if scalar == Scalar::F16 { 2e-3 } else { 1e-6 };
                    (x - y).abs() <= rounding * x.abs().max(1.0)
                }
                None => accepts(expected) && accepts(negated) == matches!(lane, "±0" | "nan"),
            };
            if !right {
                return Err(format!("lane {index} of {found:x?}"));
            }
        }
        Ok(())
    }
}

#[test]
fn every_row_holds() {
    let mut failures = Vec::new();
    for row in rows() {
        for &semantics in row.semantics() {
            let failure = row.check(semantics).err();
            failures.extend(failure.map(|found| format!("{} ({semantics:?}): {found}", row.text)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_operation_has_a_row() {
    let covered: EnumSet<Op> = rows().map(|row| row.op).collect();
    assert_eq!(!covered, EnumSet::empty());
}
