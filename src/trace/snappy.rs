//! Unpacks one chunk of the snappy container, whole or damaged.

use byteorder::{ByteOrder, LittleEndian};

/// No element of a snappy block grows by more than this: 3 bytes can copy 64.
const MAX_EXPANSION: usize = 22;

/// Unpacks `block` into `out`. After an error, `out` holds what came before the damage.
pub(super) fn unpack(block: &[u8], out: &mut Vec<u8>) -> Result<(), snap::Error> {
    let whole = snap::raw::decompress_len(block).and_then(|length| {
        // A length that the block cannot fill fails below, without being allocated.
        out.resize(length.min(block.len() * MAX_EXPANSION), 0);
        snap::raw::Decoder::new().decompress(block, out)
    });
    if whole.is_err() {
        out.clear();
        salvage(block, out);
    }
    whole.map(drop)
}

/// Decodes elements up to the first that is cut or invalid. The library gives all or nothing, and
/// the last chunk of a killed program holds up to a megabyte of calls.
fn salvage(block: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut rest = &block[block.iter().position(|byte| *byte < 0x80)? + 1..];
    let number = |rest: &mut &[u8], width: usize| {
        Some(LittleEndian::read_uint(rest.split_off(..width)?, width) as usize)
    };
    loop {
        let tag = number(&mut rest, 1)?;
        let (length, distance) = match (tag & 3, tag >> 2) {
            (0, size) => {
                let size = if size < 60 {
                    size
                } else {
                    number(&mut rest, size - 59)?
                };
                out.extend_from_slice(rest.split_off(..rest.len().min(size + 1))?);
                continue;
            }
            (1, size) => (4 + (size & 7), (size >> 3 << 8) | number(&mut rest, 1)?),
            (2, size) => (size + 1, number(&mut rest, 2)?),
            (_, size) => (size + 1, number(&mut rest, 4)?),
        };
        let start = out.len().checked_sub(distance)?;
        for index in start..start + length {
            out.push(*out.get(index)?);
        }
    }
}
