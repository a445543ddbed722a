//! Keeping a copy of a module up to date, at little more than the cost of comparing the two.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Function, Module};

impl Module {
    /// Makes this equal to `newer` by copying what differs, and says whether anything did.
    pub(crate) fn catch_up(&mut self, newer: &Self) -> bool {
        let Self { stage, types, variables, functions, entry, lists } = newer;
        whole(&mut self.stage, stage)
            | whole(&mut self.types, types)
            | arena(&mut self.variables, variables, whole)
            | arena(&mut self.functions, functions, function)
            | whole(&mut self.entry, entry)
            | whole(&mut self.lists, lists)
    }
}

fn function(old: &mut Function, new: &Function) -> bool {
    let Function {
        name,
        params,
        result,
        locals,
        temps,
        body,
        blocks,
        insts,
        value_count,
        spelling,
    } = new;
    whole(&mut old.name, name)
        | whole(&mut old.spelling, spelling)
        | whole(&mut old.params, params)
        | whole(&mut old.result, result)
        | whole(&mut old.locals, locals)
        | whole(&mut old.temps, temps)
        | whole(&mut old.body, body)
        | arena(&mut old.blocks, blocks, |old, new| whole(&mut old.insts, &new.insts))
        | arena(&mut old.insts, insts, whole)
        | whole(&mut old.value_count, value_count)
}

fn arena<K: EntityRef, V: Clone>(
    old: &mut PrimaryMap<K, V>,
    new: &PrimaryMap<K, V>,
    item: impl Fn(&mut V, &V) -> bool,
) -> bool {
    if old.len() > new.len() {
        old.clone_from(new);
        return true;
    }
    let mut differs = old.len() < new.len();
    old.values_mut().zip(new.values()).for_each(|(old, new)| differs |= item(old, new));
    new.values().skip(old.len()).for_each(|added| _ = old.push(added.clone()));
    differs
}

fn whole<T: Clone + PartialEq>(old: &mut T, new: &T) -> bool {
    let differs = old != new;
    if differs {
        old.clone_from(new);
    }
    differs
}
