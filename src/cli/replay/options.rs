//! glretrace's options.

use std::path::PathBuf;

use clap::ArgAction;
use clap::builder::BoolishValueParser;

use crate::cli::measuring::Replaying;
use crate::output::metric_selection::Selection;
use crate::output::snapshot::StreamFormat;
use crate::trace::CallSet;

/// Stand in for glretrace. Started as glretrace or eglretrace, glprof is this command
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    infer_long_args = true,
    after_help = "Examples:
  glprof replay -b game.trace
  glprof replay --pgpu --pcpu --ppd game.trace > profile.txt
  glprof replay -s frames/ -S '0-5000/frame' game.trace"
)]
pub struct Arguments {
    /// Traces, one after another, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    /// Replay as fast as possible, letting the driver use a thread of its own
    #[arg(short, long)]
    pub benchmark: bool,
    /// Print each call
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Find the exact call of each GL error, even with -b
    #[arg(short, long, action = ArgAction::Count)]
    pub debug: u8,
    /// Give every desktop context the core profile
    #[arg(long)]
    pub core: bool,
    /// Give up on a call after 300 seconds, in place of --timeout
    #[arg(long)]
    pub watchdog: bool,
    /// Put each call's number into the driver's command stream
    #[arg(long)]
    pub markers: bool,
    /// Leave these calls out
    #[arg(long, value_name = "CALLSET")]
    pub ignore_calls: Option<CallSet>,
    /// Make contexts current even where that failed in the recording
    #[arg(long)]
    pub ignore_retvals: bool,
    /// What to do about the program's requests for query results
    #[arg(long, value_enum, value_name = "HOW", default_value = "run")]
    pub query_handling: QueryHandling,
    /// Check query results, allowing this difference
    #[arg(long, value_name = "N")]
    pub query_tolerance: Option<u64>,
    /// Make each frame last at least this long
    #[arg(long, value_name = "MICROSECONDS", default_value = "0")]
    pub min_frame_duration: u64,
    /// Rest this long after each frame
    #[arg(long, value_name = "MICROSECONDS", default_value = "0")]
    pub per_frame_delay: u64,
    #[command(flatten)]
    pub profiling: Profiling,
    #[command(flatten)]
    pub snapshots: Snapshots,
    #[command(flatten)]
    pub replaying: Replaying,
    #[command(flatten)]
    given: Given,
    #[command(flatten)]
    pub refused: Refused,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum QueryHandling {
    Skip,
    Run,
    Check,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub struct Profiling {
    /// GPU time of each call
    #[arg(long)]
    pub pgpu: bool,
    /// CPU time of each call
    #[arg(long)]
    pub pcpu: bool,
    /// Pixels of each draw
    #[arg(long)]
    pub ppd: bool,
    /// Memory use of each call
    #[arg(long)]
    pub pmem: bool,
    /// When each frame was done
    #[arg(long)]
    pub pframe_times: bool,
    /// With --pcpu, leave out cheaper calls that do no GPU work
    #[arg(long, value_name = "NANOSECONDS", default_value = "1000")]
    pub min_cpu_time: u64,
    /// A table of metrics for each frame, such as 'opengl:GPU Duration'
    #[arg(long, value_name = "METRICS")]
    pub pframes: Option<Selection>,
    /// The same for each call that does GPU work
    #[arg(long, value_name = "METRICS")]
    pub pdrawcalls: Option<Selection>,
    /// The same for every call
    #[arg(long, value_name = "METRICS")]
    pub pcalls: Option<Selection>,
    /// List the metrics, and replay nothing
    #[arg(long)]
    pub list_metrics: bool,
    /// Print how many replays the chosen metrics take, and replay nothing
    #[arg(long)]
    pub gen_passes: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Snapshots")]
pub struct Snapshots {
    /// Write snapshots as PREFIXnnnnnnnnnn.png, or with - to standard output
    #[arg(short = 's', long = "snapshot-prefix", value_name = "PREFIX")]
    pub prefix: Option<String>,
    /// The calls to take snapshots at [default: */frame]
    #[arg(short = 'S', long = "snapshot", value_name = "CALLSET")]
    pub calls: Option<CallSet>,
    /// The form of snapshots on standard output
    #[arg(
        long = "snapshot-format",
        value_enum,
        ignore_case = true,
        default_value_t
    )]
    pub format: StreamFormat,
    /// Keep the alpha channel in files
    #[arg(long = "snapshot-alpha")]
    pub alpha: bool,
    /// Keep only every Nth snapshot
    #[arg(long = "snapshot-interval", value_name = "N", default_value = "0")]
    pub interval: u64,
    /// Read the window, even while a framebuffer object is bound
    #[arg(long = "snapshot-force-backbuffer")]
    pub force_backbuffer: bool,
    /// Take every draw buffer, and depth and stencil
    #[arg(short, long)]
    pub mrt: bool,
    /// Number snapshots by their calls, and not from 0
    #[arg(
        long,
        value_name = "BOOL",
        action = ArgAction::Set,
        num_args = 0..=1,
        require_equals = true
    )]
    #[arg(
        default_value = "yes",
        default_missing_value = "yes",
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    pub call_nos: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Always so")]
struct Given {
    /// There is no window
    #[arg(long)]
    headless: bool,
    /// One thread makes all calls
    #[arg(long)]
    singlethread: bool,
    /// One buffer serves as a window's front and back, so this and --sb are the same
    #[arg(long, visible_alias = "sb")]
    db: bool,
    /// A context of a lower version than the recorded one is taken
    #[arg(long)]
    no_context_check: bool,
    /// Snapshots are encoded beside the replay
    #[arg(short = 't', long)]
    snapshot_threaded: bool,
}

/// These are known only so that they can be refused by name.
#[derive(clap::Args)]
pub struct Refused {
    #[arg(short = 'D', long, hide = true)]
    dump_state: Option<String>,
    #[arg(long, hide = true)]
    dump_format: Option<String>,
    #[arg(short, long, hide = true)]
    wait: bool,
    #[arg(long, hide = true)]
    fullscreen: bool,
    #[arg(long, hide = true)]
    driver: Option<String>,
    #[arg(long, hide = true)]
    msaa_no_resolve: bool,
}

impl Refused {
    pub fn reason(&self) -> Option<&'static str> {
        let reasons = [
            (
                self.dump_state.is_some(),
                "--dump-state is not supported: glprof dumps no state; \
                 `glprof explain` shows a draw's",
            ),
            (
                self.dump_format.is_some(),
                "--dump-format is not supported: glprof dumps no state",
            ),
            (self.wait, "--wait is not supported: it needs a window"),
            (
                self.fullscreen,
                "--fullscreen is not supported: it needs a window",
            ),
            (
                self.driver.is_some(),
                "--driver is not supported: choose with --device",
            ),
            (
                self.msaa_no_resolve,
                "--msaa-no-resolve is not supported: it is part of dumping state, and snapshots \
                 are always resolved",
            ),
        ];
        reasons
            .into_iter()
            .find(|reason| reason.0)
            .map(|reason| reason.1)
    }
}
