//! From queries to true durations: what is issued around work, how it is read, and which method holds.

pub mod bracket;
pub mod calibration;
mod empty_cost;
pub mod ledger;
mod occlusion;
pub mod queries;
