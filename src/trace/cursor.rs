//! A bounds-checked position in unpacked bytes.

use byteorder::{ByteOrder, LittleEndian};

use super::Damage;

/// The most bytes that one call may take. Offsets into a batch then fit in 32 bits.
pub(super) const MAX_CALL_BYTES: u64 = 1 << 31;

/// Why parsing stopped. Boxed, so that results on the hot path stay in registers.
pub(super) type Parse<T> = Result<T, Box<Stop>>;

#[derive(Debug)]
pub(super) enum Stop {
    /// Try again once the buffer is at least this long.
    Needs(usize),
    Damaged(Damage),
}

#[cold]
pub(super) fn unknown(what: &'static str, value: u64) -> Box<Stop> {
    Box::new(Stop::Damaged(Damage::Unknown { what, value }))
}

#[inline]
pub(super) fn within(what: &'static str, found: u64, limit: u64) -> Parse<usize> {
    if found > limit {
        let damage = Damage::Limit { what, found, limit };
        return Err(Box::new(Stop::Damaged(damage)));
    }
    Ok(found as usize)
}

#[cold]
fn needs(length: usize) -> Box<Stop> {
    Box::new(Stop::Needs(length))
}

pub(super) struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn byte(&mut self) -> Parse<u8> {
        let byte = *self.bytes.get(self.at).ok_or_else(|| needs(self.at + 1))?;
        self.at += 1;
        Ok(byte)
    }

    #[inline(always)]
    pub fn uint(&mut self) -> Parse<u64> {
        let first = self.byte()?;
        if first < 0x80 {
            return Ok(first.into());
        }
        let mut value = u64::from(first & 0x7f);
        for shift in [7, 14, 21, 28, 35, 42, 49, 56, 63] {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(unknown("length of a number", 11))
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Parse<&'a [u8]> {
        let end = self.at + length;
        let bytes = self.bytes.get(self.at..end).ok_or_else(|| needs(end))?;
        self.at = end;
        Ok(bytes)
    }

    #[inline(always)]
    pub fn float(&mut self) -> Parse<f32> {
        self.take(4).map(LittleEndian::read_f32)
    }

    #[inline(always)]
    pub fn double(&mut self) -> Parse<f64> {
        self.take(8).map(LittleEndian::read_f64)
    }

    /// A count of items that take a byte or more each, so that it is backed by real data.
    #[inline]
    pub fn count(&mut self, what: &'static str, limit: u64) -> Parse<usize> {
        let count = within(what, self.uint()?, limit)?;
        if count > self.bytes.len() - self.at {
            return Err(needs(self.at + count));
        }
        Ok(count)
    }

    #[inline]
    pub fn counted_bytes(&mut self) -> Parse<&'a [u8]> {
        let length = self.count("the length of a string or blob", MAX_CALL_BYTES)?;
        self.take(length)
    }

    pub fn text(&mut self) -> Parse<String> {
        let length = self.count("the length of a name", 1 << 20)?;
        Ok(String::from_utf8_lossy(self.take(length)?).into_owned())
    }
}
