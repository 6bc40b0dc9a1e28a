//! Reads jobs from freedreno's own text log, in which a batch is one job and a phase ends with a
//! message.

use super::events::Event;
use super::u_trace::number;
use super::{Job, Kind, Log, Phase};

const PHASE_ENDS: [(&str, Phase); 5] = [
    ("END LRZ CLEAR", Phase::LrzClear),
    ("END BINNING IB", Phase::Binning),
    ("END CLEAR/RESTORE", Phase::RestoreAndClear),
    ("END DRAW IB", Phase::Draw),
    ("END RESOLVE", Phase::Resolve),
];

#[derive(Default)]
pub(super) struct Builder {
    log: Log,
    job: Job,
    kind: Option<Kind>,
}

impl Builder {
    pub fn add(&mut self, event: &Event) {
        match event {
            Event::Timed {
                delta_ns, message, ..
            } => self.message(message, *delta_ns),
            Event::FrameEnd(frame) => self.log.end_frame(*frame),
            &Event::BatchEnd { frame, elapsed_ns } => {
                let job = std::mem::take(&mut self.job);
                self.log.jobs.extend(self.kind.take().map(|kind| Job {
                    frame,
                    kind,
                    time_ns: elapsed_ns,
                    ..job
                }));
            }
        }
    }

    fn message(&mut self, message: &str, delta_ns: u64) {
        let job = &mut self.job;
        if let Some((_, phase)) = PHASE_ENDS.iter().find(|(end, _)| message.contains(end)) {
            job.add(*phase, delta_ns);
        } else if let Some((_, rest)) = message.split_once("rendering ") {
            match rest.split_whitespace().collect::<Vec<_>>()[..] {
                ["sysmem", size, ..] => {
                    (self.kind, job.size) = (Some(Kind::Direct), Some(size.into()))
                }
                [size, "tiles", tiles, ..] => {
                    self.kind = Some(Kind::Tiled);
                    job.size = Some(size.into());
                    job.tiles = tiles.split('x').try_fold(1_u64, |product, side| {
                        product.checked_mul(side.parse().ok()?)
                    });
                }
                _ => {}
            }
        } else if let Some((_, rest)) = message.split_once("{format = ") {
            job.formats.extend(
                rest.split([',', '}'])
                    .next()
                    .map(|format| format.trim_start_matches("PIPE_FORMAT_").into()),
            );
        } else if message.contains("GMEM: cleared=") {
            job.draws = number(message, &["num_draws"]);
            job.samples = number(message, &["samples"]);
        } else if message.contains("COMPUTE: START") {
            self.kind.get_or_insert(Kind::Compute);
        } else if message.contains("END BLIT") {
            self.kind.get_or_insert(Kind::Blit);
        }
    }

    pub fn finish(self) -> Log {
        self.log
    }
}
