//! The changes that give up some of a frame's picture for time.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::candidate::{Candidate, Change, Edits};
use super::facts::{Facts, SeenWork, TextureUse};
use crate::gl::{AttachedImage, Attachment, Driver, format_name, is_compressed};
use crate::profile::side_jobs::edit::{Edit, halved, texture_binding};
use crate::replay::{ContextId, Contexts, Operation};

/// What has less of a frame's time than this is not worth a change of its own.
const LEAST_SHARE: f64 = 0.04;
const MOST_PASSES: usize = 3;
const MOST_PROGRAMS: usize = 3;
const MOST_TEXTURES: usize = 4;
const LEAST_MIPMAPPED_SIDE: u32 = 64;

fn narrower(format: u32) -> Option<u32> {
    Some(match format {
        glow::RGBA32F => glow::RGBA16F,
        glow::RGBA16F | glow::RGB16F | glow::RGB32F => glow::R11F_G11F_B10F,
        glow::RG32F => glow::RG16F,
        glow::R32F => glow::R16F,
        glow::RGBA16 => glow::RGBA8,
        _ => return None,
    })
}

fn with_driver<T>(
    contexts: &mut Contexts,
    id: ContextId,
    body: impl FnOnce(&Driver) -> Option<T>,
) -> Option<T> {
    contexts.visit(id, |context| context.unchecked(body))?
}

impl Facts {
    /// The keys that have most of the time, from the costliest.
    fn costliest<'a, K: Copy + Eq + Hash + Ord, Keys: IntoIterator<Item = K>>(
        &'a self,
        most: usize,
        keys: impl Fn(&'a SeenWork) -> Keys,
    ) -> Vec<K> {
        let mut weights = FxHashMap::<K, f64>::default();
        for piece in &self.pieces {
            keys(piece)
                .into_iter()
                .for_each(|key| *weights.entry(key).or_default() += piece.weight_ns);
        }
        let whole: f64 = self.pieces.iter().map(|piece| piece.weight_ns).sum();
        let mut weights: Vec<_> = weights
            .into_iter()
            .filter(|(_, weight)| *weight >= LEAST_SHARE * whole)
            .collect();
        weights.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
        weights.into_iter().take(most).map(|(key, _)| key).collect()
    }

    pub fn costliest_passes(&self) -> Vec<usize> {
        self.costliest(MOST_PASSES, |piece| piece.pass)
    }

    pub fn trade_offs(&self, contexts: &mut Contexts) -> Vec<Candidate> {
        let mut all = Vec::new();
        for pass in self.costliest_passes() {
            all.extend(self.half_resolution(pass, contexts));
            all.extend(self.with_other_images(
                Change::NoMultisampling,
                pass,
                contexts,
                |storage| {
                    (storage.samples > 0).then_some(Attachment {
                        samples: 0,
                        ..storage
                    })
                },
            ));
            all.extend(
                self.with_other_images(Change::NarrowFormat, pass, contexts, |storage| {
                    Some(Attachment {
                        format: narrower(storage.format)?,
                        ..storage
                    })
                }),
            );
        }
        // Passes on one target would have the same change tried twice.
        let mut seen = Vec::new();
        all.retain(|candidate| {
            let key = (candidate.change, candidate.calls.clone());
            !seen.contains(&key) && {
                seen.push(key);
                true
            }
        });
        for program in self.costliest(MOST_PROGRAMS, |piece| {
            piece
                .operation
                .runs_program()
                .then_some((piece.context, piece.program))
        }) {
            all.extend(self.cheap_filtering(program, contexts));
            all.extend(self.mipmaps(program, contexts));
        }
        all
    }

    pub fn tiny_textures(&self, contexts: &mut Contexts) -> Vec<Candidate> {
        let mut all = Vec::new();
        let replaceable = |piece: &SeenWork| {
            Vec::from_iter(
                piece
                    .textures
                    .iter()
                    .filter(|texture| !texture.compares && texture.storage.size.area() > 1)
                    .map(|texture| (piece.context, texture.object)),
            )
        };
        for (context, object) in self.costliest(MOST_TEXTURES, replaceable) {
            let mut tiny = None;
            let shrink = |texture: &TextureUse| {
                (texture.object == object && !texture.compares).then_some(())?;
                let create = |driver: &Driver| {
                    Some(
                        driver
                            .create_tiny_texture(texture.target, texture_binding(texture.target)?),
                    )
                };
                tiny = tiny.or_else(|| with_driver(contexts, context, create));
                Some(vec![Edit::Texture {
                    unit: texture.unit,
                    target: texture.target,
                    texture: tiny?,
                }])
            };
            all.extend(self.with_other_textures(
                Change::TinyTexture,
                |piece| piece.context == context,
                shrink,
            ));
        }
        all
    }

