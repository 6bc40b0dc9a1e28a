//! Finds the calls that a replay could do without.
//!
//! It errs on the side of keeping. A value is known only from the moment that a call sets it, and
//! is forgotten at any call that might change it.

use rustc_hash::FxHashMap;

use super::{Access, Cell, Effects, Follower, Kind, ObjectId, Part, State};
use crate::trace::{Call, Value, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needless {
    /// It sets state to what it is already.
    Redundant,
    /// It only asks.
    Query,
}

#[derive(Default)]
pub struct Redundancy {
    state: State,
    values: Values,
    thread: u32,
}

#[derive(Default)]
struct Values {
    known: FxHashMap<Cell, Known>,
    /// The variant of each part that was last set, and since when its values hold.
    parts: FxHashMap<(ObjectId, Part), (u8, u64)>,
    /// Since when any value holds.
    since: u64,
    now: u64,
    scratch: Vec<u64>,
    verdict: Option<Needless>,
}

/// The call that last set a cell.
#[derive(Default)]
struct Known {
    set_at: u64,
    /// Its function and its arguments.
    words: Vec<u64>,
    /// What a vertex array's pointer is into.
    buffer: Option<ObjectId>,
}

fn flatten(value: Value, words: &mut Vec<u64>) {
    match value.machine().view() {
        View::Array(elements) => elements.for_each(|element| flatten(element, words)),
        View::Float(_) | View::Double(_) => words.push(value.double().to_bits()),
        View::Blob(bytes) | View::String(bytes) => {
            words.extend(bytes.iter().map(|byte| u64::from(*byte)))
        }
        _ => words.push(value.bits()),
    }
}

impl Redundancy {
    /// Knows the objects and the bindings, and no value yet.
    pub fn starting_from(state: State) -> Self {
        Self {
            state,
            ..Self::default()
        }
    }

    /// To be given every call, in order.
    pub fn judge(&mut self, call: Call) -> Option<Needless> {
        self.judge_beside(call, &mut ())
    }

    /// The same, with another follower of the same state.
    pub fn judge_beside(&mut self, call: Call, other: &mut impl Follower) -> Option<Needless> {
        self.values.now += 1;
        if std::mem::replace(&mut self.thread, call.thread()) != call.thread() {
            self.values.forget_all();
        }
        self.state.apply(call, &mut (&mut self.values, other));
        self.values.verdict.take().filter(|_| !call.is_fake())
    }
}

impl Values {
    fn forget_all(&mut self) {
        self.since = self.now + 1;
    }

    fn forget_part(&mut self, object: ObjectId, part: Part) {
        self.parts.insert((object, part), (0, self.now + 1));
    }

    /// Says whether the cell has this call's value already.
    fn set(&mut self, cell: Cell, call: Option<Call>, buffer: Option<ObjectId>) -> bool {
        let (variant, part_since) = self.parts.entry((cell.object, cell.key.part)).or_default();
        // The two kinds of vertex array do not overlap, and uniform arrays overlap one another.
        let overlaps = *variant != cell.key.variant && cell.key.part != Part::ArrayEnable;
        if overlaps || (cell.key.part == Part::Uniform && cell.key.variant > 0) {
            *variant = cell.key.variant;
            *part_since = self.now;
        }
        let since = self.since.max(*part_since);
        let Some(call) = call else {
            self.known.remove(&cell);
            return false;
        };
        self.scratch.clear();
        self.scratch.push(call.function_index() as u64);
        call.arguments()
            .for_each(|value| flatten(value, &mut self.scratch));
        let known = self.known.entry(cell).or_default();
        let is_same =
            known.set_at >= since && known.words == self.scratch && known.buffer == buffer;
        known.words.clone_from(&self.scratch);
        known.buffer = buffer;
        known.set_at = self.now;
        is_same
    }
}

impl Follower for Values {
    fn follow(&mut self, state: &State, effects: &Effects) {
        let mut plain = None;
        match effects.kind {
            Kind::Asks => {
                // The call before an error may not have set what it says.
                if effects.call.name() == "glGetError" && effects.call.result().bits() != 0 {
                    self.forget_all();
                }
                self.verdict = Some(Needless::Query);
            }
            Kind::Sets(setting) if setting.is_attribute => return,
            Kind::Sets(setting)
                if matches!(setting.part, Some(Part::Pointer | Part::FramebufferBinding))
                    && !effects.is_from_list =>
            {
                plain = Some(effects.call)
            }
            Kind::Sets(setting) if setting.is_plain && !effects.is_from_list => {
                plain = Some(effects.call)
            }
            // A change that another context has made to an object shows only when that is bound
            // again.
            Kind::Deletes | Kind::Unknown | Kind::Defines | Kind::Window => {
                return self.forget_all();
            }
            Kind::Renders | Kind::Vertex | Kind::Nothing | Kind::Presents => return,
            _ => {}
        }
        let mut is_same = plain.is_some();
        for access in effects.accesses {
            match *access {
                Access::Sets(cell, _)
                    if cell.key.part.is_data() || cell.key.part == Part::Matrix => {}
                Access::Sets(cell, _) if cell.key.part == Part::Pointer => {
                    // The same address in the program's memory may hold other vertices by now.
                    let buffer = state
                        .object(cell.object)
                        .links
                        .get(&cell.key)
                        .map(|link| link.object);
                    is_same &= self.set(cell, buffer.and(plain), buffer);
                }
                Access::Sets(cell, _) => {
                    is_same &= self.set(cell, plain, None);
                    // A replay sizes its window by the viewports that it is bound for, and then
                    // resets the scissor box.
                    if cell.key.part == Part::FramebufferBinding && !is_same {
                        self.forget_part(cell.object, Part::Viewport);
                    }
                    if matches!(cell.key.part, Part::FramebufferBinding | Part::Viewport)
                        && !is_same
                    {
                        self.forget_part(cell.object, Part::Scissor);
                    }
                }
                Access::Resets(_, Part::Uniform, _) => self.forget_all(),
                Access::Ends(cell) if cell.key.part == Part::AttributePush => self.forget_all(),
                _ => {}
            }
        }
        if is_same {
            self.verdict = Some(Needless::Redundant);
        }
    }
}
