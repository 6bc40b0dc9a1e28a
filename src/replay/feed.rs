//! Decides which calls run when: straight from the decoder, decoded beforehand, or again and again.

use std::collections::VecDeque;
use std::mem;

use super::repeat::repeat;
use super::replayer::{Halt, Replayer};
use super::{Observer, Options};
use crate::state::Recorder;
use crate::trace::{self, Batch, ReadAhead};

/// A frame that is held in memory is split into batches of about this size.
const HELD_BATCH_BYTES: usize = 1 << 20;

pub(super) struct Feed {
    input: ReadAhead,
    preloaded: VecDeque<Batch>,
    /// Set when the file has been read to a bad end.
    pub damage: Option<trace::Error>,
}

impl Feed {
    pub fn new(input: ReadAhead) -> Self {
        Self {
            input,
            preloaded: VecDeque::new(),
            damage: None,
        }
    }

    pub fn run<O: Observer>(
        &mut self,
        replayer: &mut Replayer<O>,
        options: &Options,
    ) -> Result<(), Halt> {
        if options.repeats > 0 {
            return self.run_repeating(replayer, options);
        }
        let mut batch = Batch::default();
        let most_bytes = if options.preload {
            usize::MAX
        } else {
            options.preload_bytes
        };
        let mut preload = most_bytes > 0;
        while self.next(&mut batch, replayer.observer) {
            if preload {
                let reached = replayer.frames + replayer.count_frame_ends(&batch);
                if reached >= options.frames.first {
                    self.preload(replayer, reached, options.frames.last, most_bytes);
                    preload = false;
                }
            }
            replayer.run(&batch)?;
        }
        Ok(())
    }

    fn next(&mut self, batch: &mut Batch, observer: &mut impl Observer) -> bool {
        match self.preloaded.pop_front() {
            // Freeing it now would cost the frame what preloading is there to save.
            Some(next) if next.calls().len() > 0 => {
                let mut spent = mem::replace(batch, next);
                spent.clear();
                self.preloaded.push_back(spent);
                true
            }
            _ => self.read(batch, observer),
        }
    }

    fn read(&mut self, batch: &mut Batch, observer: &mut impl Observer) -> bool {
        let waits = !self.input.is_ready();
        if waits {
            observer.waiting(true);
        }
        let read = self.input.read(batch);
        if waits {
            observer.waiting(false);
        }
        read.unwrap_or_else(|error| {
            self.damage = Some(error);
            false
        })
    }

    fn preload<O: Observer>(
        &mut self,
        replayer: &mut Replayer<O>,
        mut frame: u64,
        last: u64,
        most_bytes: usize,
    ) {
        let mut batch = Batch::default();
        let mut bytes = 0;
        while frame <= last && bytes < most_bytes && self.read(&mut batch, replayer.observer) {
            frame += replayer.count_frame_ends(&batch);
            bytes += batch.footprint();
            self.preloaded.push_back(mem::take(&mut batch));
        }
    }

    /// Only the end of the next frame shows that a frame is not the last, so each is held until
    /// then.
    fn run_repeating<O: Observer>(
        &mut self,
        replayer: &mut Replayer<O>,
        options: &Options,
    ) -> Result<(), Halt> {
        let mut held = Vec::new();
        let mut open = Vec::<Batch>::new();
        let mut batch = Batch::default();
        let mut frames = 0;
        let mut recorder = Recorder::default();
        let mut run_once = |replayer: &mut Replayer<O>, frame: &[Batch]| {
            frame
                .iter()
                .flat_map(Batch::calls)
                .for_each(|call| recorder.add(call));
            frame.iter().try_for_each(|batch| replayer.run(batch))
        };
        'file: while self.read(&mut batch, replayer.observer) {
            for call in batch.calls() {
                if open
                    .last()
                    .is_none_or(|last| last.footprint() > HELD_BATCH_BYTES)
                {
                    open.push(Batch::default());
                }
                let last = open.last_mut().expect("one was just added");
                last.push(call);
                last.file_position = batch.file_position;
                if replayer.ends_frame(call) {
                    run_once(replayer, &held)?;
                    held = mem::take(&mut open);
                    frames += 1;
                    if frames > options.frames.last {
                        break 'file;
                    }
                }
            }
        }
        // What follows the last swap is repeated only if nothing else can be, or if it was asked
        // for.
        let swaps = !held.is_empty() && (options.frames.first != frames || open.is_empty());
        if !swaps {
            run_once(replayer, &held)?;
            held = mem::take(&mut open);
        }
        repeat(
            replayer,
            &held,
            &recorder.plan(&held),
            options.repeats,
            swaps,
        )?;
        open.iter().try_for_each(|batch| replayer.run(batch))
    }
}
