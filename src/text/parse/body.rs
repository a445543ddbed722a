//! Parsing a function's body: its blocks and constructs, and the names of its registers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::shape;
use super::{Line, Parser, Pending, cursor};
use crate::ir::{
    BlockId, Construct, ConstructKind, Function, FunctionId, Location, Region, Scalar, SwitchCase,
    Temp, TempId, ValueId,
};
use crate::text::cursor::{Cursor, Parsed, Token};
use crate::text::implied::RegisterTypes;
use crate::text::{MAX_NESTING, MAX_NUMBERED, Problem, literal};

pub(super) struct Body<'p, 's> {
    pub parser: &'p mut Parser<'s>,
    pub id: FunctionId,
    pub function: Function,
    pub register_types: RegisterTypes,
    pub values: FxHashMap<&'s str, ValueId>,
    pub labels: FxHashMap<&'s str, BlockId>,
    pub temps: FxHashMap<&'s str, TempId>,
    lines: &'p [Line<'s>],
    /// The block ids in use so far. The search for a free id starts at `next_block`.
    taken: FxHashSet<BlockId>,
    next_block: u32,
}

pub(super) fn parse<'s>(parser: &mut Parser<'s>, pending: &Pending<'s>) -> Parsed<()> {
    let Pending { id, value_count, ref lines } = *pending;
    if lines.is_empty() {
        return Ok(());
    }
    let function = std::mem::replace(&mut parser.case.module.functions[id], Function::new(""));
    let (register_types, values, labels, temps, taken) = Default::default();
    let mut body = Body {
        parser,
        id,
        function,
        register_types,
        values,
        labels,
        temps,
        lines,
        taken,
        next_block: 0,
    };
    body.number_names()?;
    let (region, mut close) = body.region(0)?;
    close.finish()?;
    body.function.body = region;
    body.function.value_count =
        value_count.unwrap_or(body.function.value_count).min(body.function.value_count);
    body.parser.case.module.functions[id] = body.function;
    Ok(())
}

/// The name in a line such as `latch:`.
fn label(line: Line<'_>) -> Option<&str> {
    let mut cursor = cursor(line);
    let name = (cursor.token == Token::Word).then(|| cursor.advance())?;
    cursor.eat(":").then_some(name)
}

/// The number in `%7` or `b7`. `%07` is a name.
pub(super) fn index(written: &str, prefix: char) -> Option<u64> {
    let digits =
        written.strip_prefix(prefix).filter(|digits| *digits == "0" || !digits.starts_with('0'))?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(u64::MAX))
}

/// Splits `%a.xy` into its register and what follows the dot.
pub(super) fn split_register(written: &str) -> (&str, Option<&str>) {
    written.split_once('.').map_or((written, None), |(name, suffix)| (name, Some(suffix)))
}

