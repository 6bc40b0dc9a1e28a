//! Data and thunks written by `tests/registry.rs`.

#[rustfmt::skip]
mod commands;
#[rustfmt::skip]
mod thunks;

pub use commands::COMMANDS;
