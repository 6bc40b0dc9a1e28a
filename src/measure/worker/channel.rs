//! Messages in length-prefixed chunks, down a pipe or into a temporary file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::marker::PhantomData;

use byteorder::{ByteOrder, NativeEndian, ReadBytesExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

const CHUNK_BYTES: usize = 1 << 16;
const PREFIX_BYTES: usize = 8;

pub struct Sender {
    pub file: File,
    chunk: Vec<u8>,
}

impl Sender {
    pub fn new(file: File) -> Self {
        Self {
            file,
            chunk: vec![0; PREFIX_BYTES],
        }
    }

    /// Says whether the chunk is full.
    #[inline]
    pub fn add(&mut self, message: &impl Serialize) -> bool {
        postcard::to_io(message, &mut self.chunk).expect("a vector takes every write");
        self.chunk.len() >= CHUNK_BYTES
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let length = self.chunk.len() - PREFIX_BYTES;
        NativeEndian::write_u64(&mut self.chunk, length as u64);
        let written = self.file.write_all(&self.chunk);
        self.chunk.truncate(PREFIX_BYTES);
        written
    }
}

/// Ends where its input does, even within a chunk, as it does after a crash.
pub struct Messages<R, M> {
    kind: PhantomData<M>,
    input: R,
    chunk: Vec<u8>,
    consumed: usize,
}

impl<R: Read, M> Messages<R, M> {
    pub fn new(input: R) -> Self {
        Self {
            kind: PhantomData,
            input,
            chunk: Vec::new(),
            consumed: 0,
        }
    }
}

impl<R: Read, M: DeserializeOwned> Iterator for Messages<R, M> {
    type Item = M;

    #[inline]
    fn next(&mut self) -> Option<M> {
        while self.consumed == self.chunk.len() {
            let length = self
                .input
                .read_u64::<NativeEndian>()
                .ok()
                .filter(|length| *length < 1 << 33)?;
            self.chunk.resize(length as usize, 0);
            self.consumed = self.chunk.len();
            self.input.read_exact(&mut self.chunk).ok()?;
            self.consumed = 0;
        }
        let (message, rest) = postcard::take_from_bytes(&self.chunk[self.consumed..]).ok()?;
        self.consumed = self.chunk.len() - rest.len();
        Some(message)
    }
}