    fn half_resolution(&self, index: usize, contexts: &mut Contexts) -> Option<Candidate> {
        let pass = &self.passes[index];
        let pieces = || {
            self.pieces_of(index)
                .filter(|piece| matches!(piece.operation, Operation::Draw | Operation::Clear))
        };
        let last = pieces()
            .next_back()
            .filter(|_| pieces().any(|piece| piece.operation == Operation::Draw))?;
        let mut candidate = Candidate::new(
            Change::HalfResolution,
            format!("pass {}", pass.name),
            pieces(),
        );
        pieces().for_each(|piece| candidate.edits.add_before(piece.no, Edit::Halve));
        let color = pass
            .color
            .filter(|color| color.samples == 0 && pass.has_one_color);
        let spare = with_driver(contexts, pass.context, |driver| {
            let storage = Attachment {
                size: halved(pass.size),
                ..color?
            };
            driver
                .capabilities
                .blits
                .then(|| driver.create_copy_target(storage, glow::COLOR_ATTACHMENT0))
        });
        // Unless it is scaled up, most of the target still has the picture of the run before.
        candidate.presentation = spare.map(|spare| {
            let mut edits = Edits::default();
            edits.add_after(last.no, Edit::Enlarge(spare, pass.size));
            edits
        });
        Some(candidate)
    }

    /// Replaces a pass's images wherever the frame draws to them or samples them.
    fn with_other_images(
        &self,
        change: Change,
        index: usize,
        contexts: &mut Contexts,
        other: fn(Attachment) -> Option<Attachment>,
    ) -> Option<Candidate> {
        let pass = &self.passes[index];
        let mut substitutes = FxHashMap::<(bool, u32), AttachedImage>::default();
        for image in &pass.images {
            if let Some(storage) = other(image.storage)
                .filter(|_| !substitutes.contains_key(&(image.is_texture, image.name)))
            {
                substitutes.insert(
                    (image.is_texture, image.name),
                    with_driver(contexts, pass.context, |driver| {
                        driver.create_image_like(image, storage)
                    })?,
                );
            }
        }
        let substitute = |image: &AttachedImage| {
            substitutes
                .get(&(image.is_texture, image.name))
                .map(|found| AttachedImage {
                    point: image.point,
                    ..*found
                })
        };
        let is_changed = |index: &usize| {
            self.passes[*index].context == pass.context
                && self.passes[*index]
                    .images
                    .iter()
                    .any(|image| substitute(image).is_some())
        };
        let changed: Vec<usize> = (0..self.passes.len()).filter(is_changed).collect();
        let format = format_name(pass.images.iter().find_map(substitute)?.storage.format);
        let subject = format!(
            "pass {}{}",
            pass.name,
            if change == Change::NarrowFormat {
                format!(", as {format}")
            } else {
                String::new()
            }
        );
        let mut candidate = Candidate::new(
            change,
            subject,
            changed.iter().flat_map(|index| self.pieces_of(*index)),
        );
        for index in changed {
            for original in &self.passes[index].images {
                let first = self.pieces_of(index).next()?;
                substitute(original).inspect(|substitute| {
                    candidate.edits.add_before(
                        first.no,
                        Edit::Attach {
                            original: *original,
                            substitute: *substitute,
                        },
                    )
                });
            }
        }
        let mut samplers = FxHashMap::default();
        for piece in self
            .pieces
            .iter()
            .filter(|piece| piece.context == pass.context)
        {
            for (texture, image) in piece
                .textures
                .iter()
                .filter_map(|texture| Some((texture, substitutes.get(&(true, texture.live))?)))
            {
                let sampler = *samplers.entry(texture.sampling).or_insert_with(|| {
                    with_driver(contexts, pass.context, |driver| {
                        driver.create_sampler(texture.sampling)
                    })
                });
                candidate.edits.add_before(
                    piece.no,
                    Edit::Texture {
                        unit: texture.unit,
                        target: texture.target,
                        texture: image.name,
                    },
                );
                candidate.edits.add_before(
                    piece.no,
                    Edit::Sampler {
                        unit: texture.unit,
                        sampler: sampler?,
                    },
                );
            }
        }
        Some(candidate)
    }

