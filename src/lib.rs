//! glprof replays an apitrace recording of an OpenGL or OpenGL ES program, with no display, and
//! tells where the time goes.
//!
//! ```text
//! file ─▶ trace ─▶ replay ─▶ profile ─▶ measure ─▶ analysis ─▶ output
//!                    │          │
//!                    └ gl, state┘                  cli only parses and prints
//! ```
//!
//! As a library it can [read and write calls](trace), [replay them with hooks](replay) and
//! [profile them](measure). Each of those pages starts with an example.

mod analysis;
#[doc(hidden)]
pub mod cli;
pub mod gl;
pub mod measure;
mod output;
pub mod profile;
mod record;
pub mod replay;
mod state;
mod statistics;
pub mod trace;
