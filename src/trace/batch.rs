//! A run of decoded calls, stored flat so that it can be refilled without allocating.

use std::sync::Arc;

use super::signature::Signatures;
use super::value::{Cell, Span};
use super::{FunctionSignature, StackFrame, Value, Values};

/// Calls in the order in which they returned. Strings and blobs stay where they were unpacked.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) bytes: Vec<u8>,
    pub(super) cells: Vec<Cell>,
    pub(super) calls: Vec<CallEntry>,
    pub(super) signatures: Arc<Signatures>,
    /// How much of the packed file had been consumed when this batch was done.
    pub file_position: u64,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct CallEntry {
    pub no: u64,
    pub thread: u32,
    pub function: u32,
    /// The first of the call's cells: its arguments, then its result.
    pub first_cell: u32,
    /// The cell that holds the array of its stack frames, or 0.
    pub backtrace: u32,
    pub argument_count: u16,
    pub fake: bool,
    pub incomplete: bool,
}

/// One call, borrowed from its batch.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    batch: &'a Batch,
    entry: &'a CallEntry,
}

impl Batch {
    #[inline]
    pub fn calls(&self) -> impl ExactSizeIterator<Item = Call<'_>> + DoubleEndedIterator {
        self.calls.iter().map(|entry| Call { batch: self, entry })
    }

    /// The memory that the batch holds on to, in bytes.
    pub fn footprint(&self) -> usize {
        self.bytes.capacity() + size_of_val(&self.cells[..]) + size_of_val(&self.calls[..])
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.cells.clear();
        self.calls.clear();
    }

    /// Takes over the contents of `workspace`, which keeps its own cells to decode into again.
    ///
    /// A recycled batch is in another core's cache. Writing to it value by value takes three times
    /// as long as decoding in place and copying it whole.
    pub(super) fn take_from(&mut self, workspace: &mut Self) {
        std::mem::swap(&mut self.bytes, &mut workspace.bytes);
        self.cells.clone_from(&workspace.cells);
        self.calls.clone_from(&workspace.calls);
        self.signatures.clone_from(&workspace.signatures);
        self.file_position = workspace.file_position;
    }

    /// Appends a copy of a call. It must be from the same trace as the calls before it, and from
    /// no earlier batch than they.
    pub fn push(&mut self, call: Call) {
        self.signatures = Arc::clone(&call.batch.signatures);
        let entry = self.adopt(call.batch, *call.entry);
        self.calls.push(entry);
    }

    /// Copies a call's values here, and gives the entry that finds them.
    pub(super) fn adopt(&mut self, source: &Self, entry: CallEntry) -> CallEntry {
        let own = Span::new(entry.first_cell as usize, entry.argument_count as usize + 1);
        CallEntry {
            first_cell: self.copy_cells(source, own).start,
            backtrace: match entry.backtrace {
                0 => 0,
                cell => self.copy_cells(source, Span::new(cell as usize, 1)).start,
            },
            ..entry
        }
    }

    fn copy_cells(&mut self, source: &Self, span: Span) -> Span {
        let copy = Span::new(self.cells.len(), span.length as usize);
        self.cells.extend_from_slice(&source.cells[span.range()]);
        for index in copy.range() {
            let mut cell = self.cells[index];
            match &mut cell {
                Cell::String(span) | Cell::Blob(span) => {
                    let start = self.bytes.len() as u32;
                    self.bytes.extend_from_slice(&source.bytes[span.range()]);
                    span.start = start;
                }
                Cell::Array(span) | Cell::Struct(_, span) | Cell::Pair(span) | Cell::WideString(span) => {
                    *span = self.copy_cells(source, *span)
                }
                _ => continue,
            }
            self.cells[index] = cell;
        }
        copy
    }

    #[inline]
    pub(super) fn value(&self, index: u32) -> Value<'_> {
        Value { batch: self, cell: &self.cells[index as usize] }
    }

    #[inline]
    pub(super) fn values(&self, span: Span) -> Values<'_> {
        Values { batch: self, cells: self.cells[span.range()].iter() }
    }
}

impl<'a> Call<'a> {
    /// The call's number: calls count from 0 in the order in which they were entered.
    #[inline]
    pub fn no(self) -> u64 {
        self.entry.no
    }

    #[inline]
    pub fn thread(self) -> u32 {
        self.entry.thread
    }

    /// A small number that stands for the function throughout this trace, for use as an index.
    #[inline]
    pub fn function_index(self) -> usize {
        self.entry.function as usize
    }

    #[inline]
    pub fn function(self) -> &'a FunctionSignature {
        &self.batch.signatures.functions[self.function_index()]
    }

    pub fn name(self) -> &'a str {
        &self.function().name
    }

    /// Whether the tracer made the call up, to record something that the program did otherwise.
    pub fn is_fake(self) -> bool {
        self.entry.fake
    }

    /// Whether the trace ended before the call returned.
    #[inline]
    pub fn is_incomplete(self) -> bool {
        self.entry.incomplete
    }

    #[inline]
    pub fn arguments(self) -> Values<'a> {
        self.batch.values(Span { start: self.entry.first_cell, length: self.entry.argument_count.into() })
    }

    /// An argument by position; a missing value if the call has fewer.
    #[inline]
    pub fn argument(self, index: usize) -> Value<'a> {
        let cell = self.arguments().cells.as_slice().get(index);
        Value { batch: self.batch, cell: cell.unwrap_or(&Cell::Missing) }
    }

    #[inline]
    pub fn result(self) -> Value<'a> {
        let index = self.entry.first_cell + u32::from(self.entry.argument_count);
        self.batch.value(index)
    }

    /// The text that a label or a marker has as its last argument.
    pub(crate) fn last_text(self) -> Option<String> {
        let bytes = self.arguments().last()?.bytes()?;
        Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    }

    #[inline]
    pub fn backtrace(self) -> Option<impl Iterator<Item = &'a StackFrame>> {
        let batch = self.batch;
        (self.entry.backtrace != 0).then(|| {
            let frames = batch.value(self.entry.backtrace).elements();
            frames.map(|frame| &*batch.signatures.frames[frame.bits() as usize])
        })
    }
}
