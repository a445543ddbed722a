//! Invalid cases that `.shir` text cannot express, so they are built in code.

use shadersmith::Case;
use shadersmith::ir::{
    ArrayId, BlockId, Builder, Deref, EntityRef, Function, FunctionId, Input, InstId, InstKind,
    Lanes, List, Mode, Pointer, Scalar, TempId, TempRef, Type, VarId, Variable,
};
use shadersmith::validate::{Rule, limits};

use crate::{broken_rules, compute};

/// The rules that have a test here in place of a file.
pub const UNSPELLABLE: [Rule; 3] = [Rule::IdRange, Rule::PlacedOnce, Rule::RegisterLimit];

const FAR: usize = 1 << 30;

pub fn builder(function: &mut Function) -> Builder<'_> {
    Builder::at_end(function, function.body.entry)
}

fn main(case: &mut Case) -> &mut Function {
    &mut case.module.functions[case.module.entry]
}

fn add(case: &mut Case, kind: InstKind) {
    builder(main(case)).value(Scalar::U32, kind);
}

fn assert_each_breaks(rule: Rule, edits: &[fn(&mut Case)]) {
    for (index, edit) in edits.iter().enumerate() {
        let mut case = compute("shared @s: i32\nfn @main() {\n%p = var @s\nloop {\nbreak\n}\n}");
        assert_eq!(broken_rules(&case), []);
        edit(&mut case);
        assert_eq!(broken_rules(&case), [rule], "edit {index}");
    }
}

#[test]
fn ids_out_of_range() {
    fn far_type() -> Type {
        Type::Array(ArrayId::new(FAR))
    }
    assert_each_breaks(
        Rule::IdRange,
        &[
            |case| case.module.entry = FunctionId::new(FAR),
            |case| case.module.list_mut(List::Inputs).push(VarId::new(FAR)),
            |case| _ = case.module.declare(Variable::new("", Mode::Shared, far_type())),
            |case| _ = case.data.insert(VarId::new(FAR), Input::Lanes(Lanes::default())),
            |case| main(case).locals.push(VarId::new(FAR)),
            |case| main(case).result = Some(far_type()),
            |case| main(case).body.entry = BlockId::new(FAR),
            |case| main(case).body.constructs[0].merge = BlockId::new(FAR),
            |case| builder(main(case)).place(InstId::new(FAR)),
            |case| add(case, InstKind::Deref(Deref::Var(VarId::new(FAR)))),
            |case| add(case, InstKind::Call { callee: FunctionId::new(FAR), args: [][..].into() }),
            |case| {
                let temp = TempId::new(FAR);
                add(case, InstKind::ReadTemp(TempRef { temp, offset: 0, relative: None }));
            },
            |case| {
                let pointer = Pointer { mode: Mode::Shared, pointee: far_type() };
                builder(main(case)).value(pointer, InstKind::Undef);
            },
        ],
    );
}

#[test]
fn placed_twice() {
    assert_each_breaks(
        Rule::PlacedOnce,
        &[
            |case| builder(main(case)).place(InstId::new(0)),
            |case| main(case).body.constructs[0].merge = main(case).body.entry,
        ],
    );
}

#[test]
fn too_many_registers() {
    let mut case = compute("fn @other() {\n%0: i32 = undef\n}\nfn @main() {\n}");
    main(&mut case).value_count = limits::REGISTERS - 1;
    assert_eq!(broken_rules(&case), []);
    for count in [limits::REGISTERS, u32::MAX] {
        main(&mut case).value_count = count;
        assert_eq!(broken_rules(&case), [Rule::RegisterLimit]);
    }
}

#[test]
fn listed_twice() {
    assert_each_breaks(
        Rule::VariableList,
        &[
            |case| case.module.list_mut(List::Shared).push(VarId::new(0)),
            |case| main(case).locals.push(VarId::new(0)),
        ],
    );
}

#[test]
fn what_the_arenas_no_longer_use_is_ignored() {
    let mut case = compute("ubo @u: i32\ninput @u = [1]\nfn @main() {\n%0: i32 = iadd %9\n}");
    case.module.retain_variables(|_, _| false);
    main(&mut case).retain_insts(|_, _| false);
    assert_eq!(broken_rules(&case), []);
}
