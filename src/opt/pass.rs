//! What a pass is.

use crate::Fault;
use crate::ir::Module;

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
pub struct Context {
    /// The fault that is switched on.
    pub fault: Option<Fault>,
    /// Where passes say what they did and declined to do; `None` when nobody listens.
    pub notes: Option<Vec<String>>,
}

impl Context {
    /// A context with `fault` switched on.
    pub fn with_fault(fault: Option<Fault>) -> Self {
        Self { fault, notes: None }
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
    pub(super) run: fn(&mut Module, &mut Context) -> bool,
}

impl Pass for Builtin {
    fn name(&self) -> &str {
        self.name
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> bool {
        (self.run)(module, context)
    }
}
