//! Tries changes on a frame that is replayed again and again, and measures what each saves.
//!
//! The real run gives the facts, and another their rough weights. Each change that those suggest is
//! then run once for its picture, and timed in turn with the unchanged frame until it is known well
//! enough.

mod candidate;
mod coalescing;
mod disturbance;
mod facts;
mod lossless;
mod pace;
mod schedule;
mod trade_offs;

use std::collections::VecDeque;
use std::mem;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use candidate::Change;
use candidate::{Candidate, Edits};
use facts::Facts;
use pace::Pace;
use rustc_hash::FxHashMap;
pub use schedule::COARSE_MARGIN;
use schedule::{Arm, Preference, Schedule};
use serde::{Deserialize, Serialize};

use super::edit::Undo;
use crate::gl::{Buffer, Picture};
use crate::profile::Program;
use crate::profile::tracker::Tracker;
use crate::replay::{Context, ContextId, Contexts, Issue, Observer, Problem, Step, Warning};
use crate::state::ObjectId;
use crate::statistics::MISS;
use crate::trace::Call;

/// The part of the time that is kept for the changes made together.
const TOGETHER_SHARE: f64 = 0.12;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrialPlan {
    pub frame: u64,
    /// From the frame's real run on.
    pub time_limit: Duration,
    pub scope: Scope,
    /// What the frames around it read, and it does not.
    pub read_by_others: Vec<ObjectId>,
}

/// Which changes are tried. Each has those before it too.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Scope {
    KeepingPicture,
    TradeOffs,
    /// Also each costly texture, and the changes that keep the picture together.
    Everything,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    pub change: Change,
    pub subject: String,
    /// From the costliest.
    pub calls: Vec<u64>,
    pub programs: Vec<u32>,
    /// `None` if the driver has refused the change.
    pub saving: Option<Saving>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Saving {
    pub saved_ns: f64,
    /// Half the width of its 95% interval.
    pub margin_ns: f64,
    pub samples: usize,
    /// `None` if there is no picture to tell by.
    pub pixels_changed: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TrialResults {
    pub frame: u64,
    /// `None` unless the frame was timed, and drew the same before and after all changes.
    pub frame_ns: Option<f64>,
    pub overlaps: bool,
    pub trials: Vec<Trial>,
    pub programs: Vec<Program>,
    /// Of the frame's real run.
    pub warnings: Vec<Warning>,
}

/// What a run of the frame is for. Indices are into the candidates, or into those that are on
/// trial.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Reaching,
    Learning,
    Warming,
    Weighing,
    Preparing,
    Proving(usize),
    Picturing(usize),
    Timing,
    Confirming,
    Done,
}

struct OnTrial {
    candidate: Candidate,
    edits: Rc<Edits>,
    control: Option<Rc<Edits>>,
    pixels_changed: Option<f64>,
}

pub struct Trials {
    plan: TrialPlan,
    pub results: TrialResults,
    frames_ended: u64,
    tracker: Tracker,
    facts: Facts,
    started: Instant,
    purpose: Purpose,
    edits: Rc<Edits>,
    /// The runs that come before any more are timed.
    queue: VecDeque<(Purpose, Edits)>,
    candidates: Vec<Option<Candidate>>,
    on_trial: Vec<OnTrial>,
    /// Whether the changes are still to be made together.
    will_try_together: bool,
    schedule: Schedule,
    pace: Pace,
    real_picture: Option<Picture>,
    /// The target after each call that a proof looks at.
    checkpoints: FxHashMap<u64, Option<Picture>>,
    /// The call in progress, and when it began if it is being weighed.
    open: Option<(u64, Option<Instant>)>,
    weighed: usize,
    undo: Vec<Undo>,
    undo_at_frame_end: Vec<(ContextId, Undo)>,
    /// How many calls have failed in this run, and in an unchanged one.
    failures: usize,
    usual_failures: usize,
    has_diverged: bool,
}

fn picture(contexts: &mut Contexts) -> Option<Picture> {
    contexts
        .current()
        .and_then(|context| context.window_picture().or_else(|| context.picture()))
}

