//! Messages in length-prefixed chunks, down a pipe or into a temporary file.

use std::fs::File;
use std::io::{self, Read, Write};

use anyhow::{Context, Result};
use byteorder::{ByteOrder, NativeEndian, ReadBytesExt};

use super::{Ending, Host, Message, Receiver};
use crate::cli::input::reopen;
use crate::profile::{Event, Join, Pass};

const CHUNK_BYTES: usize = 1 << 16;
const PREFIX_BYTES: usize = 8;

pub struct Sender {
    file: File,
    chunk: Vec<u8>,
}

impl Sender {
    pub fn new(file: File) -> Self {
        Self { file, chunk: vec![0; PREFIX_BYTES] }
    }

    /// Says whether the chunk is full.
    #[inline]
    pub fn add(&mut self, message: &Message) -> bool {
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
pub struct Messages<R> {
    input: R,
    chunk: Vec<u8>,
    consumed: usize,
}

impl<R: Read> Messages<R> {
    pub fn new(input: R) -> Self {
        Self { input, chunk: Vec::new(), consumed: 0 }
    }
}

impl<R: Read> Iterator for Messages<R> {
    type Item = Message;

    #[inline]
    fn next(&mut self) -> Option<Message> {
        while self.consumed == self.chunk.len() {
            let length = self.input.read_u64::<NativeEndian>().ok().filter(|length| *length < 1 << 33)?;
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

/// The messages of a finished pass.
pub struct Spill(Sender);

pub struct SpillEvents(Messages<File>);

impl Iterator for SpillEvents {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.0.find_map(|message| if let Message::Event(event) = message { Some(event) } else { None })
    }
}

impl Spill {
    pub fn new() -> Result<Self> {
        Ok(Self(Sender::new(tempfile::tempfile().context("cannot make a temporary file")?)))
    }

    pub fn add(&mut self, message: &Message) -> Result<()> {
        if self.0.add(message) { self.finish() } else { Ok(()) }
    }

    pub fn finish(&mut self) -> Result<()> {
        self.0.flush().context("cannot write a temporary file")
    }

    pub fn events(&self) -> Result<SpillEvents> {
        Ok(SpillEvents(Messages::new(reopen(&self.0.file)?)))
    }

    pub fn join_to(&self, join: &mut Join<SpillEvents>, pass: Pass) -> Result<()> {
        join.add(pass, [self.events()?, self.events()?, self.events()?]);
        Ok(())
    }

    /// Gives the events out as a worker would that was then interrupted.
    pub fn play(&self, receive: &mut Receiver) -> Result<Ending> {
        self.events()?.try_for_each(|event| receive(Message::Event(event), &Host::default()))?;
        Ok(Ending { failure: Some("interrupted".into()), ..Ending::default() })
    }
}
