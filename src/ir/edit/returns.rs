//! Rewriting a function so that its only `return` is at its end.
//!
//! The body goes inside a loop that runs once, and each `return` becomes a `break`. Inside another
//! loop or a switch, a `break` leaves only the inner construct. So such a `return` also sets a
//! flag, and the code after each construct around it breaks again if the flag is set:
//!
//! ```text
//! loop { if c { return x } }      once { loop { if c { result = x; returned = true; break } }
//! return y                    =>         if returned { break }
//!                                        result = y; break }
//!                                 return result
//! ```

use std::mem::take;

use smallvec::smallvec;

use super::{Builder, Slots, pin_handles, repair};
use crate::ir::{BlockId, Cfg, Construct, Function, Jump, Region, Scalar, Src, Variables};

/// The `return`s of a function, and what it takes to turn them into `break`s.
#[derive(Debug, Default)]
pub struct EarlyReturns {
    /// The merge blocks of the loops and switches that hold a `return`. The flag is tested there.
    pub flag_tests: Vec<BlockId>,
    returns: Vec<Return>,
}

#[derive(Debug)]
struct Return {
    block: BlockId,
    value: Option<Src>,
    /// Whether it is inside a loop or switch.
    sets_flag: bool,
}

impl EarlyReturns {
    /// Finds every `return`.
    pub fn find(function: &Function) -> Self {
        let mut found = Self::default();
        found.add_region(function, &function.body, false);
        found
    }

    fn add_region(&mut self, function: &Function, region: &Region, sets_flag: bool) {
        self.add_block(function, region.entry, sets_flag);
        for Construct { kind, merge, .. } in &region.constructs {
            let (stops_break, earlier) = (kind.catches(Jump::Break), self.returns.len());
            for inner in kind.regions() {
                self.add_region(function, inner, sets_flag || stops_break);
            }
            if stops_break && self.returns.len() > earlier {
                self.flag_tests.push(*merge);
            }
            self.add_block(function, *merge, sets_flag);
        }
    }

    fn add_block(&mut self, function: &Function, block: BlockId, sets_flag: bool) {
        if let Some(Jump::Return(value)) = function.jump(block) {
            self.returns.push(Return { block, value, sets_flag });
        }
    }

    /// Rewrites the function so that its last block holds its only `return`, and no other jump.
    pub fn lower(self, function: &mut Function, variables: &mut Variables) {
        pin_handles(function, variables);
        let mut slots = Slots::default();
        let flag = slots.declare(Scalar::Bool, Some(smallvec![0]));
        let result = function.result.map(|ty| slots.declare(ty, None));
        function.edit(|cursor| {
            for merge in self.flag_tests {
                let head = cursor.function.new_block();
                let returned = slots.read(cursor.function, head, flag);
                let test = cursor.function.break_when(returned);
                cursor.go_to_start(merge);
                cursor.split(head, Construct::new(test, merge));
            }
        });
        for Return { block, value, sets_flag } in self.returns {
            function.remove_jump(block);
            let mut builder = Builder::at_end(function, block);
            if let (Some(result), Some(value)) = (result, value) {
                slots.write(block, result, value);
            }
            if sets_flag {
                slots.write(block, flag, builder.constant(Scalar::Bool, &[1]).src());
            }
            builder.jump(Jump::Break);
        }

        let (entry, merge) = (function.new_block(), function.new_block());
        let body = take(&mut function.body);
        let once = Construct::new(function.run_once(body), merge);
        function.body = Region { entry, constructs: vec![once] };
        if let Some(result) = result {
            let value = slots.read(function, merge, result);
            Builder::at_end(function, merge).jump(Jump::Return(Some(value)));
        }
        slots.finish(function, &Cfg::new(function));
        repair(function);
    }
}