impl Trials {
    pub fn new(plan: TrialPlan) -> Self {
        Self {
            results: TrialResults {
                frame: plan.frame,
                ..TrialResults::default()
            },
            will_try_together: plan.scope == Scope::Everything,
            plan,
            frames_ended: 0,
            tracker: Tracker::default(),
            facts: Facts::default(),
            started: Instant::now(),
            purpose: Purpose::Reaching,
            edits: Rc::default(),
            queue: VecDeque::from(
                [Purpose::Warming, Purpose::Weighing].map(|purpose| (purpose, Edits::default())),
            ),
            candidates: Vec::new(),
            on_trial: Vec::new(),
            schedule: Schedule::default(),
            pace: Pace::new(),
            real_picture: None,
            checkpoints: FxHashMap::default(),
            open: None,
            weighed: 0,
            undo: Vec::new(),
            undo_at_frame_end: Vec::new(),
            failures: 0,
            usual_failures: 0,
            has_diverged: false,
        }
    }

    /// Takes what a run has shown. Says whether the next one has another purpose.
    fn conclude_run(&mut self, contexts: &mut Contexts) -> bool {
        match self.purpose {
            Purpose::Reaching | Purpose::Done => return false,
            Purpose::Timing => {
                return self
                    .pace
                    .run_ends(contexts)
                    .map(|time_ns| self.schedule.record(time_ns))
                    .is_some();
            }
            Purpose::Learning => {
                contexts
                    .ids()
                    .into_iter()
                    .for_each(|id| _ = contexts.visit(id, |context| self.facts.collect(context)));
                self.real_picture = picture(contexts);
                self.pace.overlaps &= self
                    .facts
                    .pieces
                    .windows(2)
                    .all(|pair| pair[0].context == pair[1].context);
            }
            Purpose::Warming => self.usual_failures = self.usual_failures.max(self.failures),
            Purpose::Weighing => self.think_of_changes(contexts),
            Purpose::Preparing => {}
            Purpose::Proving(index) => {
                if self.has_diverged || picture(contexts) != self.real_picture {
                    self.candidates[index] = None;
                }
            }
            Purpose::Picturing(index) => self.put_on_trial(index, picture(contexts)),
            Purpose::Confirming => {
                self.results.frame_ns =
                    (picture(contexts) == self.real_picture).then(|| self.schedule.frame_ns());
                self.purpose = Purpose::Done;
                return false;
            }
        }
        true
    }

    fn think_of_changes(&mut self, contexts: &mut Contexts) {
        let mut candidates = self
            .facts
            .lossless_changes(&self.facts.costliest_passes(), contexts);
        if self.plan.scope >= Scope::TradeOffs {
            candidates.extend(self.facts.trade_offs(contexts));
        }
        if self.plan.scope == Scope::Everything {
            candidates.extend(self.facts.tiny_textures(contexts));
        }
        let mut preparation = Edits::default();
        candidates
            .iter()
            .for_each(|candidate| preparation.merge(&candidate.preparation));
        self.queue.push_back((Purpose::Preparing, preparation));
        for (index, proof) in candidates
            .iter()
            .enumerate()
            .filter_map(|(index, candidate)| Some((index, candidate.proof.clone()?)))
        {
            self.checkpoints
                .extend(proof.checkpoint.map(|call| (call, None)));
            self.queue.push_back((Purpose::Proving(index), proof.edits));
        }
        self.candidates = candidates.into_iter().map(Some).collect();
    }

    /// Joins the parts that have been proved, and queues a run for each change's picture.
    fn queue_pictures(&mut self) {
        let mut all: Vec<_> = mem::take(&mut self.candidates)
            .into_iter()
            .flatten()
            .collect();
        for change in [Change::NeedlessClears, Change::UnusedPasses] {
            let parts: Vec<_> = all
                .extract_if(.., |candidate| candidate.change == change)
                .collect();
            let mut subjects: Vec<_> = parts.iter().map(|part| part.subject.as_str()).collect();
            subjects.dedup();
            all.extend(
                (!parts.is_empty()).then(|| Candidate::of_all(change, subjects.join("; "), &parts)),
            );
        }
        all.into_iter()
            .for_each(|candidate| self.queue_picture(candidate));
    }

    fn queue_picture(&mut self, candidate: Candidate) {
        let mut edits = candidate.edits.clone();
        candidate
            .presentation
            .iter()
            .for_each(|presentation| edits.merge(presentation));
        self.queue
            .push_back((Purpose::Picturing(self.candidates.len()), edits));
        self.candidates.push(Some(candidate));
    }

