//! `glprof replay`, which stands in for glretrace.

mod options;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

pub use options::Arguments;
use options::{QueryHandling, Snapshots};

use super::caveats::conclude;
use super::destination::Destination;
use super::profile::export;
use super::progress::Shown;
use super::{Usage, devices, say};
use crate::gl::{Buffer, Picture, plan_passes};
use crate::measure::{Input, Measurement, Request, Runner, Worker};
use crate::output::dump::{DumpOptions, Dumper};
use crate::output::metric_selection::Selection;
use crate::output::metrics::{self, MetricTables};
use crate::output::text::Glretrace;
use crate::output::{Exporter, snapshot};
use crate::profile::{Detail, Event, Measures};
use crate::replay::{Samples, SnapshotSource};
use crate::trace::{Batch, Reader};

const WATCHDOG: Duration = Duration::from_secs(300);

struct Silent;

impl Exporter for Silent {
    fn event(&mut self, _: &Event, _: &mut Vec<u8>) {}
}

/// Prints the calls that `-v` asks for, from a reading of the trace that follows the replay.
struct Echo {
    reader: Reader,
    dumper: Dumper,
    batch: Batch,
    printed: usize,
}

impl Echo {
    fn print(&mut self, mut count: u64, out: &mut Destination) -> Result<()> {
        while count > 0 {
            if self.printed == self.batch.calls().len() {
                // The replay reports any damage.
                if !self.reader.read(&mut self.batch).unwrap_or(false) {
                    self.printed = self.batch.calls().len();
                    break;
                }
                self.printed = 0;
            }
            for call in self
                .batch
                .calls()
                .skip(self.printed)
                .take(count.try_into().unwrap_or(usize::MAX))
            {
                self.dumper.call(call, &mut out.buffer);
                self.printed += 1;
                count -= 1;
            }
            out.drain()?;
        }
        Ok(())
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if let Some(reason) = self.refused.reason() {
            return Err(Usage(reason.into()).into());
        }
        let mut out = Destination::open(
            None,
            &self.traces.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
        )?;
        if ["MESA_GPU_TRACES", "GPU_TRACE"]
            .iter()
            .any(|name| std::env::var_os(name).is_some())
        {
            say(
                "note: Mesa's GPU log will have no frames, since only the swap of a real window \
                 ends one",
            );
        }
        if self.profiling.list_metrics {
            return out.finish(metrics::list(
                &devices::query(self.replaying.device.clone().unwrap_or_default())?.counters,
            ));
        }
        for trace in &self.traces {
            let input = Input::open(trace)?;
            let request = self.request()?;
            if self.profiling.gen_passes {
                let mut counters = devices::query(request.replaying.device.clone())?.counters;
                counters.retain(|counter| {
                    request
                        .options
                        .counters
                        .iter()
                        .any(|name| counter.is_named(name))
                });
                return out.finish(format!("{}\n", 1 + plan_passes(&counters).len()));
            }
            self.replay(&input, request, &mut out)?;
        }
        Ok(())
    }

    fn selections(&self) -> [Option<Selection>; 3] {
        [
            &self.profiling.pframes,
            &self.profiling.pdrawcalls,
            &self.profiling.pcalls,
        ]
        .map(Clone::clone)
    }

    /// What the `--p` flags ask for in the protocol of lines.
    fn listed(&self) -> Measures {
        let flags = &self.profiling;
        Measures {
            gpu: flags.pgpu,
            cpu: flags.pcpu,
            pixels: flags.ppd,
            memory: flags.pmem,
        }
    }

    fn request(&self) -> Result<Request> {
        let mut request = self.replaying.request();
        let profile = &mut request.options;
        let replay = &mut request.replaying;
        profile.measures = self.listed();
        profile.detail = if profile.measures == Measures::default() {
            Detail::Frame
        } else {
            Detail::Call
        };
        profile.measures.gpu |= self.profiling.pframe_times && profile.detail == Detail::Frame;
        profile.least_cpu_ns = if self.profiling.pcpu && self.profiling.pcalls.is_none() {
            self.profiling.min_cpu_time
        } else {
            0
        };
        for (selection, least) in
            self.selections()
                .into_iter()
                .zip([Detail::Frame, Detail::Draw, Detail::Call])
        {
            for metric in selection.iter().flat_map(|selection| &selection.0) {
                let per_call = metric.require(&mut profile.measures, &mut profile.counters);
                profile.detail = profile.detail.max(least).max(if per_call {
                    Detail::Draw
                } else {
                    Detail::Frame
                });
            }
        }

        let snapshots = &self.snapshots;
        if snapshots.prefix.is_some() || snapshots.calls.is_some() {
            replay.snapshots = Some(
                snapshots
                    .calls
                    .clone()
                    .map_or_else(|| "*/frame".parse(), Ok)?,
            );
        }
        replay.snapshot_source = match (snapshots.mrt, snapshots.force_backbuffer) {
            (true, _) => SnapshotSource::AllBuffers,
            (_, true) => SnapshotSource::Window,
            _ => SnapshotSource::DrawBuffer,
        };
        replay.samples = self.replaying.samples.unwrap_or(Samples::Requested);
        replay.threaded_driver =
            self.benchmark && self.debug == 0 && profile.detail == Detail::Frame;
        replay.force_core = self.core;
        replay.markers = self.markers;
        replay.ignore_results = self.ignore_retvals;
        replay.ignored.clone_from(&self.ignore_calls);
        replay.query_tolerance = self
            .query_tolerance
            .filter(|tolerance| *tolerance > 0)
            .or((self.query_handling == QueryHandling::Check).then_some(0));
        replay.skip_query_results =
            self.query_handling == QueryHandling::Skip && replay.query_tolerance.is_none();
        replay.least_frame_time = Duration::from_micros(self.min_frame_duration);
        replay.rest_after_frame = Duration::from_micros(self.per_frame_delay);
        Ok(request)
    }

