//! The grammar of enter and leave events and of the values in them.

use std::sync::Arc;

use super::batch::CallEntry;
use super::cell::{Cell, Span};
use super::cursor::{Cursor, Parse, unknown, within};
use super::signature::{Ids, Signatures};
use super::wire::{detail, tag};
use super::{Constants, FunctionSignature, StackFrame, StructSignature};

pub(super) const ENTER: u8 = 0;
pub(super) const LEAVE: u8 = 1;

const MAX_DEPTH: u64 = 64;
const MAX_VALUES: u64 = 1 << 25;

/// Parses events into cells, and learns signatures on the way.
#[derive(Default)]
pub(super) struct EventParser {
    pub version: u64,
    /// The stream offset of the first byte under the cursor.
    pub origin: u64,
    pub signatures: Arc<Signatures>,
    argument_counts: Vec<u16>,
    function_ids: Ids,
    enum_ids: Ids,
    bitmask_ids: Ids,
    struct_ids: Ids,
    frame_ids: Ids,
}

fn add<T>(list: &mut Vec<Arc<T>>, signature: T) -> usize {
    list.push(Arc::new(signature));
    list.len() - 1
}

#[inline(always)]
fn tagged_integer(cursor: &mut Cursor) -> Parse<i64> {
    match cursor.byte()? {
        tag::UNSIGNED => Ok(cursor.uint()? as i64),
        tag::NEGATIVE => Ok((cursor.uint()? as i64).wrapping_neg()),
        other => Err(unknown("tag of an integer", other.into())),
    }
}

fn reserve(cells: &mut Vec<Cell>, count: usize) -> Parse<Span> {
    let span = Span::new(cells.len(), count);
    let total = (cells.len() + count) as u64;
    let total = within("the number of values in a call", total, MAX_VALUES)?;
    cells.resize(total, Cell::Missing);
    Ok(span)
}

impl EventParser {
    /// Parses an enter event after its first byte.
    #[inline(always)]
    pub fn enter(
        &mut self,
        cursor: &mut Cursor,
        cells: &mut Vec<Cell>,
        no: u64,
    ) -> Parse<CallEntry> {
        let thread = if self.version >= 4 { cursor.uint()? } else { 0 };
        let function = self.function_ids.resolve(cursor, self.origin, |cursor| {
            let signature = FunctionSignature::parse(cursor)?;
            self.argument_counts.push(signature.arguments.len() as u16);
            let functions = &mut Arc::make_mut(&mut self.signatures).functions;
            Ok(add(functions, signature))
        })?;
        let argument_count = self.argument_counts[function as usize];
        let first_cell = cells.len();
        // A fixed number of stores beats a loop whose length varies from call to call.
        if argument_count < 8 {
            cells.extend_from_slice(&[Cell::Missing; 8]);
        }
        cells.resize(first_cell + usize::from(argument_count) + 1, Cell::Missing);
        let mut entry = CallEntry {
            no,
            thread: thread as u32,
            function,
            first_cell: first_cell as u32,
            backtrace: 0,
            argument_count,
            fake: false,
            incomplete: false,
        };
        self.details(cursor, cells, &mut entry)?;
        Ok(entry)
    }

    /// Parses the details that end both kinds of event.
    #[inline(always)]
    pub fn details(
        &mut self,
        cursor: &mut Cursor,
        cells: &mut Vec<Cell>,
        entry: &mut CallEntry,
    ) -> Parse<()> {
        loop {
            let detail = cursor.byte()?;
            let index = if detail == detail::ARGUMENT {
                let index = cursor.uint()?;
                if index >= entry.argument_count.into() {
                    return Err(unknown("argument of this function", index));
                }
                index as usize
            } else if detail == detail::END {
                return Ok(());
            } else if detail == detail::RESULT {
                entry.argument_count.into()
            } else {
                match detail {
                    detail::THREAD => entry.thread = cursor.uint()? as u32,
                    detail::BACKTRACE => {
                        (entry.backtrace, cursor.at) =
                            self.backtrace(Cursor { ..*cursor }, cells)?
                    }
                    detail::FLAGS => entry.fake = cursor.uint()? & 1 != 0,
                    other => return Err(unknown("detail of a call", other.into())),
                }
                continue;
            };
            self.value(cursor, cells, entry.first_cell as usize + index, 0)?;
        }
    }

