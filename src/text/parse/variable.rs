//! Parsing variables and their data.

use super::{Parser, sizes};
use crate::ir::{
    FunctionId, Input, Lanes, Layout, Location, Mode, Packing, Texture, Type, VarId, Variable,
};
use crate::text::cursor::{Cursor, Parsed, Token};
use crate::text::names::original_name;
use crate::text::{Problem, implied, literal};

impl<'s> Parser<'s> {
    pub(super) fn global(&mut self, cursor: &mut Cursor<'s>, mode: Mode) -> Parsed<()> {
        let start = cursor.clone();
        let var = self.declaration(cursor, mode, None)?;
        let list = if !cursor.eat("in") {
            mode.list().ok_or_else(|| start.error(Problem::NoList))?
        } else if cursor.eat("none") {
            return cursor.finish();
        } else {
            cursor.word("the name of a list")?
        };
        self.case.module.list_mut(list).push(var);
        cursor.finish()
    }

    /// Reads a variable's name, type and qualifiers. If the same declaration comes twice, it
    /// names one variable, which is how text shows an invalid module that lists a variable twice.
    pub(super) fn declaration(
        &mut self,
        cursor: &mut Cursor<'s>,
        mode: Mode,
        owner: Option<FunctionId>,
    ) -> Parsed<VarId> {
        if cursor.eat_word::<Mode>().is_some() {
            return Err(cursor.error(Problem::TwoModes));
        }
        let name = cursor.take(Token::Name, "a variable's name, such as `@x`")?;
        let at_name = cursor.clone();
        cursor.expect(":")?;
        let mut variable = Variable::new(original_name(name), mode, self.ty(cursor)?);
        self.qualifiers(cursor, &mut variable)?;

        let variables = &mut self.case.module.variables;
        let var = match self.variables.get(&(owner, name)) {
            Some(&var) if variables[var] == variable => var,
            Some(_) => return Err(at_name.error(Problem::Duplicate(format!("variable `{name}`")))),
            None => variables.push(variable),
        };
        self.variables.insert((owner, name), var);
        self.locals.entry(name).or_insert(var);
        self.record_line(Location::Variable(var), cursor);
        Ok(var)
    }

    fn qualifiers(&self, cursor: &mut Cursor<'s>, variable: &mut Variable) -> Parsed<()> {
        loop {
            if cursor.eat("precise") {
                variable.precise = true;
            } else if cursor.eat("compact") {
                variable.compact = true;
            } else if cursor.eat("builtin") {
                match cursor.eat_word() {
                    Some(output) => variable.io.builtin = Some(output),
                    None => variable.builtin = Some(cursor.choice("a system value")?),
                }
            } else if cursor.eat("component") {
                variable.io.component = cursor.word("a component from 0 to 3")?;
            } else if let Some(interpolation) = cursor.eat_word() {
                variable.io.interpolation = interpolation;
            } else if let Some(sampling) = cursor.eat_word() {
                variable.io.sampling = sampling;
            } else if cursor.eat("block") {
                variable.io.in_block = true;
            } else if cursor.eat("format") {
                variable.format = Some(cursor.choice("an image format")?);
            } else if cursor.eat("descriptors") {
                variable.descriptors = Some(cursor.number()?);
            } else if cursor.eat("binding") {
                variable.binding = Some(cursor.number()?);
            } else if let Some(packing) = cursor.eat_word() {
                variable.layout = Some(layout(cursor, packing)?);
            } else if cursor.text() == "[" {
                variable.spelling |= cursor.spellings()?;
            } else if cursor.eat("tolerance") {
                // Older cases may give a tolerance. It is ignored, because each lane is compared
                // within its own error bound.
                cursor.word::<f32>("a number")?;
            } else if cursor.eat("=") {
                cursor.expect("[")?;
                variable.initializer = Some(self.lanes(cursor, Some(variable.ty), "]")?.into());
                cursor.expect("]")?;
            } else {
                return Ok(());
            }
        }
    }

