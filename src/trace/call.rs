//! One call, borrowed from its batch.

use std::sync::Arc;

use super::batch::CallEntry;
use super::cell::{Cell, Span};
use super::{Batch, FunctionSignature, StackFrame, Value, Values};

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

    /// Appends a copy of a call. It must be from the same trace as the calls before it, and from
    /// no earlier batch than they.
    pub fn push(&mut self, call: Call) {
        self.signatures = Arc::clone(&call.batch.signatures);
        let entry = self.adopt(call.batch, *call.entry);
        self.calls.push(entry);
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
        self.batch.values(Span {
            start: self.entry.first_cell,
            length: self.entry.argument_count.into(),
        })
    }

    /// An argument by position; a missing value if the call has fewer.
    #[inline]
    pub fn argument(self, index: usize) -> Value<'a> {
        let cell = self.arguments().cells.as_slice().get(index);
        Value {
            batch: self.batch,
            cell: cell.unwrap_or(&Cell::Missing),
        }
    }

    #[inline]
    pub fn result(self) -> Value<'a> {
        let index = self.entry.first_cell + u32::from(self.entry.argument_count);
        self.batch.value(index)
    }

    /// The text that a label or a marker has as its last argument.
    pub(crate) fn last_text(self) -> Option<String> {
        let bytes = self.arguments().last()?.bytes()?;
        Some(
            String::from_utf8_lossy(bytes)
                .trim_end_matches('\0')
                .to_owned(),
        )
        .filter(|text| !text.is_empty())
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
