//! Mesa's own GPU logs. A tiling GPU runs a whole render pass at once, so only the driver can split
//! its time.

mod events;
mod freedreno;
mod u_trace;

use std::collections::BTreeMap;
use std::io::BufRead;

use super::table::{Cell, Section, Table};

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("cannot read the log: {0}")]
    Io(#[from] std::io::Error),
    #[error("line {0} is not in the log's format: {1:?}")]
    Line(usize, String),
    #[error("the log's JSON is damaged: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the log has no finished render pass, blit or compute job")]
    Empty,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Blit,
    Direct,
    Tiled,
    Compute,
}

#[derive(Debug, Clone, Copy)]
enum Phase {
    LrzClear,
    Binning,
    RestoreAndClear,
    Draw,
    Resolve,
}

#[derive(Debug, Clone, Default)]
struct Job {
    frame: u64,
    kind: Kind,
    time_ns: u64,
    size: Option<String>,
    tiles: Option<u64>,
    formats: Vec<String>,
    draws: Option<u64>,
    samples: Option<u64>,
    /// By [`Phase`]. One that the log does not mention is missing.
    phases: [Option<u64>; 5],
}

#[derive(Debug, Default)]
pub struct Log {
    jobs: Vec<Job>,
    /// Starts without an end and ends without a start, whose time is not known.
    unpaired: u64,
    /// How many jobs belong to frames that have ended.
    ended: usize,
}

impl Job {
    fn add(&mut self, phase: Phase, time_ns: u64) {
        let total = self.phases[phase as usize].get_or_insert(0);
        *total = total.saturating_add(time_ns);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Csv,
    Json,
    Text,
}

impl LogFormat {
    /// Tells a log by its first bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = String::from_utf8_lossy(start);
        let start = start.trim_start_matches('\u{feff}').trim_start();
        if start.lines().any(|line| line.starts_with("frame,batch,")) {
            Some(Self::Csv)
        } else if start
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
        {
            Some(Self::Json)
        } else {
            start
                .lines()
                .any(|line| line.starts_with("+----- ") || events::timed_line(line).is_some())
                .then_some(Self::Text)
        }
    }
}

impl Log {
    fn end_frame(&mut self, frame: u64) {
        self.jobs[self.ended..]
            .iter_mut()
            .for_each(|job| job.frame = frame);
        self.ended = self.jobs.len();
    }

    pub fn read(input: impl BufRead, format: LogFormat) -> Result<Self, LogError> {
        let mut modern = u_trace::Builder::default();
        let mut old = freedreno::Builder::default();
        events::read(input, format, &mut |event| {
            old.add(&event);
            modern.add(event);
        })?;
        let modern = modern.finish();
        let old = old.finish();
        let log = if modern.jobs.is_empty() { old } else { modern };
        if log.jobs.is_empty() {
            Err(LogError::Empty)
        } else {
            Ok(log)
        }
    }

    pub fn frames(&self) -> Section {
        let mut frames = BTreeMap::<u64, [u64; 4]>::new();
        for job in &self.jobs {
            let time = &mut frames.entry(job.frame).or_default()[job.kind as usize];
            *time = time.saturating_add(job.time_ns);
        }
        let row = |(frame, times): (u64, [u64; 4])| {
            let times = times
                .into_iter()
                .chain([times.into_iter().fold(0, u64::saturating_add)]);
            [Cell::Id(frame)]
                .into_iter()
                .chain(times.map(|time| Cell::time(Some(time))))
                .collect()
        };
        let title = if self.unpaired == 0 {
            "Frames".into()
        } else {
            format!("Frames, without {} unpaired events", self.unpaired)
        };
        Section::table(
            "frames",
            title,
            Table {
                rows: frames.into_iter().map(row).collect(),
                ..Table::new("frame blit_ns direct_ns tiled_ns compute_ns total_ns")
            },
        )
    }

    /// Only a swap of a real window ends a frame in a log.
    pub fn has_frame_ends(&self) -> bool {
        self.ended > 0 || self.jobs.iter().any(|job| job.frame > 0)
    }

    /// The `top` longest.
    pub fn tiled_passes(&self, top: usize) -> Section {
        let mut passes: Vec<_> = self
            .jobs
            .iter()
            .filter(|job| job.kind == Kind::Tiled)
            .collect();
        passes.sort_by_key(|job| std::cmp::Reverse(job.time_ns));
        let mut table = Table::new(
            "frame size tiles formats samples draws total_ns lrz_clear_ns binning_ns \
             restore_and_clear_ns draw_ns resolve_ns",
        );
        for job in passes.iter().take(top) {
            let formats = (!job.formats.is_empty()).then(|| job.formats.join(" + "));
            let [size, formats] =
                [job.size.clone(), formats].map(|text| text.map_or(Cell::Missing, Cell::Text));
            let row = [
                Cell::Id(job.frame),
                size,
                Cell::count(job.tiles),
                formats,
                Cell::count(job.samples),
                Cell::count(job.draws),
                Cell::time(Some(job.time_ns)),
            ];
            table
                .rows
                .push(row.into_iter().chain(job.phases.map(Cell::time)).collect());
        }
        Section::table(
            "tiled_passes",
            format!("Tiled passes: {}", passes.len()),
            table,
        )
    }
}
