//! Joins the replays of a measurement into one stream of events, a segment at a time.

use super::attribution::{Combiner, Extent, Placed, Surveyed, TimeLine, fold_passes};
use super::spill::Segments;
use super::survey::{LAST_SEGMENT, SurveyReader};
use crate::gl::Counter;
use crate::profile::{
    Architecture, CallRecord, Detail, Event, FrameRecord, Options, Segment, SegmentEnd, Status,
};

/// Two replays of one trace have not done the same.
#[derive(Debug, thiserror::Error)]
#[error("two replays did other work in frame {0}, so their results cannot be joined")]
pub struct Mismatch(u64);

pub struct Join<'a> {
    options: &'a Options,
    counters: &'a [Counter],
    pub survey: Option<SurveyReader>,
    /// The runs before the one that leads.
    earlier: Vec<(Segments, Run)>,
    leading: Run,
    combiner: Combiner,
    /// Of the frame so far, as it is given out and as the survey had it.
    frame: Option<Extent>,
    surveyed_ns: u64,
    /// Only what is summed over the frames.
    pub status: Status,
    /// What has been joined and not yet taken, in this order. Records are many, and so are kept
    /// apart.
    pub events: Vec<Event>,
    records: Vec<CallRecord>,
    totals: Option<FrameRecord>,
}

struct Run {
    time_line: TimeLine,
    /// Of the frame so far.
    frame: Option<Extent>,
}

impl Run {
    fn new(architecture: Architecture) -> Self {
        Self {
            time_line: TimeLine::new(architecture),
            frame: None,
        }
    }

    fn place(
        &mut self,
        segment: &Segment,
        surveyed: Option<&Surveyed>,
        options: &Options,
        counters: &[Counter],
    ) -> Placed {
        let mut placed = self.time_line.place(segment, surveyed, options.measures);
        if let Some(surveyed) = surveyed.filter(|_| options.detail == Detail::Pass) {
            fold_passes(&mut placed, &surveyed.segment, counters);
        }
        placed.extent.add_to(&mut self.frame);
        placed
    }
}

fn has_same_work(one: &Segment, other: &Segment) -> bool {
    let work =
        |segment| Segment::pieces(segment).map(|(_, call)| (call.offset, call.no, call.function));
    let calls = |segment: &Segment| {
        if let SegmentEnd::Frame(ending) = &segment.end {
            Some(ending.calls)
        } else {
            None
        }
    };
    work(one).eq(work(other)) && calls(one) == calls(other)
}

impl<'a> Join<'a> {
    pub fn new(
        options: &'a Options,
        counters: &'a [Counter],
        architecture: Architecture,
        survey: Option<SurveyReader>,
        earlier: Vec<Segments>,
    ) -> Self {
        Self {
            options,
            counters,
            survey,
            earlier: earlier
                .into_iter()
                .map(|segments| (segments, Run::new(architecture)))
                .collect(),
            leading: Run::new(architecture),
            combiner: Combiner::default(),
            frame: None,
            surveyed_ns: 0,
            status: Status::default(),
            events: Vec::new(),
            records: Vec::new(),
            totals: None,
        }
    }

    /// Takes the next segment of the run that leads.
    pub fn add(&mut self, segment: &Segment) -> Result<(), Mismatch> {
        let mismatch = Mismatch(segment.id.frame);
        let surveyed = match self
            .survey
            .as_mut()
            .map(|survey| survey.seek(segment.id, &mut self.events))
        {
            Some(Some(surveyed)) if has_same_work(segment, &surveyed.segment) => Some(surveyed),
            Some(_) => return Err(mismatch),
            None => None,
        };
        let surveyed = surveyed.as_deref();
        let mut runs = vec![
            self.leading
                .place(segment, surveyed, self.options, self.counters),
        ];
        for (segments, run) in &mut self.earlier {
            match segments.seek(segment.id) {
                Some(other) if !has_same_work(segment, &other) => return Err(mismatch),
                Some(other) => runs.push(run.place(&other, surveyed, self.options, self.counters)),
                // That run has stopped short.
                None => run.frame = None,
            }
        }
        self.surveyed_ns += surveyed.map_or(0, |surveyed| surveyed.duration_ns);
        self.give_out(segment, surveyed, runs, true);
        Ok(())
    }