    fn replay(&self, input: &Input, request: Request, out: &mut Destination) -> Result<()> {
        let lists = self.listed() != Measures::default() || self.profiling.pframe_times;
        let streams = self.snapshots.prefix.as_deref() == Some("-");
        let prints = lists || self.verbose > 0 || request.replaying.snapshots.is_some();
        // glretrace's clients take any line on standard error for a warning.
        let has_bar = io::stderr().is_terminal() && !(out.is_terminal() && prints);
        let worker = self
            .replaying
            .worker(if has_bar { Shown::ALL } else { Shown::WARNINGS });
        let timeout = if self.watchdog {
            Some(WATCHDOG)
        } else {
            worker.timeout
        };
        let measurement = Measurement {
            input,
            request,
            runner: Runner::Worker(Worker { timeout, ..worker }),
        };
        let mut exporter: Box<dyn Exporter> = if lists {
            Box::new(Glretrace(self.listed()))
        } else {
            Box::new(Silent)
        };
        let mut tables = MetricTables::new(self.selections())?;
        let mut echo = None;
        if self.verbose > 0 && !streams {
            input.spool()?;
            let dumper = Dumper::new(DumpOptions {
                verbose: self.verbose > 1,
                thread_ids: true,
                ..DumpOptions::default()
            });
            echo = Some(Echo {
                reader: input.reader()?,
                dumper,
                batch: Batch::default(),
                printed: 0,
            });
        }
        let mut taken = 0;
        let about = export(&measurement, exporter.as_mut(), out, |event, out| {
            tables.event(event)?;
            match event {
                Event::Snapshot { call, pictures } => {
                    self.snapshots.write(*call, pictures, &mut taken, out)?
                }
                Event::FrameEnd(totals) => {
                    if self.profiling.pframe_times {
                        writeln!(
                            out,
                            "rendering_finished {}",
                            totals.gpu_start_ns.unwrap_or(totals.cpu_start_ns)
                                + totals.duration_ns()
                        )?;
                    }
                    echo.iter_mut()
                        .try_for_each(|echo| echo.print(totals.calls, out))?;
                }
                _ => {}
            }
            Ok(())
        })?;
        if about.driver.is_some() {
            echo.iter_mut()
                .filter(|_| about.failure.is_none())
                .try_for_each(|echo| echo.print(u64::MAX, out))?;
            let frames = about.status.swaps;
            let elapsed_ns = about.status.elapsed_ns;
            tables.finish(frames, elapsed_ns, out)?;
            if !streams {
                let seconds = elapsed_ns.max(1) as f64 / 1e9;
                writeln!(
                    out,
                    "Rendered {frames} frames in {seconds:.6} secs, average of {:.4} fps",
                    frames as f64 / seconds
                )?;
            }
        }
        out.flush()?;
        conclude(&about)
    }
}

impl Snapshots {
    fn write(
        &self,
        call: u64,
        pictures: &[(Buffer, Picture)],
        taken: &mut u64,
        out: &mut Destination,
    ) -> Result<()> {
        if pictures.is_empty() {
            say(format!(
                "{call}: warning: there is no picture to take a snapshot of"
            ));
            return Ok(());
        }
        let number = if self.call_nos { call } else { *taken };
        let kept = taken.is_multiple_of(self.interval.max(1));
        *taken += 1;
        let prefix = self.prefix.as_deref().unwrap_or_default();
        for (buffer, picture) in pictures.iter().filter(|_| kept) {
            if prefix == "-" {
                snapshot::stream(picture, number, self.format, &mut out.buffer);
                out.flush()?;
                continue;
            }
            let suffix = match buffer {
                _ if !self.mrt => String::new(),
                Buffer::Stencil => "-s".into(),
                Buffer::Depth => "-z".into(),
                Buffer::Color(index) => format!("-mrt{index}"),
            };
            let path = format!("{prefix}{number:010}{suffix}.png");
            Destination::open(Some(Path::new(&path)), &[])?
                .finish(snapshot::png(picture, self.alpha)?)?;
            writeln!(out, "Wrote {path}")?;
        }
        Ok(())
    }
}
