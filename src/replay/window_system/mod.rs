//! GLX, EGL, WGL and CGL, all replayed on EGL pbuffers.

mod calls;
mod contexts;
mod drawable;
mod drawables;
mod formats;
mod recorded;
mod window;

pub(super) use calls::{Handler, handle, handler};
pub use contexts::Contexts;
pub(super) use contexts::SwitchWatcher;
pub(super) use window::{StandInStorage, Window};

/// The handle of a context or a drawable whose creation has no result, until a call uses a new one.
const NAMELESS: u64 = u64::MAX;
