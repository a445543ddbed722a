//! Moves that do away with a variable.

use rustc_hash::FxHashMap;

use crate::source::analysis::{Program, Type};
use crate::source::edit::{Change, Edit};
use crate::source::syntax::{Kind, NodeId};
use crate::source::value::Value;

/// An initializer of more tokens than this is only inlined into a single use.
const LONGEST_REPEATED: usize = 6;
/// How many other variables each is merged with.
const MOST_PARTNERS: usize = 3;
/// How many later uses of a variable are searched for one that reads what was stored.
const NEAREST_USES: usize = 4;

/// Replaces the uses of a variable that is never written by its initializer.
pub(super) fn inlinings(program: &Program) -> Vec<Change> {
    let inline = |variable: NodeId| {
        let (initializer, users) = (program.tree.value(variable)?, program.references(variable));
        if program.is_parameter(variable) || program.kind(initializer) == Kind::List {
            return None;
        }
        let is_short = program.span(initializer).len() <= LONGEST_REPEATED;
        let Some(users) =
            users.filter(|users| users.iter().all(|&user| program.kind(user) != Kind::Type))
        else {
            // A constant may be an array's length or an attribute's argument.
            let uses = program.uses(variable).iter().filter(|_| is_short);
            return Some(
                uses.map(|&at| Edit::copy(at..at + 1, program.span(initializer))).collect(),
            );
        };
        let is_inlinable =
            (is_short || users.len() == 1) && users.iter().all(|&user| program.is_read(user));
        let edits =
            users.iter().map(|&user| program.replace_converted(user, program.value(initializer)));
        edits.collect::<Option<Change>>().filter(|_| is_inlinable)
    };
    program.tree.all(Kind::Variable).filter_map(inline).collect()
}

/// Moves a stored value to the next place that reads it: `x = f(); y = x;` becomes `y = f();`.
pub(super) fn forwardings(program: &Program) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    for id in tree.ids().rev() {
        let (variable, store) = match program.kind(id) {
            Kind::Variable => (Some(id), Some(id)),
            _ => (program.stored_variable(id), tree.value(id)),
        };
        let Some((variable, store)) = variable.zip(store) else { continue };
        let Some(value) = tree.value(store).filter(|_| program.kind(store) != Kind::Unary) else {
            continue;
        };
        let uses = program.uses(variable);
        let later = &uses[uses.partition_point(|&at| at < tree[id].span.end)..];
        let mut users = later.iter().take(NEAREST_USES).map(|&at| program.holders[at]);
        let Some(mut reader) = users.find(|&user| program.is_read(user)) else { continue };
        let removal = if id == variable {
            Edit::delete(tree[value].span.start - 1..tree[value].span.end)
        } else {
            // If a part was stored and the same part is read, that is what the value replaces.
            let is_same_part = |&path: &NodeId| program.is_same_text(path, tree[store].children[0]);
            reader = tree.ancestors(reader).take(NEAREST_USES).find(is_same_part).unwrap_or(reader);
            program.remove(id)
        };
        changes.extend(
            program.replace_converted(reader, program.value(value)).map(|edit| vec![removal, edit]),
        );
    }
    changes
}

/// Has the users of a variable use another that is in scope, or those of a member use its sibling.
pub(super) fn merges(program: &Program) -> Vec<Change> {
    let tree = &program.tree;
    let is_in_struct = |id: NodeId| {
        program.scope(id).is_none() || program.kind(tree.container(id)) == Kind::Struct
    };
    let family = |id: NodeId| {
        if is_in_struct(id) { Some(tree.container(id)) } else { program.functions[id] }
    };
    let mut families = FxHashMap::<Option<NodeId>, Vec<NodeId>>::default();
    for id in tree.all(Kind::Variable).rev() {
        families.entry(family(id)).or_default().push(id);
    }
    let mut changes = Vec::new();
    for variable in tree.all(Kind::Variable) {
        let Some(users) = program.references(variable).filter(|users| !users.is_empty()) else {
            continue;
        };
        let globals =
            families.get(&None).filter(|_| family(variable).is_some() && !is_in_struct(variable));
        let others = families[&family(variable)]
            .iter()
            .take(16)
            .chain(globals.into_iter().flatten().take(16));
        let is_in_scope = |other: NodeId| {
            is_in_struct(other) || program.is_visible(other, tree[users[0]].span.start)
        };
        let mut others: Vec<_> =
            others.copied().filter(|&other| other != variable && is_in_scope(other)).collect();
        others.sort_by_key(|&other| program.types[other] != program.types[variable]);
        let merged = others.into_iter().filter_map(|other| merge(program, variable, &users, other));
        changes.extend(merged.take(MOST_PARTNERS));
    }
    changes
}

fn merge(program: &Program, variable: NodeId, users: &[NodeId], other: NodeId) -> Option<Change> {
    let (tree, ty) = (&program.tree, &program.types[other]);
    if (*ty == Type::Unknown) != (program.types[variable] == Type::Unknown) {
        return None;
    }
    let mut change = Change::new();
    for &user in users {
        let name = tree[user].head;
        change.push(Edit::text(name..name + 1, program.head(other)));
        if *ty == program.types[variable] {
            continue;
        }
        // Of two edits of the same tokens, the one listed first is the outer. So the conversion is
        // listed before the renaming, and wraps the new name.
        let conversion = match program.store_to(user) {
            Some(store) => {
                let value = tree.value(store).filter(|_| tree[user].parent == store)?;
                program.replace(value, program.value(value).converted(ty, program.language)?)
            }
            None => {
                program.replace_converted(user, Value { ty: ty.clone(), ..program.value(user) })?
            }
        };
        change.insert(change.len() - 1, conversion);
    }
    // A merged member is removed here, because the sweep of dead code never removes members.
    if matches!(program.kind(tree.container(variable)), Kind::Struct | Kind::Group) {
        change.push(program.remove(variable));
    }
    Some(change)
}
