//! The data model: what a profiler gives out, and what a saved profile holds.

pub mod about;
pub mod calibration;
pub mod catalog;
pub mod census;
pub mod fingerprint;
pub mod places;
pub mod record;
pub mod resource;
pub mod segment;
pub mod stored;
