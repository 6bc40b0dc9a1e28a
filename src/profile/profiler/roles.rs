//! The program's calls that bear on measuring: its queries, its links and its flushes.

use super::{Profiler, live};
use crate::profile::Sink;
use crate::replay::Step;

/// The commands that the profiler has to know about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    Other,
    BeginQuery,
    EndQuery,
    ConditionalRender,
    QueryResult,
    /// It submits all work so far, so a span that ends before it costs little.
    Flush,
    Link,
    /// Mesa holds these back in a batch that a timestamp does not flush.
    Batched,
    /// `glBegin`, which is batched too.
    Begin,
}

impl Treatment {
    pub(super) fn of(stem: &str) -> Self {
        match stem {
            "glBeginQuery" | "glBeginQueryIndexed" => Self::BeginQuery,
            "glEndQuery" | "glEndQueryIndexed" => Self::EndQuery,
            "glBeginConditionalRender" => Self::ConditionalRender,
            "glFlush" | "glFinish" | "glFenceSync" => Self::Flush,
            "glLinkProgram" | "glProgramBinary" => Self::Link,
            "glBegin" => Self::Begin,
            "glBitmap" | "glCallList" | "glCallLists" => Self::Batched,
            _ if stem.starts_with("glRect") || stem.starts_with("glEvalMesh") => Self::Batched,
            _ if stem.starts_with("glGetQueryObject")
                || stem.starts_with("glGetQueryBufferObject") =>
            {
                Self::QueryResult
            }
            _ => Self::Other,
        }
    }

    #[inline]
    pub(super) fn needs_preparing(self) -> bool {
        matches!(
            self,
            Self::EndQuery | Self::ConditionalRender | Self::QueryResult | Self::Flush
        )
    }
}

/// Whether a query's result goes to a buffer, where shaders and indirect draws can use it.
fn writes_to_buffer(step: &Step) -> bool {
    step.call.arguments().len() == 4 || step.context.driver.has_query_buffer()
}

impl<S: Sink> Profiler<S> {
    /// Keeps the program's queries working, and ends a span before the program's own flush.
    pub(super) fn prepare(&mut self, step: &mut Step, role: Treatment) {
        let mut gpu = live(&mut self.pools, step.context, self.origin);
        let first = step.word_at(0);
        if role == Treatment::Flush {
            self.stopwatch.end_span(&mut gpu);
        } else if role == Treatment::EndQuery {
            gpu.queries.occlusion.ending(gpu.driver, first);
        } else if gpu.queries.occlusion.emulates(first)
            && (role == Treatment::ConditionalRender || writes_to_buffer(step))
        {
            gpu.collect(&mut self.clock, true);
            let condition = gpu.queries.occlusion.condition(first);
            if role == Treatment::ConditionalRender {
                step.substitute(0, condition);
            }
        }
    }

    #[inline]
    pub(super) fn follow_up(&mut self, step: &Step) {
        let role = self.role(step);
        let driver = &step.context.driver;
        if role == Treatment::Other {
            return;
        }
        let last = step.call.arguments().len().saturating_sub(1);
        match role {
            Treatment::BeginQuery if self.counts_in(step.context) => {
                self.pools[step.context.id as usize].occlusion.begun(
                    driver,
                    step.word_at(0),
                    step.word_at(last),
                );
            }
            Treatment::QueryResult if step.word_at(last - 1) != glow::QUERY_RESULT_AVAILABLE => {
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
            Treatment::Link => {
                let program = step.call.argument(0).bits() as u32;
                self.compiles.linked(program);
                self.kinds.forget(program);
            }
            _ => {}
        }
    }
}
