//! A picture in brief, for telling whether two replays drew the same.

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::gl::{Picture, Size};

const GRID: usize = 16;
/// The difference in a cell's mean, out of 255, that shader precision can account for.
const TOLERANCE: u8 = 2;
/// The same for two precisions, which a shader's noise or a long sum can magnify: in any cell, and
/// over all.
const LOOSE_TOLERANCE: u8 = 24;
const LOOSE_MEAN_TOLERANCE: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    size: Size,
    /// Of every pixel's colour.
    hash: u64,
    /// The mean colour of each cell of a grid.
    cells: Vec<[u8; 3]>,
}

impl Fingerprint {
    pub fn of(picture: &Picture) -> Self {
        let width = picture.size.width as usize;
        let height = picture.size.height as usize;
        let mut sums = vec![[0_u64; 4]; GRID * GRID];
        let mut hash = Md5::new();
        for (y, row) in picture.rgba.chunks_exact(4 * width).enumerate() {
            let mut row_hash = 0_u64;
            for (run, sum) in row
                .chunks(4 * width.div_ceil(GRID))
                .zip(&mut sums[y * GRID / height * GRID..])
            {
                for &[red, green, blue, _] in run.as_chunks().0 {
                    *sum = [
                        sum[0] + u64::from(red),
                        sum[1] + u64::from(green),
                        sum[2] + u64::from(blue),
                        sum[3] + 1,
                    ];
                    row_hash = row_hash.wrapping_mul(0x0100_0000_01b3)
                        ^ u64::from(u32::from_le_bytes([red, green, blue, 0]));
                }
            }
            hash.update(row_hash.to_le_bytes());
        }
        Self {
            size: picture.size,
            hash: bytemuck::pod_read_unaligned(&hash.finalize()[..8]),
            cells: sums
                .iter()
                .map(|sum| [0, 1, 2].map(|channel| (sum[channel] / sum[3].max(1)) as u8))
                .collect(),
        }
    }

    /// Equal only for the very same colours.
    pub fn checksum(&self) -> String {
        format!("{}:{:016x}", self.size, self.hash)
    }

    /// Whether they show the same things in the same places, though perhaps not at the same
    /// precision.
    pub fn shows_same_scene(&self, other: &Self) -> bool {
        let channels = self
            .cells
            .as_flattened()
            .iter()
            .zip(other.cells.as_flattened());
        let differences = channels.map(|(one, other)| one.abs_diff(*other));
        let total: usize = differences.clone().map(usize::from).sum();
        self.size == other.size
            && total <= LOOSE_MEAN_TOLERANCE * differences.len()
            && differences.max() <= Some(LOOSE_TOLERANCE)
    }

    /// Whether they differ by no more than rounding.
    pub fn resembles(&self, other: &Self) -> bool {
        let mut channels = self
            .cells
            .as_flattened()
            .iter()
            .zip(other.cells.as_flattened());
        self.size == other.size && channels.all(|(one, other)| one.abs_diff(*other) <= TOLERANCE)
    }
}
