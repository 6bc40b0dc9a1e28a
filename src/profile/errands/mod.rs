//! Observers that go around a profiler, for `explain` and `report`.

pub mod experiment;
pub mod inspector;
pub mod photographer;
