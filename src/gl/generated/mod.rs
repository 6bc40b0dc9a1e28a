//! Data and thunks written by `tests/registry.rs`.

#[rustfmt::skip]
mod commands;
#[rustfmt::skip]
mod formats;
#[rustfmt::skip]
mod thunks;

pub use commands::COMMANDS;
pub use formats::FORMATS;