    fn put_on_trial(&mut self, index: usize, picture: Option<Picture>) {
        let Some(candidate) = self.candidates[index].take() else {
            return;
        };
        if self.failures > self.usual_failures {
            return self.results.trials.push(candidate.into_trial(None));
        }
        let pixels_changed = self
            .real_picture
            .as_ref()
            .filter(|_| candidate.presentation.is_some())
            .map(|real| picture.map_or(1.0, |picture| real.share_beyond(&picture, 0)));
        let preference = match candidate.change {
            Change::Together => None,
            change if change.keeps_picture(pixels_changed) => Some(Preference::KeepsPicture),
            _ => Some(Preference::TradeOff),
        };
        self.schedule.add(candidate.control.is_some(), preference);
        let edits = Rc::new(self.facts.coalesced(&candidate.edits));
        let control = candidate
            .control
            .as_ref()
            .map(|control| Rc::new(self.facts.coalesced(control)));

        self.on_trial.push(OnTrial {
            candidate,
            edits,
            control,
            pixels_changed,
        });
    }

    fn queue_together(&mut self) {
        let helps = |(index, trial): &(usize, &OnTrial)| {
            trial.candidate.change.keeps_picture(trial.pixels_changed)
                && self.schedule.saving(*index).value > 0.0
        };
        let parts: Vec<_> = self
            .on_trial
            .iter()
            .enumerate()
            .filter(helps)
            .map(|(_, trial)| &trial.candidate)
            .collect();
        if !parts.is_empty() {
            let mut names: Vec<_> = parts.iter().map(|part| part.change.name()).collect();
            names.dedup();
            self.queue_picture(Candidate::of_all(Change::Together, names.join(", "), parts));
        }
    }

    fn choose_next_run(&mut self) {
        let awaits_pictures = matches!(self.purpose, Purpose::Preparing | Purpose::Proving(_));
        if self.queue.is_empty() && awaits_pictures {
            self.queue_pictures();
        }
        let limit = self.plan.time_limit.mul_f64(if self.will_try_together {
            1.0 - TOGETHER_SHARE
        } else {
            1.0
        });
        let (purpose, edits) = match self.queue.pop_front() {
            Some((purpose, edits)) => (purpose, Rc::new(self.facts.coalesced(&edits))),
            None => match self.schedule.next(self.started.elapsed() < limit) {
                Some(Arm::Unchanged) => (Purpose::Timing, Rc::default()),
                Some(Arm::Changed(index)) => {
                    (Purpose::Timing, Rc::clone(&self.on_trial[index].edits))
                }
                Some(Arm::Control(index)) => (
                    Purpose::Timing,
                    self.on_trial[index].control.clone().unwrap_or_default(),
                ),
                None if !self.will_try_together => (Purpose::Confirming, Rc::default()),
                None => {
                    self.will_try_together = false;
                    self.queue_together();
                    return self.choose_next_run();
                }
            },
        };
        self.purpose = purpose;
        self.edits = edits;
    }

    fn checks_errors(&self) -> bool {
        matches!(self.purpose, Purpose::Picturing(_))
    }

    /// Waits for the GPU, so that a piece's weight has its own work and no other's.
    fn weigh(&mut self, context: &Context, call: u64, start: Instant) {
        context.driver.flush_vertices();
        context.driver.finish();
        let later = self.facts.pieces[self.weighed..]
            .iter()
            .position(|piece| piece.no == call);
        if let Some(offset) = later {
            self.weighed += offset;
            self.facts.pieces[self.weighed].weight_ns = start.elapsed().as_nanos() as f64;
        }
    }
}

impl Observer for Trials {
    #[inline]
    fn reached(&mut self, call: Call) -> bool {
        match self.purpose {
            Purpose::Reaching => {
                self.tracker.state.apply(call, &mut ());
                if self.frames_ended + 1 == self.plan.frame {
                    self.facts.note_earlier(call);
                }
            }
            Purpose::Learning => {
                self.tracker.state.apply(call, &mut ());
                self.facts.reach(call);
            }
            _ => {}
        }
        self.purpose != Purpose::Done
    }

    #[inline]
    fn leaves_out(&mut self, call: Call) -> bool {
        self.edits.left_out.contains(call.no())
    }

