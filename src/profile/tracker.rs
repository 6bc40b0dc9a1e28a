//! Keeps the model of the state in step with a replay, through repeats, and asks the driver what it
//! cannot know.

use rustc_hash::FxHashMap;

use crate::gl::{Class, Stage};
use crate::profile::Program;
use crate::replay::{Operation, Step};
use crate::state::{ObjectId, Sampled, State};

/// The location and the target of each.
type Samplers = Vec<(u32, u32)>;

#[derive(Default)]
pub struct Tracker {
    pub state: State,
    at_checkpoint: State,
    /// By program and the call that linked it.
    samplers: FxHashMap<(ObjectId, Option<u64>), Samplers>,
}

impl Tracker {
    pub fn checkpoint(&mut self) {
        self.at_checkpoint = self.state.clone();
    }

    pub fn rewind(&mut self) {
        self.state = self.at_checkpoint.clone();
    }

    /// A program of the step's context, as it was last linked.
    pub fn program(&mut self, step: &Step, number: u32) -> Program {
        let program = self
            .state
            .enter(step.call.thread())
            .then(|| self.state.program(number))
            .flatten();
        let object = program.map(|program| self.state.object(program));
        Program {
            number,
            label: object.and_then(|object| object.label.clone()),
            sources: object
                .map(|object| object.sources.to_vec())
                .unwrap_or_default(),
        }
    }

    /// The textures that a draw or a dispatch samples, in the order of their units.
    pub fn sampled(&mut self, step: &Step) -> Vec<Sampled> {
        if !self.state.enter(step.call.thread()) {
            return Vec::new();
        }
        let context = &*step.context;
        let mut units = Vec::new();
        let mut is_fixed = step.operation == Operation::Draw;
        for id in self.state.running_programs() {
            let program = self.state.object(id);
            let has = |stage| program.sources.iter().any(|source| source.stage == stage);
            // A binary has no sources, and may have any stage.
            let is_binary = program.sources.is_empty();
            if !is_binary && has(Stage::Compute) != (step.operation == Operation::Dispatch) {
                continue;
            }
            is_fixed &= !is_binary && !has(Stage::Fragment);
            let live = context.known_name(Class::Program, program.name) as u32;
            let samplers = self.samplers.entry((id, program.linked_by));
            let samplers =
                samplers.or_insert_with(|| context.unchecked(|driver| driver.samplers(live)));
            let unit_of = |&(location, target): &(u32, u32)| {
                Some((context.driver.sampler_unit(live, location)?, target))
            };
            units.extend(
                context.unchecked(|_| samplers.iter().filter_map(unit_of).collect::<Vec<_>>()),
            );
        }
        if is_fixed {
            units.extend(self.state.fixed_samplers());
        }
        units.sort_unstable();
        units.dedup();
        let sampled = units
            .into_iter()
            .filter_map(|(unit, target)| self.state.sampled(unit, target));
        sampled
            .filter(|each| self.state.object(each.texture).storage.base().is_some())
            .collect()
    }
}
