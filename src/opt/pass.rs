//! What a pass is.

use crate::Fault;
use crate::ir::{FunctionId, Module};

/// A transformation that keeps a valid module valid, and keeps its results.
///
/// It keeps the ids of the variables that a case supplies or reads back.
pub trait Pass {
    /// The name that cases and findings use.
    fn name(&self) -> &str;

    /// Transforms `module`, and says whether anything changed.
    fn run(&self, module: &mut Module, context: &mut Context) -> bool;
}

/// What a pass may ask of, or tell, whoever runs it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Context {
    /// The fault that is switched on.
    pub fault: Option<Fault>,
    /// Where passes say what they did and declined to do; `None` when nobody listens.
    pub notes: Option<Vec<String>>,
}

impl Context {
    /// A context that collects notes.
    pub fn with_notes() -> Self {
        Self { fault: None, notes: Some(Vec::new()) }
    }

    /// Whether `fault` is switched on.
    pub fn planted(&self, fault: Fault) -> bool {
        self.fault.is_some_and(|planted| planted.name == fault.name)
    }

    /// Adds a line to the trace. It is only built when someone listens.
    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(notes) = &mut self.notes {
            notes.push(line());
        }
    }
}

/// A pass of the built-in optimizer.
#[derive(Debug)]
pub struct Builtin {
    /// The name that cases and findings use.
    pub name: &'static str,
    /// What it does, in a sentence.
    pub summary: &'static str,
    /// The faults that can be planted in it.
    pub faults: &'static [Fault],
    pub(super) run: Run,
}

/// How much of a module a pass works on at once.
#[derive(Debug)]
pub(super) enum Run {
    Module(fn(&mut Module, &mut Context) -> bool),
    /// The pass runs on each function separately, and its result for one function does not depend
    /// on the code of any other.
    EachFunction(fn(&mut Module, FunctionId, &mut Context) -> bool),
}

impl Builtin {
    /// As [`Pass::run`], but it may skip the functions that `has_work` refuses.
    pub(crate) fn run_where(
        &self,
        module: &mut Module,
        context: &mut Context,
        has_work: impl Fn(FunctionId) -> bool,
    ) -> bool {
        match self.run {
            Run::Module(run) => run(module, context),
            Run::EachFunction(run) => {
                let mut changed = false;
                for id in module.functions.keys() {
                    changed |= has_work(id) && run(module, id, context);
                }
                changed
            }
        }
    }
}

impl Pass for Builtin {
    fn name(&self) -> &str {
        self.name
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> bool {
        self.run_where(module, context, |_| true)
    }
}
