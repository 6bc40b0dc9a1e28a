//! Turns profiles into answers: roll-ups, statistics, comparison and the checklist. It needs no driver.

pub mod checklist;
pub mod compare;
pub mod explain;
mod frames;
pub mod highlights;
mod naming;
mod passes;
pub mod rollup;
mod statistics;
mod study;
pub mod suite;
pub mod summary;
pub mod table;
pub mod tiler;
pub mod trim;

pub use frames::loading_frames;
pub use naming::{formats, target_bytes, target_name, texture_bytes, texture_name};
pub use passes::Pass;
pub use study::Study;
