//! Delivers a file's unpacked bytes in order, from this thread or from helper threads.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::{mem, thread};

use super::container::{End, Piece, Source};

pub(super) struct Unpacker {
    supply: Supply,
    piece: Piece,
    consumed: usize,
}

enum Supply {
    Inline(Source),
    Threads {
        /// A promise for each piece, in the file's order.
        promised: Receiver<Receiver<Piece>>,
        /// The fixed stock of pieces that goes round bounds the memory.
        spent: Sender<Piece>,
    },
}

impl Unpacker {
    pub fn new(source: Source) -> Self {
        Self { supply: Supply::Inline(source), piece: Piece::default(), consumed: 0 }
    }

    pub fn with_helpers(mut self, threads: usize) -> Self {
        self.supply = match self.supply {
            Supply::Inline(source) if threads > 0 && self.piece.end.is_none() => Self::spawn(source, threads),
            unchanged => unchanged,
        };
        self
    }

    fn spawn(source: Source, threads: usize) -> Supply {
        let (promise, promised) = mpsc::channel();
        let (spent, stock) = mpsc::channel();
        for _ in 0..2 * threads + 2 {
            spent.send(Piece::default()).expect("the receiver is here");
        }
        let shared = Arc::new(Mutex::new(Some((source, stock, promise))));
        for _ in 0..threads {
            let shared = Arc::clone(&shared);
            let unpack_one = move || {
                let mut guard = shared.lock().ok()?;
                let (source, stock, promise) = guard.as_mut()?;
                let mut piece = stock.recv().ok()?;
                let (keep, kept) = mpsc::sync_channel(1);
                promise.send(kept).ok()?;
                source.read(&mut piece);
                if piece.end.is_some() {
                    *guard = None;
                }
                drop(guard);
                piece.finish();
                keep.send(piece).ok()
            };
            thread::spawn(move || while unpack_one().is_some() {});
        }
        Supply::Threads { promised, spent }
    }

    /// Appends bytes until `out` is `length` long. Returns false if the file ends first.
    pub fn fill(&mut self, out: &mut Vec<u8>, length: usize) -> bool {
        loop {
            let rest = &self.piece.bytes[self.consumed..];
            let count = rest.len().min(length.saturating_sub(out.len()));
            out.extend_from_slice(&rest[..count]);
            self.consumed += count;
            if out.len() >= length {
                return true;
            }
            if self.piece.end.is_some() {
                return false;
            }
            self.advance();
        }
    }

    fn advance(&mut self) {
        self.consumed = 0;
        match &mut self.supply {
            Supply::Inline(source) => {
                source.read(&mut self.piece);
                self.piece.finish();
            }
            Supply::Threads { promised, spent } => {
                // This fails only when the helpers have read everything and left.
                let _ = spent.send(mem::take(&mut self.piece));
                let next = promised.recv().and_then(|promise| promise.recv());
                self.piece = next.expect("helpers deliver up to the last piece");
            }
        }
    }

    /// Why the file ended, once [`Self::fill`] has returned false.
    pub fn take_end(&mut self) -> End {
        self.piece.end.replace(End::Clean).unwrap_or(End::Clean)
    }

    pub fn file_position(&self) -> u64 {
        self.piece.file_position
    }
}
