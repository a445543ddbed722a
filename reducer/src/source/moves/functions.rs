//! Moves on functions and their calls.

use rustc_hash::FxHashMap;

use super::statements::contents;
use crate::source::Language;
use crate::source::analysis::Program;
use crate::source::edit::{Change, Edit, Piece};
use crate::source::syntax::{Kind, NodeId, Precedence};
use crate::source::value::Value;

fn parameters(program: &Program, function: NodeId) -> Vec<NodeId> {
    let children = program.tree[function].children.iter().copied();
    children
        .filter(|&child| matches!(program.kind(child), Kind::Declaration | Kind::Unparsed))
        .collect()
}

/// Each function that has a body and no overloads, with its calls, if it is used in no other way.
fn functions(program: &Program) -> impl DoubleEndedIterator<Item = (NodeId, Vec<NodeId>)> {
    let is_plain = |id: &NodeId| {
        program.tree.child(*id, Kind::Block).is_some() && !program.overloads.contains_key(id)
    };
    program.tree.all(Kind::Function).filter(is_plain).filter_map(|function| {
        let calls = program.references(function)?.into_iter().map(|callee| program.call_of(callee));
        Some((function, calls.collect::<Option<_>>()?))
    })
}

/// Removes a parameter that is never used, with its arguments. One that is only passed on to such a
/// parameter of an earlier function counts as unused too, so a whole chain can go in one run.
pub(super) fn unused_parameters(program: &Program) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    let mut is_removed = vec![false; program.tokens.len()];
    for (function, calls) in functions(program).rev() {
        for (index, parameter) in parameters(program, function).into_iter().enumerate() {
            let mut uses = tree
                .children(parameter, Kind::Variable)
                .flat_map(|variable| program.uses(variable));
            if uses.all(|&at| is_removed[at]) {
                let mut change = vec![program.remove(parameter)];
                for &argument in calls.iter().filter_map(|&call| tree[call].children.get(1 + index))
                {
                    is_removed[program.span(argument)].fill(true);
                    change.push(program.remove(argument));
                }
                changes.push(change);
            }
        }
    }
    changes
}

/// Makes a function return nothing. Its calls must be statements.
pub(super) fn results(program: &Program) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    for (function, calls) in functions(program) {
        let Some(ty) = tree.written_type(function).filter(|&ty| program.head(ty) != "void") else {
            continue;
        };
        if calls.iter().any(|&call| tree.parent(call).kind != Kind::Statement) {
            continue;
        }
        let body = tree.child(function, Kind::Block).expect("it has a body");
        // An arrow and the result, or else a semantic, lie between the parameters and the body.
        let parentheses =
            (tree[function].head..tree[body].span.start).find(|&at| program.text(at) == "(");
        let Some(close) = parentheses.and_then(|open| program.closers[open]) else { continue };
        let mut signature = vec![Edit::text(program.span(ty), "void")];
        if close + 1 < tree[body].span.start {
            signature.insert(0, Edit::delete(close + 1..tree[body].span.start));
        }
        let returns: Vec<_> =
            tree.descendants(body).filter(|&id| program.kind(id) == Kind::Return).collect();
        let discard = if program.language == Language::Wgsl { "_ =" } else { "" };
        let keep_values =
            returns.iter().map(|&id| Edit::text(tree[id].head..tree[id].head + 1, discard));
        changes.push(
            signature.iter().cloned().chain(returns.iter().map(|&id| program.remove(id))).collect(),
        );
        changes.push(signature.into_iter().chain(keep_values).collect());
    }
    changes
}

/// Inlines the functions that are called once, and those that only return an expression.
pub(super) fn inlinings(program: &Program) -> Vec<Change> {
    let mut declared = FxHashMap::<&str, usize>::default();
    for id in program.tree.ids().filter(|&id| program.is_named(id)) {
        *declared.entry(program.head(id)).or_default() += 1;
    }
    let (mut fresh, mut changes) = (program.fresh_names(), Vec::new());
    for (function, calls) in functions(program) {
        let count = program.tree.variables(function).count();
        let is_plain = |&call: &NodeId| {
            program.tree[call].children.len() == 1 + count
                && program.kind(program.tree[call].children[0]) == Kind::Name
                && program.functions[call] != Some(function)
        };
        if !calls.iter().all(is_plain) {
            continue;
        }
        let substituted: Option<Change> =
            calls.iter().map(|&call| substitute(program, function, call)).collect();
        changes.extend(substituted);
        if let [call] = calls[..] {
            // A name that is declared elsewhere too could clash in the caller.
            let mut rename = |variable: NodeId| {
                let name = program.head(variable);
                (declared[name] > 1).then(|| fresh.next().expect("the names never end"))
            };
            changes.extend(splice(program, function, call, &mut rename));
        }
    }
    changes
}

