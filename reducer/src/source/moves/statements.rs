//! Moves on statements.

use crate::source::analysis::Program;
use crate::source::edit::{Change, Edit, Piece};
use crate::source::syntax::{Kind, NodeId};
use crate::source::token::Span;

/// Slicing takes one test for each statement with an effect, so it is skipped if a program has more
/// such statements than this.
const MOST_SLICES: usize = 16;

/// The statements and declarations of every block, struct and file, last first.
fn statements(program: &Program) -> impl Iterator<Item = NodeId> {
    let tree = &program.tree;
    tree.ids().rev().filter(move |&id| match tree.parent(id).kind {
        Kind::File | Kind::Block | Kind::Struct | Kind::Group => id != tree.root(),
        _ => false,
    })
}

/// The statements that declare nothing. Declarations are swept once their last use has gone.
pub(super) fn removals(program: &Program) -> Vec<Change> {
    let tree = &program.tree;
    let is_removable = |&id: &NodeId| match program.kind(id) {
        Kind::Declaration | Kind::Alias | Kind::Directive | Kind::Attribute => false,
        Kind::Function => program.overloads.contains_key(&id),
        Kind::Return => {
            tree.value(id).is_none() || tree.parent(tree[id].parent).kind != Kind::Function
        }
        _ => true,
    };
    statements(program).filter(is_removable).map(|id| vec![program.remove(id)]).collect()
}

pub(super) fn all(program: &Program) -> Vec<Change> {
    statements(program).map(|id| vec![program.remove(id)]).collect()
}

/// Keeps one statement that has an effect outside its function, and removes the others.
pub(super) fn slices(program: &Program) -> Vec<Change> {
    let is_outward = |&id: &NodeId| {
        program.stored_variable(id).is_none_or(|variable| !program.is_local(variable))
    };
    let effects: Vec<_> = program.tree.all(Kind::Statement).filter(is_outward).collect();
    if effects.len() > MOST_SLICES {
        return Vec::new();
    }
    let others =
        |kept: NodeId| effects.iter().filter(move |&&id| id != kept).map(|&id| program.remove(id));
    effects.iter().map(|&kept| others(kept).collect()).collect()
}

/// A statement's tokens, without the braces if it is a block.
pub(super) fn contents(program: &Program, id: NodeId) -> Span {
    let span = program.span(id);
    if program.kind(id) == Kind::Block { span.start + 1..span.end - 1 } else { span }
}

/// The statements that a branch, a loop or a switch runs.
pub(super) fn bodies(program: &Program, id: NodeId) -> Vec<NodeId> {
    let children = program.tree[id].children.iter().copied();
    let mut bodies: Vec<_> = children
        .filter(|&child| {
            !program.kind(child).is_expression() && program.kind(child) != Kind::Attribute
        })
        .collect();
    if program.kind(id) == Kind::Loop {
        bodies.drain(..bodies.len().saturating_sub(1));
    }
    bodies
}

/// Replaces a construct by one of its bodies, which then runs once.
pub(super) fn unwrappings(program: &Program) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    let mut jumps = vec![Change::new(); tree.ids().len()];
    for jump in tree.all(Kind::Jump).chain(tree.all(Kind::Label)) {
        if let Some(target) = program.jump_target(jump) {
            jumps[target].push(match tree.child(jump, Kind::Block) {
                Some(block) => Edit::copy(program.span(jump), contents(program, block)),
                None => program.remove(jump),
            });
        }
    }
    for id in tree.ids().rev() {
        let bodies = match program.kind(id) {
            Kind::If | Kind::Loop | Kind::Switch => bodies(program, id),
            Kind::Block if tree.parent(id).kind == Kind::Block => vec![id],
            _ => continue,
        };
        for body in bodies {
            // The body of a `for` needs the variable that its header declares.
            let counter =
                tree.child(id, Kind::Declaration).filter(|_| program.kind(id) == Kind::Loop);
            let spans = counter
                .map(|counter| program.span(counter))
                .into_iter()
                .chain([contents(program, body)]);
            let unwrapped = program.replace_statement(id, spans.map(Piece::Copy).collect());
            changes.push([vec![unwrapped], jumps[id].clone()].concat());
        }
    }
    changes
}

/// Removes an `else`, part of a loop's header, an initializer, or the place where a result is kept.
pub(super) fn parts(program: &Program) -> Vec<Change> {
    let (tree, mut edits) = (&program.tree, Vec::new());
    for id in tree.ids().rev() {
        let (span, children) = (program.span(id), &tree[id].children);
        match program.kind(id) {
            Kind::If => edits.extend(bodies(program, id).get(1).map(|&arm| program.remove(arm))),
            Kind::Loop if program.head(id) == "for" => {
                edits.extend(
                    children[..children.len() - 1].iter().map(|&part| program.remove(part)),
                );
            }
            Kind::Variable => {
                let Some(value) = tree.value(id) else { continue };
                let start = tree[value].span.start;
                edits.push(Edit::delete(start - 1..span.end));
                if program.is_local(id) && program.uses(id).is_empty() {
                    edits.push(Edit::delete(tree.parent(id).span.start..start));
                }
                if let Some(ty) = tree.child(id, Kind::Type) {
                    edits.push(Edit::delete(tree[ty].span.start - 1..tree[ty].span.end));
                }
            }
            Kind::Assignment => {
                edits.push(Edit::copy(span, program.span(children[1])));
                edits.push(Edit::text(tree[id].head..tree[id].head + 1, "="));
            }
            _ => {}
        }
    }
    edits.into_iter().map(|edit| vec![edit]).collect()
}