impl<'s> Body<'_, 's> {
    /// Gives every register and label its id before any instruction is read, since a phi may refer
    /// ahead. `%7` and `b7` keep their numbers, and names such as `%sum` take free ones.
    fn number_names(&mut self) -> Parsed<()> {
        let room = u64::from(MAX_NUMBERED.saturating_sub(self.parser.numbered));
        let (mut named_values, mut named_blocks) = (Vec::new(), Vec::new());
        for &line in self.lines {
            let mut cursor = cursor(line);
            let numbered = |cursor: &Cursor<'_>, written, prefix| match index(written, prefix) {
                Some(index) if index >= room => Err(cursor.error_here(Problem::TooManyNumbers)),
                index => Ok(index.map(|index| index as u32)),
            };
            if let Some(name) = label(line) {
                let block = numbered(&cursor, name, 'b')?.map(BlockId::from_u32);
                self.taken.extend(block);
                if block.is_none() {
                    named_blocks.push(name);
                }
                if self.labels.insert(name, block.unwrap_or(self.function.body.entry)).is_some() {
                    return Err(cursor.error_here(Problem::Duplicate(format!("label `{name}`"))));
                }
            } else if cursor.text() == "temp" {
                self.temp(cursor.clone())?;
            } else if cursor.token == Token::Register && index(cursor.text(), '%').is_none() {
                named_values.push(cursor.text());
            }
            while cursor.token != Token::End {
                if let Some(index) = numbered(&cursor, split_register(cursor.text()).0, '%')? {
                    self.function.value_count = self.function.value_count.max(index + 1);
                }
                cursor.advance();
            }
        }
        for name in named_values {
            if !self.values.contains_key(name) {
                let value = self.function.new_value(Scalar::Bool).id;
                self.values.insert(name, value);
                self.parser.lines.names.insert((self.id, value.to_string()), name.into());
            }
        }
        for name in named_blocks {
            let block = self.free_block();
            self.labels.insert(name, block);
            self.parser.lines.names.insert((self.id, block.to_string()), name.into());
        }
        let blocks = self.taken.iter().max().map_or(0, |block| block.as_u32());
        self.parser.numbered += self.function.value_count + blocks;
        Ok(())
    }

    fn temp(&mut self, mut cursor: Cursor<'s>) -> Parsed<()> {
        cursor.advance();
        let name = cursor.take(Token::Word, "a temp register's name, such as `r0`")?;
        let id = self.function.temps.next_key();
        if self.temps.insert(name, id).is_some() {
            return Err(cursor.error(Problem::Duplicate(format!("temp register `{name}`"))));
        }
        cursor.expect(":")?;
        let is_array = cursor.eat("[");
        let mut temp = Temp { shape: shape(&mut cursor)?, length: None };
        if is_array {
            cursor.expect(";")?;
            temp.length = Some(cursor.number()?);
            cursor.expect("]")?;
        }
        self.function.temps.push(temp);
        self.parser.lines.names.insert((self.id, id.to_string()), name.into());
        self.parser.record_line(Location::Temp(self.id, id), &cursor);
        cursor.finish()
    }

    fn free_block(&mut self) -> BlockId {
        while !self.taken.insert(BlockId::from_u32(self.next_block)) {
            self.next_block += 1;
        }
        BlockId::from_u32(self.next_block)
    }

    /// The next line that does not declare a temp register. At the end, it keeps giving the
    /// function's closing brace.
    fn next_line(&mut self) -> Line<'s> {
        loop {
            let line = self.lines[0];
            self.lines = if self.lines.len() > 1 { &self.lines[1..] } else { self.lines };
            if cursor(line).text() != "temp" || label(line).is_some() || self.lines[0] == line {
                return line;
            }
        }
    }

    fn allocate(&mut self, label: Option<&str>) -> BlockId {
        let block = label.map(|name| self.labels[name]).unwrap_or_else(|| self.free_block());
        while !self.function.blocks.is_valid(block) {
            self.function.new_block();
        }
        block
    }

    fn blank_region(&mut self) -> Region {
        Region::new(self.allocate(None))
    }

    /// Reads a block, and gives the line that ends it.
    fn block(&mut self) -> Parsed<(BlockId, Cursor<'s>)> {
        let mut line = self.next_line();
        let block = self.allocate(label(line));
        if label(line).is_some() {
            let mut cursor = cursor(line);
            cursor.advance();
            cursor.advance();
            cursor.finish()?;
            line = self.next_line();
        }
        loop {
            let mut cursor = cursor(line);
            if label(line).is_some() {
                return Err(cursor.error_here(Problem::MisplacedLabel));
            }
            let mut ahead = cursor.clone();
            ahead.spellings()?;
            if cursor.text() == "}" || matches!(ahead.text(), "if" | "switch" | "loop") {
                return Ok((block, cursor));
            }
            let inst = self.inst(&mut cursor)?;
            let id = self.function.insts.push(inst);
            self.function.blocks[block].insts.push(id);
            self.parser.record_line(Location::Inst(self.id, id), &cursor);
            line = self.next_line();
        }
    }

    /// Reads a region, and gives the rest of the line that closes it.
    fn region(&mut self, depth: usize) -> Parsed<(Region, Cursor<'s>)> {
        let (entry, mut cursor) = self.block()?;
        let mut region = Region::new(entry);
        while !cursor.eat("}") {
            if depth >= MAX_NESTING {
                return Err(cursor.error_here(Problem::TooDeep));
            }
            let spelling = cursor.spellings()?;
            let (kind, line) = self.construct(cursor, depth + 1)?;
            let merge;
            (merge, cursor) = self.block()?;
            self.parser.lines.lines.insert(Location::Construct(self.id, merge), line);
            region.constructs.push(Construct { kind, merge, spelling });
        }
        Ok((region, cursor))
    }

    /// Reads the region that `cursor` is about to open, and moves `cursor` past its closing brace.
    fn braced(&mut self, cursor: &mut Cursor<'s>, depth: usize) -> Parsed<Region> {
        cursor.expect("{")?;
        if cursor.eat("}") {
            return Ok(self.blank_region());
        }
        cursor.finish()?;
        let region;
        (region, *cursor) = self.region(depth)?;
        Ok(region)
    }

    /// Reads an `else` or `continuing` region, which is empty if the text leaves it out.
    fn second_region(
        &mut self,
        cursor: &mut Cursor<'s>,
        keyword: &str,
        depth: usize,
    ) -> Parsed<Region> {
        if cursor.token == Token::End && super::cursor(self.lines[0]).text() == keyword {
            *cursor = super::cursor(self.next_line());
        }
        if cursor.eat(keyword) { self.braced(cursor, depth) } else { Ok(self.blank_region()) }
    }

    /// Reads a construct, and gives the number of the line that has its condition or selector.
    fn construct(
        &mut self,
        mut cursor: Cursor<'s>,
        depth: usize,
    ) -> Parsed<(ConstructKind, usize)> {
        let mut line = cursor.line;
        let kind = match cursor.advance() {
            "if" => ConstructKind::If {
                condition: self.src(&mut cursor)?,
                then: self.braced(&mut cursor, depth)?,
                otherwise: self.second_region(&mut cursor, "else", depth)?,
            },
            "loop" => ConstructKind::Loop {
                body: self.braced(&mut cursor, depth)?,
                continuing: self.second_region(&mut cursor, "continuing", depth)?,
                break_if: (cursor.eat("break_if"))
                    .then(|| {
                        line = cursor.line;
                        self.src(&mut cursor)
                    })
                    .transpose()?,
            },
            _ => self.switch(&mut cursor, depth)?,
        };
        cursor.finish().map(|()| (kind, line))
    }

    fn switch(&mut self, cursor: &mut Cursor<'s>, depth: usize) -> Parsed<ConstructKind> {
        let selector = self.src(cursor)?;
        cursor.expect("{")?;
        let (mut cases, mut default) = (Vec::new(), None);
        loop {
            cursor.finish()?;
            *cursor = super::cursor(self.next_line());
            if cursor.eat("}") {
                let default = default.unwrap_or_else(|| self.blank_region());
                return Ok(ConstructKind::Switch { selector, cases, default });
            } else if default.is_some() {
                return Err(cursor.expected("`}`, since `default` comes last"));
            } else if cursor.eat("default") {
                default = Some(self.braced(cursor, depth)?);
            } else {
                cursor.expect("case")?;
                let values = cursor.list("{", case_value)?;
                let body = self.braced(cursor, depth)?;
                cases.push(SwitchCase { values, body, falls_through: cursor.eat("fallthrough") });
            }
        }
    }
}

fn case_value(cursor: &mut Cursor<'_>) -> Parsed<u32> {
    let bits = [Scalar::I32, Scalar::U32]
        .into_iter()
        .find_map(|scalar| literal::read(scalar, cursor.text()));
    let bits = bits
        .and_then(|bits| bits.try_into().ok())
        .ok_or_else(|| cursor.expected("a 32-bit integer"))?;
    cursor.advance();
    Ok(bits)
}
