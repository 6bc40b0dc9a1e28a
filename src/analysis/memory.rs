//! The memory that textures, buffers and renderbuffers hold, and how it grows.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::Study;
use super::table::{Cell, Section, Table};
use crate::gl::{Block, mipmap_chain};
use crate::profile::{Frame, Resource, ResourceKind, Target, Texture};

pub struct Memory<'a> {
    study: &'a Study<'a>,
    pub resources: &'a [Resource],
    /// Those that the program has ended itself, less their repeats. After them it may be tidying
    /// up.
    frames: &'a [Frame],
}

/// The last calls of the frame that growth is measured from and of the one that it is measured to.
#[derive(Clone, Copy)]
pub struct Period {
    pub from: u64,
    pub to: u64,
    pub frames: u64,
}

/// The bytes that some objects hold together, after each call that changes that.
fn history<'a>(resources: impl Iterator<Item = &'a Resource>) -> Vec<(u64, u64)> {
    let mut changes = Vec::new();
    for resource in resources {
        let before = [0]
            .into_iter()
            .chain(resource.sizes.iter().map(|(_, bytes)| *bytes));
        changes.extend(
            resource
                .sizes
                .iter()
                .zip(before)
                .map(|(&(call, bytes), before)| (call, i128::from(bytes) - i128::from(before))),
        );
    }
    changes.sort_unstable();
    let totals = changes.into_iter().scan(0, |total, (call, change)| {
        *total += change;
        Some((call, u64::try_from(*total).unwrap_or(u64::MAX)))
    });
    totals.collect()
}

fn bytes_at(history: &[(u64, u64)], call: u64) -> u64 {
    history[..history.partition_point(|(no, _)| *no <= call)]
        .last()
        .map_or(0, |(_, bytes)| *bytes)
}

/// Keeps the order in which the keys first come.
pub fn families<'a, K: Eq + Hash>(
    resources: impl Iterator<Item = &'a Resource>,
    key: impl Fn(&'a Resource) -> K,
) -> Vec<Vec<&'a Resource>> {
    let mut indices = FxHashMap::default();
    let mut families = Vec::<Vec<_>>::new();
    for resource in resources {
        let index = *indices.entry(key(resource)).or_insert(families.len());
        families.resize_with(families.len().max(index + 1), Vec::new);
        families[index].push(resource);
    }
    families
}

impl<'a> Memory<'a> {
    /// `None` if the profile has not followed the objects.
    pub fn of(study: &'a Study<'a>) -> Option<Self> {
        let profile = study.profile;
        let ended = profile
            .real_frames()
            .min(profile.about.status.swaps as usize)
            .max(1);
        Some(Self {
            study,
            resources: profile.about.resources.as_deref()?,
            frames: profile.frames.get(..ended)?,
        })
    }

    pub fn last_call(&self) -> u64 {
        self.frames.last().map_or(0, |frame| frame.totals.last_call)
    }

    /// The steady frames, if there are any after the first.
    pub fn period(&self) -> Option<Period> {
        let first = self.study.loading.max(1);
        let frames = self
            .frames
            .len()
            .checked_sub(first)
            .filter(|frames| *frames > 0)? as u64;
        Some(Period {
            from: self.frames[first - 1].totals.last_call,
            to: self.last_call(),
            frames,
        })
    }

