//! Parsing instructions and operands.

use super::body::{Body, index, split_register};
use crate::ir::{
    Address, Alu, Composite, Deref, Dimension, ImageAccess, ImageOp, Inst, InstKind, Jump, Mask,
    PhiSource, Scan, Src, Swizzle, TempRef, TextureAccess, Value, ValueId, ValueType,
};
use crate::text::cursor::{Cursor, Parsed, Token};
use crate::text::{Problem, implied};

/// The lanes that one to four of the letters `xyzw` name.
fn letters(text: &str) -> Option<Vec<u8>> {
    let lanes = text.chars().map(|letter| "xyzw".find(letter).map(|lane| lane as u8));
    lanes.collect::<Option<_>>().filter(|_| (1..=4).contains(&text.len()))
}

impl<'s> Body<'_, 's> {
    pub(super) fn inst(&mut self, cursor: &mut Cursor<'s>) -> Parsed<Inst> {
        let mut dest = None;
        if cursor.token == Token::Register {
            if split_register(cursor.text()).1.is_some() {
                return Err(cursor.expected("a register with no swizzle"));
            }
            let name = cursor.advance();
            let (id, at_name) = (self.register(cursor, name)?, cursor.clone());
            let ty = cursor.eat(":").then(|| self.parser.value_type(cursor)).transpose()?;
            cursor.expect("=")?;
            if ty.is_none() && cursor.text() == "const" {
                return Err(at_name.error(Problem::NeedsType));
            }
            dest = Some((id, ty, at_name));
        }
        let spelling = cursor.spellings()?;
        let kind = self.operation(cursor, dest.as_ref().and_then(|(_, ty, _)| *ty))?;
        cursor.finish()?;

        let Some((id, ty, at_name)) = dest else { return Ok(Inst { dest: None, kind, spelling }) };
        let ty = ty.or_else(|| self.register_types.result(&self.parser.case.module, &kind));
        let value = Value { id, ty: ty.ok_or_else(|| at_name.error(Problem::NeedsType))? };
        self.register_types.define(value);
        Ok(Inst { dest: Some(value), kind, spelling })
    }

    fn register(&self, cursor: &Cursor<'s>, name: &str) -> Parsed<ValueId> {
        if cursor.text() == "[" {
            return Err(cursor.error_here(Problem::RelativeSsa));
        }
        let numbered = index(name, '%').map(|index| ValueId::from_u32(index as u32));
        numbered.or(self.values.get(name).copied()).ok_or_else(|| cursor.unknown("register"))
    }

    pub(super) fn src(&self, cursor: &mut Cursor<'s>) -> Parsed<Src> {
        let (name, suffix) = split_register(cursor.text());
        let dimension = match (suffix, suffix.and_then(letters)) {
            _ if cursor.token != Token::Register => return Err(cursor.expected("a register")),
            (None, _) => Dimension::Scalar,
            (Some("none"), _) => Dimension::None,
            (_, Some(lanes)) => Dimension::Vector(Swizzle::new(lanes)),
            (_, None) => return Err(cursor.expected("a swizzle of one to four of `xyzw`")),
        };
        cursor.advance();
        Ok(Src { value: self.register(cursor, name)?, dimension })
    }

    /// A comma and an operand.
    fn next_src(&self, cursor: &mut Cursor<'s>) -> Parsed<Src> {
        cursor.expect(",")?;
        self.src(cursor)
    }

    fn optional_src(&self, cursor: &mut Cursor<'s>) -> Parsed<Option<Src>> {
        cursor.eat(",").then(|| self.src(cursor)).transpose()
    }

    fn operation(&self, c: &mut Cursor<'s>, ty: Option<ValueType>) -> Parsed<InstKind> {
        let exact = c.eat("exact");
        if let Some(op) = c.eat_word() {
            return Ok(InstKind::Alu(Alu { op, exact, operands: c.list("", |c| self.src(c))? }));
        } else if exact {
            return Err(c.expected("an arithmetic operation"));
        } else if let Some(op) = c.eat_word() {
            let mut access = TextureAccess { op, sampler: self.src(c)?, operands: Vec::new() };
            while c.eat(",") {
                access
                    .operands
                    .push((c.word("a texture operand's role, such as `coord`")?, self.src(c)?));
            }
            return Ok(InstKind::Texture(access));
        }
        Ok(match c.take(Token::Word, "an instruction")? {
            "const" => {
                InstKind::Const(self.parser.lanes(c, ty.and_then(ValueType::data), "")?.into())
            }
            "undef" => InstKind::Undef,
            "phi" => InstKind::Phi(c.list("", |c| self.phi_source(c))?),
            "var" => InstKind::Deref(Deref::Var(self.parser.variable(c, Some(self.id))?)),
            "element" => {
                InstKind::Deref(Deref::Element { parent: self.src(c)?, index: self.next_src(c)? })
            }
            "field" => {
                let parent = self.src(c)?;
                c.expect(",")?;
                InstKind::Deref(Deref::Field { parent, member: c.number()? })
            }
            "cast" => InstKind::Deref(Deref::Cast { parent: self.src(c)? }),
            "select_pointer" => InstKind::SelectPointer {
                condition: self.src(c)?,
                then: self.next_src(c)?,
                otherwise: self.next_src(c)?,
            },
            "composite_construct" => {
                InstKind::Composite(Composite::Construct(c.list("", |c| self.src(c))?))
            }
            "composite_extract" => {
                InstKind::Composite(Composite::Extract { whole: self.src(c)?, path: path(c)? })
            }
            "composite_insert" => InstKind::Composite(Composite::Insert {
                whole: self.src(c)?,
                part: self.next_src(c)?,
                path: path(c)?,
            }),
            "composite_index" => InstKind::Composite(Composite::Index {
                array: self.src(c)?,
                index: self.next_src(c)?,
            }),
            "composite_select" => InstKind::Composite(Composite::Select {
                condition: self.src(c)?,
                then: self.next_src(c)?,
                otherwise: self.next_src(c)?,
            }),
            "address_of" => InstKind::Address(Address::Of { pointer: self.src(c)? }),
            "address_target" => InstKind::Address(Address::Target { address: self.src(c)? }),
            "address_add" => {
                InstKind::Address(Address::Add { address: self.src(c)?, count: self.next_src(c)? })
            }
            "address_distance" => {
                InstKind::Address(Address::Distance { from: self.src(c)?, to: self.next_src(c)? })
            }
            "address_eq" => {
                InstKind::Address(Address::Equal { left: self.src(c)?, right: self.next_src(c)? })
            }
            "load" => InstKind::Load { pointer: self.src(c)? },
            "store" => {
                let (pointer, value) = (self.src(c)?, self.next_src(c)?);
                InstKind::Store { pointer, value, mask: mask(c, value)? }
            }
            "copy" => InstKind::Copy { to: self.src(c)?, from: self.next_src(c)? },
            "atomic" => InstKind::Atomic {
                op: c.word("an atomic operation")?,
                pointer: self.src(c)?,
                value: self.next_src(c)?,
                comparand: self.optional_src(c)?,
            },
            "read" => InstKind::ReadTemp(self.temp_ref(c)?),
            "write" => {
                let (to, value) = (self.temp_ref(c)?, self.next_src(c)?);
                InstKind::WriteTemp { to, value, mask: mask(c, value)? }
            }
            "call" => {
                let callee = self.parser.callee(c)?;
                c.expect("(")?;
                let args = c.list(")", |c| self.src(c))?;
                c.expect(")")?;
                InstKind::Call { callee, args }
            }
            name @ ("image_load" | "image_store" | "image_atomic" | "image_size") => {
                self.image(c, name)?
            }
            "derivative" => {
                InstKind::Derivative { axis: c.word("`x` or `y`")?, value: self.src(c)? }
            }
            "barrier" => InstKind::Barrier(c.word("`workgroup` or `memory`")?),
            "subgroup" => InstKind::Subgroup {
                scan: c.eat_word().unwrap_or(Scan::Reduce),
                op: c.word("a subgroup operation")?,
                operands: c.list("", |c| self.src(c))?,
            },
            "demote" => InstKind::Demote,
            "unreachable" => InstKind::Jump(Jump::Unreachable),
            "break" => InstKind::Jump(Jump::Break),
            "continue" => InstKind::Jump(Jump::Continue),
            "return" => InstKind::Jump(Jump::Return(
                (c.token != Token::End).then(|| self.src(c)).transpose()?,
            )),
            "discard" => InstKind::Jump(Jump::Discard),
            _ => return Err(c.unknown("instruction")),
        })
    }

    fn image(&self, c: &mut Cursor<'s>, name: &str) -> Parsed<InstKind> {
        let atomic = (name == "image_atomic").then(|| c.word("an atomic operation")).transpose()?;
        let (format, image) = (c.choice("an image format")?, self.src(c)?);
        let op = match (name, atomic) {
            (_, Some(op)) => ImageOp::Atomic {
                op,
                coord: self.next_src(c)?,
                value: self.next_src(c)?,
                comparand: self.optional_src(c)?,
            },
            ("image_load", _) => ImageOp::Load { coord: self.next_src(c)? },
            ("image_store", _) => {
                ImageOp::Store { coord: self.next_src(c)?, texel: self.next_src(c)? }
            }
            _ => ImageOp::Size,
        };
        let descriptor = c.eat("descriptor").then(|| self.src(c)).transpose()?;
        Ok(InstKind::Image(ImageAccess { op, image, descriptor, format }))
    }

    fn phi_source(&self, cursor: &mut Cursor<'s>) -> Parsed<PhiSource> {
        let label = cursor.take(Token::Word, "a block's label")?;
        let block = *self.labels.get(label).ok_or_else(|| cursor.unknown("label"))?;
        cursor.expect(":")?;
        Ok(PhiSource { block, src: self.src(cursor)? })
    }

    fn temp_ref(&self, cursor: &mut Cursor<'s>) -> Parsed<TempRef> {
        let name = cursor.take(Token::Word, "a temp register")?;
        let temp = *self.temps.get(name).ok_or_else(|| cursor.unknown("temp register"))?;
        let mut place = TempRef { temp, offset: 0, relative: None };
        if cursor.eat("[") {
            let has_offset = cursor.token != Token::Register;
            if has_offset {
                place.offset = cursor.number()?;
            }
            if !has_offset || cursor.eat("+") {
                place.relative = Some(self.src(cursor)?);
            }
            cursor.expect("]")?;
        }
        Ok(place)
    }
}

/// The indices that end a line, each after a comma.
fn path(cursor: &mut Cursor<'_>) -> Parsed<Box<[u32]>> {
    let mut path = Vec::new();
    while cursor.eat(",") {
        path.push(cursor.number()?);
    }
    Ok(path.into())
}

fn mask(cursor: &mut Cursor<'_>, value: Src) -> Parsed<Mask> {
    if !cursor.eat("mask") {
        return Ok(implied::mask(value));
    }
    let Some(lanes) = letters(cursor.text()) else {
        return cursor.word("a mask, such as `xz`").map(Mask);
    };
    cursor.advance();
    Ok(Mask(lanes.iter().fold(0, |bits, lane| bits | 1 << lane)))
}
