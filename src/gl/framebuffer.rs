//! Framebuffer objects: what is attached to the program's, and making and resolving glprof's own.

use glow::HasContext;

use super::{Driver, Size};

/// The storage of a renderbuffer or of a texture's level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub size: Size,
    pub format: u32,
    pub samples: u32,
}

/// One of glprof's own. It lives as long as its share group, unless it is deleted.
#[derive(Debug, Clone, Copy)]
pub struct Renderbuffer {
    pub name: u32,
    pub storage: Attachment,
}

/// Each kind of texture that can be attached, with its binding.
const TEXTURE_TARGETS: [(u32, u32); 10] = [
    (glow::TEXTURE_2D, glow::TEXTURE_BINDING_2D),
    (glow::TEXTURE_CUBE_MAP, glow::TEXTURE_BINDING_CUBE_MAP),
    (glow::TEXTURE_2D_ARRAY, glow::TEXTURE_BINDING_2D_ARRAY),
    (
        glow::TEXTURE_2D_MULTISAMPLE,
        glow::TEXTURE_BINDING_2D_MULTISAMPLE,
    ),
    (glow::TEXTURE_3D, glow::TEXTURE_BINDING_3D),
    (glow::TEXTURE_RECTANGLE, glow::TEXTURE_BINDING_RECTANGLE),
    (
        glow::TEXTURE_2D_MULTISAMPLE_ARRAY,
        glow::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
    ),
    (
        glow::TEXTURE_CUBE_MAP_ARRAY,
        glow::TEXTURE_BINDING_CUBE_MAP_ARRAY,
    ),
    (glow::TEXTURE_1D, glow::TEXTURE_BINDING_1D),
    (glow::TEXTURE_1D_ARRAY, glow::TEXTURE_BINDING_1D_ARRAY),
];

impl Driver {
    /// The framebuffer object that is drawn to, or 0.
    pub fn draw_framebuffer(&self) -> u32 {
        match self.capabilities.framebuffers {
            true => self.bound(glow::DRAW_FRAMEBUFFER_BINDING),
            false => 0,
        }
    }

    /// The target that drawing uses. Before GL 3, reading and drawing have one between them.
    pub fn draw_target(&self) -> u32 {
        if self.capabilities.blits {
            glow::DRAW_FRAMEBUFFER
        } else {
            glow::FRAMEBUFFER
        }
    }

    /// Runs `body` with a framebuffer bound for reading (`READ_FRAMEBUFFER`) or drawing.
    pub fn with_framebuffer<T>(
        &self,
        target: u32,
        framebuffer: u32,
        body: impl FnOnce() -> T,
    ) -> T {
        let reading = target == glow::READ_FRAMEBUFFER;
        let before = self.bound(if reading {
            glow::READ_FRAMEBUFFER_BINDING
        } else {
            glow::DRAW_FRAMEBUFFER_BINDING
        });
        self.set("glBindFramebuffer", &[target, framebuffer]);
        let result = body();
        self.set("glBindFramebuffer", &[target, before]);
        result
    }

    fn with_renderbuffer<T>(&self, name: u32, body: impl FnOnce() -> T) -> T {
        let before = self.bound(glow::RENDERBUFFER_BINDING);
        self.set("glBindRenderbuffer", &[glow::RENDERBUFFER, name]);
        let result = body();
        self.set("glBindRenderbuffer", &[glow::RENDERBUFFER, before]);
        result
    }

    pub fn create_renderbuffer(&self, storage: Attachment) -> Renderbuffer {
        let name = self.get("glGenRenderbuffers", &[1]);
        let Attachment {
            size,
            format,
            samples,
        } = storage;

        let arguments = [glow::RENDERBUFFER, samples, format, size.width, size.height];
        self.with_renderbuffer(name, || {
            self.set("glRenderbufferStorageMultisample", &arguments)
        });
        Renderbuffer { name, storage }
    }

    pub fn attach(&self, framebuffer: u32, point: u32, renderbuffer: &Renderbuffer) {
        let arguments = [
            glow::DRAW_FRAMEBUFFER,
            point,
            glow::RENDERBUFFER,
            renderbuffer.name,
        ];
        self.with_framebuffer(glow::DRAW_FRAMEBUFFER, framebuffer, || {
            self.set("glFramebufferRenderbuffer", &arguments)
        });
    }

    /// Clears one of glprof's framebuffers, and its colour to one level whatever the program has
    /// set.
    pub fn wipe(&self, framebuffer: u32, level: f32, buffers: u32) {
        let clear = || {
            let mask = self
                .integers::<4>(glow::COLOR_WRITEMASK)
                .map(|on| on as u32);
            let mut color = [0.0; 4];
            // SAFETY: the clear colour has four components.
            unsafe {
                self.glow
                    .get_parameter_f32_slice(glow::COLOR_CLEAR_VALUE, &mut color)
            };
            let masked = mask.contains(&0);
            masked.then(|| self.set("glColorMask", &[1; 4]));
            self.set("glClearColor", &[level.to_bits(); 4]);
            self.without(&[glow::SCISSOR_TEST], || self.set("glClear", &[buffers]));
            self.set("glClearColor", &color.map(f32::to_bits));
            masked.then(|| self.set("glColorMask", &mask));
        };
        match self.draw_framebuffer() == framebuffer {
            true => clear(),
            false => self.with_framebuffer(self.draw_target(), framebuffer, clear),
        }
    }

