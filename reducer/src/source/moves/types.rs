//! Moves that simplify types.

use std::collections::BTreeSet;

use crate::source::Language;
use crate::source::analysis::{Numeric, Program, Scalar, Type};
use crate::source::edit::{Change, Edit, Piece};
use crate::source::syntax::{Kind, NodeId};
use crate::source::value::Value;

/// Merging types looks at the whole program for each pair, so it waits until there are this few.
const MOST_TYPES: usize = 12;
/// How many other types are tried for one variable.
const MOST_RETYPINGS: usize = 4;

pub(super) fn aliases(program: &Program) -> Vec<Change> {
    let inline = |alias: NodeId| {
        let ty = program.span(program.tree.written_type(alias)?);
        Some(program.uses(alias).iter().map(|&at| Edit::copy(at..at + 1, ty.clone())).collect())
    };
    program.tree.all(Kind::Alias).filter_map(inline).collect()
}

/// WGSL's `vec2<f32>` is `vec2f`.
pub(super) fn short_spellings(program: &Program) -> Vec<Change> {
    let shorten = |id: NodeId| {
        let numeric = program.types[id]
            .numeric()
            .filter(|_| Numeric::named(program.head(id), program.language).is_some())?;
        let spelling = numeric.spelling(program.language);
        (program.span(id).len() > 1 && !spelling.contains('<'))
            .then(|| vec![Edit::text(program.span(id), &spelling)])
    };
    program.tree.all(Kind::Type).filter_map(shorten).collect()
}

/// A struct with one member becomes that member, an array becomes its element, and a group is opened.
pub(super) fn unwrappings(program: &Program) -> Vec<Change> {
    let unwrap = |id: NodeId| match program.kind(id) {
        Kind::Struct => unwrap_struct(program, id),
        Kind::Group => unwrap_group(program, id),
        Kind::Variable => unwrap_array(program, id),
        _ => None,
    };
    program.tree.ids().rev().filter_map(unwrap).collect()
}

fn unwrap_struct(program: &Program, structure: NodeId) -> Option<Change> {
    let tree = &program.tree;
    let [member] = tree.variables(structure).collect::<Vec<_>>()[..] else { return None };
    let ty = tree.written_type(member).filter(|_| tree.child(member, Kind::Dimension).is_none())?;
    let copies = |id: NodeId| {
        tree.children(id, Kind::Attribute).map(|attribute| Piece::Copy(program.span(attribute)))
    };
    let mut change = vec![program.remove(structure)];
    for user in program.references(structure)? {
        // An entry point's parameter or result takes over the member's location or semantic.
        let owner = tree[user].parent;
        let is_interface = program.functions[user].is_some_and(|function| {
            program.is_entry_point(function)
                && (owner == function
                    || tree.parent(owner).kind == Kind::Function
                    || program.is_parameter(owner))
        });
        let mut with = vec![Piece::Copy(program.span(ty))];
        if is_interface && program.kind(owner) == Kind::Variable {
            let span = program.span(owner);
            change.push(Edit {
                with: copies(tree[member].parent).chain([Piece::Copy(span.clone())]).collect(),
                span,
            });
        } else if is_interface && program.language == Language::Wgsl {
            with.splice(0..0, copies(tree[member].parent));
        } else if is_interface {
            let last = tree
                .child(owner, Kind::Block)
                .map_or(tree[owner].span.end, |body| tree[body].span.start)
                - 1;
            let semantics = [Piece::Copy(last..last + 1)].into_iter().chain(copies(member));
            change.push(Edit { span: last..last + 1, with: semantics.collect() });
        }
        change.push(match program.call_of(user).map(|call| (call, &tree[call].children[1..])) {
            Some((call, &[value])) => program.replace(call, program.value(value)),
            _ => Edit { span: program.span(user), with },
        });
    }
    let accesses = program
        .references(member)?
        .into_iter()
        .filter(|&access| program.kind(access) == Kind::Member);
    change
        .extend(accesses.map(|access| Edit::delete(tree[access].head - 1..tree[access].span.end)));
    Some(change)
}

/// Removes the instance name of an interface block, or all of a `cbuffer` but its members.
fn unwrap_group(program: &Program, group: NodeId) -> Option<Change> {
    let tree = &program.tree;
    let Some(instance) = tree.child(tree[group].parent, Kind::Variable) else {
        let members =
            tree[group].children.iter().filter(|&&member| program.kind(member) != Kind::Attribute);
        let with = members.map(|&member| Piece::Copy(program.span(member))).collect();
        return program
            .language
            .is_like_hlsl()
            .then(|| vec![Edit { span: tree.parent(group).span.clone(), with }]);
    };
    let prefixes = program
        .uses(instance)
        .iter()
        .map(|&at| (program.text(at + 1) == ".").then(|| Edit::delete(at..at + 2)));
    [Some(Edit::delete(program.span(instance)))].into_iter().chain(prefixes).collect()
}

fn unwrap_array(program: &Program, variable: NodeId) -> Option<Change> {
    let tree = &program.tree;
    let ty = tree
        .written_type(variable)
        .filter(|_| matches!(program.types[variable], Type::Array(_)))?;
    let mut change =
        vec![match tree.child(variable, Kind::Dimension).or(tree.child(ty, Kind::Dimension)) {
            Some(dimension) => program.remove(dimension),
            None => Edit::copy(program.span(ty), program.span(tree.child(ty, Kind::Type)?)),
        }];
    if let Some(initializer) = tree.value(variable) {
        change.push(
            program.replace(initializer, program.value(*program.operands(initializer).first()?)),
        );
    }
    for user in program.references(variable)? {
        let index = Some(tree.parent(user))
            .filter(|index| index.kind == Kind::Index && index.children[0] == user)?;
        change.push(Edit::delete(index.head..index.span.end));
    }
    Some(change)
}

