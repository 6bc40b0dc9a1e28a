//! `glprof profile`.

use std::path::PathBuf;

use anyhow::Result;

use super::caveats::conclude;
use super::destination::Destination;
use super::measuring::Measuring;
use super::progress::Shown;
use crate::measure::{Input, Measurement};
use crate::output::text::{Glretrace, Text};
use crate::output::{Exporter, csv::Csv, json::Json, perfetto::Perfetto};
use crate::profile::{About, Detail, Event};

/// Print a record for each call that does GPU work, and for each frame
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof profile game.trace | /usr/lib/apitrace/scripts/profileshader.py
  glprof profile game.trace --frames 100-199 --runs 5 --format json -o game.json
  glprof profile game.trace --detail frame")]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    measuring: Measuring,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Lines that apitrace's scripts read, with frame times
    Text,
    /// apitrace's original protocol
    #[value(name = "apitrace-2012")]
    Apitrace2012,
    /// What glretrace prints today
    Apitrace,
    /// A header, and a row for each record
    Csv,
    /// A saved profile, for summary, compare and report
    Json,
    /// For the Perfetto UI
    Perfetto,
}

/// Streams a measurement through an exporter, and gives every event to `also`. Nothing is written
/// until a call has been replayed.
pub fn export(
    measurement: &Measurement,
    exporter: &mut dyn Exporter,
    out: &mut Destination,
    mut also: impl FnMut(&Event, &mut Destination) -> Result<()>,
) -> Result<About> {
    let mut begun = false;
    let interactive = out.is_terminal();
    let (about, _) = measurement.run(&mut |event| {
        if !begun {
            exporter.begin(&mut out.buffer);
            begun = true;
        }
        exporter.event(&event, &mut out.buffer);
        also(&event, out)?;
        if interactive && matches!(event, Event::FrameEnd(_)) { out.flush() } else { out.drain() }
    })?;
    if begun {
        exporter.end(&about, &mut out.buffer);
    }
    Ok(about)
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let input = Input::open(&self.trace)?;
        let mut out = Destination::open(self.output.as_deref(), &[&self.trace])?;
        let (detail, is_saved) = (self.measuring.detail, self.format == Format::Json);
        let mut request = if is_saved { self.measuring.analysis_request() } else { self.measuring.request() };
        request.options.describe |= matches!(self.format, Format::Csv | Format::Perfetto);
        request.options.fingerprints = is_saved && detail > Detail::Frame;
        let mut exporter: Box<dyn Exporter> = match self.format {
            Format::Text => Box::new(Text::new(detail)),
            Format::Apitrace2012 => Box::new(Text::original(detail)),
            Format::Apitrace => Box::new(Glretrace(request.options.measures)),
            Format::Csv => Box::<Csv>::default(),
            Format::Json => Box::<Json>::default(),
            Format::Perfetto => Box::<Perfetto>::default(),
        };
        let shown = if out.is_terminal() { Shown::WARNINGS } else { Shown::ALL };
        let measurement = self.measuring.replaying.measurement(&input, request, shown);
        let about = export(&measurement, exporter.as_mut(), &mut out, |_, _| Ok(()))?;
        // A file is not replaced by a run that measured nothing.
        if about.failure.is_none() || about.status.frames > 0 {
            out.commit()?;
        }
        conclude(&about)
    }
}