/// Replaces a call of `f(p) { return e; }` by `e`, with the argument in the place of `p`.
fn substitute(program: &Program, function: NodeId, call: NodeId) -> Option<Edit> {
    let tree = &program.tree;
    let [statement] = tree[tree.child(function, Kind::Block)?].children[..] else { return None };
    let result = tree.value(statement).filter(|_| program.kind(statement) == Kind::Return)?;
    let (result, mut pieces) = (program.without_parentheses(result), Vec::new());
    if program.span(result).len() * program.uses(function).len() > program.tokens.len() {
        return None;
    }
    let arguments: FxHashMap<_, _> =
        tree.variables(function).zip(&tree[call].children[1..]).collect();
    let mut copied = tree[result].span.start;
    for at in program.span(result) {
        if let Some(&&argument) =
            program.bindings[at].and_then(|parameter| arguments.get(&parameter))
        {
            pieces.push(Piece::Copy(copied..at));
            pieces.extend(
                program.replace_converted(program.holders[at], program.value(argument))?.with,
            );
            copied = at + 1;
        }
    }
    pieces.push(Piece::Copy(copied..tree[result].span.end));
    let precedence = if program.kind(result) == Kind::Name {
        Precedence::ASSIGNMENT
    } else {
        program.value(result).precedence
    };
    program.replace_converted(call, Value { pieces, precedence, ty: program.types[result].clone() })
}

/// Puts a function's body before the statement that calls it, with its parameters as variables.
fn splice(
    program: &Program,
    function: NodeId,
    call: NodeId,
    rename: &mut dyn FnMut(NodeId) -> Option<String>,
) -> Option<Change> {
    let tree = &program.tree;
    let (body, statement) = (tree.child(function, Kind::Block)?, program.statement_of(call)?);
    let last =
        tree[body].children.last().copied().filter(|&last| program.kind(last) == Kind::Return);
    let (mut change, mut pieces) = (Change::new(), Vec::new());
    let mut set_name = |variable: NodeId, name: &str| {
        let places = program.uses(variable).iter().chain([&tree[variable].head]);
        change.extend(places.map(|&at| Edit::text(at..at + 1, name)));
    };
    for (parameter, &argument) in tree.variables(function).zip(&tree[call].children[1..]) {
        // A variable that is passed takes the parameter's place, which also serves `out` parameters.
        if program.kind(argument) == Kind::Name
            && program.types[argument] == program.types[parameter]
        {
            set_name(parameter, program.head(argument));
            continue;
        }
        if let Some(name) = rename(parameter) {
            set_name(parameter, &name);
        }
        let type_and_name = match tree.child(tree[parameter].parent, Kind::Type) {
            Some(ty) => vec![Piece::Copy(tree[ty].span.start..tree[parameter].span.end)],
            None => vec!["let".into(), Piece::Copy(program.span(parameter))],
        };
        pieces.extend(type_and_name);
        pieces.extend(["=".into(), Piece::Copy(program.span(argument)), ";".into()]);
    }
    for local in tree.descendants(body).filter(|&id| program.is_local(id)) {
        if let Some(name) = rename(local) {
            set_name(local, &name);
        }
    }
    let early_returns =
        tree.descendants(body).filter(|&id| program.kind(id) == Kind::Return && Some(id) != last);
    change.extend(early_returns.map(|id| program.remove(id)));
    let code = contents(program, body);
    pieces.push(Piece::Copy(code.start..last.map_or(code.end, |last| tree[last].span.start)));
    let result = last.and_then(|last| tree.value(last));
    let is_whole_statement =
        tree[call].parent == statement && program.kind(statement) == Kind::Statement;
    if !is_whole_statement {
        let result = result
            .map(|result| program.value(result))
            .or_else(|| program.literal(&program.types[call], true))?;
        change.push(program.replace_converted(call, result)?);
        pieces.push(Piece::Copy(program.span(statement)));
    }
    change.insert(0, Edit { span: program.span(statement), with: pieces });
    Some(change)
}
