//! Delivers a file's unpacked bytes in order. Any thread that has nothing better to do can unpack
//! ahead.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::{mem, thread};

use super::container::{ContainerReader, End, Unpacked};

/// The fixed stock of pieces that goes round bounds the memory. Each helper thread adds two.
const LEAST_PIECES: usize = 3;

pub(super) struct Unpacker {
    supply: Arc<Supply>,
    /// A promise for each piece that has been begun, in the file's order.
    promised: Receiver<Receiver<Unpacked>>,
    piece: Unpacked,
    consumed: usize,
}

pub(super) struct Supply {
    /// `None` once the file has ended.
    source: Mutex<Option<(ContainerReader, Sender<Receiver<Unpacked>>)>>,
    /// `None` once the unpacker is gone.
    stock: Mutex<Option<Vec<Unpacked>>>,
    restocked: Condvar,
}

impl Supply {
    fn stock(&self) -> MutexGuard<'_, Option<Vec<Unpacked>>> {
        self.stock.lock().expect("no holder of the lock panics")
    }

    fn restock(&self, pieces: impl IntoIterator<Item = Unpacked>) {
        if let Some(stock) = &mut *self.stock() {
            stock.extend(pieces);
        }
        self.restocked.notify_all();
    }

    /// Unpacks the next piece. Returns false if there is none, or no room for it.
    pub fn help(&self) -> bool {
        let piece = self.stock().as_mut().and_then(Vec::pop);
        piece.and_then(|piece| self.unpack(piece)).is_some()
    }

    fn wait_for_stock(&self) -> Option<Unpacked> {
        let is_out = |stock: &mut Option<Vec<Unpacked>>| stock.as_ref().is_some_and(Vec::is_empty);
        self.restocked
            .wait_while(self.stock(), is_out)
            .ok()?
            .as_mut()?
            .pop()
    }

    fn unpack(&self, mut piece: Unpacked) -> Option<()> {
        let mut guard = self.source.lock().ok()?;
        let (source, promise) = guard.as_mut()?;
        let (keep, kept) = mpsc::sync_channel(1);
        promise.send(kept).ok()?;
        source.read(&mut piece);
        if piece.end.is_some() {
            *guard = None;
        }
        drop(guard);
        piece.finish();
        keep.send(piece).ok()
    }
}

impl Drop for Unpacker {
    fn drop(&mut self) {
        *self.supply.stock() = None;
        self.supply.restocked.notify_all();
    }
}

impl Unpacker {
    pub fn new(source: ContainerReader) -> Self {
        let (promise, promised) = mpsc::channel();
        let supply = Supply {
            source: Mutex::new(Some((source, promise))),
            stock: Mutex::new(Some(
                (0..LEAST_PIECES).map(|_| Unpacked::default()).collect(),
            )),
            restocked: Condvar::new(),
        };
        Self {
            supply: Arc::new(supply),
            promised,
            piece: Unpacked::default(),
            consumed: 0,
        }
    }

    pub fn supply(&self) -> Arc<Supply> {
        Arc::clone(&self.supply)
    }

    pub fn add_helper(&self) {
        let supply = self.supply();
        supply.restock([Unpacked::default(), Unpacked::default()]);
        thread::spawn(move || {
            while supply
                .wait_for_stock()
                .and_then(|piece| supply.unpack(piece))
                .is_some()
            {}
        });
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
        self.supply.restock([mem::take(&mut self.piece)]);
        self.piece = self.receive(&self.receive(&self.promised));
        self.consumed = 0;
    }

    /// Waits only when there is nothing to unpack meanwhile.
    fn receive<T>(&self, channel: &Receiver<T>) -> T {
        loop {
            if let Ok(delivered) = channel.try_recv() {
                return delivered;
            }
            if !self.supply.help() {
                return channel
                    .recv()
                    .expect("every piece up to the last is delivered");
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
