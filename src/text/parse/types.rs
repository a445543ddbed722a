//! Parsing types.

use super::Parser;
use crate::ir::{Dim, ImageType, Matrix, Pointer, SamplerType, Scalar, Shape, Type, ValueType};
use crate::text::cursor::{Cursor, Parsed};
use crate::text::{MAX_NESTING, Problem};

impl Parser<'_> {
    pub(super) fn value_type(&mut self, cursor: &mut Cursor<'_>) -> Parsed<ValueType> {
        if cursor.eat("*") {
            return Ok(Pointer { mode: cursor.word("a mode")?, pointee: self.ty(cursor)? }.into());
        }
        Ok(self.ty(cursor)?.into())
    }

    pub(super) fn ty(&mut self, cursor: &mut Cursor<'_>) -> Parsed<Type> {
        self.nested_type(cursor, 0)
    }

    fn nested_type(&mut self, cursor: &mut Cursor<'_>, depth: usize) -> Parsed<Type> {
        if depth > MAX_NESTING {
            return Err(cursor.error_here(Problem::TooDeep));
        }
        let (ty, close) = if cursor.eat("[") {
            let element = self.nested_type(cursor, depth + 1)?;
            cursor.expect(";")?;
            (self.case.module.types.array(element, cursor.number()?), "]")
        } else if cursor.eat("(") {
            let members: Vec<Type> =
                cursor.list(")", |cursor| self.nested_type(cursor, depth + 1))?;
            (self.case.module.types.structure(&members), ")")
        } else if cursor.eat("address") {
            cursor.expect("<")?;
            let mode = cursor.word("a mode")?;
            cursor.expect(",")?;
            let pointee = self.nested_type(cursor, depth + 1)?;
            (self.case.module.types.address(Pointer { mode, pointee }), ">")
        } else if cursor.eat("mat") {
            cursor.expect("<")?;
            let column = shape(cursor)?;
            cursor.expect(",")?;
            (Matrix { column, columns: cursor.word("a number of columns")? }.into(), ">")
        } else if cursor.eat("image") {
            let (dim, scalar) = handle(cursor)?;
            (Type::Image(ImageType { dim, scalar }), ">")
        } else if cursor.eat("sampler") {
            let (dim, scalar) = handle(cursor)?;
            let shadow = cursor.eat(",").then(|| cursor.expect("shadow")).transpose()?.is_some();
            (Type::Sampler(SamplerType { dim, scalar, shadow }), ">")
        } else {
            return shape(cursor).map(Type::Shape);
        };
        cursor.expect(close).map(|()| ty)
    }
}

fn handle(cursor: &mut Cursor<'_>) -> Parsed<(Dim, Scalar)> {
    cursor.expect("<")?;
    let dim = cursor.word("`1d`, `2d`, `2d_array`, `2d_ms` or `3d`")?;
    cursor.expect(",")?;
    Ok((dim, cursor.word("a scalar type")?))
}

pub(super) fn shape(cursor: &mut Cursor<'_>) -> Parsed<Shape> {
    let (scalar, lanes) = cursor.text().split_once('x').unwrap_or((cursor.text(), "1"));
    let (Ok(scalar), Ok(lanes)) = (scalar.parse(), lanes.parse()) else {
        return Err(cursor.expected("a type"));
    };
    cursor.advance();
    Ok(Shape { scalar, lanes })
}
