//! What each window system's calls mean, in terms of [`Contexts`].
//!
//! Swaps end frames by their names alone, and the calls that are not listed here only ask.

use super::drawable::MAX_SIDE;
use super::formats::{Attributes, Config, DESCRIPTOR_SIZES, Format};
use super::recorded::LEGACY;
use super::{Contexts, NAMELESS, SwitchWatcher};
use crate::gl::{self, Class, ContextRequest, EglImage, Profile, Size};
use crate::replay::warning::{Handled, trouble};
use crate::replay::{Error, Problem};
use crate::trace::{Call, Value};

const EGL_OPENGL_API: u64 = 0x30a2;
const EGL_GL_COLORSPACE: u64 = 0x309d;
const EGL_GL_COLORSPACE_SRGB: u64 = 0x3089;
/// EGL's, GLX's for a query, and GLX's for a new pbuffer.
const WIDTH: [u64; 3] = [0x3057, 0x801d, 0x8041];
const HEIGHT: [u64; 3] = [0x3056, 0x801e, 0x8040];

type Done = Result<(), gl::Error>;

pub(in crate::replay) type Handler = fn(&mut Request) -> Done;

/// A window system's call being handled.
pub(in crate::replay) struct Request<'a> {
    call: Call<'a>,
    contexts: &'a mut Contexts,
    watcher: &'a mut dyn SwitchWatcher,
    warning: Handled,
}

pub(in crate::replay) fn handle(
    handler: Handler,
    call: Call,
    contexts: &mut Contexts,
    watcher: &mut dyn SwitchWatcher,
) -> Result<Handled, Error> {
    let mut request = Request {
        call,
        contexts,
        watcher,
        warning: Ok(()),
    };
    handler(&mut request).map_err(|error| Error::Context(call.no(), error))?;
    Ok(request.warning)
}

pub(in crate::replay) fn handler(name: &str) -> Option<Handler> {
    glx(name)
        .or_else(|| egl(name))
        .or_else(|| wgl(name))
        .or_else(|| cgl(name))
}

fn glx(name: &str) -> Option<Handler> {
    Some(match name {
        "glXChooseVisual" => {
            |r| r.chosen(Attributes::of_visual(r.value(2)), [visual(r.call.result())])
        }
        "glXChooseFBConfig" | "glXChooseFBConfigSGIX" => {
            |r| r.chosen(r.attributes(2), configs(r.call.result()))
        }
        "glXGetFBConfigAttrib" | "glXGetFBConfigAttribSGIX" => |r| r.told(r.config(1), 2),
        "glXGetConfig" => |r| r.told(visual(r.value(1)), 2),
        "glXGetVisualFromFBConfig" | "glXGetVisualFromFBConfigSGIX" => |r| {
            r.contexts
                .formats
                .same(r.config(1), visual(r.call.result()));
            Ok(())
        },
        "glXCreateContext" => |r| r.add_context(LEGACY, visual(r.value(1)), r.word(2)),
        "glXCreateNewContext" | "glXCreateContextWithConfigSGIX" => {
            |r| r.add_context(LEGACY, r.config(1), r.word(3))
        }
        "glXCreateContextAttribsARB" => {
            |r| r.add_context(r.attributes(4).context(false), r.config(1), r.word(2))
        }
        "glXDestroyContext" => |r| r.destroy_context(1),
        "glXMakeCurrent" => |r| r.bind(r.word(2), r.word(1), r.word(1)),
        "glXMakeContextCurrent" | "glXMakeCurrentReadSGI" => {
            |r| r.bind(r.word(3), r.word(1), r.word(2))
        }
        "glXCreateWindow" | "glXCreatePixmap" => |r| r.add_drawable(r.config(1), None),
        "glXCreatePbuffer" => |r| r.add_drawable(r.config(1), Some(size_in(&r.attributes(2)))),
        "glXCreateGLXPbufferSGIX" => |r| r.add_drawable(r.config(1), Some(r.size(2))),
        "glXDestroyWindow"
        | "glXDestroyPbuffer"
        | "glXDestroyPixmap"
        | "glXDestroyGLXPixmap"
        | "glXDestroyGLXPbufferSGIX" => |r| r.destroy_drawable(1),
        "glXQueryDrawable" => |r| r.size_told(),
        "glXWaitGL" => |r| r.finish(),
        "glXUseXFont" => |r| r.font(),
        "glXCopyContext" => |r| r.approximate("EGL cannot copy state between contexts"),
        _ => return None,
    })
}

