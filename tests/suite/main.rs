//! The tests that use glprof from outside. Those that replay need an EGL driver, and fail without one.

mod api;
mod bad_calls;
mod dump;
mod profiling;
mod reader;
mod run;
mod script;
mod window_systems;
mod worker;
