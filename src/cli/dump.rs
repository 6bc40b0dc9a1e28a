//! `glprof dump`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgAction, ColorChoice, builder::BoolishValueParser};
use regex::Regex;

use super::caveats::tolerate_damage;
use super::destination::Destination;
use crate::measure::{Input, spare_cores};
use crate::output::dump::{DumpOptions, Dumper};
use crate::trace::{Batch, CallSet};

/// Print a trace's calls, as `apitrace dump` does
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof dump game.trace --calls 1200-1300
  glprof dump game.trace --grep '^glDraw' | less")]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// Include the queries that programs repeat endlessly, such as glGetError
    #[arg(short, long)]
    verbose: bool,
    /// Only these calls: N, A-B or *, each perhaps with /STEP, /draw, /fbo or /frame; or @FILE
    #[arg(long, value_name = "CALLSET")]
    calls: Option<CallSet>,
    /// Only the functions whose names match
    #[arg(long, value_name = "REGEX")]
    grep: Option<Regex>,
    /// Show each call's thread
    #[arg(
        long,
        value_name = "BOOL",
        action = ArgAction::Set,
        num_args = 0..=1,
        require_equals = true
    )]
    #[arg(
        default_value = "no",
        default_missing_value = "yes",
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    thread_ids: bool,
    /// When to use colour
    #[arg(long, alias = "colour", value_name = "WHEN", num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "auto", default_missing_value = "always")]
    color: ColorChoice,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let reader = Input::open(&self.trace)?.reader()?;
        let mut out = Destination::open(self.output.as_deref(), &[&self.trace])?;
        let colour = match self.color {
            ColorChoice::Auto => {
                out.is_terminal()
                    && anstream::AutoStream::choice(&std::io::stdout())
                        != anstream::ColorChoice::Never
            }
            choice => choice == ColorChoice::Always,
        };
        let last = self.calls.as_ref().map_or(u64::MAX, CallSet::last);
        let Self {
            verbose,
            calls,
            grep,
            thread_ids,
            ..
        } = self;
        let mut dumper = Dumper::new(DumpOptions {
            verbose,
            calls,
            grep,
            thread_ids,
            colour,
        });
        dumper.header(reader.header(), &mut out.buffer);

        let mut input = reader.with_helpers(spare_cores());
        let mut batch = Batch::default();
        // Calls come in the order of their return, so the end of a set is known by counting.
        let mut seen = 0;
        while seen <= last
            && input
                .read(&mut batch)
                .or_else(|error| out.flush().and_then(|()| tolerate_damage(error)))?
        {
            for call in batch.calls() {
                seen += u64::from(call.no() <= last);
                dumper.call(call, &mut out.buffer);
                out.drain()?;
            }
        }
        out.commit()
    }
}
