//! Takes the small pictures that a report shows, in a replay in which nothing is timed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::gl::{Buffer, Class, Picture, Size};
use crate::replay::{Context, Contexts, Issue, Observer, Step};

const FRAME_SIDE: u32 = 640;
const TARGET_SIDE: u32 = 320;
const TEXTURE_SIDE: u32 = 128;

/// What a picture is of: a frame by its number, and the rest by a call's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shot {
    Frame(u64),
    /// The render target after a call.
    Target(u64),
    /// The same, with all that the call left unchanged dimmed.
    Change(u64),
    /// The texture that got its storage from a call.
    Texture(u64),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shots {
    pub wanted: BTreeSet<Shot>,
    /// The recorded name behind each [`Shot::Texture`].
    pub textures: BTreeMap<u64, u32>,
    /// The frames in which those are made.
    pub texture_frames: BTreeSet<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Photo {
    pub shot: Shot,
    pub picture: Picture,
}

#[derive(Default)]
pub struct Photographer {
    shots: Shots,
    pub photos: Vec<Photo>,
    frame: u64,
    /// The call in progress, and the picture before it.
    open: Option<(u64, Option<Picture>)>,
    /// Textures that have storage, and will have their pixels by the end of the frame.
    due: Vec<(u64, u32, u32)>,
}

/// Shrinks by a whole factor, averaging.
fn shrink(picture: &Picture, side: u32) -> Picture {
    let factor = picture.size.width.max(picture.size.height).div_ceil(side) as usize;
    let (width, height) = (picture.size.width as usize, picture.size.height as usize);
    let size = Size::new(width.div_ceil(factor) as i64, height.div_ceil(factor) as i64);
    let mut sums = vec![[0_u32; 5]; size.area() as usize];
    for (y, row) in picture.rgba.chunks_exact(4 * width).enumerate() {
        for (run, sum) in row.chunks(4 * factor).zip(&mut sums[y / factor * size.width as usize..]) {
            for pixel in run.as_chunks::<4>().0 {
                (0..4).for_each(|channel| sum[channel] += u32::from(pixel[channel]));
                sum[4] += 1;
            }
        }
    }
    Picture {
        size,
        rgba: sums.iter().flat_map(|sum| [0, 1, 2, 3].map(|channel| (sum[channel] / sum[4]) as u8)).collect(),
        opaque: true,
    }
}

/// The colour of the target, or for one without any, its depth spread over the range of greys.
pub(super) fn target(context: &Context) -> Option<Picture> {
    context.peek(Buffer::Color(0)).or_else(|| {
        let mut depth = context.peek(Buffer::Depth)?;
        let nearest = u32::from(*depth.rgba.iter().min()?).min(254);
        depth.rgba.iter_mut().for_each(|level| *level = ((u32::from(*level) - nearest) * 255 / (255 - nearest)) as u8);
        Some(depth)
    })
}

impl Shots {
    /// Those whose picture is wanted. The shots of calls are all in these.
    pub fn frames(&self) -> impl Iterator<Item = u64> {
        self.wanted.iter().filter_map(|shot| if let Shot::Frame(frame) = shot { Some(*frame) } else { None })
    }
}

impl Photographer {
    pub fn new(shots: Shots) -> Self {
        Self { shots, ..Self::default() }
    }

    fn keep(&mut self, shot: Shot, picture: Option<&Picture>, side: u32) {
        if let Some(picture) = picture.filter(|_| self.shots.wanted.remove(&shot)) {
            self.photos.push(Photo { shot, picture: shrink(picture, side) });
        }
    }
}

impl Observer for Photographer {
    fn start(&mut self, step: &mut Step) -> Issue {
        let no = step.call.no();
        if self.shots.wanted.contains(&Shot::Change(no)) {
            self.open = Some((no, target(step.context)));
        } else if self.shots.wanted.contains(&Shot::Target(no)) {
            self.open = Some((no, None));
        } else if let Some(&name) = self.shots.textures.get(&no) {
            self.due.push((no, step.context.id, name));
        }
        Issue::Call
    }

    fn stop(&mut self, context: &Context) {
        let Some((no, before)) = self.open.take() else { return };
        let mut after = target(context);
        self.keep(Shot::Target(no), after.as_ref(), TARGET_SIDE);
        if let Some((after, before)) = after.as_mut().zip(before) {
            let pixels = after.rgba.as_chunks_mut::<4>().0.iter_mut().zip(before.rgba.as_chunks::<4>().0);
            for (pixel, _) in pixels.filter(|(after, before)| **after == **before) {
                *pixel = [20 + pixel[..3].iter().map(|channel| channel / 20).sum::<u8>(); 4];
            }
        }
        self.keep(Shot::Change(no), after.as_ref(), TARGET_SIDE);
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        if self.shots.wanted.contains(&Shot::Frame(self.frame)) {
            let picture = contexts.current().and_then(|context| context.window_picture().or_else(|| context.picture()));
            self.keep(Shot::Frame(self.frame), picture.as_ref(), FRAME_SIDE);
        }
        for (no, id, name) in std::mem::take(&mut self.due) {
            let read = |context: &mut Context| {
                context.unchecked(|driver| driver.read_texture(context.known_name(Class::Texture, name.into()) as u32))
            };
            self.keep(Shot::Texture(no), contexts.visit(id, read).flatten().as_ref(), TEXTURE_SIDE);
        }
        self.frame += 1;
    }

    fn finish(&mut self, contexts: &mut Contexts) {
        self.frame_end(contexts);
    }
}
