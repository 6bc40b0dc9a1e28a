//! GLX, EGL, WGL and CGL, all replayed on EGL pbuffers.

mod calls;
mod contexts;
mod drawable;
mod formats;
mod window;

pub(super) use calls::{Handler, handler};
pub use contexts::Contexts;
pub(super) use window::{StandInStorage, Window};
