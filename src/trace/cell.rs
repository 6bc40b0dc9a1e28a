//! A value as it lies in a batch.

/// A range of a batch's bytes or cells.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub length: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, length: usize) -> Self {
        Self {
            start: start as u32,
            length: length as u32,
        }
    }

    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

/// One value, in 16 bytes. Whatever is larger lies elsewhere in the same batch.
#[derive(Debug, Clone, Copy)]
pub(super) enum Cell {
    Missing,
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f32),
    Double(f64),
    String(Span),
    Blob(Span),
    Enum(u32, i64),
    Bitmask(u32, u64),
    Array(Span),
    Struct(u32, Span),
    Pointer(u64),
    Pair(Span),
    WideString(Span),
}
