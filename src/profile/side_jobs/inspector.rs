//! Takes a checksum of every attachment that has been drawn to, for telling whether two traces draw
//! the same.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::gl::{Buffer, Picture, Size};
use crate::replay::{Context, Contexts, FrameRange, Issue, Observer, Operation, Step};
use crate::trace::Call;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Moments {
    /// Only the window, at each frame's end.
    Frames,
    /// That, and each target when the program turns from it.
    Passes,
    /// That, and the target after each draw, clear and blit.
    Draws,
    /// Only the target after this call.
    Call(u64),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inspection {
    pub frames: Vec<FrameRange>,
    pub moments: Moments,
    /// The level that the window is filled with before each run of frames.
    pub fill: Option<f32>,
}

/// One buffer at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub call: u64,
    pub buffer: Buffer,
    pub size: Size,
    /// Of all channels, alpha included.
    pub checksum: u64,
}

pub struct Inspector {
    inspection: Inspection,
    pub sights: Vec<Sight>,
    frame: u64,
    call: u64,
    /// The latest call that has drawn to the target since it was looked at.
    unseen: Option<u64>,
}

impl Sight {
    pub fn shows_same(&self, other: &Self) -> bool {
        *self
            == Self {
                call: self.call,
                ..*other
            }
    }
}

impl Inspector {
    pub fn new(inspection: Inspection) -> Self {
        Self {
            inspection,
            sights: Vec::new(),
            frame: 0,
            call: 0,
            unseen: None,
        }
    }

    fn is_in_frames(&self) -> bool {
        self.inspection
            .frames
            .iter()
            .any(|run| run.contains(self.frame))
    }

    fn note(&mut self, call: u64, buffer: Buffer, picture: Option<Picture>) {
        let sight = |picture: Picture| Sight {
            call,
            buffer,
            size: picture.size,
            checksum: FxBuildHasher.hash_one(picture.rgba),
        };
        self.sights.extend(picture.map(sight));
    }

    fn look(&mut self, context: &Context) {
        if let Some(call) = self.unseen.take() {
            Buffer::all().for_each(|buffer| self.note(call, buffer, context.peek(buffer)));
        }
    }
}

impl Observer for Inspector {
    fn reached(&mut self, call: Call) -> bool {
        self.call = call.no();
        true
    }

    fn start(&mut self, step: &mut Step) -> Issue {
        if !self.is_in_frames() {
            return Issue::Call;
        }
        let renders = matches!(
            step.operation,
            Operation::Draw | Operation::Clear | Operation::Blit
        );
        let is_seen = match self.inspection.moments {
            Moments::Frames => false,
            Moments::Passes | Moments::Draws => renders,
            Moments::Call(no) => no == step.call.no(),
        };
        if is_seen {
            self.unseen = Some(step.call.no());
        } else if self.unseen.is_some() {
            let stem = step.stem();
            let parts = ["Framebuffer", "DrawBuffer", "glDelete"];
            // Two traces may differ in their calls, but not in those that change anything.
            let is_bound = stem == "glBindFramebuffer"
                && (step.word_at(0) == glow::READ_FRAMEBUFFER
                    || step.call.argument(1).bits() == u64::from(step.context.render_target()));
            if !is_bound
                && !stem.starts_with("glGet")
                && !stem.starts_with("glIs")
                && parts.iter().any(|part| stem.contains(part))
            {
                self.look(step.context);
            }
        }
        Issue::Call
    }

    fn stop(&mut self, context: &Context) {
        if self.inspection.moments != Moments::Passes {
            self.look(context);
        }
    }

    /// Only the real frame is looked at, so that its repeats can be timed.
    fn rewound(&mut self) {
        self.inspection.frames.clear();
    }

    fn leaving(&mut self, context: &Context) {
        self.look(context);
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let Inspection { moments, fill, .. } = self.inspection;
        if let Some(context) = contexts.current() {
            let has_seen_window = self.unseen.is_some() && context.render_target() == 0;
            self.look(context);
            if self.is_in_frames() && !has_seen_window && !matches!(moments, Moments::Call(_)) {
                self.note(self.call, Buffer::Color(0), context.window_picture());
            }
            let starts_run = self
                .inspection
                .frames
                .iter()
                .any(|run| run.first == self.frame + 1);
            fill.filter(|_| starts_run)
                .inspect(|level| context.fill_window(*level));
        }
        self.frame += 1;
    }

    fn finish(&mut self, contexts: &mut Contexts) {
        contexts.current().inspect(|context| self.look(context));
    }
}
