//! The tests that use glprof from outside. Those that replay need an EGL driver, and fail without
//! one.

mod advice;
mod answers;
mod api;
mod bad_calls;
mod checklist;
mod compare;
mod driver_logs;
mod dump;
mod exports;
mod glretrace;
mod memory;
mod other_drivers;
mod output_files;
mod profiling;
mod reader;
mod repeats;
mod run;
mod script;
mod simplify;
mod sources;
mod trim;
mod window_systems;
mod worker;
