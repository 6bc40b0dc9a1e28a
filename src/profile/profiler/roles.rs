//! The program's calls that bear on measuring: its queries, its links and its changes of target.

use super::Profiler;
use crate::profile::Sink;
use crate::replay::Step;

/// The commands that the profiler has to know about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Other,
    BeginQuery,
    EndQuery,
    ConditionalRender,
    QueryResult,
    BindFramebuffer,
    Link,
    /// Mesa holds these back in a batch that a timestamp does not flush.
    Batched,
}

impl Role {
    pub(super) fn of(stem: &str) -> Self {
        match stem {
            "glBeginQuery" | "glBeginQueryIndexed" => Self::BeginQuery,
            "glEndQuery" | "glEndQueryIndexed" => Self::EndQuery,
            "glBeginConditionalRender" => Self::ConditionalRender,
            "glBindFramebuffer" => Self::BindFramebuffer,
            "glLinkProgram" | "glProgramBinary" => Self::Link,
            "glBegin" | "glBitmap" | "glCallList" | "glCallLists" => Self::Batched,
            _ if stem.starts_with("glRect") || stem.starts_with("glEvalMesh") => Self::Batched,
            _ if stem.starts_with("glGetQueryObject") || stem.starts_with("glGetQueryBufferObject") => {
                Self::QueryResult
            }
            _ => Self::Other,
        }
    }
}

/// Whether a query's result goes to a buffer, where shaders and indirect draws can use it.
fn writes_to_buffer(step: &Step) -> bool {
    step.call.arguments().len() == 4 || step.context.driver.has_query_buffer()
}

impl<S: Sink> Profiler<S> {
    /// Keeps the program's queries working, and ends a pass before what does not belong to it.
    pub(super) fn prepare(&mut self, step: &mut Step, role: Role) {
        let last = step.call.arguments().len().saturating_sub(1);
        let leaves_target = || {
            step.word_at(0) != glow::READ_FRAMEBUFFER
                && step.call.argument(last).bits() as u32 != step.context.render_target()
        };
        if role != Role::BindFramebuffer || leaves_target() {
            self.end_pass(step.context);
        }
        let queries = &mut self.pools[step.context.id as usize];
        let (driver, first) = (&step.context.driver, step.word_at(0));
        if role == Role::EndQuery {
            queries.occlusion.ending(driver, first);
        } else if matches!(role, Role::ConditionalRender | Role::QueryResult)
            && queries.occlusion.emulates(first)
            && (role == Role::ConditionalRender || writes_to_buffer(step))
        {
            queries.collect(driver, self.origin, true);
            if role == Role::ConditionalRender {
                step.substitute(0, queries.occlusion.condition(first));
            }
        }
    }

    #[inline]
    pub(super) fn follow_up(&mut self, step: &Step) {
        let (role, driver) = (self.role(step), &step.context.driver);
        let last = step.call.arguments().len().saturating_sub(1);
        match role {
            Role::BeginQuery if self.counts_in(step.context) => {
                self.pools[step.context.id as usize].occlusion.begun(driver, step.word_at(0), step.word_at(last));
            }
            Role::QueryResult if step.word_at(last - 1) != glow::QUERY_RESULT_AVAILABLE => {
                if let Some(samples) = self.pools[step.context.id as usize]
                    .occlusion
                    .result(step.word_at(0))
                    .filter(|_| writes_to_buffer(step))
                {
                    let width = if step.stem().contains("64") { 8 } else { 4 };
                    let buffer = (last == 3).then(|| step.word_at(1));
                    step.context.unchecked(|driver| {
                        driver.write_query_buffer(
                            buffer,
                            step.call.argument(last).bits(),
                            &samples.to_le_bytes()[..width],
                        )
                    });
                }
            }
            Role::Link => drop(self.used_programs.remove(&(step.call.argument(0).bits() as u32))),
            _ => {}
        }
    }
}
