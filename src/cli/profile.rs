//! `glprof profile`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::caveats::conclude;
use super::destination::Destination;
use super::measuring::Measuring;
use super::progress::Shown;
use super::suite::{self, Kind};
use super::{Usage, say};
use crate::measure::{Input, Measurement, interrupted};
use crate::output::text::{Glretrace, Text};
use crate::output::{Exporter, csv::Csv, json::Json, perfetto::Perfetto};
use crate::profile::{About, Detail, Event};

/// Print a record for each call that does GPU work, and for each frame
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof profile game.trace | /usr/lib/apitrace/scripts/profileshader.py
  glprof profile game.trace --frames 100-199 --runs 5 --format json -o game.json
  glprof profile game.trace --detail frame
  glprof profile traces/ --runs 5 -o baselines/")]
pub struct Arguments {
    /// The trace, - for standard input, or a folder of traces
    trace: PathBuf,
    /// [default: text, or json for a folder]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to a file, or for a folder of traces to a folder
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
        if interactive && matches!(event, Event::FrameEnd(_)) {
            out.flush()
        } else {
            out.drain()
        }
    })?;
    if begun {
        exporter.end(&about, &mut out.buffer);
    }
    Ok(about)
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        self.measuring.check()?;
        if !self.trace.is_dir() {
            return self.profile(
                &self.trace,
                &[&self.trace],
                self.output.as_deref(),
                self.format.unwrap_or(Format::Text),
            );
        }
        let folder = self
            .output
            .as_ref()
            .filter(|_| self.format.is_none_or(|format| format == Format::Json));
        let folder = folder.ok_or_else(|| {
            Usage("a folder of traces needs -o FOLDER, and is saved as JSON".into())
        })?;
        let traces = suite::files(&self.trace, &[Kind::Trace])?;
        let mut saved = 0;
        let inputs: Vec<_> = traces.values().map(PathBuf::as_path).collect();
        for (name, trace) in traces.iter().take_while(|_| !interrupted()) {
            let output = suite::with_ending(folder, name, ".json");
            fs::create_dir_all(output.parent().unwrap_or(folder))
                .with_context(|| format!("cannot write {}", output.display()))?;
            say(format!("{}:", name.display()));
            match self.profile(trace, &inputs, Some(&output), Format::Json) {
                Ok(()) => saved += 1,
                Err(error) => say(format!("error: {error:#}")),
            }
        }
        ensure!(
            saved == traces.len(),
            "only {saved} of {} traces were profiled to their end",
            traces.len()
        );
        Ok(())
    }

    fn profile(
        &self,
        trace: &Path,
        inputs: &[&Path],
        output: Option<&Path>,
        format: Format,
    ) -> Result<()> {
        let input = Input::open(trace)?;
        let mut out = Destination::open(output, inputs)?;
        let detail = self.measuring.detail;
        let is_saved = format == Format::Json;
        let mut request = if is_saved {
            self.measuring.analysis_request()
        } else {
            self.measuring.request()
        };
        request.options.describe |= matches!(format, Format::Csv | Format::Perfetto);
        request.options.fingerprints = is_saved && detail > Detail::Frame;
        let mut exporter: Box<dyn Exporter> = match format {
            Format::Text => Box::new(Text::new(detail)),
            Format::Apitrace2012 => Box::new(Text::original(detail)),
            Format::Apitrace => Box::new(Glretrace(request.options.measures)),
            Format::Csv => Box::<Csv>::default(),
            Format::Json => Box::<Json>::default(),
            Format::Perfetto => Box::<Perfetto>::default(),
        };
        let shown = if out.is_terminal() {
            Shown::WARNINGS
        } else {
            Shown::ALL
        };
        let measurement = self.measuring.replaying.measurement(&input, request, shown);
        let about = export(&measurement, exporter.as_mut(), &mut out, |_, _| Ok(()))?;

        out.is_partial = about.failure.is_some();
        if about.failure.is_none() || about.status.frames > 0 {
            out.commit()?;
        }
        conclude(&about)
    }
}