    /// The variable that a name means in a function: its own, a global, or another function's.
    pub(super) fn variable(
        &self,
        cursor: &mut Cursor<'s>,
        user: Option<FunctionId>,
    ) -> Parsed<VarId> {
        let name = cursor.take(Token::Name, "a variable's name")?;
        let visible = [user, None].into_iter().find_map(|owner| self.variables.get(&(owner, name)));
        visible.or(self.locals.get(name)).copied().ok_or_else(|| cursor.unknown("variable"))
    }

    /// Literals for the lanes of `ty`, up to `close` or `...`.
    pub(super) fn lanes(
        &self,
        cursor: &mut Cursor<'s>,
        ty: Option<Type>,
        close: &str,
    ) -> Parsed<Vec<u64>> {
        let literal = |cursor: &mut Cursor<'s>| match cursor.text() {
            "..." => Ok(None),
            _ => cursor.take(Token::Word, "a number").map(Some),
        };
        let count = cursor.clone().list::<_, Vec<_>>(close, literal)?.len();
        let mut scalars = implied::lane_types(&self.case.module.types, ty, count);
        let lanes: Vec<_> = cursor.list(close, |cursor| {
            let (Some(text), Some(scalar)) = (literal(cursor)?, scalars.next()) else {
                return Ok(None);
            };
            let problem = || Problem::BadLiteral { literal: text.into(), ty: scalar.to_string() };
            literal::read(scalar, text).map(Some).ok_or_else(|| cursor.error(problem()))
        })?;
        Ok(lanes.into_iter().flatten().collect())
    }

    pub(super) fn input(&mut self, cursor: &mut Cursor<'s>) -> Parsed<()> {
        let var = self.variable(cursor, None)?;
        if self.case.data.contains_key(&var) {
            return Err(cursor.error(Problem::Duplicate("this variable's input".into())));
        }
        cursor.expect("=")?;
        let texture = cursor.eat("texture").then(|| texture(cursor)).transpose()?;
        let channel = texture.as_ref().map(|texture| texture.format.channel().into());

        cursor.expect("[")?;
        let lanes =
            self.lanes(cursor, channel.or(Some(self.case.module.variables[var].ty)), "]")?;
        let needed = implied::input_lanes(&self.case, var, texture.as_ref());
        if !cursor.eat("...") && (1..needed as usize).contains(&lanes.len()) {
            return Err(cursor.error_here(Problem::ShortList { given: lanes.len(), needed }));
        }
        cursor.expect("]")?;

        let input = match texture {
            Some(texture) => Input::Texture(Texture { texels: Lanes(lanes), ..texture }),
            None => Input::Lanes(Lanes(lanes)),
        };
        self.case.data.insert(var, input);
        self.record_line(Location::Input(var), cursor);
        cursor.finish()
    }
}

/// The rest of a layout, after its packing.
fn layout(cursor: &mut Cursor<'_>, packing: Packing) -> Parsed<Layout> {
    let mut layout = Layout::of(packing);
    loop {
        let padding = if cursor.eat("row_major") {
            layout.row_major = true;
            continue;
        } else if cursor.eat("member_padding") {
            &mut layout.member_padding
        } else if cursor.eat("array_padding") {
            &mut layout.array_padding
        } else if cursor.eat("matrix_padding") {
            &mut layout.matrix_padding
        } else {
            return Ok(layout);
        };
        *padding = cursor.word("a number of words from 0 to 255")?;
    }
}

/// A texture's description, without its texels.
fn texture(cursor: &mut Cursor<'_>) -> Parsed<Texture> {
    let format = cursor.choice("an image format")?;
    cursor.expect("size")?;
    let size = sizes(cursor)?;
    let levels = if cursor.eat("levels") { cursor.number()? } else { 1 };
    let wrap = cursor.eat_word().unwrap_or(crate::ir::Wrap::Clamp);
    Ok(Texture { format, size, levels, wrap, texels: Lanes::default() })
}
