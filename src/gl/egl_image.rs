//! EGL images made from textures and renderbuffers, for which glutin has no calls.

use std::ffi::c_void;
use std::mem::transmute;

use super::{Display, EglContext};

type Handle = *const c_void;
type Create = unsafe extern "system" fn(Handle, Handle, u32, usize, *const i32) -> Handle;
type Destroy = unsafe extern "system" fn(Handle, Handle) -> u32;

const NONE: i32 = 0x3038;
const TEXTURE_LEVEL: i32 = 0x30bc;
const TEXTURE_ZOFFSET: i32 = 0x30bd;
const PRESERVED: i32 = 0x30d2;

pub struct EglImage {
    display: Display,
    image: Handle,
}

impl EglImage {
    pub const RENDERBUFFER: u32 = 0x30b9;
    /// 2D, 3D and the six faces of a cube map.
    pub const TEXTURES: std::ops::RangeInclusive<u32> = 0x30b1..=0x30b8;

    /// An image of the GL object `name`. Other targets than those above would take it for a
    /// pointer.
    pub fn new(
        display: &Display,
        context: &EglContext,
        target: u32,
        name: u32,
        recorded: &[(u64, u64)],
    ) -> Option<Self> {
        if target != Self::RENDERBUFFER && !Self::TEXTURES.contains(&target) {
            return None;
        }
        let attributes: Vec<i32> = recorded
            .iter()
            .map(|(key, value)| [*key as i32, *value as i32])
            .filter(|pair| [TEXTURE_LEVEL, TEXTURE_ZOFFSET, PRESERVED].contains(&pair[0]))
            .flatten()
            .chain([NONE])
            .collect();
        // SAFETY: this is the signature in EGL_KHR_image_base, and the list is terminated.
        let image = unsafe {
            let create =
                transmute::<Handle, Option<Create>>(display.address_of(c"eglCreateImageKHR"))?;
            create(
                display.raw(),
                context.raw(),
                target,
                name as usize,
                attributes.as_ptr(),
            )
        };
        (!image.is_null()).then(|| Self {
            display: display.clone(),
            image,
        })
    }

    pub fn handle(&self) -> u64 {
        self.image as u64
    }
}

impl Drop for EglImage {
    fn drop(&mut self) {
        let address = self.display.address_of(c"eglDestroyImageKHR");
        // SAFETY: this is the signature in EGL_KHR_image_base, and the image is ours.
        unsafe {
            if let Some(destroy) = transmute::<Handle, Option<Destroy>>(address) {
                destroy(self.display.raw(), self.image);
            }
        }
    }
}
