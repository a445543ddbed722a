//! What is known of a program: its tree, what each name refers to, and the type of each expression.
//!
//! The knowledge is partial on purpose. It only steers the moves towards candidates that compile,
//! and the user's test has the last word, so a gap costs test runs and never correctness.

mod builtins;
mod flaws;
mod infer;
mod liveness;
mod names;
mod types;

use rustc_hash::FxHashMap;

pub(super) use liveness::Liveness;
pub(super) use types::{Numeric, Scalar, Type};

use super::Language;
use super::syntax::{self, Kind, NodeId, Tree};
use super::token::{self, Span, Token};

pub(super) struct Program {
    pub language: Language,
    pub tokens: Vec<Token>,
    /// For each opening bracket, the position of the closing one.
    pub closers: Vec<Option<usize>>,
    pub tree: Tree,
    /// For each token, the innermost node that holds it.
    pub holders: Vec<NodeId>,
    /// For each token, the variable, function, struct or alias that it refers to.
    pub bindings: Vec<Option<NodeId>>,
    /// For each node, the type of its value. A function has the type of its result.
    pub types: Vec<Type>,
    /// For each node, the function that holds it.
    pub functions: Vec<Option<NodeId>>,
    /// The prototypes and overloads of a function, each with the one that its name is bound to.
    pub overloads: FxHashMap<NodeId, NodeId>,
    /// The words that were looked up and not found: keywords, built-ins and mistakes.
    pub unbound: Vec<usize>,
    uses: FxHashMap<NodeId, Vec<usize>>,
    /// The highest serial number that a token of this program or of an ancestor has had.
    serials: u32,
}

impl Program {
    pub fn new(mut tokens: Vec<Token>, language: Language, mut serials: u32) -> Self {
        for token in tokens.iter_mut().filter(|token| token.serial == 0) {
            serials = serials.wrapping_add(1);
            token.serial = serials;
        }
        let closers = token::closers(&tokens);
        let tree = syntax::parse(&tokens, &closers, language);
        let mut program = Self {
            language,
            holders: holders(&tree),
            bindings: vec![None; tokens.len()],
            types: vec![Type::Unknown; tree.ids().len()],
            functions: functions(&tree),
            overloads: FxHashMap::default(),
            unbound: Vec::new(),
            uses: FxHashMap::default(),
            tokens,
            closers,
            tree,
            serials,
        };
        program.bind_names();
        program.infer_types();
        for (at, binding) in program.bindings.iter().enumerate() {
            if let Some(declaration) = binding {
                program.uses.entry(*declaration).or_default().push(at);
            }
        }
        program
    }

    /// The program that an edit of this one gives.
    pub fn successor(&self, tokens: Vec<Token>) -> Self {
        Self::new(tokens, self.language, self.serials)
    }

    pub fn kind(&self, id: NodeId) -> Kind {
        self.tree[id].kind
    }

    pub fn span(&self, id: NodeId) -> Span {
        self.tree[id].span.clone()
    }

    /// The text of a token, which is empty past the end.
    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    /// The text of a node's head: its name, its operator or its keyword.
    pub fn head(&self, id: NodeId) -> &str {
        self.text(self.tree[id].head)
    }

    /// Whether two nodes are spelled alike.
    pub fn is_same_text(&self, a: NodeId, b: NodeId) -> bool {
        self.span(a).map(|at| self.text(at)).eq(self.span(b).map(|at| self.text(at)))
    }

    /// The declaration that a name, a member or a type refers to.
    pub fn referent(&self, id: NodeId) -> Option<NodeId> {
        let refers = matches!(self.kind(id), Kind::Name | Kind::Member | Kind::Type);
        refers.then(|| self.bindings[self.tree[id].head])?
    }

    /// The positions of the tokens that refer to a declaration, in order.
    pub fn uses(&self, declaration: NodeId) -> &[usize] {
        self.uses.get(&declaration).map_or(&[], Vec::as_slice)
    }

    /// The nodes that refer to a declaration; `None` if unparsed text or an attribute does too.
    pub fn references(&self, declaration: NodeId) -> Option<Vec<NodeId>> {
        let node = |&at: &usize| {
            Some(self.holders[at]).filter(|&id| self.referent(id) == Some(declaration))
        };
        self.uses(declaration).iter().map(node).collect()
    }

