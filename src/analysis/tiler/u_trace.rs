//! Pairs the start and end events of u_trace into jobs.

use super::events::Event;
use super::{Job, Kind, Log, Phase};

/// Deeper than any driver nests its events. Starts that never end would otherwise pile up.
const MAX_OPEN: usize = 32;

struct Open {
    name: String,
    start_ns: u64,
    /// The time of the phases within it, which is not its own.
    inner_ns: u64,
}

#[derive(Default)]
pub(super) struct Builder {
    log: Log,
    open: Vec<Open>,
    /// The render pass in progress, and what its driver has said of it just before.
    pass: Option<Job>,
    announced: Job,
}

/// The value of `key=value` in a message.
pub(super) fn parameter<'a>(message: &'a str, keys: &[&str]) -> Option<&'a str> {
    let mut pairs = message
        .split([',', ' ', ':'])
        .filter_map(|word| word.split_once('='));
    pairs
        .find(|(key, value)| keys.contains(key) && !value.is_empty())
        .map(|pair| pair.1)
}

pub(super) fn number(message: &str, keys: &[&str]) -> Option<u64> {
    parameter(message, keys)?.parse().ok()
}

fn phase(name: &str) -> Option<Phase> {
    Some(match name {
        "prologue" | "lrz_clear" => Phase::LrzClear,
        "binning_ib" | "concurrent_binning_ib" | "vsc_overflow_test" => Phase::Binning,
        "gmem_clear" | "gmem_load" | "generic_clear" | "clear_restore" | "clears"
        | "tile_loads" => Phase::RestoreAndClear,
        "draw_ib" | "draw_ib_gmem" => Phase::Draw,
        "gmem_store" | "resolve" | "tile_stores" => Phase::Resolve,
        _ => return None,
    })
}

/// Takes what a message says about its pass.
fn describe(job: &mut Job, message: &str) {
    let size = number(message, &["width"]).zip(number(message, &["height"]));
    job.size = job
        .size
        .take()
        .or(size.map(|(width, height)| format!("{width}x{height}")));
    job.tiles = job.tiles.or(number(message, &["numberOfBins", "nbins"]));
    job.draws = job.draws.or(number(message, &["drawCount", "num_draws"]));
    job.samples = job.samples.or(number(message, &["maxSamples", "samples"]));
    for format in ["format", "cbuf0_format", "zs_format"]
        .iter()
        .filter_map(|key| parameter(message, &[key]))
    {
        if format != "none" && !job.formats.iter().any(|known| known == format) {
            job.formats.push(format.into());
        }
    }
    if parameter(message, &["tiledRender"]) == Some("true")
        || message.starts_with("render_gmem")
        || message.starts_with("start_draw_ib_gmem")
    {
        job.kind = Kind::Tiled;
    }
}

impl Builder {
    pub fn add(&mut self, event: Event) {
        let (frame, time_ns, message) = match event {
            Event::Timed {
                frame,
                time_ns,
                message,
                ..
            } => (frame, time_ns, message),
            Event::FrameEnd(frame) => return self.log.end_frame(frame),
            Event::BatchEnd { .. } => return,
        };
        let word = message.split([',', ' ', ':']).next().unwrap_or_default();
        // Drivers put their own prefixes before these, as in `si_begin_draw`.
        let after = |verb: &str| {
            word.strip_prefix(verb)
                .or_else(|| word.split_once('_')?.1.strip_prefix(verb))
        };
        if word == "flush_batch" {
            self.announced = Job::default();
        }
        if let Some(name) = after("start_").or_else(|| after("begin_")) {
            if name == "render_pass" {
                let announced = std::mem::take(&mut self.announced);
                let kind = if announced.kind == Kind::Tiled {
                    Kind::Tiled
                } else {
                    Kind::Direct
                };
                self.pass = Some(Job {
                    frame,
                    kind,
                    ..announced
                });
            }
            // freedreno marks where each tile starts, and not where it ends.
            if name != "tile" {
                let repeated = self.open.iter().position(|open| open.name == name).or((self
                    .open
                    .len()
                    == MAX_OPEN)
                    .then_some(0));
                self.log.unpaired +=
                    u64::from(repeated.map(|index| self.open.remove(index)).is_some());
                self.open.push(Open {
                    name: name.into(),
                    start_ns: time_ns,
                    inner_ns: 0,
                });
            }
        }
        // freedreno says how it will render before the pass starts.
        if self.pass.is_some() || matches!(word, "flush_batch" | "render_gmem") {
            describe(self.pass.as_mut().unwrap_or(&mut self.announced), &message);
        }
        if let Some(name) = after("end_") {
            self.end(name, frame, time_ns);
        }
    }

    fn end(&mut self, name: &str, frame: u64, end_ns: u64) {
        let Some(index) = self.open.iter().rposition(|open| open.name == name) else {
            self.log.unpaired += 1;
            return;
        };
        let open = self.open.remove(index);
        let time_ns = end_ns.saturating_sub(open.start_ns);
        let within_job = self.open.iter().any(|outer| kind(&outer.name).is_some());
        match (&mut self.pass, phase(name), kind(name)) {
            (pass, ..) if name == "render_pass" => self
                .log
                .jobs
                .extend(pass.take().map(|pass| Job { time_ns, ..pass })),
            (Some(pass), Some(phase), _) => {
                pass.add(phase, time_ns.saturating_sub(open.inner_ns));
                if let Some(outer) = self.open.last_mut() {
                    outer.inner_ns = outer.inner_ns.saturating_add(time_ns);
                }
            }
            (None, _, Some(kind)) if !within_job => self.log.jobs.push(Job {
                frame,
                kind,
                time_ns,
                ..Job::default()
            }),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Log {
        self.log.unpaired += self.open.len() as u64;
        self.log
    }
}

/// The kind of an event that is a job by itself when no render pass is open.
fn kind(name: &str) -> Option<Kind> {
    match name {
        _ if name.starts_with("compute") || name.starts_with("dispatch") => Some(Kind::Compute),
        _ if name.starts_with("draw") => Some(Kind::Direct),
        _ if ["blit", "blorp", "copy", "clear", "resolve"]
            .iter()
            .any(|part| name.contains(part)) =>
        {
            Some(Kind::Blit)
        }
        _ => None,
    }
}
