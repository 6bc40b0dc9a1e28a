//! What the calls alone show, with no driver: how many there are, and which are needless.

pub mod census;
pub mod redundancy;
