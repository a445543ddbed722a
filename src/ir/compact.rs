//! Renumbering a case canonically.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use strum::VariantArray;

use super::{
    Block, Case, Deref, Function, InstKind, List, Pointer, Type, Types, ValueId, ValueType, VarId,
};

impl Case {
    /// Drops what the arenas no longer use, and numbers the rest in program order.
    ///
    /// Two valid cases that differ only in their ids are equal afterwards. Variable ids change, so
    /// [`Outputs`](super::Outputs) from before do not apply.
    pub fn compact(&mut self) {
        let module = &mut self.module;
        let declared: Vec<VarId> = module.declared().collect();
        let old_types = std::mem::take(&mut module.types);
        let old_variables = std::mem::take(&mut module.variables);
        let mut renamed = SecondaryMap::<VarId, Option<VarId>>::new();
        for id in declared {
            let mut variable = old_variables[id].clone();
            variable.ty = reintern(&old_types, &mut module.types, variable.ty);
            renamed[id] = Some(module.variables.push(variable));
        }
        let rename =
            |id: &mut VarId| *id = renamed[*id].expect("every variable in use is declared");

        for &list in List::VARIANTS {
            for var in module.list_mut(list) {
                rename(var);
            }
        }
        for function in module.functions.values_mut() {
            function.compact();
            let params = function.params.iter_mut().map(|param| &mut param.var);
            for var in params.chain(&mut function.locals) {
                rename(var);
            }
            for inst in function.insts.values_mut() {
                if let InstKind::Deref(Deref::Var(var)) = &mut inst.kind {
                    rename(var);
                }
                if let Some(ValueType::Data(ty) | ValueType::Pointer(Pointer { pointee: ty, .. })) =
                    inst.dest.as_mut().map(|dest| &mut dest.ty)
                {
                    *ty = reintern(&old_types, &mut module.types, *ty);
                }
            }
            function.result = function.result.map(|ty| reintern(&old_types, &mut module.types, ty));
        }
        let data = std::mem::take(&mut self.data).into_iter();
        self.data = data.filter_map(|(id, input)| Some((renamed[id]?, input))).collect();
    }
}

impl Function {
    /// Drops the blocks and instructions that a valid body no longer reaches, and numbers the
    /// rest, and the SSA registers, in program order.
    pub fn compact(&mut self) {
        let old_blocks = std::mem::take(&mut self.blocks);
        let mut insts = PrimaryMap::with_capacity(self.insts.len());
        let mut blocks = SecondaryMap::with_default(self.body.entry);
        let mut values = SecondaryMap::with_default(ValueId::from_u32(0));
        self.value_count = 0;
        for block in self.body.blocks() {
            let ids = old_blocks[block].insts.iter().map(|&id| {
                let mut inst = self.insts[id].clone();
                if let Some(dest) = &mut inst.dest {
                    let old = std::mem::replace(dest, self.new_value(dest.ty));
                    values[old.id] = dest.id;
                }
                insts.push(inst)
            });
            let insts = ids.collect();
            blocks[block] = self.blocks.push(Block { insts });
        }
        *self.insts = insts;
        self.body.map_blocks(&mut |block| blocks[block]);
        self.for_each_src_mut(|src| src.value = values[src.value]);
        for inst in self.insts.values_mut() {
            if let InstKind::Phi(sources) = &mut inst.kind {
                for source in sources.iter_mut() {
                    source.block = blocks[source.block];
                }
                sources.sort_by_key(|source| source.block);
            }
        }
    }
}

impl Types {
    /// This table's type for what is `ty` in another table.
    pub(crate) fn import(&mut self, other: &Self, ty: Type) -> Type {
        reintern(other, self, ty)
    }
}

fn reintern(old: &Types, new: &mut Types, ty: Type) -> Type {
    match ty {
        Type::Array(id) => {
            let (element, length) = old.array_parts(id);
            let element = reintern(old, new, element);
            new.array(element, length)
        }
        Type::Struct(id) => {
            let members: Vec<Type> =
                old.members(id).iter().map(|&m| reintern(old, new, m)).collect();
            new.structure(&members)
        }
        Type::Address(_) if let Some(Pointer { mode, pointee }) = old.target(ty) => {
            let pointee = reintern(old, new, pointee);
            new.address(Pointer { mode, pointee })
        }
        _ => ty,
    }
}
