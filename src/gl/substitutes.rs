//! Objects of glprof's own that take the place of a program's for an experiment. All of this may
//! raise GL errors.

use glow::HasContext;

use super::{Attachment, Buffer, Driver, mipmap_chain};

const SAMPLER_PARAMETERS: [u32; 7] = [
    glow::TEXTURE_MIN_FILTER,
    glow::TEXTURE_MAG_FILTER,
    glow::TEXTURE_WRAP_S,
    glow::TEXTURE_WRAP_T,
    glow::TEXTURE_WRAP_R,
    glow::TEXTURE_COMPARE_MODE,
    glow::TEXTURE_COMPARE_FUNC,
];

/// A renderbuffer, or the first level of a plain 2D texture, at one point of a framebuffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AttachedImage {
    pub point: u32,
    pub is_texture: bool,
    pub name: u32,
    pub storage: Attachment,
}

/// How a texture is sampled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sampling {
    /// In the order of [`SAMPLER_PARAMETERS`].
    parameters: [u32; 7],
    pub anisotropy: u32,
}

impl Sampling {
    pub fn min_filter(self) -> u32 {
        self.parameters[0]
    }

    pub fn with_filter(mut self, min_filter: u32) -> Self {
        self.parameters[0] = min_filter;
        Self {
            anisotropy: 1,
            ..self
        }
    }
}

/// `glTexStorage` takes only formats that have a size.
fn sized(format: u32) -> u32 {
    match format {
        glow::RGB | 3 => glow::RGB8,
        glow::RGBA | 4 => glow::RGBA8,
        _ => format,
    }
}

impl Driver {
    #[inline]
    pub fn bind_array_buffer(&self, buffer: u32) {
        // SAFETY: no memory is handed over.
        unsafe {
            self.glow.bind_buffer(
                glow::ARRAY_BUFFER,
                std::num::NonZeroU32::new(buffer).map(glow::NativeBuffer),
            )
        }
    }

    /// It is left bound.
    pub fn create_vertex_buffer(&self, data: &[u8]) -> u32 {
        let buffer = self.get("glGenBuffers", &[1]);
        self.bind_array_buffer(buffer);
        // SAFETY: glow passes the slice with its length.
        unsafe {
            self.glow
                .buffer_data_u8_slice(glow::ARRAY_BUFFER, data, glow::STATIC_DRAW)
        };
        buffer
    }

    pub fn on_unit<T>(&self, unit: u32, body: impl FnOnce() -> T) -> T {
        let active = self.bound(glow::ACTIVE_TEXTURE);
        if active == glow::TEXTURE0 + unit {
            return body();
        }
        self.set("glActiveTexture", &[glow::TEXTURE0 + unit]);
        let result = body();
        self.set("glActiveTexture", &[active]);
        result
    }

    /// That of the active unit, by its sampler object or else by its texture.
    pub fn sampling(&self, target: u32) -> Sampling {
        let get = |name| match self.bound(glow::SAMPLER_BINDING) {
            0 => self.get("glGetTexParameteriv", &[target, name]),
            sampler => self.get("glGetSamplerParameteriv", &[sampler, name]),
        };
        Sampling {
            parameters: SAMPLER_PARAMETERS.map(get),
            anisotropy: get(glow::TEXTURE_MAX_ANISOTROPY),
        }
    }

    pub fn create_sampler(&self, sampling: Sampling) -> Option<u32> {
        let sampler = Some(self.get("glGenSamplers", &[1])).filter(|sampler| *sampler != 0)?;
        let anisotropy = (sampling.anisotropy > 1)
            .then_some((glow::TEXTURE_MAX_ANISOTROPY, sampling.anisotropy));
        for (name, value) in SAMPLER_PARAMETERS
            .into_iter()
            .zip(sampling.parameters)
            .chain(anisotropy)
        {
            self.set("glSamplerParameteri", &[sampler, name, value]);
        }
        Some(sampler)
    }

