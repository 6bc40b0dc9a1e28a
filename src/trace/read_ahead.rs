//! Decodes on another thread, a bounded way ahead of the consumer.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::{mem, thread};

use super::unpacker::Supply;
use super::{Batch, Error, Reader};

/// The decoder rests when either limit is reached, until half is used. Waking it rarely keeps
/// system calls out of the consumer's frames, and batches that wait longer have left the
/// processor's cache.
const AHEAD_BATCHES: usize = 8;
const AHEAD_BYTES: usize = 12 << 20;

/// A [`Reader`] that runs on its own thread. Neither side ever spins.
pub struct ReadAhead {
    shared: Arc<Shared>,
    supply: Arc<Supply>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    ready: VecDeque<Batch>,
    ready_bytes: usize,
    spent: Vec<Batch>,
    end: Option<Result<(), Error>>,
    decoder_rests: bool,
    consumer_waits: bool,
    abandoned: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("no holder of the lock panics")
    }

    fn wait_while<'a>(
        &self,
        queue: MutexGuard<'a, Queue>,
        condition: impl FnMut(&mut Queue) -> bool,
    ) -> MutexGuard<'a, Queue> {
        let woken = self.changed.wait_while(queue, condition);
        woken.expect("no holder of the lock panics")
    }

    fn decode(&self, mut reader: Reader) {
        let mut workspace = Batch::default();
        let mut batch = Batch::default();
        loop {
            let read = reader.read(&mut workspace);
            batch.take_from(&mut workspace);
            let mut queue = self.lock();
            if let Ok(true) = read {
                queue
                    .spent
                    .iter_mut()
                    .for_each(|spent| reader.reclaim(spent));
                let next = queue.spent.pop().unwrap_or_default();
                queue.ready_bytes += batch.footprint();
                queue.ready.push_back(mem::replace(&mut batch, next));
            } else {
                queue.end = Some(read.map(drop));
            }
            if queue.consumer_waits {
                self.changed.notify_all();
            }
            queue.decoder_rests =
                queue.ready.len() >= AHEAD_BATCHES || queue.ready_bytes >= AHEAD_BYTES;
            let queue = self.wait_while(queue, |queue| queue.decoder_rests && !queue.abandoned);
            if queue.end.is_some() || queue.abandoned {
                return;
            }
        }
    }
}

impl ReadAhead {
    pub fn new(reader: Reader) -> Self {
        let shared = Arc::new(Shared::default());
        let decoder = Arc::clone(&shared);
        let supply = reader.supply();
        thread::spawn(move || decoder.decode(reader));
        Self { shared, supply }
    }

    /// Whether [`Self::read`] would return without waiting.
    pub fn is_ready(&self) -> bool {
        let queue = self.shared.lock();
        !queue.ready.is_empty() || queue.end.is_some()
    }

    /// As [`Reader::read`]. The old contents of `batch` go back to the decoder to be refilled.
    pub fn read(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        // Large uploads are unpacked more slowly than they are used, and this thread's core is
        // free.
        while !self.is_ready() && self.supply.help() {}
        let mut queue = self.shared.lock();
        queue.consumer_waits = true;
        queue = self
            .shared
            .wait_while(queue, |queue| queue.ready.is_empty() && queue.end.is_none());
        queue.consumer_waits = false;
        let Some(next) = queue.ready.pop_front() else {
            return queue.end.replace(Ok(())).unwrap_or(Ok(())).map(|()| false);
        };
        queue.ready_bytes -= next.footprint();
        let spent = mem::replace(batch, next);
        queue.spent.push(spent);
        if queue.decoder_rests
            && queue.ready.len() <= AHEAD_BATCHES / 2
            && queue.ready_bytes <= AHEAD_BYTES / 2
        {
            queue.decoder_rests = false;
            self.shared.changed.notify_all();
        }
        Ok(true)
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.shared.lock().abandoned = true;
        self.shared.changed.notify_all();
    }
}
