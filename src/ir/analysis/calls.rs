//! Which functions call which.

use crate::ir::{FunctionId, InstKind, Module, SecondaryMap};

/// The functions that the entry point reaches through calls.
#[derive(Clone, Debug)]
pub struct CallGraph {
    order: Vec<FunctionId>,
    reached: SecondaryMap<FunctionId, bool>,
    calls: SecondaryMap<FunctionId, usize>,
}

impl CallGraph {
    /// Searches depth first from the entry point.
    pub fn new(module: &Module) -> Self {
        let (order, reached, calls) = Default::default();
        let mut graph = Self { order, reached, calls };
        // A function is on the stack twice: to be entered, and to be listed after its callees.
        let mut stack = vec![(module.entry, false)];
        while let Some((id, callees_are_listed)) = stack.pop() {
            if callees_are_listed {
                graph.order.push(id);
            } else if !graph.reached[id] {
                graph.reached[id] = true;
                stack.push((id, true));
                module.functions[id].for_each_inst(|_, _, inst| {
                    if let InstKind::Call { callee, .. } = inst.kind {
                        graph.calls[callee] += 1;
                        stack.push((callee, false));
                    }
                });
            }
        }
        graph
    }

    /// The functions that may run, each listed after its callees. The entry point is last.
    pub fn callees_first(&self) -> &[FunctionId] {
        &self.order
    }

    /// Whether `function` is the entry point, or is called by it, directly or not.
    pub fn is_reachable(&self, function: FunctionId) -> bool {
        self.reached[function]
    }

    /// How many instructions of reachable functions call `function`.
    pub fn call_count(&self, function: FunctionId) -> usize {
        self.calls[function]
    }
}