    #[inline]
    fn start(&mut self, step: &mut Step) -> Issue {
        let no = step.call.no();
        if self.purpose == Purpose::Learning {
            self.facts.start(step, &mut self.tracker);
        }
        let is_weighed = self.purpose == Purpose::Weighing && step.operation.is_gpu_work();
        self.open = Some((no, is_weighed.then(Instant::now)));
        if let Some(edits) = self.edits.before.get(&no) {
            edits
                .iter()
                .for_each(|edit| edit.apply(step, &mut self.undo));
            let has_failed = step
                .context
                .unchecked(|driver| self.checks_errors() && driver.next_error() != glow::NO_ERROR);
            self.failures += usize::from(has_failed);
        }
        Issue::Call
    }

    #[inline]
    fn stop(&mut self, context: &Context) {
        let Some((no, start)) = self.open.take() else {
            return;
        };
        if self.purpose == Purpose::Learning {
            self.facts.stop(context);
        }
        start.inspect(|start| self.weigh(context, no, *start));
        while !self.edits.held.contains(no)
            && let Some(undo) = self.undo.pop()
        {
            if undo.waits_for_frame_end() {
                self.undo_at_frame_end.push((context.id, undo))
            } else {
                undo.run(&context.driver)
            }
        }
        if let Some(edits) = self.edits.after.get(&no) {
            context.unchecked(|_| {
                edits
                    .iter()
                    .for_each(|edit| edit.apply_to(context, &mut Vec::new()))
            });
        }
        match self.purpose {
            Purpose::Preparing => {
                _ = self
                    .checkpoints
                    .get_mut(&no)
                    .map(|target| *target = context.peek(Buffer::Color(0)))
            }
            Purpose::Proving(index)
                if self.candidates[index]
                    .as_ref()
                    .and_then(|candidate| candidate.proof.as_ref()?.checkpoint)
                    == Some(no) =>
            {
                self.has_diverged = self.checkpoints[&no].is_none()
                    || self.checkpoints[&no] != context.peek(Buffer::Color(0));
            }
            _ => {}
        }
    }

    fn failed(&mut self, step: &Step) {
        self.failures += 1;
        if self.purpose == Purpose::Learning {
            self.facts.failed(step.call.no());
        }
    }

    fn warn(&mut self, warning: Warning) {
        match (warning.problem, self.purpose) {
            (Problem::InexactRepeat, _) => self.purpose = Purpose::Done,
            (_, Purpose::Learning) => self.results.warnings.push(warning),
            _ => {}
        }
    }

    fn repeats_wait(&mut self, waits: bool) {
        self.pace.overlaps = !waits;
    }

    fn only_times_next(&self) -> bool {
        self.purpose == Purpose::Timing
    }

    fn checkpoint(&mut self) {
        self.facts
            .begin(self.tracker.state.clone(), &self.plan.read_by_others);
        self.purpose = Purpose::Learning;
        self.started = Instant::now();
    }

    fn rewound(&mut self) {
        self.pace.run_starts();
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        self.frames_ended += 1;
        let moves_on = self.conclude_run(contexts);
        while let Some((id, undo)) = self.undo_at_frame_end.pop() {
            contexts.visit(id, |context| context.unchecked(|driver| undo.run(driver)));
        }
        self.failures = 0;
        self.has_diverged = false;
        if moves_on {
            self.choose_next_run();
            contexts.keep_arrays(self.edits.kept_arrays.as_ref());
        }
    }

    fn finish(&mut self, _: &mut Contexts) {
        for (index, trial) in mem::take(&mut self.on_trial).into_iter().enumerate() {
            let estimate = self.schedule.saving(index);
            let saving = Saving {
                saved_ns: estimate.value,
                margin_ns: estimate.margin(MISS),
                samples: self.schedule.samples(index),
                pixels_changed: trial.pixels_changed,
            };
            self.results
                .trials
                .push(trial.candidate.into_trial(Some(saving)));
        }
        self.results.overlaps = self.pace.overlaps;
        self.results.programs = mem::take(&mut self.facts.programs);
    }
}

impl Candidate {
    fn into_trial(self, saving: Option<Saving>) -> Trial {
        Trial {
            change: self.change,
            subject: self.subject,
            calls: self.calls,
            programs: self.programs,
            saving,
        }
    }
}
