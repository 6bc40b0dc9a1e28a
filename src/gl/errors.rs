//! Learns of GL errors, at no cost to the calls that raise none.
//!
//! A debug callback brings the driver's own explanation and needs no call into the driver. Only
//! debug contexts have to deliver messages, so it is tried first, and `glGetError` is the fallback.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Driver;

#[derive(Debug)]
pub enum DriverError {
    ContextLost,
    Other(String),
}

/// Watches one context.
pub struct ErrorWatch {
    inbox: &'static Inbox,
    polls: bool,
    /// Whether an error is known by the time that its call returns.
    pub is_prompt: bool,
}

#[derive(Default)]
struct Inbox {
    message: Mutex<Option<String>>,
    is_raised: AtomicBool,
}

extern "system" fn callback(
    source: u32,
    kind: u32,
    _: u32,
    _: u32,
    _: i32,
    text: *const c_char,
    inbox: &Inbox,
) {
    if (source, kind) == (glow::DEBUG_SOURCE_API, glow::DEBUG_TYPE_ERROR)
        && let Ok(mut message) = inbox.message.lock()
    {
        message.get_or_insert_with(|| {
            // SAFETY: KHR_debug passes a terminated string.
            unsafe { CStr::from_ptr(text) }
                .to_string_lossy()
                .into_owned()
        });
        inbox.is_raised.store(true, Ordering::Relaxed);
    }
}

impl ErrorWatch {
    /// With `exact`, the driver reports within the call at fault, which keeps it from running calls
    /// on a thread of its own.
    pub fn install(driver: &Driver, exact: bool) -> Self {
        // It is never freed, since a threaded driver may call back after its context is gone.
        let inbox: &Inbox = Box::leak(Box::default());
        let polling = Self {
            inbox,
            polls: true,
            is_prompt: true,
        };
        let capabilities = &driver.capabilities;
        if !capabilities.since((4, 3), (3, 2)) && !capabilities.has("GL_KHR_debug") {
            return polling;
        }
        let [any, api, error] = [
            glow::DONT_CARE,
            glow::DEBUG_SOURCE_API,
            glow::DEBUG_TYPE_ERROR,
        ]
        .map(u64::from);
        // SAFETY: the callback has the signature of GLDEBUGPROC, its inbox lasts, and no ids are
        // passed.
        unsafe {
            driver.call("glDebugMessageControl", &[any, any, any, 0, 0, 0]);
            driver.call("glDebugMessageControl", &[api, error, any, 0, 0, 1]);
            driver.call(
                "glDebugMessageCallback",
                &[
                    callback as *const c_void as u64,
                    std::ptr::from_ref(inbox) as u64,
                ],
            );
        }
        driver.enable(glow::DEBUG_OUTPUT);
        if exact {
            driver.enable(glow::DEBUG_OUTPUT_SYNCHRONOUS);
        }
        driver.next_error();
        driver.enable(glow::NONE);
        // Mesa decides once whether a context has a thread. Other drivers may start one later.
        let has_no_thread =
            inbox.is_raised.load(Ordering::Relaxed) && capabilities.release.contains("Mesa");
        driver.next_error();
        let watch = Self {
            inbox,
            polls: false,
            is_prompt: exact || has_no_thread,
        };
        if watch.take(driver).is_some() {
            watch
        } else {
            polling
        }
    }

    /// Whether [`Self::take`] is worth calling.
    #[inline(always)]
    pub fn may_have_one(&self) -> bool {
        self.polls || self.inbox.is_raised.load(Ordering::Relaxed)
    }

    /// The first error since the last time. Not to be called between `glBegin` and `glEnd`.
    pub fn take(&self, driver: &Driver) -> Option<DriverError> {
        self.may_have_one().then(|| self.catch_up(driver))?
    }

    /// The same, after waiting for a threaded driver to have made every call.
    pub fn catch_up(&self, driver: &Driver) -> Option<DriverError> {
        let code = driver.next_error();
        self.inbox.is_raised.store(false, Ordering::Relaxed);
        let message = self.inbox.message.lock().ok()?.take();
        let name = match code {
            glow::NO_ERROR => return message.map(DriverError::Other),
            glow::CONTEXT_LOST => return Some(DriverError::ContextLost),
            glow::INVALID_ENUM => "GL_INVALID_ENUM",
            glow::INVALID_VALUE => "GL_INVALID_VALUE",
            glow::INVALID_OPERATION => "GL_INVALID_OPERATION",
            glow::INVALID_FRAMEBUFFER_OPERATION => {
                "GL_INVALID_FRAMEBUFFER_OPERATION (incomplete framebuffer)"
            }
            glow::OUT_OF_MEMORY => "GL_OUT_OF_MEMORY",
            glow::STACK_OVERFLOW => "GL_STACK_OVERFLOW",
            glow::STACK_UNDERFLOW => "GL_STACK_UNDERFLOW",
            _ => "an unknown GL error",
        };
        Some(DriverError::Other(message.unwrap_or_else(|| name.into())))
    }
}