    /// A 2D texture, which is bound while `fill` runs.
    fn create_texture(
        &self,
        storage: Attachment,
        levels: u32,
        fill: impl FnOnce(u32),
    ) -> Option<u32> {
        let before = self.bound(glow::TEXTURE_BINDING_2D);
        let texture = self.get("glGenTextures", &[1]);
        self.next_error();
        self.set("glBindTexture", &[glow::TEXTURE_2D, texture]);
        let made = self.set(
            "glTexStorage2D",
            &[
                glow::TEXTURE_2D,
                levels,
                sized(storage.format),
                storage.size.width,
                storage.size.height,
            ],
        );
        fill(texture);
        self.set("glBindTexture", &[glow::TEXTURE_2D, before]);
        made.filter(|_| self.next_error() == glow::NO_ERROR)
            .map(|_| texture)
    }

    pub fn copy_with_mipmaps(&self, original: u32, storage: Attachment) -> Option<u32> {
        let width = storage.size.width;
        let height = storage.size.height;
        self.provides("glCopyImageSubData").then_some(())?;
        self.create_texture(
            storage,
            mipmap_chain([width, height, 1], 2).count() as u32,
            |copy| {
                let place = |texture| [texture, glow::TEXTURE_2D, 0, 0, 0, 0];
                self.set(
                    "glCopyImageSubData",
                    &[&place(original)[..], &place(copy), &[width, height, 1]].concat(),
                );
                self.set("glGenerateMipmap", &[glow::TEXTURE_2D]);
            },
        )
    }

    /// Those of the draw framebuffer object, unless one is a layer, a face or a later level.
    pub fn attached_images(&self) -> Option<Vec<AttachedImage>> {
        let points = Buffer::all().filter_map(|buffer| self.attachment_point(buffer));
        let images = points
            .filter_map(|point| Some((point, self.attachment(point)?)))
            .map(|(point, storage)| {
                let is_texture =
                    self.attached(point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == glow::TEXTURE;
                let image = AttachedImage {
                    point,
                    is_texture,
                    name: self.attached(point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME),
                    storage,
                };
                if is_texture
                    && self.attached(point, glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL) != 0
                {
                    return None;
                }
                // The driver refuses this for any other kind of texture.
                self.next_error();
                self.attach_image(&image);
                (self.next_error() == glow::NO_ERROR).then_some(image)
            });
        images.collect()
    }

    /// To the draw framebuffer object.
    pub fn attach_image(&self, image: &AttachedImage) {
        let target = if image.storage.samples > 0 {
            glow::TEXTURE_2D_MULTISAMPLE
        } else {
            glow::TEXTURE_2D
        };
        match image.is_texture {
            true => self.set(
                "glFramebufferTexture2D",
                &[self.draw_target(), image.point, target, image.name, 0],
            ),
            false => self.set(
                "glFramebufferRenderbuffer",
                &[
                    self.draw_target(),
                    image.point,
                    glow::RENDERBUFFER,
                    image.name,
                ],
            ),
        };
    }

    /// One for the same point. It is a texture if the model is one that a plain sampler can read.
    pub fn create_image_like(
        &self,
        model: &AttachedImage,
        storage: Attachment,
    ) -> Option<AttachedImage> {
        let is_texture = model.is_texture && model.storage.samples == 0;
        let name = if is_texture {
            self.create_texture(storage, 1, |_| ())?
        } else {
            self.create_renderbuffer(storage).name
        };
        Some(AttachedImage {
            is_texture,
            name,
            storage,
            ..*model
        })
    }

    /// A framebuffer with one buffer, to copy a target's to and from.
    pub fn create_copy_target(&self, storage: Attachment, point: u32) -> u32 {
        let framebuffer = self.get("glGenFramebuffers", &[1]);
        self.attach(
            framebuffer,
            point,
            &self.create_renderbuffer(Attachment {
                format: sized(storage.format),
                ..storage
            }),
        );
        framebuffer
    }
}