    /// What objects have in common that the same code makes again and again.
    pub fn likeness(&self, resource: &'a Resource) -> impl Eq + Hash + use<'a> {
        (
            resource.kind,
            &resource.label,
            &resource.format,
            self.study.profile.about.places.stack_index(resource.call),
        )
    }

    /// The live bytes at the last frame's end, the most at any moment, and the growth in each
    /// steady frame.
    pub fn figures(&self, resources: impl Iterator<Item = &'a Resource>) -> [Cell; 3] {
        let history = history(resources);
        let first = &self.frames[0].totals;
        let start = (first.last_call + 1).saturating_sub(first.calls);
        let during = history
            .iter()
            .filter(|(call, _)| (start..=self.last_call()).contains(call));
        let peak = during
            .map(|(_, bytes)| *bytes)
            .fold(bytes_at(&history, start), u64::max);
        let growth = |period: Period| {
            (bytes_at(&history, period.to) as f64 - bytes_at(&history, period.from) as f64)
                / period.frames as f64
        };
        [
            Cell::Bytes(bytes_at(&history, self.last_call())),
            Cell::Bytes(peak),
            self.period()
                .map_or(Cell::Missing, |period| Cell::ByteChange(growth(period))),
        ]
    }

    /// The live bytes at the end of each of the profile's frames.
    pub fn by_frame(&self) -> Vec<u64> {
        let history = history(self.resources.iter());
        self.study
            .profile
            .frames
            .iter()
            .map(|frame| bytes_at(&history, frame.totals.last_call))
            .collect()
    }

    pub fn section(&self) -> Section {
        let [live, peak, growth] = self.figures(self.resources.iter());
        let mut line = format!(
            "{live} in textures, buffers and renderbuffers at the end, and {peak} at the peak"
        );
        if growth.number().is_some_and(|growth| growth != 0.0) {
            line += &format!("; {growth} in each steady frame");
        }
        Section::facts(
            "memory",
            "Memory",
            vec![line],
            vec![
                ("live_bytes", live),
                ("peak_bytes", peak),
                ("growth_bytes_per_frame", growth),
            ],
        )
    }

    /// Objects that are alike and made in the steady frames share a row.
    pub fn table(&self, top: usize) -> Table {
        let holders = self
            .resources
            .iter()
            .filter(|each| each.kind != ResourceKind::Program && each.call <= self.last_call());
        let is_early = |resource: &Resource| {
            self.period()
                .is_none_or(|period| resource.call <= period.from)
        };
        let families = families(holders, |resource| {
            (
                is_early(resource).then_some(resource.call),
                self.likeness(resource),
            )
        });
        let mut families: Vec<_> = families
            .into_iter()
            .map(|family| (self.figures(family.iter().copied()), family))
            .collect();
        families.sort_by_key(|(figures, _)| {
            std::cmp::Reverse(
                figures
                    .each_ref()
                    .map(|figure| figure.number().map(|bytes| bytes as i64)),
            )
        });
        let rest: Vec<_> = families
            .drain(top.min(families.len())..)
            .flat_map(|(_, family)| family)
            .collect();

        let mut table = Table::new(
            "name kind size format count live_bytes peak_bytes growth_bytes_per_frame drawn_to \
             call",
        );
        for (figures, family) in families {
            let first = family[0];
            let name = if family.len() == 1 || first.label.is_some() {
                first.name()
            } else {
                format!("{} and others like it", first.name())
            };
            let shape = first
                .shape
                .as_deref()
                .filter(|_| family.iter().all(|other| other.shape == first.shape));
            let mut row = vec![
                name.into(),
                first.kind.name().into(),
                shape.into(),
                first.format.as_deref().into(),
                Cell::Count(family.len() as u64),
            ];
            row.extend(figures);
            row.extend([
                Cell::Flag(family.iter().any(|resource| resource.is_target)),
                Cell::Id(first.call),
            ]);
            table.rows.push(row);
        }
        if !rest.is_empty() {
            let mut row = vec![
                format!("({} others)", rest.len()).into(),
                Cell::Missing,
                Cell::Missing,
                Cell::Missing,
                Cell::Count(rest.len() as u64),
            ];
            row.extend(self.figures(rest.into_iter()));
            row.resize(table.columns.len(), Cell::Missing);
            table.rows.push(row);
        }
        table.with_places("call", &self.study.profile.about.places)
    }
}

impl Study<'_> {
    /// The most that it has held. A profile that has not followed the objects gives a whole chain
    /// of mipmaps, or none.
    pub fn texture_bytes(&self, texture: &Texture) -> u64 {
        self.bytes_by_call
            .get(&texture.call)
            .copied()
            .unwrap_or_else(|| {
                let chain = mipmap_chain(
                    [
                        texture.size.width,
                        texture.size.height,
                        texture.layers.max(1),
                    ],
                    2,
                );
                let levels = chain.take(if texture.mipmapped { usize::MAX } else { 1 });
                levels
                    .map(|extent| Block::of(&texture.format).bytes(extent))
                    .fold(0, u64::saturating_add)
            })
    }
}

/// Of all its attachments.
pub fn target_bytes(target: &Target) -> u64 {
    let extent = [target.size.width, target.size.height, target.samples.max(1)];
    target
        .colors
        .iter()
        .chain(&target.depth)
        .map(|surface| Block::of(&surface.format).bytes(extent))
        .fold(0, u64::saturating_add)
}
