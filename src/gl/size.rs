//! A width and a height.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub fn new(width: i64, height: i64) -> Self {
        let side = |length: i64| length.clamp(0, i32::MAX.into()) as u32;
        Self {
            width: side(width),
            height: side(height),
        }
    }

    /// The least size that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            width: self.width.max(other.width),
            height: self.height.max(other.height),
        }
    }

    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| {
            text.parse()
                .ok()
                .filter(|side| (1..=1 << 15).contains(side))
        };
        let sides = text
            .split_once('x')
            .and_then(|(width, height)| side(width).zip(side(height)));
        let (width, height) = sides.ok_or("expected WIDTHxHEIGHT, each from 1 to 32768")?;
        Ok(Self { width, height })
    }
}
