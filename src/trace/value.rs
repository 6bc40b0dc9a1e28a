//! Argument values: flat cells inside a batch, views that borrow from it, and an owned form.

use super::cell::{Cell, Span};
use super::{Batch, Constants, Named, StructSignature};

/// A value of a call, borrowed from its batch.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) batch: &'a Batch,
    pub(super) cell: &'a Cell,
}

/// The elements of an array, the members of a struct or the arguments of a call.
#[derive(Clone)]
pub struct Values<'a> {
    pub(super) batch: &'a Batch,
    pub(super) cells: std::slice::Iter<'a, Cell>,
}

/// A value by its kind.
pub enum View<'a> {
    /// Never recorded, as are the outputs of a call that did not return.
    Missing,
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f32),
    Double(f64),
    String(&'a [u8]),
    Blob(&'a [u8]),
    Enum(&'a Constants, i64),
    Bitmask(&'a Constants, u64),
    Array(Values<'a>),
    Struct(&'a StructSignature, Values<'a>),
    /// An address in the recorded process, or an offset into a buffer.
    Pointer(u64),
    /// One form for people and one for the machine.
    Pair(Value<'a>, Value<'a>),
    WideString(Values<'a>),
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let batch = self.batch;
        self.cells.next().map(|cell| Value { batch, cell })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.cells.size_hint()
    }
}

impl ExactSizeIterator for Values<'_> {}

impl<'a> Value<'a> {
    #[inline(always)]
    pub fn view(self) -> View<'a> {
        let batch = self.batch;
        let signatures = &*batch.signatures;
        match *self.cell {
            Cell::Missing => View::Missing,
            Cell::Null => View::Null,
            Cell::Bool(value) => View::Bool(value),
            Cell::Int(value) => View::Int(value),
            Cell::UInt(value) => View::UInt(value),
            Cell::Float(value) => View::Float(value),
            Cell::Double(value) => View::Double(value),
            Cell::String(span) => View::String(&batch.bytes[span.range()]),
            Cell::Blob(span) => View::Blob(&batch.bytes[span.range()]),
            Cell::Enum(index, value) => View::Enum(&signatures.enums[index as usize], value),
            Cell::Bitmask(index, bits) => View::Bitmask(&signatures.bitmasks[index as usize], bits),
            Cell::Array(span) => View::Array(batch.values(span)),
            Cell::Struct(index, span) => {
                View::Struct(&signatures.structs[index as usize], batch.values(span))
            }
            Cell::Pointer(address) => View::Pointer(address),
            Cell::Pair(span) => View::Pair(batch.value(span.start), batch.value(span.start + 1)),
            Cell::WideString(span) => View::WideString(batch.values(span)),
        }
    }

    /// The form that a replay uses.
    #[inline]
    pub fn machine(mut self) -> Self {
        while let Cell::Pair(span) = self.cell {
            self = self.batch.value(span.start + 1);
        }
        self
    }

    /// The value as an integer in two's complement; 0 if it is no number.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        match *self.cell {
            Cell::UInt(bits) => bits,
            Cell::Enum(_, value) => value as u64,
            _ => self.unusual_bits(),
        }
    }

    fn unusual_bits(self) -> u64 {
        match *self.machine().cell {
            Cell::UInt(bits) | Cell::Bitmask(_, bits) | Cell::Pointer(bits) => bits,
            Cell::Int(value) | Cell::Enum(_, value) => value as u64,
            Cell::Bool(value) => value.into(),
            Cell::Float(value) => value as i64 as u64,
            Cell::Double(value) => value as i64 as u64,
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn float(self) -> f32 {
        match *self.cell {
            Cell::Float(value) => value,
            _ => self.double() as f32,
        }
    }

    #[inline]
    pub fn double(self) -> f64 {
        match *self.machine().cell {
            Cell::Double(value) => value,
            Cell::Float(value) => value.into(),
            Cell::UInt(value) => value as f64,
            _ => self.unusual_bits() as i64 as f64,
        }
    }

    pub fn is_missing(self) -> bool {
        matches!(self.cell, Cell::Missing)
    }

    /// The contents of a string or a blob.
    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        match *self.machine().cell {
            Cell::String(span) | Cell::Blob(span) => Some(&self.batch.bytes[span.range()]),
            _ => None,
        }
    }

    /// The elements of an array or the members of a struct; none for any other value.
    #[inline]
    pub fn elements(self) -> Values<'a> {
        match *self.machine().cell {
            Cell::Array(span) | Cell::Struct(_, span) => self.batch.values(span),
            _ => self.batch.values(Span::default()),
        }
    }

    /// What a pointer to one value points to.
    pub fn pointee(self) -> Option<Self> {
        self.elements().next()
    }

    pub fn member(self, name: &str) -> Option<Self> {
        let View::Struct(signature, mut members) = self.machine().view() else {
            return None;
        };
        members.nth(signature.members.iter().position(|member| member == name)?)
    }
}

/// A value that stands alone, as the [`Writer`](super::Writer) takes it.
#[derive(Debug, Clone, PartialEq)]
pub enum OwnedValue {
    Missing,
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f32),
    Double(f64),
    String(Vec<u8>),
    Blob(Vec<u8>),
    Enum(Named, i64),
    Bitmask(Named, u64),
    Array(Vec<Self>),
    Struct(String, Vec<(String, Self)>),
    Pointer(u64),
    Pair(Box<[Self; 2]>),
    WideString(Vec<u64>),
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value) -> Self {
        match value.view() {
            View::Missing => Self::Missing,
            View::Null => Self::Null,
            View::Bool(value) => Self::Bool(value),
            View::Int(value) => Self::Int(value),
            View::UInt(value) => Self::UInt(value),
            View::Float(value) => Self::Float(value),
            View::Double(value) => Self::Double(value),
            View::String(bytes) => Self::String(bytes.to_vec()),
            View::Blob(bytes) => Self::Blob(bytes.to_vec()),
            View::Enum(constants, value) => Self::Enum(constants.named.clone(), value),
            View::Bitmask(constants, bits) => Self::Bitmask(constants.named.clone(), bits),
            View::Array(elements) => Self::Array(elements.map(Self::from).collect()),
            View::Struct(signature, members) => {
                let names = signature.members.iter().cloned();
                let members = names.zip(members.map(Self::from)).collect();
                Self::Struct(signature.name.clone(), members)
            }
            View::Pointer(address) => Self::Pointer(address),
            View::Pair(human, machine) => Self::Pair(Box::new([human.into(), machine.into()])),
            View::WideString(units) => Self::WideString(units.map(Value::bits).collect()),
        }
    }
}

macro_rules! owned_from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for OwnedValue {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

owned_from! {
    i64 => |value| u64::try_from(value).map_or(Self::Int(value), Self::UInt),
    i32 => |value| Self::from(i64::from(value)),
    u32 => |value| Self::UInt(u64::from(value)),
    u64 => Self::UInt,
    f32 => Self::Float,
    f64 => Self::Double,
    &str => |text: &str| Self::String(text.into()),
}

impl<T: Into<OwnedValue>, const N: usize> From<[T; N]> for OwnedValue {
    fn from(elements: [T; N]) -> Self {
        Self::Array(elements.map(Into::into).into())
    }
}

impl Batch {
    #[inline]
    pub(super) fn value(&self, index: u32) -> Value<'_> {
        Value {
            batch: self,
            cell: &self.cells[index as usize],
        }
    }

    #[inline]
    pub(super) fn values(&self, span: Span) -> Values<'_> {
        Values {
            batch: self,
            cells: self.cells[span.range()].iter(),
        }
    }
}
