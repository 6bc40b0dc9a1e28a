//! What is issued around GPU work, how it is read, and which method holds on a driver.

pub mod calibration;
pub mod clock;
pub mod cuts;
mod occlusion;
pub mod queries;
pub mod stopwatch;
mod trial;
