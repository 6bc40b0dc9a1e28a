//! Observers that go around a profiler, for `explain` and `report`.

mod edit;
pub mod experiment;
pub mod inspector;
pub mod photo;
pub mod photographer;
pub mod trials;
