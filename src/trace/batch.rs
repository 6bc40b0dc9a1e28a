//! A run of decoded calls, stored flat so that it can be refilled without allocating.

use std::sync::Arc;

use super::cell::{Cell, Span};
use super::signature::Signatures;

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

impl Batch {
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
                Cell::Array(span)
                | Cell::Struct(_, span)
                | Cell::Pair(span)
                | Cell::WideString(span) => *span = self.copy_cells(source, *span),
                _ => continue,
            }
            self.cells[index] = cell;
        }
        copy
    }
}
