//! Moves that carry an expression to another statement.
//!
//! A bug in a back end needs its expression to be live, but seldom needs the code that makes it so.
//! These moves find a shorter way from the expression to an output. They try pairs of places, so they
//! wait until the program is small.

use super::statements::{bodies, contents};
use crate::source::analysis::Program;
use crate::source::edit::{Change, Edit, Piece};
use crate::source::syntax::{Kind, NodeId, Precedence};

const MOST_TOKENS: usize = 400;
/// How many places one value is tried in.
const MOST_PLACES: usize = 4;

/// Pairs of a statement and a value in it that could be moved elsewhere: an initializer, an
/// assigned or returned value, or a call. Only numeric values that are not constant count.
fn donors(program: &Program) -> Vec<(NodeId, NodeId)> {
    let (tree, is_constant, mut donors) = (&program.tree, program.constants(), Vec::new());
    for id in program.reads().filter(|_| program.tokens.len() <= MOST_TOKENS) {
        let is_root =
            matches!(tree.parent(id).kind, Kind::Variable | Kind::Return | Kind::Assignment);
        let is_call = program.kind(id) == Kind::Call && !program.is_constructor(id);
        if (is_root || is_call) && !is_constant[id] && program.types[id].numeric().is_some() {
            donors.extend(program.statement_of(id).map(|statement| (statement, id)));
        }
    }
    donors
}

/// The statements that return a value or store one outside their function, each with that value.
fn sinks(program: &Program) -> Vec<(NodeId, NodeId)> {
    let tree = &program.tree;
    let sink = |id: NodeId| {
        let value = tree.value(id)?;
        match program.kind(id) {
            Kind::Return => Some((id, value)),
            Kind::Statement if program.kind(value) == Kind::Assignment => {
                let is_local =
                    program.stored_variable(id).is_some_and(|variable| program.is_local(variable));
                (!is_local).then_some((id, tree.value(value)?))
            }
            _ => None,
        }
    };
    tree.ids().rev().filter_map(sink).collect()
}

/// In `if (f(x) < 1) a = 2; out = a;` the first statement becomes `out = f(x);` and the second goes.
pub(super) fn outputs(program: &Program) -> Vec<Change> {
    let (tree, sinks, mut changes) = (&program.tree, sinks(program), Vec::new());
    for (statement, value) in donors(program) {
        let is_reachable = |&&(sink, _): &&(NodeId, NodeId)| {
            sink != statement
                && (program.kind(sink) != Kind::Return
                    || program.functions[sink] == program.functions[statement])
        };
        for &(sink, old) in sinks.iter().filter(is_reachable).take(MOST_PLACES) {
            let Some(new) = program.value(value).converted(&program.types[old], program.language)
            else {
                continue;
            };
            let destination = Piece::Copy(tree[sink].span.start..tree[old].span.start);
            let with =
                [vec![destination], new.within(Precedence::ASSIGNMENT), vec![";".into()]].concat();
            changes.push(vec![Edit { span: program.span(statement), with }, program.remove(sink)]);
        }
    }
    changes
}

/// In `a = f(x); b = g(1);` the first statement goes, and the second becomes `b = g(f(x));`.
pub(super) fn feeds(program: &Program) -> Vec<Change> {
    let (tree, is_constant, mut changes) = (&program.tree, program.constants(), Vec::new());
    let is_leaf = |&id: &NodeId| {
        let is_whole_constant = is_constant[id]
            && !(tree.parent(id).kind.is_expression() && is_constant[tree[id].parent]);
        program.functions[id].is_some() && (is_whole_constant || program.kind(id) == Kind::Name)
    };
    let leaves: Vec<_> = program
        .reads()
        .filter(is_leaf)
        .filter(|&id| program.types[id].numeric().is_some())
        .collect();
    for (statement, value) in donors(program) {
        let removal = match (program.kind(statement), program.functions[statement]) {
            (Kind::Return, Some(function)) => program.remove(function),
            (Kind::If, _) => Edit::copy(
                program.span(statement),
                contents(program, bodies(program, statement)[0]),
            ),
            _ => program.remove(statement),
        };
        let is_elsewhere = |&leaf: &NodeId| {
            let gone =
                if removal.with.is_empty() { removal.span.clone() } else { program.span(value) };
            !gone.contains(&tree[leaf].span.start)
        };
        let mut places: Vec<_> = leaves.iter().copied().filter(is_elsewhere).collect();
        places.sort_by_key(|&leaf| program.types[leaf] != program.types[value]);
        let edits = places
            .into_iter()
            .filter_map(|leaf| program.replace_converted(leaf, program.value(value)));
        changes.extend(edits.take(MOST_PLACES).map(|edit| vec![edit, removal.clone()]));
    }
    changes
}
