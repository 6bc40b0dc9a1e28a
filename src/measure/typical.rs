//! Chooses a frame to experiment on by what it draws, which takes no replay, and tries changes on
//! it.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::{Error, Input, Measurement, SideJob, SideResult, interrupted};
use crate::gl::{CommandId, Operation};
use crate::profile::{About, Detail, Measures, Scope, TrialPlan, TrialResults, median};
use crate::replay::{FrameEnd, FrameRange};
use crate::state::{Access, Effects, Follower, ObjectId, State};
use crate::trace::Call;

/// So many frames each way may use what a frame draws.
const NEIGHBOURS: u64 = 60;

#[derive(Clone, Copy, Default)]
struct Counts {
    frame: u64,
    draws: u64,
    vertices: u64,
    calls: u64,
    compiles: bool,
}

/// A function's operation, and the position of its count of vertices.
type Function = (Operation, Option<usize>);

type Measure = fn(&Counts) -> u64;

fn function(call: Call) -> Function {
    let command = CommandId::find(call.name()).map(CommandId::command);
    command.map_or((Operation::State, None), |command| {
        (Operation::of(command), command.position("count"))
    })
}

/// The one that is nearest to the median in its draws, then its vertices and its calls. Of several,
/// the middle one.
fn most_typical(mut frames: Vec<Counts>) -> Option<u64> {
    let is_steady = |counts: &Counts| counts.frame > 0 && !counts.compiles;
    if frames.iter().any(is_steady) {
        frames.retain(is_steady);
    }
    let measures: [(f64, Measure); 3] = [
        (2.0, |counts| counts.draws),
        (1.0, |counts| counts.vertices),
        (0.5, |counts| counts.calls),
    ];
    let usual = measures.map(|(_, measure)| median(frames.iter().map(measure)).unwrap_or(0));
    let logarithm = |count: u64| (count as f64).ln_1p();
    let distance = |counts: &Counts| -> f64 {
        measures
            .iter()
            .zip(usual)
            .map(|((weight, measure), usual)| {
                weight * (logarithm(measure(counts)) - logarithm(usual)).abs()
            })
            .sum()
    };
    let least = frames.iter().map(distance).min_by(f64::total_cmp)?;
    median(
        frames
            .iter()
            .filter(|counts| distance(counts) == least)
            .map(|counts| counts.frame),
    )
}

impl Input {
    /// Among the frames that draw, or that draw with a program.
    pub fn typical_frame(
        &self,
        range: FrameRange,
        frame_end: FrameEnd,
        program: Option<u32>,
    ) -> Result<Option<u64>, Error> {
        let mut functions = Vec::<Option<Function>>::new();
        let mut state = State::default();
        let mut frames = Vec::new();
        let mut counts = Counts::default();
        let read = self.find_map(|call| {
            functions.resize(functions.len().max(call.function_index() + 1), None);
            let (operation, count) =
                *functions[call.function_index()].get_or_insert_with(|| function(call));
            program.inspect(|_| state.apply(call, &mut ()));
            if operation.runs_program()
                && program.is_none_or(|program| state.running(call.thread(), program).is_some())
            {
                counts.draws += 1;
                counts.vertices = counts
                    .vertices
                    .saturating_add(count.map_or(0, |position| call.argument(position).bits()));
            }
            counts.calls += 1;
            counts.compiles |= operation == Operation::Compile;
            if frame_end.is(call) {
                frames.push(counts);
                counts = Counts {
                    frame: counts.frame + 1,
                    ..Counts::default()
                };
            }
            (counts.frame > range.last || interrupted()).then_some(())
        });
        match read {
            // A replay tells of the damage, and stops there too.
            Ok(_)
            | Err(Error::Trace {
                source: crate::trace::Error::Damaged { .. },
                ..
            }) => {}
            Err(error) => return Err(error),
        }
        let is_wanted = |counts: &Counts| counts.draws > 0 && range.contains(counts.frame);
        frames.retain(is_wanted);
        // What follows the last swap may be only the start of a frame.
        Ok(most_typical(frames).or(Some(counts).filter(is_wanted).map(|counts| counts.frame)))
    }
}

/// The objects that calls have read.
#[derive(Default)]
struct Reads(FxHashSet<ObjectId>);

impl Follower for Reads {
    fn follow(&mut self, _: &State, effects: &Effects) {
        let read = |access: &Access| {
            if let Access::Uses(object) = access {
                Some(*object)
            } else {
                None
            }
        };
        self.0.extend(effects.accesses.iter().filter_map(read));
    }
}

impl Measurement<'_> {
    /// A program may draw a texture in one frame and show it in another, which no repeat of the
    /// first can tell.
    fn read_by_others(&self, frame: u64) -> Vec<ObjectId> {
        let mut state = State::default();
        let mut own = Reads::default();
        let mut others = Reads::default();
        let mut current = 0_u64;
        // Damage is the replay's to report.
        let _ = self.input.find_map(|call| {
            match current.abs_diff(frame) {
                0 => state.apply(call, &mut own),
                1..=NEIGHBOURS => state.apply(call, &mut others),
                _ => state.apply(call, &mut ()),
            }
            current += u64::from(self.request.replaying.frame_end.is(call));
            (current > frame + NEIGHBOURS || interrupted()).then_some(())
        });
        others.0.difference(&own.0).copied().collect()
    }

    /// Reaches a frame once, and tries changes on it.
    pub fn try_changes(
        &self,
        frame: u64,
        scope: Scope,
        time_limit: Duration,
    ) -> Result<(TrialResults, About), Error> {
        let plan = TrialPlan {
            frame,
            time_limit,
            scope,
            read_by_others: self.read_by_others(frame),
        };
        let mut trying = self.clone();
        let request = &mut trying.request;
        request.options.measures = Measures::default();
        request.options.detail = Detail::Frame;
        request.replaying.frames = FrameRange {
            first: plan.frame,
            last: plan.frame,
        };
        request.replaying.repeats = u64::MAX;
        request.replaying.threaded_driver = false;
        request.side_job = Some(SideJob::Try(plan));
        match trying.run::<Error>(&mut |_| Ok(()))? {
            (about @ About { failure: None, .. }, Some(SideResult::Trials(results))) => {
                Ok((results, about))
            }
            (about, _) => Err(Error::Failed {
                file: self.input.name.clone(),
                cause: about.failure.unwrap_or_default(),
            }),
        }
    }
}
