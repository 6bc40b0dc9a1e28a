//! The four kinds of compression, each cut into pieces of about a megabyte.

use std::io::{self, BufReader, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use byteorder::{ByteOrder, LittleEndian};

use super::{Damage, snappy};

const STREAM_PIECE: usize = 1 << 20;
/// The tracer's chunks unpack to 1 MiB.
const MAX_CHUNK: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Snappy,
    Gzip,
    Zstd,
    Brotli,
}

/// Why no more bytes follow.
#[derive(Debug)]
pub(super) enum End {
    Clean,
    Damaged(Damage),
    Io(io::Error),
}

/// Some unpacked bytes. Its buffers are used again and again.
#[derive(Default)]
pub(super) struct Unpacked {
    pub bytes: Vec<u8>,
    pub end: Option<End>,
    pub file_position: u64,
    /// A snappy chunk that waits for [`Unpacked::finish`].
    packed: Vec<u8>,
}

/// A file being read in order.
pub(super) struct ContainerReader {
    pub container: Container,
    /// The file itself for snappy, whose chunks can be unpacked side by side; else its contents.
    stream: Box<dyn Read + Send>,
    position: Arc<AtomicU64>,
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Reads until the buffer holds `length` bytes or the input ends, and keeps what came before an
/// error.
fn read_up_to(input: &mut impl Read, length: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.resize(length, 0);
    let mut filled = 0;
    let result = loop {
        if filled == length {
            break Ok(());
        }
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break Ok(()),
            Ok(count) => filled += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => break Err(error),
        }
    };
    buffer.truncate(filled);
    result
}

impl ContainerReader {
    pub fn open(file: impl Read + Send + 'static) -> io::Result<Self> {
        let position = Arc::new(AtomicU64::new(0));
        let mut file = Counted(file, Arc::clone(&position));
        let mut magic = Vec::new();
        read_up_to(&mut file, 4, &mut magic)?;
        let container = match magic[..] {
            [] | [b'a', b't', ..] => Container::Snappy,
            [0x1f, 0x8b, ..] => Container::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Container::Zstd,
            _ => Container::Brotli,
        };
        if container == Container::Snappy {
            magic.drain(..magic.len().min(2));
        }
        let file = BufReader::with_capacity(1 << 16, io::Cursor::new(magic).chain(file));
        let stream: Box<dyn Read + Send> = match container {
            Container::Snappy => Box::new(file),
            Container::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            Container::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
            Container::Brotli => Box::new(brotli_decompressor::Decompressor::new(file, 1 << 16)),
        };
        Ok(Self {
            container,
            stream,
            position,
        })
    }

    /// Does the part of the work on the next piece that must be done in order.
    pub fn read(&mut self, piece: &mut Unpacked) {
        let end = match self.container {
            Container::Snappy => self.read_chunk(piece),
            _ => read_up_to(&mut self.stream, STREAM_PIECE, &mut piece.bytes)
                .map(|()| (piece.bytes.len() < STREAM_PIECE).then_some(End::Clean)),
        };
        piece.end = end.unwrap_or_else(|error| {
            Some(match error.kind() {
                _ if error.raw_os_error().is_some() => End::Io(error),
                ErrorKind::UnexpectedEof => End::Damaged(Damage::Cut),
                _ => End::Damaged(Damage::Compression(error.to_string())),
            })
        });
        piece.file_position = self.position.load(Ordering::Relaxed);
        if self.container == Container::Snappy && piece.packed.is_empty() {
            piece.bytes.clear();
        }
    }

    fn read_chunk(&mut self, piece: &mut Unpacked) -> io::Result<Option<End>> {
        let mut prefix = Vec::new();
        let read = read_up_to(&mut self.stream, 4, &mut prefix);
        let length = match prefix.len() {
            4 => u64::from(LittleEndian::read_u32(&prefix)),
            _ => 0,
        };
        let end = match (prefix.len(), length) {
            (0, _) => End::Clean,
            // A file system that lost power leaves zeros where data was to go.
            (_, 0) => End::Damaged(Damage::Cut),
            (_, 1..=MAX_CHUNK) => {
                read_up_to(&mut self.stream, length as usize, &mut piece.packed)?;
                let cut = piece.packed.len() < length as usize;
                return Ok(cut.then_some(End::Damaged(Damage::Cut)));
            }
            _ => End::Damaged(Damage::Limit {
                what: "the length of a chunk",
                found: length,
                limit: MAX_CHUNK,
            }),
        };
        piece.packed.clear();
        read.map(|()| Some(end))
    }
}

impl Unpacked {
    /// Does the part of the work that any thread can do.
    pub fn finish(&mut self) {
        if !self.packed.is_empty()
            && let Err(error) = snappy::unpack(&self.packed, &mut self.bytes)
        {
            let damage = Damage::Compression(error.to_string());
            self.end.get_or_insert(End::Damaged(damage));
        }
    }
}