    /// Parses a value into `cells[slot]`. The common kinds stay inline, with the cursor in
    /// registers.
    #[inline(always)]
    fn value(
        &mut self,
        cursor: &mut Cursor,
        cells: &mut Vec<Cell>,
        slot: usize,
        depth: u64,
    ) -> Parse<()> {
        let tag = cursor.byte()?;
        if tag == tag::FLOAT {
            cells[slot] = Cell::Float(cursor.float()?);
        } else if tag == tag::UNSIGNED {
            cells[slot] = Cell::UInt(cursor.uint()?);
        } else if tag == tag::ENUM && self.version >= 3 {
            let index = self.enum_ids.resolve(cursor, self.origin, |cursor| {
                let constants = Constants::parse(cursor, tagged_integer)?;
                Ok(add(
                    &mut Arc::make_mut(&mut self.signatures).enums,
                    constants,
                ))
            })?;
            cells[slot] = Cell::Enum(index, tagged_integer(cursor)?);
        } else if tag == tag::DOUBLE {
            cells[slot] = Cell::Double(cursor.double()?);
        } else {
            cursor.at = self.other_value(tag, Cursor { ..*cursor }, cells, slot, depth)?;
        }
        Ok(())
    }

    /// Gives the position after the value.
    #[inline(never)]
    fn other_value(
        &mut self,
        tag: u8,
        mut cursor: Cursor,
        cells: &mut Vec<Cell>,
        slot: usize,
        depth: u64,
    ) -> Parse<usize> {
        let cursor = &mut cursor;
        let counted_bytes = |cursor: &mut Cursor| {
            let bytes = cursor.counted_bytes();
            bytes.map(|bytes| Span::new(cursor.at - bytes.len(), bytes.len()))
        };
        let cell = match tag {
            tag::NULL => Cell::Null,
            tag::FALSE | tag::TRUE => Cell::Bool(tag == tag::TRUE),
            tag::NEGATIVE => Cell::Int((cursor.uint()? as i64).wrapping_neg()),
            tag::STRING => Cell::String(counted_bytes(cursor)?),
            tag::BLOB => Cell::Blob(counted_bytes(cursor)?),
            tag::ENUM => {
                // Before version 3, each value of an enum was a signature of its own.
                let index = self.enum_ids.resolve(cursor, self.origin, |cursor| {
                    let constants = Constants::new(vec![(cursor.text()?, tagged_integer(cursor)?)]);
                    Ok(add(
                        &mut Arc::make_mut(&mut self.signatures).enums,
                        constants,
                    ))
                })?;
                Cell::Enum(index, self.signatures.enums[index as usize].named[0].1)
            }
            tag::BITMASK => {
                let index = self.bitmask_ids.resolve(cursor, self.origin, |cursor| {
                    let constants = Constants::parse(cursor, |cursor| Ok(cursor.uint()? as i64))?;
                    Ok(add(
                        &mut Arc::make_mut(&mut self.signatures).bitmasks,
                        constants,
                    ))
                })?;
                Cell::Bitmask(index, cursor.uint()?)
            }
            tag::ARRAY => {
                let count = cursor.count("the length of an array", MAX_VALUES)?;
                Cell::Array(self.values(cursor, cells, count, depth)?)
            }
            tag::STRUCT => {
                let index = self.struct_ids.resolve(cursor, self.origin, |cursor| {
                    let signature = StructSignature::parse(cursor)?;
                    Ok(add(
                        &mut Arc::make_mut(&mut self.signatures).structs,
                        signature,
                    ))
                })?;
                let count = self.signatures.structs[index as usize].members.len();
                Cell::Struct(index, self.values(cursor, cells, count, depth)?)
            }
            tag::POINTER => Cell::Pointer(cursor.uint()?),
            tag::PAIR => Cell::Pair(self.values(cursor, cells, 2, depth)?),
            tag::WIDE_STRING => {
                let span = reserve(cells, cursor.count("the length of a string", MAX_VALUES)?)?;
                for unit in &mut cells[span.range()] {
                    *unit = Cell::UInt(cursor.uint()?);
                }
                Cell::WideString(span)
            }
            other => return Err(unknown("type of value", other.into())),
        };
        cells[slot] = cell;
        Ok(cursor.at)
    }

    #[inline(always)]
    fn values(
        &mut self,
        cursor: &mut Cursor,
        cells: &mut Vec<Cell>,
        count: usize,
        depth: u64,
    ) -> Parse<Span> {
        within("the nesting of a value", depth + 1, MAX_DEPTH)?;
        let span = reserve(cells, count)?;
        for slot in span.range() {
            self.value(cursor, cells, slot, depth + 1)?;
        }
        Ok(span)
    }

    /// Gives the cell of the array of frames, and the position after it.
    #[cold]
    fn backtrace(&mut self, mut cursor: Cursor, cells: &mut Vec<Cell>) -> Parse<(u32, usize)> {
        let span = reserve(
            cells,
            cursor.count("the length of a backtrace", MAX_VALUES)?,
        )?;
        for slot in span.range() {
            let index = self.frame_ids.resolve(&mut cursor, self.origin, |cursor| {
                let frame = StackFrame::parse(cursor)?;
                Ok(add(&mut Arc::make_mut(&mut self.signatures).frames, frame))
            })?;
            cells[slot] = Cell::UInt(index.into());
        }
        cells.push(Cell::Array(span));
        Ok((cells.len() as u32 - 1, cursor.at))
    }
}