    /// Lets the survey lead, for a segment. Says whether there was one.
    pub fn add_surveyed(&mut self, is_undisturbed: bool) -> bool {
        let next = self
            .survey
            .as_mut()
            .and_then(|survey| survey.next_up_to(LAST_SEGMENT, &mut self.events));
        let Some(surveyed) = next else { return false };
        let placed = self.leading.place(
            &surveyed.segment,
            Some(&surveyed),
            self.options,
            self.counters,
        );
        self.give_out(
            &surveyed.segment,
            Some(&surveyed),
            vec![placed],
            is_undisturbed,
        );
        true
    }

    /// Lets the first of the earlier runs lead from here on, and gives what is left of it.
    pub fn promote_earlier(&mut self) -> Option<Segments> {
        let (segments, run) = (!self.earlier.is_empty()).then(|| self.earlier.remove(0))?;
        self.leading = run;
        Some(segments)
    }

    /// To be called after each segment.
    pub fn take<E>(&mut self, sink: &mut dyn FnMut(Event) -> Result<(), E>) -> Result<(), E> {
        self.events.drain(..).try_for_each(&mut *sink)?;
        self.records
            .drain(..)
            .try_for_each(|record| sink(Event::Call(record)))?;
        self.totals
            .take()
            .map_or(Ok(()), |totals| sink(Event::FrameEnd(totals)))
    }

    /// Whether anything has been given out.
    pub fn has_begun(&self) -> bool {
        self.status.frames > 0 || self.frame.is_some()
    }

    fn give_out(
        &mut self,
        segment: &Segment,
        surveyed: Option<&Surveyed>,
        runs: Vec<Placed>,
        is_undisturbed: bool,
    ) {
        let Placed {
            extent,
            records,
            overhead_ns,
            ..
        } = self.combiner.combine(runs, self.frame.is_some());
        let frame = segment.id.frame;
        if self.frame.is_none() && !matches!(segment.end, SegmentEnd::Trailing) {
            let gpu_start_ns = extent.gpu.map(|gpu| gpu.start_ns);
            self.events.push(Event::FrameBegin {
                frame,
                gpu_start_ns,
                cpu_start_ns: extent.cpu.start_ns,
            });
        }
        self.records = records;
        self.status.overhead_ns += overhead_ns;
        extent.add_to(&mut self.frame);
        let SegmentEnd::Frame(ending) = &segment.end else {
            return;
        };
        let Extent { cpu, gpu } = self.frame.take().unwrap_or(extent);
        let runs = self
            .earlier
            .iter_mut()
            .map(|earlier| &mut earlier.1)
            .chain([&mut self.leading]);
        let runs_ns: Vec<u64> = runs
            .filter_map(|run| run.frame.take())
            .map(Extent::duration_ns)
            .collect();
        let picture = surveyed
            .map_or(segment, |surveyed| &surveyed.segment)
            .picture();
        let totals = FrameRecord {
            frame,
            last_call: ending.last_call,
            calls: ending.calls,
            gpu_start_ns: gpu.map(|gpu| gpu.start_ns),
            gpu_ns: gpu.map(|gpu| gpu.duration_ns),
            cpu_start_ns: cpu.start_ns,
            cpu_ns: cpu.duration_ns,
            undisturbed_ns: if is_undisturbed {
                runs_ns.clone()
            } else {
                Vec::new()
            },
            runs_ns: if runs_ns.len() > 1 {
                runs_ns
            } else {
                Vec::new()
            },
            surveyed_ns: Some(std::mem::take(&mut self.surveyed_ns)).filter(|time| *time > 0),
            picture: picture.map(|picture| picture.checksum()),
        };
        self.status.frames += 1;
        self.status.frames_ns += totals.duration_ns();
        self.totals = Some(totals);
    }
}
