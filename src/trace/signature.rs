//! Signatures: the names that a trace spells out once and then refers to by id.

use std::sync::Arc;

use super::Role;
use super::cursor::{Cursor, Parse, unknown, within};
use super::wire::frame_part;

const MAX_ID: u64 = 1 << 22;
const MAX_MEMBERS: u64 = 1 << 10;
const MAX_CONSTANTS: u64 = 1 << 20;

#[derive(Debug)]
pub struct FunctionSignature {
    pub name: String,
    pub arguments: Vec<String>,
    pub role: Role,
}

/// Names with their values. Shared, since GL's one enum has thousands.
pub type Named = Arc<[(String, i64)]>;

/// The named values of an enum or a bitmask, in the trace's order.
#[derive(Debug, Default)]
pub struct Constants {
    pub named: Named,
    /// Indices into `named`, sorted by value.
    by_value: Vec<(i64, u32)>,
}

#[derive(Debug)]
pub struct StructSignature {
    pub name: String,
    pub members: Vec<String>,
}

#[derive(Debug, Default)]
pub struct StackFrame {
    pub module: Option<String>,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub offset: Option<u64>,
}

/// Every signature so far, each kind numbered densely in order of first use.
#[derive(Debug, Default, Clone)]
pub(super) struct Signatures {
    pub functions: Vec<Arc<FunctionSignature>>,
    pub enums: Vec<Arc<Constants>>,
    pub bitmasks: Vec<Arc<Constants>>,
    pub structs: Vec<Arc<StructSignature>>,
    pub frames: Vec<Arc<StackFrame>>,
}

/// Maps the file's ids of one kind of signature to dense indices.
#[derive(Default)]
pub(super) struct Ids(Vec<Definition>);

#[derive(Clone, Copy, Default)]
struct Definition {
    index: u32,
    body_length: u32,
    /// Where the body ends in the stream, or 0 for an id not yet seen. An event that straddles
    /// two buffers is parsed twice, and must step over the body the second time.
    end: u64,
}

impl Ids {
    /// Reads an id, and calls `define` for the body if one follows. `origin` is the stream offset
    /// of the cursor's first byte.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        cursor: &mut Cursor,
        origin: u64,
        define: impl FnOnce(&mut Cursor) -> Parse<usize>,
    ) -> Parse<u32> {
        let id = cursor.uint()?;
        match self.0.get(id as usize) {
            Some(known) if known.end != 0 => {
                if known.end > origin + cursor.at as u64 {
                    cursor.take(known.body_length as usize)?;
                }
                Ok(known.index)
            }
            _ => {
                // A copy, so that the hot path's cursor never has its address taken.
                let mut body = Cursor { ..*cursor };
                let index = self.define(id, &mut body, origin, define)?;
                cursor.at = body.at;
                Ok(index)
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn define(
        &mut self,
        id: u64,
        cursor: &mut Cursor,
        origin: u64,
        define: impl FnOnce(&mut Cursor) -> Parse<usize>,
    ) -> Parse<u32> {
        let id = within("a signature id", id, MAX_ID)?;
        let start = cursor.at;
        let index = define(cursor)? as u32;
        if self.0.len() <= id {
            self.0.resize(id + 1, Definition::default());
        }
        self.0[id] = Definition {
            index,
            body_length: (cursor.at - start) as u32,
            end: origin + cursor.at as u64,
        };
        Ok(index)
    }
}

fn member_names(cursor: &mut Cursor) -> Parse<Vec<String>> {
    let count = cursor.count("a number of arguments or members", MAX_MEMBERS)?;
    (0..count).map(|_| cursor.text()).collect()
}

impl FunctionSignature {
    pub(super) fn parse(cursor: &mut Cursor) -> Parse<Self> {
        let name = cursor.text()?;
        Ok(Self {
            arguments: member_names(cursor)?,
            role: Role::of(&name),
            name,
        })
    }
}

impl StructSignature {
    pub(super) fn parse(cursor: &mut Cursor) -> Parse<Self> {
        Ok(Self {
            name: cursor.text()?,
            members: member_names(cursor)?,
        })
    }
}

impl Constants {
    pub(super) fn new(named: Vec<(String, i64)>) -> Self {
        let mut by_value: Vec<_> = named.iter().map(|pair| pair.1).zip(0..).collect();
        by_value.sort_unstable();
        by_value.dedup_by_key(|pair| pair.0);
        Self {
            named: named.into(),
            by_value,
        }
    }

    pub(super) fn parse(cursor: &mut Cursor, value: fn(&mut Cursor) -> Parse<i64>) -> Parse<Self> {
        let count = cursor.count("a number of named values", MAX_CONSTANTS)?;
        let named = (0..count).map(|_| Ok((cursor.text()?, value(cursor)?)));
        named.collect::<Parse<_>>().map(Self::new)
    }

    /// The first name that has this value.
    pub fn name_of(&self, value: i64) -> Option<&str> {
        let found = self.by_value.binary_search_by_key(&value, |pair| pair.0);
        Some(&self.named[self.by_value[found.ok()?].1 as usize].0)
    }
}

impl StackFrame {
    pub(super) fn parse(cursor: &mut Cursor) -> Parse<Self> {
        let mut frame = Self::default();
        loop {
            match cursor.byte()? {
                frame_part::END => return Ok(frame),
                frame_part::MODULE => frame.module = Some(cursor.text()?),
                frame_part::FUNCTION => frame.function = Some(cursor.text()?),
                frame_part::FILE => frame.file = Some(cursor.text()?),
                frame_part::LINE => frame.line = Some(cursor.uint()?),
                frame_part::OFFSET => frame.offset = Some(cursor.uint()?),
                other => return Err(unknown("part of a stack frame", other.into())),
            }
        }
    }
}
