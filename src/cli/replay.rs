//! `glprof replay`, which stands in for glretrace.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{ArgAction, builder::BoolishValueParser};

use super::destination::Destination;
use super::input::Input;
use super::measuring::Replaying;
use super::profile::export;
use super::say;
use super::session::conclude;
use crate::output::Exporter;
use crate::output::snapshot::{self, StreamFormat};
use crate::output::text::Glretrace;
use crate::profile::{Detail, Event, Measures};
use crate::replay::Samples;
use crate::trace::CallSet;

/// Stand in for glretrace. Started as glretrace or eglretrace, glprof is this command
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:
  glprof replay -b game.trace
  glprof replay --pgpu --pcpu --ppd game.trace > profile.txt
  glprof replay -s frames/ -S '0-5000/frame' game.trace"
)]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// Replay as fast as possible, letting the driver use a thread of its own
    #[arg(short, long)]
    benchmark: bool,
    /// Always so
    #[arg(long)]
    headless: bool,
    #[arg(long)]
    singlethread: bool,
    #[command(flatten)]
    profiling: Profiling,
    #[command(flatten)]
    snapshots: Snapshots,
    #[command(flatten)]
    replaying: Replaying,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
struct Profiling {
    /// GPU time of each call
    #[arg(long)]
    pgpu: bool,
    /// CPU time of each call
    #[arg(long)]
    pcpu: bool,
    /// Pixels of each draw
    #[arg(long)]
    ppd: bool,
    /// Memory use of each call
    #[arg(long)]
    pmem: bool,
    /// With --pcpu, leave out cheaper calls that do no GPU work
    #[arg(long, value_name = "NANOSECONDS", default_value = "1000")]
    min_cpu_time: u64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Snapshots")]
struct Snapshots {
    /// Write snapshots as PREFIXnnnnnnnnnn.png, or with - to standard output
    #[arg(short = 's', long, value_name = "PREFIX")]
    snapshot_prefix: Option<String>,
    /// The calls to take snapshots at [default: */frame]
    #[arg(short = 'S', long, value_name = "CALLSET")]
    snapshot: Option<CallSet>,
    /// The form of snapshots on standard output
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true, default_value_t)]
    snapshot_format: StreamFormat,
    /// Keep the alpha channel
    #[arg(long)]
    snapshot_alpha: bool,
    /// Number snapshots by their calls, and not from 0
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "yes", default_missing_value = "yes", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    call_nos: bool,
}

struct Silent;

impl Exporter for Silent {
    fn begin(&mut self, _: &mut Vec<u8>) {}

    fn event(&mut self, _: &Event, _: &mut Vec<u8>) {}
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let input = Input::open(&self.trace)?;
        let mut out = Destination::open(None, &[])?;
        let mut session = self.replaying.session(&input);
        let Profiling { pgpu: gpu, pcpu: cpu, ppd: pixels, pmem: memory, min_cpu_time } = self.profiling;
        let measures = Measures { gpu, cpu, pixels, memory };
        let profiles = measures != Measures::default();
        session.profile.measures = measures;
        session.profile.detail = if profiles { Detail::Call } else { Detail::Frame };
        session.profile.least_cpu_ns = min_cpu_time;
        session.replay.samples = self.replaying.samples.unwrap_or(Samples::Requested);
        session.replay.threaded_driver = self.benchmark && !profiles;
        let options = &self.snapshots;
        if options.snapshot_prefix.is_some() || options.snapshot.is_some() {
            session.replay.snapshots = Some(options.snapshot.clone().map_or_else(|| "*/frame".parse(), Ok)?);
        }
        session.shows_progress = !out.is_terminal() || (!profiles && session.replay.snapshots.is_none());
        let prefix = options.snapshot_prefix.as_deref().unwrap_or_default();
        let mut exporter: Box<dyn Exporter> = if profiles { Box::new(Glretrace(measures)) } else { Box::new(Silent) };
        let mut taken = 0;
        let about = export(&session, exporter.as_mut(), &mut out, |event, out| {
            let Event::Snapshot { call, picture } = event else { return Ok(()) };
            let Some(picture) = picture else {
                say(format!("{call}: warning: there is no picture to take a snapshot of"));
                return Ok(());
            };
            let number = if options.call_nos { *call } else { taken };
            taken += 1;
            if prefix == "-" {
                snapshot::stream(picture, number, options.snapshot_format, &mut out.buffer);
                return out.flush();
            }
            let path = format!("{prefix}{number:010}.png");
            Destination::open(Some(Path::new(&path)), &[])?.finish(snapshot::png(picture, options.snapshot_alpha)?)?;
            Ok(writeln!(out.buffer, "Wrote {path}")?)
        })?;
        if prefix != "-" && about.driver.is_some() {
            let (frames, seconds) = (about.status.swaps, about.status.elapsed_ns as f64 / 1e9);
            writeln!(
                out.buffer,
                "Rendered {frames} frames in {seconds:.6} secs, average of {:.4} fps",
                frames as f64 / seconds.max(1e-9)
            )?;
        }
        out.commit()?;
        conclude(&about)
    }
}
