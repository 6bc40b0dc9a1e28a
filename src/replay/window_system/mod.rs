//! GLX, EGL, WGL and CGL, all replayed on EGL pbuffers.

mod calls;
mod contexts;
mod drawable;
mod formats;
mod window;

pub(crate) use calls::starts_with_es;
pub(super) use calls::{Handler, handler};
pub use contexts::Contexts;
pub(super) use window::{StandInStorage, Window};