fn egl(name: &str) -> Option<Handler> {
    Some(match name {
        "eglBindAPI" => |r| {
            r.contexts.thread(r.call.thread()).desktop_api = r.word(0) == EGL_OPENGL_API;
            Ok(())
        },
        "eglChooseConfig" => |r| r.chosen(r.attributes(1), configs(r.value(2))),
        "eglGetConfigAttrib" => |r| r.told(r.config(1), 2),
        "eglCreateContext" => |r| {
            let es = !r.contexts.thread(r.call.thread()).desktop_api;
            r.add_context(r.attributes(3).context(es), r.config(1), r.word(2))
        },
        "eglDestroyContext" => |r| r.destroy_context(1),
        "eglMakeCurrent" => |r| r.bind(r.word(3), r.word(1), r.word(2)),
        "eglReleaseThread" => |r| {
            r.contexts.thread(r.call.thread()).desktop_api = false;
            r.bind(0, 0, 0)
        },
        "eglCreateWindowSurface"
        | "eglCreatePlatformWindowSurface"
        | "eglCreatePlatformWindowSurfaceEXT"
        | "eglCreatePixmapSurface"
        | "eglCreatePlatformPixmapSurface"
        | "eglCreatePlatformPixmapSurfaceEXT" => |r| r.add_surface(&r.attributes(3), None),
        "eglCreatePbufferSurface" => {
            |r| r.add_surface(&r.attributes(2), Some(size_in(&r.attributes(2))))
        }
        "eglDestroySurface" => |r| r.destroy_drawable(1),
        "eglQuerySurface" => |r| r.size_told(),
        "eglWaitGL" | "eglWaitClient" => |r| r.finish(),
        "eglBindTexImage" => |r| r.copy_to_texture(r.word(1)),
        "eglCreateImage" | "eglCreateImageKHR" => |r| r.add_image(),
        "eglDestroyImage" | "eglDestroyImageKHR" => |r| {
            let process = r.contexts.process();
            if !process.repeating.get() {
                process.images.borrow_mut().remove(&r.word(1));
            }
            Ok(())
        },
        // Waiting for everything is at least what the program relied on.
        "eglClientWaitSync" | "eglClientWaitSyncKHR" | "eglClientWaitSyncNV" => |r| {
            const CONDITION_SATISFIED: [u64; 3] = [0x30f6, 0x30ea, 0x30ec];
            let result = r.call.result();
            if result.is_missing() || CONDITION_SATISFIED.contains(&result.bits()) {
                r.finish()
            } else {
                Ok(())
            }
        },
        _ => return None,
    })
}

