//! glprof replays an apitrace recording of an OpenGL or OpenGL ES program, with no display, and
//! tells where the time goes.
//!
//! ```text
//! file ─▶ trace ─▶ replay ─▶ profile ─▶ analysis ─▶ output
//!                    │          │
//!                    └── gl ────┘                  cli joins them
//! ```

mod analysis;
pub mod cli;
pub mod gl;
mod output;
pub mod profile;
pub mod replay;
pub mod trace;