    /// Tells the driver that the depth and stencil of a framebuffer need not be kept.
    pub fn discard_depth_and_stencil(&self, framebuffer: u32) {
        let buffers = match framebuffer {
            0 => [glow::DEPTH, glow::STENCIL],
            _ => [glow::DEPTH_ATTACHMENT, glow::STENCIL_ATTACHMENT],
        };
        let command = if self.provides("glInvalidateFramebuffer") {
            "glInvalidateFramebuffer"
        } else {
            "glDiscardFramebufferEXT"
        };
        // SAFETY: the list is passed with its length.
        let discard = || unsafe {
            self.call(
                command,
                &[glow::FRAMEBUFFER.into(), 2, buffers.as_ptr() as u64],
            )
        };
        match self.draw_framebuffer() == framebuffer {
            true => discard(),
            false => self.with_framebuffer(self.draw_target(), framebuffer, discard),
        };
    }

    /// Has the driver look at all of its state. Until it has, Mesa's clears keep the sRGB encoding
    /// of the first one. It may raise a GL error.
    pub fn validate_state(&self) {
        let nowhere = glow::PixelPackData::Slice(Some(&mut []));
        // SAFETY: no pixel is read.
        unsafe {
            self.glow
                .read_pixels(0, 0, 0, 0, glow::RGBA, glow::UNSIGNED_BYTE, nowhere)
        };
    }

    /// Copies or resolves the read framebuffer into another, whatever the program has enabled.
    pub fn blit_to(&self, framebuffer: u32, size: Size, buffers: u32) {
        self.stretch_to(framebuffer, [size; 2], buffers);
    }

    /// The same, from one size to another.
    pub fn stretch_to(&self, framebuffer: u32, [from, to]: [Size; 2], buffers: u32) {
        let filter = if from == to {
            glow::NEAREST
        } else {
            glow::LINEAR
        };
        let arguments = [
            0,
            0,
            from.width,
            from.height,
            0,
            0,
            to.width,
            to.height,
            buffers,
            filter,
        ];
        let in_the_way = [glow::SCISSOR_TEST, glow::RASTERIZER_DISCARD];
        self.with_framebuffer(glow::DRAW_FRAMEBUFFER, framebuffer, || {
            self.without(&in_the_way, || self.set("glBlitFramebuffer", &arguments))
        });
    }

    /// A parameter of an attachment of the draw framebuffer object.
    pub fn attached(&self, point: u32, name: u32) -> u32 {
        self.get(
            "glGetFramebufferAttachmentParameteriv",
            &[self.draw_target(), point, name],
        )
    }

    /// What is attached to the draw framebuffer object at `point`. This may raise GL errors.
    pub fn attachment(&self, point: u32) -> Option<Attachment> {
        let about = |name| self.attached(point, name);
        let kind = about(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE);
        if kind == glow::NONE {
            return None;
        }
        let name = about(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
        if kind == glow::TEXTURE {
            let face = about(glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE);
            return self.texture_storage(
                name,
                face,
                about(glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL),
            );
        }
        let get = |name| self.get("glGetRenderbufferParameteriv", &[glow::RENDERBUFFER, name]);
        self.with_renderbuffer(name, || {
            Some(Attachment {
                size: Size {
                    width: get(glow::RENDERBUFFER_WIDTH),
                    height: get(glow::RENDERBUFFER_HEIGHT),
                },
                format: get(glow::RENDERBUFFER_INTERNAL_FORMAT),
                samples: if self.capabilities.blits {
                    get(glow::RENDERBUFFER_SAMPLES)
                } else {
                    0
                },
            })
        })
    }

    /// The storage of one level of a texture. `face` is a face of a cube map, or 0. GL does not say
    /// what kind a texture is before 4.5, so each is tried, which raises errors.
    pub fn texture_storage(&self, texture: u32, face: u32, level: u32) -> Option<Attachment> {
        TEXTURE_TARGETS.into_iter().find_map(|(target, binding)| {
            let before = self.bound(binding);
            self.set("glBindTexture", &[target, texture]);
            if self.bound(binding) != texture {
                return None;
            }
            let image = match target {
                glow::TEXTURE_CUBE_MAP => face.max(glow::TEXTURE_CUBE_MAP_POSITIVE_X),
                _ => target,
            };
            let get = |name| self.get("glGetTexLevelParameteriv", &[image, level, name]);
            let storage = Attachment {
                size: Size {
                    width: get(glow::TEXTURE_WIDTH),
                    height: get(glow::TEXTURE_HEIGHT),
                },
                format: get(glow::TEXTURE_INTERNAL_FORMAT),
                samples: get(glow::TEXTURE_SAMPLES),
            };
            self.set("glBindTexture", &[target, before]);
            Some(storage).filter(|storage| storage.size.area() > 0)
        })
    }
}