fn wgl(name: &str) -> Option<Handler> {
    Some(match name {
        "wglChoosePixelFormatARB" | "wglChoosePixelFormatEXT" => {
            |r| r.chosen(r.attributes(1), configs(r.value(4)))
        }
        "wglGetPixelFormatAttribivARB" | "wglGetPixelFormatAttribivEXT" => |r| {
            let answers = r.value(4).elements().zip(r.value(5).elements());
            let succeeded = r.succeeded();
            for (key, value) in answers.filter(|_| succeeded) {
                r.contexts
                    .formats
                    .told(r.config(1), key.bits(), value.bits());
            }
            Ok(())
        },
        "wglDescribePixelFormat" => |r| {
            let descriptor = r.value(3).pointee().filter(|_| r.succeeded());
            for (member, key) in DESCRIPTOR_SIZES {
                if let Some(size) = descriptor.and_then(|descriptor| descriptor.member(member)) {
                    r.contexts.formats.told(r.config(1), key, size.bits());
                }
            }
            Ok(())
        },
        "wglSetPixelFormat" => |r| {
            let format = r.contexts.format(r.config(1));
            r.contexts.add_drawable(r.word(0), format, None).map(drop)
        },
        "wglCreateContext" | "wglCreateLayerContext" => {
            |r| r.add_context(LEGACY, Config::Handle(0), 0)
        }
        "wglCreateContextAttribsARB" => {
            |r| r.add_context(r.attributes(2).context(false), Config::Handle(0), r.word(1))
        }
        "wglDeleteContext" => |r| r.destroy_context(0),
        "wglShareLists" => |r| {
            if r.succeeded() {
                r.contexts.share(r.word(0), r.word(1), r.watcher);
            }
            Ok(())
        },
        "wglMakeCurrent" => |r| r.bind(r.word(1), r.aliased(0), r.aliased(0)),
        "wglMakeContextCurrentARB" | "wglMakeContextCurrentEXT" => {
            |r| r.bind(r.word(2), r.aliased(0), r.aliased(1))
        }
        "wglCreatePbufferARB" | "wglCreatePbufferEXT" => {
            |r| r.add_drawable(r.config(1), Some(r.size(2)))
        }
        "wglGetPbufferDCARB" | "wglGetPbufferDCEXT" => {
            |r| r.alias(r.call.result().bits(), Some(r.word(0)))
        }
        "wglReleasePbufferDCARB" | "wglReleasePbufferDCEXT" => |r| r.alias(r.word(1), None),
        "wglDestroyPbufferARB" | "wglDestroyPbufferEXT" => |r| r.destroy_drawable(0),
        "wglBindTexImageARB" => |r| r.copy_to_texture(r.word(0)),
        "wglUseFontBitmapsA"
        | "wglUseFontBitmapsW"
        | "wglUseFontOutlinesA"
        | "wglUseFontOutlinesW" => |r| r.font(),
        "wglCopyContext" => |r| r.approximate("EGL cannot copy state between contexts"),
        _ => return None,
    })
}

/// CGL returns 0 for success, and has a drawable belong to its context.
fn cgl(name: &str) -> Option<Handler> {
    Some(match name {
        "CGLChoosePixelFormat" => |r| r.chosen(Attributes::of_cgl(r.value(0)), configs(r.value(1))),
        "CGLDescribePixelFormat" => |r| r.told(r.config(0), 2),
        "CGLCreateContext" => |r| {
            let format = r.contexts.format(r.config(0));
            let request = if format.core {
                ContextRequest {
                    profile: Profile::Core,
                    version: (3, 2),
                }
            } else {
                LEGACY
            };
            if let Some(handle) = r.value(2).pointee().filter(|_| r.call.result().bits() == 0) {
                r.contexts
                    .add_context(handle.bits(), request, format, r.word(1), r.watcher);
            }
            Ok(())
        },
        "CGLDestroyContext" => |r| r.destroy_context(0),
        "CGLSetSurface" => |r| r.alias(r.word(0), Some(r.word(3))),
        "CGLSetCurrentContext" => |r| match r.call.result().bits() {
            0 => r
                .contexts
                .bind(r.call.thread(), r.word(0), r.aliased(0), 0, r.watcher),
            _ => Ok(()),
        },
        "CGLTexImageIOSurface2D" => |r| r.allocate_surface_texture(),
        _ => return None,
    })
}

fn visual(info: Value) -> Config {
    Config::Visual(
        info.pointee()
            .and_then(|info| info.member("visualid"))
            .map_or(0, Value::bits),
    )
}

fn configs(list: Value) -> impl Iterator<Item = Config> {
    list.elements().map(|config| Config::Handle(config.bits()))
}

fn pbuffer_size(width: u64, height: u64) -> Size {
    let side = |length: u64| (length as i32).clamp(1, MAX_SIDE as i32).into();
    Size::new(side(width), side(height))
}

fn size_in(attributes: &Attributes) -> Size {
    pbuffer_size(
        attributes.get(&WIDTH).unwrap_or(0),
        attributes.get(&HEIGHT).unwrap_or(0),
    )
}

