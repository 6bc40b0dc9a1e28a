//! Turns profiles into answers: roll-ups, statistics, comparison and the checklist. It needs no
//! driver.

pub mod advice;
pub mod checklist;
pub mod compare;
pub mod explain;
mod frames;
pub mod highlights;
pub mod loading;
pub mod memory;
mod naming;
mod passes;
pub mod rollup;
pub mod stacks;

mod study;
pub mod suite;
pub mod summary;
pub mod table;
pub mod tiler;
pub mod trim;

pub use frames::{hitches, loading_frames};
pub use memory::target_bytes;
pub use naming::{formats, texture_name};
pub use passes::Pass;
pub use study::Study;