    /// `edit` gives what is done for each texture that the chosen draws sample, if anything.
    fn with_other_textures(
        &self,
        change: Change,
        chosen: impl Fn(&SeenWork) -> bool,
        mut edit: impl FnMut(&TextureUse) -> Option<Vec<Edit>>,
    ) -> Option<Candidate> {
        let uses = self
            .pieces
            .iter()
            .filter(|piece| chosen(piece))
            .flat_map(|piece| piece.textures.iter().map(move |texture| (piece, texture)));
        let edited: Vec<_> = uses
            .filter_map(|(piece, texture)| Some((piece, texture, edit(texture)?)))
            .collect();
        let (_, first, _) = edited.iter().max_by_key(|(piece, texture, _)| {
            (piece.weight_ns as u64, texture.storage.size.area())
        })?;
        let is_alone = edited
            .iter()
            .all(|(_, texture, _)| texture.object == first.object);
        let mut pieces: Vec<_> = edited.iter().map(|(piece, ..)| *piece).collect();
        pieces.dedup_by_key(|piece| piece.no);
        let mut candidate = Candidate::new(
            change,
            format!(
                "{}{}",
                first.name,
                if is_alone { "" } else { ", and others" }
            ),
            pieces,
        );
        for (piece, _, edits) in edited {
            edits
                .into_iter()
                .for_each(|edit| candidate.edits.add_before(piece.no, edit));
        }
        Some(candidate)
    }

    fn cheap_filtering(
        &self,
        (context, program): (ContextId, u32),
        contexts: &mut Contexts,
    ) -> Option<Candidate> {
        let mut samplers = FxHashMap::default();
        self.with_other_textures(
            Change::CheapFiltering,
            |piece| (piece.context, piece.program) == (context, program),
            |texture| {
                let filter = match texture.sampling.min_filter() {
                    glow::LINEAR_MIPMAP_LINEAR => glow::LINEAR_MIPMAP_NEAREST,
                    glow::NEAREST_MIPMAP_LINEAR => glow::NEAREST_MIPMAP_NEAREST,
                    other if texture.sampling.anisotropy > 1 => other,
                    _ => return None,
                };
                let sampling = texture.sampling.with_filter(filter);
                let sampler = *samplers.entry(sampling).or_insert_with(|| {
                    with_driver(contexts, context, |driver| driver.create_sampler(sampling))
                });
                Some(vec![Edit::Sampler {
                    unit: texture.unit,
                    sampler: sampler?,
                }])
            },
        )
    }

    fn mipmaps(
        &self,
        (context, program): (ContextId, u32),
        contexts: &mut Contexts,
    ) -> Option<Candidate> {
        let mut copies = FxHashMap::default();
        self.with_other_textures(
            Change::Mipmaps,
            |piece| (piece.context, piece.program) == (context, program),
            |texture| {
                let TextureUse {
                    unit,
                    target,
                    storage,
                    sampling,
                    ..
                } = *texture;
                let is_plain = texture.is_loaded
                    && target == glow::TEXTURE_2D
                    && !is_compressed(&format_name(storage.format));
                let filter = match sampling.min_filter() {
                    glow::LINEAR => glow::LINEAR_MIPMAP_NEAREST,
                    glow::NEAREST => glow::NEAREST_MIPMAP_NEAREST,
                    _ => return None,
                };
                (is_plain && storage.size.width.min(storage.size.height) >= LEAST_MIPMAPPED_SIDE)
                    .then_some(())?;
                let create = |driver: &Driver| {
                    driver
                        .copy_with_mipmaps(texture.live, storage)
                        .zip(driver.create_sampler(sampling.with_filter(filter)))
                };
                let (copy, sampler) = (*copies
                    .entry((texture.live, sampling))
                    .or_insert_with(|| with_driver(contexts, context, create)))?;
                Some(vec![
                    Edit::Texture {
                        unit,
                        target,
                        texture: copy,
                    },
                    Edit::Sampler { unit, sampler },
                ])
            },
        )
    }
}