impl<'a> Request<'a> {
    fn value(&self, position: usize) -> Value<'a> {
        self.call.argument(position)
    }

    fn word(&self, position: usize) -> u64 {
        self.value(position).bits()
    }

    fn config(&self, position: usize) -> Config {
        Config::Handle(self.word(position))
    }

    fn attributes(&self, position: usize) -> Attributes {
        Attributes::pairs(self.value(position))
    }

    fn size(&self, position: usize) -> Size {
        pbuffer_size(self.word(position), self.word(position + 1))
    }

    fn aliased(&self, position: usize) -> u64 {
        let handle = self.word(position);
        self.contexts
            .aliases
            .get(&handle)
            .copied()
            .unwrap_or(handle)
    }

    fn alias(&mut self, handle: u64, drawable: Option<u64>) -> Done {
        match drawable {
            Some(drawable) => self.contexts.aliases.insert(handle, drawable),
            None => self.contexts.aliases.remove(&handle),
        };
        Ok(())
    }

    /// Whether it returned true or a handle. Tools that cut traces may leave the result out.
    fn succeeded(&self) -> bool {
        self.call.result().is_missing() || self.call.result().bits() != 0
    }

    fn new_handle(&self) -> u64 {
        if self.call.result().is_missing() {
            NAMELESS
        } else {
            self.call.result().bits()
        }
    }

    fn approximate(&mut self, text: &str) -> Done {
        self.warning = trouble(Problem::Approximation, text);
        Ok(())
    }

    fn font(&mut self) -> Done {
        self.approximate(
            "the font is not in the trace, so its lists are empty unless the tracer defined them",
        )
    }

    fn chosen(
        &mut self,
        attributes: Attributes,
        configs: impl IntoIterator<Item = Config>,
    ) -> Done {
        self.contexts.formats.chosen(&attributes, configs);
        Ok(())
    }

    /// Follows a query whose attribute is at `position`, with the answer after it.
    fn told(&mut self, config: Config, position: usize) -> Done {
        // GLX and CGL return 0 for success.
        let succeeded = if self.call.name().starts_with("egl") {
            self.succeeded()
        } else {
            self.call.result().bits() == 0
        };
        if let Some(answer) = self.value(position + 1).pointee().filter(|_| succeeded) {
            self.contexts
                .formats
                .told(config, self.word(position), answer.bits());
        }
        Ok(())
    }

    fn size_told(&mut self) -> Done {
        let handle = self.word(1);
        let key = self.word(2);
        if let Some(answer) = self
            .value(3)
            .pointee()
            .filter(|_| WIDTH.contains(&key) || HEIGHT.contains(&key))
        {
            let side: fn(&mut Size) -> &mut u32 = if WIDTH.contains(&key) {
                |size| &mut size.width
            } else {
                |size| &mut size.height
            };
            self.contexts
                .drawables
                .side_told(handle, side, answer.bits() as u32);
            self.contexts.apply_told_size(handle);
        }
        Ok(())
    }

    fn add_context(&mut self, request: ContextRequest, config: Config, share: u64) -> Done {
        if self.succeeded() {
            let format = self.contexts.format(config);
            self.contexts
                .add_context(self.new_handle(), request, format, share, self.watcher);
        }
        Ok(())
    }

    fn destroy_context(&mut self, position: usize) -> Done {
        self.contexts
            .destroy_context(self.word(position), self.watcher);
        Ok(())
    }

    fn add_drawable(&mut self, config: Config, size: Option<Size>) -> Done {
        if self.succeeded() {
            self.contexts
                .add_drawable(self.new_handle(), self.contexts.format(config), size)?;
        }
        Ok(())
    }

    fn add_surface(&mut self, attributes: &Attributes, size: Option<Size>) -> Done {
        if self.succeeded() {
            let srgb = attributes.get(&[EGL_GL_COLORSPACE]) == Some(EGL_GL_COLORSPACE_SRGB);
            let format = Format {
                srgb,
                ..self.contexts.format(self.config(1))
            };
            let drawable = self
                .contexts
                .add_drawable(self.new_handle(), format, size)?;
            // GLES encodes without being asked to.
            drawable.borrow_mut().encodes_srgb = srgb;
            drawable.borrow_mut().swap_discards = self.call.name().contains("Window");
        }
        Ok(())
    }

    fn destroy_drawable(&mut self, position: usize) -> Done {
        self.contexts.destroy_drawable(self.word(position));
        Ok(())
    }

    fn bind(&mut self, context: u64, draw: u64, read: u64) -> Done {
        // Releasing leaves a WGL thread without a context even when it fails.
        if self.succeeded() || context == 0 || self.contexts.process().options.ignore_results {
            self.contexts
                .bind(self.call.thread(), context, draw, read, self.watcher)?;
            if let Some((recorded, live)) = self
                .contexts
                .current_on(self.call.thread())
                .and_then(|context| context.lowered_window_samples())
            {
                self.approximate(&format!(
                    "the window had {recorded} samples, and this driver gives it {live}"
                ))?;
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Done {
        self.contexts.switch(self.call.thread(), self.watcher)?;
        if let Some(context) = self.contexts.current_on(self.call.thread()) {
            context.driver.finish();
        }
        Ok(())
    }

    /// A pbuffer is not to be drawn to while it is a texture, so a copy is as good as a binding.
    fn copy_to_texture(&mut self, handle: u64) -> Done {
        self.contexts.switch(self.call.thread(), self.watcher)?;
        let source = self
            .contexts
            .drawables
            .get(handle)
            .cloned()
            .filter(|_| self.succeeded());
        let Some((source, context)) = source.zip(self.contexts.current_on(self.call.thread()))
        else {
            return Ok(());
        };
        let mut source = source.borrow_mut();
        if source.pbuffer.buffers != context.egl.buffers {
            drop(source);
            return self.approximate(
                "its pbuffer has other buffers than the context, and cannot be read from it",
            );
        }
        context
            .egl
            .make_current(Some((&source.pbuffer, &source.pbuffer)))?;
        context.unchecked(|driver| {
            if std::mem::take(&mut source.uninitialised) {
                driver.wipe(0, 0.0, glow::COLOR_BUFFER_BIT);
            }
            let format = if source.format.buffers.alpha {
                glow::RGBA
            } else {
                glow::RGB
            };
            let arguments = [
                glow::TEXTURE_2D,
                0,
                format,
                0,
                0,
                source.size.width,
                source.size.height,
                0,
            ];
            let copy = || driver.set("glCopyTexImage2D", &arguments);
            if driver.capabilities.blits {
                driver.with_framebuffer(glow::READ_FRAMEBUFFER, 0, copy)
            } else {
                copy()
            }
        });
        drop(source);
        context.make_current()
    }

    /// Gives a texture the storage that an IOSurface would.
    fn allocate_surface_texture(&mut self) -> Done {
        self.contexts.switch(self.call.thread(), self.watcher)?;
        let [target, internal_format, format, kind] =
            [1, 2, 5, 6].map(|position| self.word(position) as u32);
        let size = self.size(3);
        if let Some(context) = self.contexts.current_on(self.call.thread()) {
            // Other drivers lack Apple's video formats.
            context.unchecked(|driver| {
                driver.allocate_image(target, internal_format, size, [format, kind])
                    || driver.allocate_image(
                        target,
                        glow::RGBA,
                        size,
                        [glow::RGBA, glow::UNSIGNED_BYTE],
                    )
            });
        }
        self.approximate("its image came from outside GL, so it has only what the tracer copied")
    }

    fn add_image(&mut self) -> Done {
        let target = self.word(2) as u32;
        let class = if target == EglImage::RENDERBUFFER {
            Class::Renderbuffer
        } else {
            Class::Texture
        };
        let process = self.contexts.process();
        let image = self
            .contexts
            .live(self.word(1))
            .filter(|_| self.succeeded())
            .and_then(|context| {
                let name = context.known_name(class, self.word(3)) as u32;
                EglImage::new(
                    &process.display,
                    &context.egl,
                    target,
                    name,
                    &self.attributes(4).0,
                )
            });
        let mut images = process.images.borrow_mut();
        images.remove(&self.call.result().bits());
        images.extend(image.map(|image| (self.call.result().bits(), image)));
        Ok(())
    }
}
