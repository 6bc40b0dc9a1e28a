//! By how much two pictures differ.

use crate::analysis::table::{Cell, Table};
use crate::gl::Picture;
use crate::profile::Photo;

#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// Out of 255, in any channel.
    pub levels: u8,
    /// The fraction of pixels that may differ by more.
    pub share: f64,
}

#[derive(Clone, Copy)]
pub struct PictureChange {
    pub frame: u64,
    /// The fractions of pixels that differ at all, and by more than the tolerance.
    pub changed: f64,
    pub beyond: f64,
    pub largest: u8,
    pub is_too_much: bool,
}

#[derive(Default)]
pub struct PictureChanges {
    pub frames: Vec<PictureChange>,
    /// How many more differ between two replays of the first side, and so tell nothing.
    pub unsteady: usize,
    /// The first call whose result differs, in the first frame that differs too much.
    pub first_call: Option<u64>,
    /// For the first few frames that differ: before, after and the difference.
    pub photos: Vec<(u64, [Option<Photo>; 3])>,
}

/// Black where they are the same, and from dark red to white as they differ more.
pub fn difference_picture(one: &Picture, other: &Picture) -> Option<Picture> {
    let color = |level: u8| {
        if level == 0 {
            [0, 0, 0, 255]
        } else {
            [level.saturating_mul(4).max(96), level, level, 255]
        }
    };
    (one.size == other.size).then(|| Picture {
        size: one.size,
        rgba: one.differences(other).flat_map(color).collect(),
        opaque: true,
    })
}

impl PictureChange {
    /// A picture that is missing, or of another size, differs in full.
    pub fn of(frame: u64, pictures: Option<(&Picture, &Picture)>, tolerance: Tolerance) -> Self {
        let Some((one, other)) = pictures.filter(|(one, other)| one.size == other.size) else {
            return Self {
                frame,
                changed: 1.0,
                beyond: 1.0,
                largest: u8::MAX,
                is_too_much: true,
            };
        };

        let share_above = |level| one.share_beyond(other, level);
        let changed = share_above(0);
        let beyond = share_above(tolerance.levels);
        Self {
            frame,
            changed,
            beyond,
            largest: one.differences(other).max().unwrap_or(0),
            is_too_much: beyond > tolerance.share,
        }
    }
}

impl PictureChanges {
    /// From the frame with most pixels beyond the tolerance.
    pub(super) fn table(&self, top: usize) -> Table {
        let mut frames = self.frames.clone();
        frames.sort_by(|one, other| other.beyond.total_cmp(&one.beyond));
        let row = |change: &PictureChange| {
            vec![
                Cell::Id(change.frame),
                Cell::Share(change.changed),
                Cell::Share(change.beyond),
                Cell::Count(change.largest.into()),
            ]
        };
        Table {
            rows: frames.iter().take(top).map(row).collect(),
            ..Table::new("frame pixels_changed beyond_tolerance largest_change")
        }
    }
}