    /// The call that has a node as its function or constructor.
    pub fn call_of(&self, callee: NodeId) -> Option<NodeId> {
        let parent = self.tree.parent(callee);
        (parent.kind == Kind::Call && parent.children[0] == callee)
            .then_some(self.tree[callee].parent)
    }

    /// Whether a node is a call of a built-in type, such as `vec2(x, y)`.
    pub fn is_constructor(&self, id: NodeId) -> bool {
        self.kind(id) == Kind::Call && {
            let callee = self.tree[id].children[0];
            self.kind(callee) == Kind::Type && self.types[callee] != Type::Unknown
        }
    }

    pub fn is_local(&self, id: NodeId) -> bool {
        self.kind(id) == Kind::Variable
            && matches!(self.kind(self.tree.container(id)), Kind::Block | Kind::Loop)
    }

    pub fn is_parameter(&self, id: NodeId) -> bool {
        self.kind(id) == Kind::Variable && self.kind(self.tree.container(id)) == Kind::Function
    }

    /// Whether a function is marked or named as an entry point. A compiler's arguments may name others.
    pub fn is_entry_point(&self, function: NodeId) -> bool {
        const MARKS: [&str; 7] =
            ["vertex", "fragment", "compute", "mesh", "task", "shader", "numthreads"];
        let mut attributes = self.tree.children(function, Kind::Attribute);
        self.head(function) == "main"
            || attributes.any(|attribute| MARKS.contains(&self.text(self.tree[attribute].head + 1)))
    }

    /// The variable that a path such as `a.b[i]` starts from.
    pub fn root_variable(&self, mut path: NodeId) -> Option<NodeId> {
        while matches!(self.kind(path), Kind::Member | Kind::Index | Kind::Parentheses) {
            path = self.tree[path].children[0];
        }
        self.referent(path).filter(|&root| self.kind(root) == Kind::Variable)
    }

    /// The assignment, `++` or `--` that writes to a node or to a part of it.
    pub fn store_to(&self, mut path: NodeId) -> Option<NodeId> {
        loop {
            let parent = self.tree[path].parent;
            match self.kind(parent) {
                _ if self.tree[parent].children.first() != Some(&path) => return None,
                Kind::Member | Kind::Index | Kind::Parentheses => path = parent,
                _ => return self.is_store(parent).then_some(parent),
            }
        }
    }

    pub fn is_store(&self, id: NodeId) -> bool {
        self.kind(id) == Kind::Assignment
            || (self.kind(id) == Kind::Unary && matches!(self.head(id), "++" | "--"))
    }

    /// The variable that a statement stores to, if the statement is a store.
    pub fn stored_variable(&self, statement: NodeId) -> Option<NodeId> {
        let store =
            self.tree.value(statement).filter(|_| self.kind(statement) == Kind::Statement)?;
        self.is_store(store).then(|| self.root_variable(self.tree[store].children[0]))?
    }

    /// The innermost statement of a block that is or holds a node.
    pub fn statement_of(&self, id: NodeId) -> Option<NodeId> {
        let mut around = std::iter::once(id).chain(self.tree.ancestors(id));
        around.find(|&id| self.tree.parent(id).kind == Kind::Block)
    }

    /// The loop or switch that a `break` or `continue` leaves.
    pub fn jump_target(&self, jump: NodeId) -> Option<NodeId> {
        self.tree.ancestors(jump).find(|&id| match self.head(jump) {
            "break" => matches!(self.kind(id), Kind::Loop | Kind::Switch),
            "continue" | "continuing" => self.kind(id) == Kind::Loop,
            "case" | "default" => self.kind(id) == Kind::Switch,
            _ => self.kind(id) == Kind::Function,
        })
    }
}

fn holders(tree: &Tree) -> Vec<NodeId> {
    let mut holders = vec![tree.root(); tree[tree.root()].span.end];
    for id in tree.ids() {
        let mut at = tree[id].span.start;
        for &child in &tree[id].children {
            holders[at..tree[child].span.start].fill(id);
            at = tree[child].span.end;
        }
        holders[at..tree[id].span.end].fill(id);
    }
    holders
}

fn functions(tree: &Tree) -> Vec<Option<NodeId>> {
    let mut functions = vec![None; tree.ids().len()];
    for id in tree.ids().rev() {
        let parent = tree[id].parent;
        functions[id] =
            if tree[parent].kind == Kind::Function { Some(parent) } else { functions[parent] };
    }
    functions
}
