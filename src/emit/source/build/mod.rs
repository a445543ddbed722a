//! Turns the IR into a tree that one language can say directly.

mod addresses;
mod analysis;
mod composites;
mod constants;
mod control;
mod doubles;
mod entry;
mod exprs;
mod function;
mod idioms;
mod instructions;
mod loops;
mod packed;
mod places;
mod sampling;
mod storage;

use super::tree::{Body, Language, Program, Stmt};
use crate::emit::Interface;
use crate::emit::lower::{self, Argument};
use crate::ir::analysis::escaped_variables;
use crate::ir::{Case, Mode, PrimaryMap, SecondaryMap, Spelling, Type};

/// A program being built, and the scopes that are open in it.
struct Tree<'a> {
    program: Program,
    language: &'a Language,
    /// The case as it was given, for the descriptions of its textures.
    case: &'a Case,
    scopes: Vec<Scope>,
}

/// The statements of one open block. A construct is pushed to its parent scope only when it is
/// finished, so a declaration that is added to the parent meanwhile comes before the construct.
struct Scope {
    body: Body,
    /// The position of the last block inside it.
    end: u32,
}

/// The tree of a valid case.
pub fn program(case: &Case, interface: Interface, language: &Language) -> Program {
    let mut lowered = case.clone();
    lower::pointers(&mut lowered.module);
    lower::handles(&mut lowered);
    let mut module = lowered.module;
    lower::arguments(&mut module, {
        let types = &case.module.types;
        |argument| {
            let has_vector = |ty| {
                types.any_part(ty, &|part| part.scalar().is_some() && types.lane_count(part) > 1)
            };
            passes_directly(language, argument, has_vector)
        }
    });

    idioms::find_constant_variables(&mut module);
    let info = analysis::ModuleInfo::new(&module);
    let mut referenced = escaped_variables(&module);
    referenced.retain(|&var| module.variables[var].mode == Mode::Ssbo);
    for &var in &referenced {
        // Nothing tells the length of an array that is reached by reference.
        module.variables[var].spelling -= Spelling::RuntimeArray;
    }
    let functions = std::mem::take(&mut module.functions);
    let program = Program {
        module,
        launch: case.launch,
        interface,
        resources: Vec::new(),
        referenced,
        storage: SecondaryMap::new(),
        non_uniform: SecondaryMap::new(),
        exprs: PrimaryMap::with_capacity(functions.values().map(|f| f.insts.len() * 2).sum()),
        locals: PrimaryMap::new(),
        shadows: Default::default(),
        fields: Default::default(),
        functions: Vec::new(),
        main: Vec::new(),
        synchronizes: info.synchronizes,
        demotes: false,
        terminates: false,
    };
    let mut tree = Tree { program, language, case, scopes: Vec::new() };
    tree.choose_storage(&info);
    tree.main();
    let discarded = tree.discard_flag(&info);
    for &id in &info.order {
        let body = function::build(&mut tree, &functions, id, &info, discarded);
        tree.program.functions.push((id, body));
    }
    tree.program.module.functions = functions;
    tree.use_idioms(&info);
    tree.program
}

/// Whether an argument can be passed in the language's own way, with no explicit copy. No language
/// promises the order in which arguments are copied out, so those must not overlap.
fn passes_directly(
    language: &Language,
    argument: &Argument,
    has_vector: impl Fn(Type) -> bool,
) -> bool {
    let Argument { direction, root: Some(root), whole, aliased } = *argument else { return false };
    let in_buffer = matches!(root.mode, Mode::Uniform | Mode::Ubo | Mode::Ssbo | Mode::Shared);
    let typed = !in_buffer || language.buffers == super::tree::Buffers::Both;
    let assignable = if language.by_reference {
        whole && root.mode == Mode::FunctionTemp
    } else {
        whole || language.assigns_indexed_lanes || !has_vector(root.ty)
    };
    let aliased = aliased || !language.may_alias && root.mode != Mode::FunctionTemp;
    // A block that has a struct's members is not of the struct's type.
    let layout = root.buffer_layout();
    let is_block = whole && (layout.block.is_some() || layout.member_padding > 0);
    typed && (!direction.copies_out() || assignable && !aliased && !is_block)
}

impl Tree<'_> {
    fn push(&mut self, stmt: Stmt) {
        let depth = self.depth();
        self.scopes[depth].body.push(stmt);
    }

    /// The index of the innermost scope.
    fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    fn open(&mut self, end: u32) {
        self.scopes.push(Scope { body: Vec::new(), end });
    }

    fn close(&mut self) -> Body {
        self.scopes.pop().expect("a scope is open").body
    }

    /// The statements that `build` pushes, in a scope of their own.
    fn scoped(&mut self, build: impl FnOnce(&mut Self)) -> Body {
        self.open(0);
        build(self);
        self.close()
    }
}
