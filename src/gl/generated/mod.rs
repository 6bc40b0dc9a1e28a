//! Data and thunks written by `tests/registry.rs`.

#[rustfmt::skip]
mod commands;
/// For those that glow lacks. A name that starts with a digit has `_` before it.
#[rustfmt::skip]
#[allow(dead_code, non_upper_case_globals)]
pub mod constant;
#[rustfmt::skip]
mod formats;
#[rustfmt::skip]
mod thunks;

pub use commands::COMMANDS;
pub use formats::FORMATS;
