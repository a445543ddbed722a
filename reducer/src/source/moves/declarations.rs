//! Moves that remove declarations, members and attributes.

use crate::source::analysis::{Liveness, Program};
use crate::source::edit::{Change, Edit};
use crate::source::syntax::{Kind, NodeId};

/// Removes a declaration with the statements that store to it. Its other uses become literals.
pub(super) fn remove_with_uses(program: &Program, declaration: NodeId) -> Change {
    let mut change = vec![program.remove(declaration)];
    for &at in program.uses(declaration) {
        let user = program.holders[at];
        match program.store_to(user).map(|store| program.tree[store].parent) {
            Some(statement) if program.kind(statement) == Kind::Statement => {
                change.push(program.remove(statement))
            }
            _ if program.is_read(user) => {
                change.extend(
                    program
                        .literal(&program.types[user], true)
                        .map(|one| program.replace(user, one)),
                );
            }
            _ => {}
        }
    }
    change
}

fn is_entry_point(program: &Program, id: NodeId) -> bool {
    program.kind(id) == Kind::Function && program.is_entry_point(id)
}

pub(super) fn unused(program: &Program) -> Vec<Change> {
    let unused =
        Liveness::new(program).unused().into_iter().filter(|&id| !is_entry_point(program, id));
    unused.map(|id| remove_with_uses(program, id)).collect()
}

pub(super) fn entry_points(program: &Program) -> Vec<Change> {
    let entry_points: Vec<_> =
        program.tree.ids().filter(|&id| is_entry_point(program, id)).collect();
    entry_points
        .iter()
        .filter(|_| entry_points.len() > 1)
        .map(|&id| vec![program.remove(id)])
        .collect()
}

/// The members that nothing names. A struct keeps one, since most languages have no empty struct.
pub(super) fn unused_members(program: &Program) -> Vec<Change> {
    remove_members(program, |member| program.uses(member).is_empty())
}

pub(super) fn members(program: &Program) -> Vec<Change> {
    remove_members(program, |_| true)
}

fn remove_members(program: &Program, is_chosen: impl Fn(NodeId) -> bool) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    for structure in tree.all(Kind::Struct).chain(tree.all(Kind::Group)) {
        let members: Vec<_> = tree.variables(structure).collect();
        let is_all_unused = members.iter().all(|&member| program.uses(member).is_empty());
        let lists = member_lists(program, structure);
        for (index, &member) in members.iter().enumerate().skip(usize::from(is_all_unused)) {
            if members.len() > 1 && is_chosen(member) {
                let values = lists.iter().filter(|values| values.len() == members.len());
                let values = values.map(|values| program.remove(values[index]));
                changes.push(remove_with_uses(program, member).into_iter().chain(values).collect());
            }
        }
        let methods = tree
            .children(structure, Kind::Function)
            .filter(|&method| program.uses(method).is_empty());
        changes.extend(methods.map(|method| vec![program.remove(method)]));
    }
    changes
}

/// The values in each constructor and each initializer list of a struct.
fn member_lists(program: &Program, structure: NodeId) -> Vec<&[NodeId]> {
    let (tree, mut lists) = (&program.tree, Vec::new());
    for user in program.uses(structure).iter().map(|&at| program.holders[at]) {
        if let Some(call) = program.call_of(user) {
            lists.push(&tree[call].children[1..]);
        }
        let variables = tree.children(tree[user].parent, Kind::Variable);
        let initializers = variables.filter_map(|variable| tree.child(variable, Kind::List));
        lists.extend(initializers.map(|list| &tree[list].children[..]));
    }
    lists
}

/// Removes an attribute, a qualifier or a directive, or one of an attribute's or a type's arguments.
pub(super) fn attributes(program: &Program) -> Vec<Change> {
    let (tree, mut edits) = (&program.tree, Vec::new());
    edits.extend(
        tree.all(Kind::Directive)
            .chain(tree.all(Kind::Attribute))
            .map(|id| Edit::delete(program.span(id))),
    );
    for (open, close) in
        program.closers.iter().enumerate().filter_map(|(open, close)| Some((open, (*close)?)))
    {
        let holder = program.holders[open];
        let is_built_in_call = program.kind(holder) == Kind::Call
            && program.referent(tree[holder].children[0]).is_none();
        if !is_built_in_call
            && !matches!(
                program.kind(holder),
                Kind::Attribute | Kind::Type | Kind::Declaration | Kind::List
            )
        {
            continue;
        }
        let (mut start, mut at) = (open + 1, open + 1);
        while at <= close {
            if at == close && start > open + 1 && start < close {
                edits.push(Edit::delete(start..close));
            } else if program.text(at) == "," {
                if !is_built_in_call {
                    edits.push(Edit::delete(start..at + 1));
                }
                start = at + 1;
            }
            at = program.closers[at].unwrap_or(at) + 1;
        }
    }
    edits.into_iter().map(|edit| vec![edit]).collect()
}
