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

pub enum ErrorWatch {
    Callback,
    Polling,
}

/// One for the process, since a threaded driver may call back after its context is gone.
static MESSAGE: Mutex<Option<String>> = Mutex::new(None);
static RAISED: AtomicBool = AtomicBool::new(false);

extern "system" fn callback(source: u32, kind: u32, _: u32, _: u32, _: i32, text: *const c_char, _: *const c_void) {
    if (source, kind) == (glow::DEBUG_SOURCE_API, glow::DEBUG_TYPE_ERROR)
        && let Ok(mut message) = MESSAGE.lock()
    {
        // SAFETY: KHR_debug passes a terminated string.
        message.get_or_insert_with(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
        RAISED.store(true, Ordering::Relaxed);
    }
}

impl ErrorWatch {
    /// With `exact`, the driver reports within the call at fault, which keeps it from running calls
    /// on a thread of its own.
    pub fn install(driver: &Driver, exact: bool) -> Self {
        let capabilities = &driver.capabilities;
        if !capabilities.since((4, 3), (3, 2)) && !capabilities.has("GL_KHR_debug") {
            return Self::Polling;
        }
        let [any, api, error] = [glow::DONT_CARE, glow::DEBUG_SOURCE_API, glow::DEBUG_TYPE_ERROR].map(u64::from);
        // SAFETY: the callback has the signature of GLDEBUGPROC, and no ids are passed.
        unsafe {
            driver.call("glDebugMessageControl", &[any, any, any, 0, 0, 0]);
            driver.call("glDebugMessageControl", &[api, error, any, 0, 0, 1]);
            driver.call("glDebugMessageCallback", &[callback as *const c_void as u64, 0]);
        }
        driver.enable(glow::DEBUG_OUTPUT);
        if exact {
            driver.enable(glow::DEBUG_OUTPUT_SYNCHRONOUS);
        }
        driver.enable(glow::NONE);
        driver.next_error();
        match Self::Callback.take(driver) {
            Some(_) => Self::Callback,
            None => Self::Polling,
        }
    }

    /// Whether [`Self::take`] is worth calling.
    #[inline(always)]
    pub fn may_have_one(&self) -> bool {
        RAISED.load(Ordering::Relaxed) || matches!(self, Self::Polling)
    }

    /// The first error since the last time. Not to be called between `glBegin` and `glEnd`.
    pub fn take(&self, driver: &Driver) -> Option<DriverError> {
        let message = match self {
            Self::Callback if !RAISED.swap(false, Ordering::Relaxed) => return None,
            Self::Callback => MESSAGE.lock().ok()?.take(),
            Self::Polling => None,
        };
        let name = match driver.next_error() {
            glow::NO_ERROR => return message.map(DriverError::Other),
            glow::CONTEXT_LOST => return Some(DriverError::ContextLost),
            glow::INVALID_ENUM => "GL_INVALID_ENUM",
            glow::INVALID_VALUE => "GL_INVALID_VALUE",
            glow::INVALID_OPERATION => "GL_INVALID_OPERATION",
            glow::INVALID_FRAMEBUFFER_OPERATION => "GL_INVALID_FRAMEBUFFER_OPERATION (incomplete framebuffer)",
            glow::OUT_OF_MEMORY => "GL_OUT_OF_MEMORY",
            glow::STACK_OVERFLOW => "GL_STACK_OVERFLOW",
            glow::STACK_UNDERFLOW => "GL_STACK_UNDERFLOW",
            _ => "an unknown GL error",
        };
        Some(DriverError::Other(message.unwrap_or_else(|| name.into())))
    }
}