/// Gives a variable or a function's result the type that it is read as, or that is stored to it
/// before a conversion: `vec4 a; a = vec4(b, 1); c = a.xyz;` becomes `vec3 a; a = b; c = a;`.
pub(super) fn retypings(program: &Program) -> Vec<Change> {
    let (tree, mut changes) = (&program.tree, Vec::new());
    for id in tree.all(Kind::Variable).chain(tree.all(Kind::Function)) {
        let (Some(written), Some(old), Some(users)) =
            (tree.written_type(id), program.types[id].numeric(), program.references(id))
        else {
            continue;
        };
        let is_function = program.kind(id) == Kind::Function;
        let (mut stored, mut read) = (Vec::from_iter(tree.value(id)), Vec::new());
        if is_function {
            stored.extend(
                tree.descendants(id)
                    .filter(|&inner| program.kind(inner) == Kind::Return)
                    .filter_map(|inner| tree.value(inner)),
            );
        }
        for user in users {
            match program.store_to(user) {
                Some(store) if store == tree[user].parent => stored.extend(tree.value(store)),
                _ => read.push(program.call_of(user).unwrap_or(user)),
            }
        }
        let swizzles = read
            .iter()
            .map(|&user| tree[user].parent)
            .filter(|&parent| program.kind(parent) == Kind::Member);
        let hints = stored.iter().flat_map(|&value| program.operands(value)).chain(swizzles);
        let hinted: BTreeSet<_> = hints.filter_map(|hint| program.types[hint].numeric()).collect();
        for new in hinted
            .into_iter()
            .filter(|&new| new != old && new.scalar != Scalar::Literal)
            .take(MOST_RETYPINGS)
        {
            let stores = stored.iter().map(|&value| {
                let mut operands =
                    program.operands(value).into_iter().filter(|_| is_conversion(program, value));
                let inner =
                    operands.find(|&operand| program.types[operand] == new.into()).unwrap_or(value);
                Some(
                    program.replace(
                        value,
                        program.value(inner).converted(&new.into(), program.language)?,
                    ),
                )
            });
            let reads = read.iter().map(|&user| {
                let (parent, value) =
                    (tree[user].parent, Value { ty: new.into(), ..program.value(user) });
                let is_absorbed =
                    is_conversion(program, parent) && program.operands(parent).len() == 1;
                program.replace_converted(if is_absorbed { parent } else { user }, value)
            });
            let declaration = Edit::text(program.span(written), &new.spelling(program.language));
            changes.extend(
                [Some(declaration)]
                    .into_iter()
                    .chain(stores)
                    .chain(reads)
                    .collect::<Option<Change>>(),
            );
        }
    }
    changes
}

/// Whether an expression is a constructor, a cast or a swizzle.
fn is_conversion(program: &Program, id: NodeId) -> bool {
    program.is_constructor(id)
        || program.kind(id) == Kind::Cast
        || (program.kind(id) == Kind::Member && program.accessed_type(id).numeric().is_some())
}

/// Replaces one numeric type by another everywhere, and removes the conversions between them.
pub(super) fn merges(program: &Program) -> Vec<Change> {
    let used =
        program.types.iter().filter_map(Type::numeric).filter(|ty| ty.scalar != Scalar::Literal);
    let used: BTreeSet<_> = used.flat_map(|ty| [ty, ty.with_lanes(1)]).collect();
    if used.len() > MOST_TYPES {
        return Vec::new();
    }
    let pairs = used.iter().rev().flat_map(|&old| used.iter().map(move |&new| (old, new)));
    let is_near = |&(old, new): &(Numeric, Numeric)| {
        old.is_matrix() == new.is_matrix()
            && (old.scalar == new.scalar) != (old.shape() == new.shape())
    };
    let is_constant = program.constants();
    pairs.filter(is_near).map(|(old, new)| merge(program, old, new, &is_constant)).collect()
}

fn merge(program: &Program, old: Numeric, new: Numeric, is_constant: &[bool]) -> Change {
    let (tree, mut change) = (&program.tree, Change::new());
    let is_old = |id: NodeId| program.types[id] == old.into();
    let new_type = |id: NodeId| {
        if is_old(id) && program.kind(id) != Kind::Literal {
            new.into()
        } else {
            program.types[id].clone()
        }
    };
    for id in tree.ids().rev() {
        if program.kind(id) == Kind::Type && is_old(id) {
            change.push(Edit::text(program.span(id), &new.spelling(program.language)));
        } else if is_conversion(program, id) {
            let operands = program.operands(id);
            let largest = operands
                .iter()
                .rev()
                .max_by_key(|&&operand| (!is_constant[operand], program.span(operand).len()));
            if let Some(&kept) =
                largest.filter(|_| is_old(id) || operands.iter().any(|&operand| is_old(operand)))
            {
                let value = Value { ty: new_type(kept), ..program.value(kept) };
                change.extend(
                    value
                        .converted(&new_type(id), program.language)
                        .map(|value| program.replace(id, value)),
                );
            }
        }
    }
    change
}
