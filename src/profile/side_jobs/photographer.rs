//! Takes the small pictures that a report shows, in a replay in which nothing is timed.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::photo::Photo;
use crate::gl::{Buffer, Class, Picture};
use crate::replay::{Context, ContextId, Contexts, Issue, Observer, Step};

const FRAME_SIDE: u32 = 1280;
const TARGET_SIDE: u32 = 640;
const TEXTURE_SIDE: u32 = 256;

/// What a picture is of: a frame by its number, and a target by a call's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shot {
    Frame(u64),
    /// The render target after a call.
    Target(u64),
    /// The same, with all that the call left unchanged dimmed.
    Change(u64),
    /// A texture, by its index in the catalog.
    Texture(u32),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shots {
    pub wanted: BTreeSet<Shot>,
    /// By a call that fills or samples them, what each [`Shot::Texture`] is of.
    pub textures: BTreeMap<u64, Vec<WantedTexture>>,
    /// The frames of those calls.
    pub texture_frames: BTreeSet<u64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct WantedTexture {
    pub index: u32,
    /// As it was recorded.
    pub name: u32,
    /// If so, its first row is its bottom. Programs load pictures from the top.
    pub is_drawn: bool,
}

#[derive(Default)]
pub struct Photographer {
    shots: Shots,
    /// Those that any shot is taken at.
    calls: FxHashSet<u64>,
    pub photos: Vec<(Shot, Photo)>,
    frame: u64,
    /// The call in progress, and the picture before it.
    open: Option<(u64, Option<Picture>)>,
    /// Textures that have storage, and will have their pixels by the end of the frame.
    due: Vec<(ContextId, WantedTexture)>,
}

/// The colour of the target, or for one without any, its depth spread over the range of greys.
pub(super) fn target(context: &Context) -> Option<Picture> {
    context.peek(Buffer::Color(0)).or_else(|| {
        let mut depth = context.peek(Buffer::Depth)?;
        let nearest = u32::from(*depth.rgba.iter().min()?).min(254);
        depth.rgba.iter_mut().for_each(|level| {
            *level = ((u32::from(*level) - nearest) * 255 / (255 - nearest)) as u8
        });
        Some(depth)
    })
}

impl Shots {
    /// Those whose picture is wanted. The shots of calls are all in these.
    pub fn frames(&self) -> impl Iterator<Item = u64> {
        self.wanted.iter().filter_map(|shot| {
            if let Shot::Frame(frame) = shot {
                Some(*frame)
            } else {
                None
            }
        })
    }
}

impl Photographer {
    pub fn new(shots: Shots) -> Self {
        let of_targets = shots.wanted.iter().filter_map(|shot| match shot {
            Shot::Target(call) | Shot::Change(call) => Some(call),
            Shot::Frame(_) | Shot::Texture(_) => None,
        });
        let calls = of_targets.chain(shots.textures.keys()).copied().collect();
        Self {
            calls,
            shots,
            ..Self::default()
        }
    }

    fn keep(&mut self, shot: Shot, picture: Option<&Picture>, side: u32) {
        if let Some(picture) = picture.filter(|_| self.shots.wanted.remove(&shot)) {
            self.photos.extend(
                Photo::of(picture, side, !matches!(shot, Shot::Change(_)))
                    .map(|photo| (shot, photo)),
            );
        }
    }
}

impl Observer for Photographer {
    fn start(&mut self, step: &mut Step) -> Issue {
        let no = step.call.no();
        if !self.calls.contains(&no) {
            return Issue::Call;
        }
        if self.shots.wanted.contains(&Shot::Change(no)) {
            self.open = Some((no, target(step.context)));
        } else if self.shots.wanted.contains(&Shot::Target(no)) {
            self.open = Some((no, None));
        }
        let textures = self.shots.textures.get(&no).into_iter().flatten();
        self.due
            .extend(textures.map(|texture| (step.context.id, *texture)));
        Issue::Call
    }

    fn stop(&mut self, context: &Context) {
        let Some((no, before)) = self.open.take() else {
            return;
        };
        let mut after = target(context);
        self.keep(Shot::Target(no), after.as_ref(), TARGET_SIDE);
        if let Some((after, before)) = after.as_mut().zip(before) {
            let pixels = after
                .rgba
                .as_chunks_mut::<4>()
                .0
                .iter_mut()
                .zip(before.rgba.as_chunks::<4>().0);
            for (pixel, _) in pixels.filter(|(after, before)| **after == **before) {
                *pixel = [20 + pixel[..3].iter().map(|channel| channel / 20).sum::<u8>(); 4];
            }
            after.opaque = true;
        }
        self.keep(Shot::Change(no), after.as_ref(), TARGET_SIDE);
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        if self.shots.wanted.contains(&Shot::Frame(self.frame)) {
            let picture = contexts
                .current()
                .and_then(|context| context.window_picture().or_else(|| context.picture()));
            self.keep(Shot::Frame(self.frame), picture.as_ref(), FRAME_SIDE);
        }
        for (
            id,
            WantedTexture {
                index,
                name,
                is_drawn,
            },
        ) in std::mem::take(&mut self.due)
        {
            let read = |context: &mut Context| {
                context.unchecked(|driver| {
                    driver.read_texture(context.known_name(Class::Texture, name.into()) as u32)
                })
            };
            let upright = |picture: Picture| {
                if is_drawn {
                    Picture::from_gl(picture.size, &picture.rgba, glow::RGBA)
                } else {
                    picture
                }
            };
            self.keep(
                Shot::Texture(index),
                contexts.visit(id, read).flatten().map(upright).as_ref(),
                TEXTURE_SIDE,
            );
        }
        self.frame += 1;
    }

    fn finish(&mut self, contexts: &mut Contexts) {
        self.frame_end(contexts);
    }
}
