//! Everything about replaying a command that can be settled once, at its first call.

use super::rule::{self, Count, Rule, listed};
use super::scratch::Scratch;
use super::special::{self, Special};
use super::step::Prototype;
use super::{Operation, unsupported};
use crate::gl::{CommandId, Fields, Slots};
use crate::trace::Call;

pub(super) struct CallPlan {
    pub prototype: Prototype,
    pub special: Special,
    pub operation: Operation,

    /// Whether it creates or deletes names.
    pub changes_names: bool,
    /// Whether it has no special case and takes only numbers or one short array of them, like
    /// nearly all of immediate mode.
    pub plain: bool,
    /// Whether it completes a vertex between `glBegin` and `glEnd`.
    pub is_vertex: bool,
}

/// What a replay does about a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Support {
    Replayed,
    /// It only asks, or it only gives hints about the recorded process.
    Needless,
    Unsupported(String),
    /// It has this parameter, which nothing describes. No command should be in this state.
    Unknown(&'static str),
}

/// Commands that name memory or callbacks of the recorded process, and draw nothing.
const HINTS: &str = "glDebugMessageCallback glDebugMessageControl glDebugMessageEnable \
    glVertexArrayRange glFlushVertexArrayRange glTextureRange glPixelDataRange \
    glFlushPixelDataRange glQueryMatrixx glFrameTerminator glTestObject glFinishObject";

/// Queries that stall the program, write to a buffer or make an object.
const ACTIVE_QUERIES: &str =
    "glGetQueryBufferObject glGetTextureHandle glGetTextureSamplerHandle glGetImageHandle";

impl Support {
    pub fn of(id: CommandId) -> Self {
        CallPlan::new(id).err().unwrap_or(Self::Replayed)
    }

    /// Each reason for not replaying a command, with the extensions that it applies to.
    pub fn families() -> impl Iterator<Item = (&'static str, &'static str)> {
        unsupported::FAMILIES.into_iter()
    }
}

impl CallPlan {
    pub fn new(id: CommandId) -> Result<Self, Support> {
        let command = id.command();
        let stem = command.stem();
        let operation = Operation::of(command);
        let special = special::find(command, operation);
        let asks = ["glGet", "glIs", "glAre"]
            .iter()
            .any(|verb| stem.starts_with(verb));
        let active = special.is_some()
            || ACTIVE_QUERIES
                .split(' ')
                .any(|prefix| stem.starts_with(prefix));
        if (asks && !active) || listed(HINTS, stem) {
            return Err(Support::Needless);
        }
        if let Some(reason) = unsupported::reason(command) {
            return Err(Support::Unsupported(reason));
        }
        let claims = special.map_or("", |special| special.claims);
        let rules =
            command
                .parameters
                .iter()
                .map(|parameter| match listed(claims, parameter.name) {
                    true => Ok(Rule::Claimed),
                    false => Rule::of(command, parameter).ok_or(Support::Unknown(parameter.name)),
                });
        let rules: Box<[Rule]> = rules.collect::<Result<_, _>>()?;
        let result = rule::result_class(command);
        let changes = |rule: &Rule| {
            matches!(
                rule,
                Rule::NewNames(..) | Rule::DeletedNames(..) | Rule::DeletedName(_)
            )
        };
        let number = |rule: &Rule| matches!(rule, Rule::Integer | Rule::Float | Rule::Double);
        Ok(Self {
            changes_names: result.is_some() || rules.iter().any(changes),
            plain: special.is_none()
                && result.is_none()
                && (rules.iter().all(number)
                    || matches!(*rules, [Rule::Array(_, Count::Fixed(_))])),
            special: special.unwrap_or_default(),
            is_vertex: [
                "glVertex2",
                "glVertex3",
                "glVertex4",
                "glArrayElement",
                "glEvalCoord",
            ]
            .iter()
            .any(|prefix| stem.starts_with(prefix)),
            operation,
            prototype: Prototype {
                id,
                command,
                stem,
                rules,
                fields: Fields::of(command),
                result,
            },
        })
    }

    /// Fills the slots of a command that is [`plain`](Self::plain), unless its array is amiss.
    #[inline(always)]
    pub fn convert_plain(&self, call: Call, slots: &mut Slots, scratch: &mut Scratch) -> bool {
        if let [Rule::Array(base, Count::Fixed(count))] = *self.prototype.rules {
            let elements = call.argument(0).elements();
            let whole = elements.len() >= count.into();
            slots[0] = scratch.numbers(0, base, elements);
            return whole;
        }
        for ((rule, value), slot) in self.prototype.rules.iter().zip(call.arguments()).zip(slots) {
            *slot = rule.number(value).unwrap_or_default();
        }
        true
    }
}
