//! The calls that copy the data of buffers, textures and renderbuffers aside, and back.

use super::script::Script;
use super::touches::{Data, Touches};
use crate::gl::Class;
use crate::state::history::SavedCall;
use crate::state::object::{Image, Mapping};
use crate::state::{Object, ObjectId, State};
use crate::trace::OwnedValue;

/// Copies are named from here on, far above any driver's names.
const FIRST_COPY: u32 = 0x7000_0000;

/// One object and its copy, in the context that changes it.
struct Pair<'a> {
    context: ObjectId,
    object: &'a Object,
    name: u32,
    copy: u32,
}

/// The calls that save, and those that restore.
pub(super) fn copy<'a>(state: &'a State, touches: &Touches) -> [Script<'a>; 2] {
    let [mut save, mut restore] = [(); 2].map(|()| Script::new(state));
    for (id, data) in &touches.data {
        let object = state.object(*id);
        let Some(context) = data.writer else { continue };
        let pair = Pair {
            context,
            object,
            name: object.name as u32,
            copy: FIRST_COPY + id.0,
        };
        if object.is(Class::Buffer) {
            pair.buffer(
                data,
                touches.state.object(*id).storage.mapping,
                &mut save,
                &mut restore,
            );
        } else if data.needs_copy() && (object.is(Class::Texture) || object.is(Class::Renderbuffer))
        {
            pair.images(data, &mut save, &mut restore);
        }
    }
    [save, restore]
}

impl Pair<'_> {
    fn buffer<'s>(
        &self,
        data: &Data,
        mapping_after: Option<Mapping>,
        save: &mut Script<'s>,
        restore: &mut Script<'s>,
    ) {
        let storage = &self.object.storage;
        if !data.needs_copy()
            && storage.mapping == mapping_after
            && !(data.is_reallocated && storage.mapping.is_some())
        {
            return;
        }
        let allocate = |script: &mut Script, target: u32, usage: u32| {
            script.add_values(
                self.context,
                "glBufferData",
                vec![
                    target.into(),
                    storage.bytes.into(),
                    OwnedValue::Null,
                    usage.into(),
                ],
            );
        };
        let own = glow::COPY_READ_BUFFER;
        let other = glow::COPY_WRITE_BUFFER;
        save.add_values(
            self.context,
            "glGenBuffers",
            vec![1_u32.into(), [self.copy].into()],
        );
        for (script, is_saving) in [(save, true), (restore, false)] {
            script.add_words(self.context, "glBindBuffer", &[own, self.name]);
            script.add_words(self.context, "glBindBuffer", &[other, self.copy]);
            if (if is_saving {
                storage.mapping
            } else {
                mapping_after
            })
            .is_some()
            {
                script.add_words(self.context, "glUnmapBuffer", &[own]);
            }
            if is_saving {
                allocate(script, other, glow::STATIC_COPY);
            } else if data.is_reallocated && storage.fixed_levels.is_none() && storage.bytes > 0 {
                allocate(script, own, storage.usage);
            }
            let [from, to] = if is_saving {
                [own, other]
            } else {
                [other, own]
            }
            .map(OwnedValue::from);
            script.add_values(
                self.context,
                "glCopyBufferSubData",
                vec![from, to, 0_u32.into(), 0_u32.into(), storage.bytes.into()],
            );
            if let Some(Mapping {
                address,
                offset,
                length,
                access,
            }) = storage.mapping
            {
                // It must hold the copied data, and wait for that.
                let access = access
                    & !(glow::MAP_INVALIDATE_BUFFER_BIT
                        | glow::MAP_INVALIDATE_RANGE_BIT
                        | glow::MAP_UNSYNCHRONIZED_BIT);
                let arguments = vec![own.into(), offset.into(), length.into(), access.into()];
                script.add(
                    self.context,
                    SavedCall {
                        name: "glMapBufferRange".into(),
                        arguments,
                        result: OwnedValue::Pointer(address),
                    },
                );
            }
        }
    }

    fn images<'s>(&self, data: &Data, save: &mut Script<'s>, restore: &mut Script<'s>) {
        let storage = &self.object.storage;
        let is_texture = self.object.is(Class::Texture);
        let target = if is_texture {
            self.object.target.unwrap_or(glow::TEXTURE_2D)
        } else {
            glow::RENDERBUFFER
        };
        let Some(base) = storage.base() else { return };
        let generate = if is_texture {
            "glGenTextures"
        } else {
            "glGenRenderbuffers"
        };
        save.add_values(
            self.context,
            generate,
            vec![1_u32.into(), [self.copy].into()],
        );
        self.allocate(save, target, self.copy);
        if data.is_reallocated {
            self.allocate(restore, target, self.name);
        }
        let full_chain = u32::BITS - base.size.width.max(base.size.height).leading_zeros();
        let levels = storage
            .fixed_levels
            .unwrap_or(if storage.has_mipmaps { full_chain } else { 1 })
            .min(full_chain);
        for (script, [from, to]) in [
            (save, [self.name, self.copy]),
            (restore, [self.copy, self.name]),
        ] {
            // Only a complete texture can be copied, which one without mipmaps is only with such a
            // filter.
            for name in [from, to]
                .into_iter()
                .filter(|_| is_texture && base.samples == 0)
            {
                script.add_words(self.context, "glActiveTexture", &[glow::TEXTURE0]);
                script.add_words(self.context, "glBindTexture", &[target, name]);
                script.add_words(
                    self.context,
                    "glTexParameteri",
                    &[target, glow::TEXTURE_MIN_FILTER, glow::NEAREST],
                );
            }
            for (level, size) in
                (0..levels).filter_map(|level| Some((level, storage.level_size(level)?)))
            {
                let depth = match target {
                    glow::TEXTURE_CUBE_MAP => 6,
                    glow::TEXTURE_3D => (base.depth >> level).max(1),
                    _ => base.depth,
                };
                let [source, destination] = [from, to].map(|name| [name, target, level, 0, 0, 0]);
                let arguments =
                    [&source[..], &destination, &[size.width, size.height, depth]].concat();
                script.add_words(self.context, "glCopyImageSubData", &arguments);
            }
        }
    }

    /// Gives a texture or a renderbuffer the storage that the object has.
    fn allocate(&self, script: &mut Script, target: u32, name: u32) {
        let context = self.context;
        let storage = &self.object.storage;
        if target == glow::RENDERBUFFER {
            script.add_words(context, "glBindRenderbuffer", &[target, name]);
        } else {
            script.add_words(context, "glActiveTexture", &[glow::TEXTURE0]);
            script.add_words(context, "glBindTexture", &[target, name]);
            script.add_words(context, "glBindBuffer", &[glow::PIXEL_UNPACK_BUFFER, 0]);
        }
        let dimensions = match target {
            glow::TEXTURE_1D => 1,
            glow::TEXTURE_3D
            | glow::TEXTURE_2D_ARRAY
            | glow::TEXTURE_CUBE_MAP_ARRAY
            | glow::TEXTURE_2D_MULTISAMPLE_ARRAY => 3,
            _ => 2,
        };
        for (&(level, image_target), image) in &storage.images {
            let Image {
                size,
                depth,
                samples,
                internal_format: format,
                transfer,
                compressed_bytes,
            } = *image;
            let sides = &[size.width, size.height, depth][..dimensions];
            let mut add = |name: &str, before: &[u32], after: &[u32]| {
                script.add_words(context, name, &[before, sides, after].concat())
            };
            match (storage.fixed_levels, compressed_bytes) {
                _ if target == glow::RENDERBUFFER => add(
                    "glRenderbufferStorageMultisample",
                    &[target, samples, format],
                    &[],
                ),
                (Some(_), _) if samples > 0 => add(
                    &format!("glTexStorage{dimensions}DMultisample"),
                    &[target, samples, format],
                    &[1],
                ),
                _ if samples > 0 => add(
                    &format!("glTexImage{dimensions}DMultisample"),
                    &[target, samples, format],
                    &[1],
                ),
                (Some(levels), _) => add(
                    &format!("glTexStorage{dimensions}D"),
                    &[target, levels, format],
                    &[],
                ),
                (_, Some(bytes)) => add(
                    &format!("glCompressedTexImage{dimensions}D"),
                    &[image_target, level, format],
                    &[0, bytes as u32, 0],
                ),
                _ => add(
                    &format!("glTexImage{dimensions}D"),
                    &[image_target, level, format],
                    &[0, transfer[0], transfer[1], 0],
                ),
            }
        }
        if storage.has_mipmaps
            && storage.fixed_levels.is_none()
            && storage.images.keys().all(|image| image.0 == 0)
        {
            script.add_words(context, "glGenerateMipmap", &[target]);
        }
    }
}
