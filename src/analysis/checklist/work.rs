//! The rules about a frame's calls, passes and textures.

use rustc_hash::FxHashSet;

use super::{Checker, Offence};
use crate::analysis::table::Cell;
use crate::gl::is_compressed;
use crate::profile::{CallRecord, WorkFlag};
use crate::replay::Operation;

const TINY_PIXELS: u64 = 64;
const TINY_VERTICES: u64 = 96;
const MANY_PER_FRAME: usize = 100;
const HEAVY_OVERDRAW: f64 = 4.0;
/// A draw is taken to minify a texture that has this many texels for each of its pixels.
const TEXELS_PER_PIXEL: u64 = 16;
const LEAST_MINIFIED_SIDE: u32 = 128;
const LARGE_TEXELS: u64 = 1 << 20;
/// The share of all calls from which redundant ones are worth a word.
const REDUNDANT_SHARE: f64 = 0.05;

impl Checker<'_> {
    pub(super) fn stalls_and_loads(&mut self) {
        let stalls = |record: &CallRecord| {
            record.name() == "glFinish"
                || (record.operation == Operation::Readback
                    && !record.subject().has(WorkFlag::Buffered))
        };
        let advice = "The CPU waits here until the GPU has caught up. Read into a pixel buffer \
            and fetch it a frame later; use a fence in place of glFinish.";
        self.report(
            "stall",
            self.select(stalls, |record| record.cpu_ns),
            "Read-backs and glFinish calls that stall",
            advice,
        );

        // A trace of one frame has its loading in that.
        if self.study.steady()[0].totals.frame == 0 {
            return;
        }
        let compiles = self.select(
            |record| record.operation == Operation::Compile || record.compile_ns().is_some(),
            CallRecord::compile_ns,
        );
        let advice = "Link every program while loading, and draw with it once there, since \
            drivers finish compiling at the first draw.";
        self.report(
            "late-compile",
            compiles,
            "Shaders compiled in steady frames",
            advice,
        );

        let uploads = self.select_by_longer(
            |record| record.operation == Operation::Upload && record.subject().texels > 0,
            CallRecord::own_cpu_ns,
        );
        let advice = "Upload while loading. For what must stream, send only what has changed, \
            through a pixel buffer.";
        self.report(
            "late-upload",
            uploads,
            "Textures uploaded in steady frames",
            advice,
        );

        let changes = self.select_by_longer(
            |record| record.subject().has(WorkFlag::ChangesUsed),
            |record| record.cpu_ns,
        );
        let advice = "The driver must wait for the earlier draw or copy the object. \
            Change it before its first use, orphan the buffer, or take turns between several.";
        self.report(
            "changed-after-use",
            changes,
            "Textures or buffers changed after use in the same frame",
            advice,
        );
    }

    pub(super) fn submission(&mut self) {
        let failed = self.select(|record| record.subject().has(WorkFlag::Failed), |_| None);
        self.report(
            "failed",
            failed,
            "Draws and other work that failed with a GL error",
            "They did nothing here, so the frames may cost less than the real ones. \
             The warnings say why.",
        );
        let clients = self.select(
            |record| record.subject().has(WorkFlag::ClientArrays),
            CallRecord::own_cpu_ns,
        );
        self.report(
            "client-arrays",
            clients,
            "Draws from client arrays",
            "The driver copies these vertices at every draw. Keep them in buffer objects.",
        );

        let immediate = self.select(
            |record| record.subject().has(WorkFlag::Immediate),
            CallRecord::own_cpu_ns,
        );
        self.report(
            "immediate-mode",
            immediate,
            "Draws in immediate mode",
            "Each vertex costs several calls. Put them in a buffer and draw it with one.",
        );

        let small = |count: Option<u64>, limit| count.is_some_and(|count| count <= limit);
        let tiny = self.select_by_longer(
            |record| {
                !record.subject().has(WorkFlag::Failed)
                    && small(record.pixels, TINY_PIXELS)
                    && small(record.subject().vertices, TINY_VERTICES)
            },
            CallRecord::own_cpu_ns,
        );
        if tiny.len() >= MANY_PER_FRAME * self.study.steady().len() {
            self.report(
                "tiny-draws",
                tiny,
                "Tiny draws",
                "Each costs more to issue than to draw. Merge those that share state, or use \
                 instancing.",
            );
        }

        let empty = self.select_by_longer(
            |record| {
                record.pixels == Some(0)
                    && !record.subject().has(WorkFlag::SideEffects)
                    && !record.subject().has(WorkFlag::Failed)
            },
            CallRecord::own_cpu_ns,
        );
        self.report(
            "empty-draws",
            empty,
            "Draws that produce no pixels",
            "They are off screen or hidden. Cull them before they are issued.",
        );

        if let Some(census) = &self.study.profile.about.census
            && let share = census.redundant.total() as f64
                / census.functions.values().sum::<u64>().max(1) as f64
            && share >= REDUNDANT_SHARE
        {
            let title = format!(
                "Redundant state changes: {} of all calls, most of them {}",
                Cell::Share(share),
                census.redundant.ranked()[0].0
            );
            let advice = "These set what is set already. Remember the state and skip them.";
            self.add(
                "redundant-state",
                census.redundant.calls.iter().copied(),
                title,
                advice,
            );
        }
    }

    pub(super) fn passes(&mut self) {
        let study = self.study;
        let catalog = &self.study.profile.catalog;
        let mut overdrawn = Vec::new();
        let mut worst = (0.0, "");
        let mut revisits = Vec::new();
        for (frame, passes) in study.passes[study.loading..].iter().enumerate() {
            let mut visited = FxHashSet::default();
            for pass in passes.iter().filter(|pass| pass.target.is_some()) {
                if !visited.insert(pass.target) && pass.records[0].operation == Operation::Draw {
                    revisits.push(Offence {
                        frame,
                        call: pass.records[0].no,
                        time_ns: None,
                    });
                }
                let overdraw = pass
                    .pixels()
                    .zip(pass.area(catalog))
                    .map(|(pixels, area)| pixels as f64 / area as f64);
                if let Some(overdraw) =
                    overdraw.filter(|overdraw| overdraw.is_finite() && *overdraw > HEAVY_OVERDRAW)
                {
                    let draws = pass.records.iter().filter(|record| record.pixels.is_some());
                    overdrawn.extend(draws.map(|record| Offence {
                        frame,
                        call: record.no,
                        time_ns: study.cost(record),
                    }));
                    if overdraw > worst.0 {
                        worst = (overdraw, &pass.identity);
                    }
                }
            }
        }
        let title = format!(
            "Passes with heavy overdraw: each pixel of \"{}\" is drawn up to {:.1} times",
            worst.1, worst.0
        );
        self.add_timed(
            "overdraw",
            overdrawn,
            title,
            "Draw opaque things from front to back, and trim or merge large blended layers.",
        );
        let advice = "A tiled GPU stores the target and loads it again each time. \
            Order the passes so that each target is drawn in one go.";
        self.report(
            "target-revisited",
            revisits,
            "Render targets left and bound again",
            advice,
        );

        let depth = |record: &CallRecord| {
            Some(
                catalog.targets[record.subject().target? as usize]
                    .depth
                    .as_ref()?
                    .object,
            )
        };
        let resets = study
            .profile
            .records()
            .filter(|record| record.subject().has(WorkFlag::ResetsDepth));
        let reset: FxHashSet<_> = resets
            .filter(|record| depth(record).is_some() || record.subject().target.is_none())
            .map(depth)
            .collect();
        // A reset whose target is not known may be of any.
        let stale = |record: &CallRecord| {
            record.subject().has(WorkFlag::TestsDepth)
                && depth(record).is_some()
                && !reset.contains(&depth(record))
                && !reset.contains(&None)
        };
        let advice = "The test runs against old depth, and fast depth hardware stays off. \
            Clear it each frame, or turn the test off.";
        self.report(
            "depth-not-cleared",
            self.select(stale, |_| None),
            "Draws that test a depth buffer that is never cleared",
            advice,
        );
    }

    pub(super) fn textures(&mut self) {
        let textures = &self.study.profile.catalog.textures;
        let minifies = |record: &CallRecord| {
            let texture = record
                .subject()
                .texture
                .map(|index| &textures[index as usize])
                .filter(|_| record.subject().has(WorkFlag::NoMipmaps));
            texture.zip(record.pixels).is_some_and(|(texture, pixels)| {
                let large = texture.size.width.min(texture.size.height) >= LEAST_MINIFIED_SIDE;
                texture.loaded
                    && large
                    && pixels > 0
                    && texture.size.area() / TEXELS_PER_PIXEL >= pixels
            })
        };
        let advice = "Unless it is an atlas, sampling it so sparsely misses the cache and \
            shimmers. Generate mipmaps and use a mipmap filter.";
        self.report(
            "no-mipmaps",
            self.select(minifies, |record| record.gpu_ns),
            "Small draws with a large texture that has no mipmaps",
            advice,
        );

        let mut large: Vec<_> = textures
            .iter()
            .filter(|each| {
                each.loaded && each.size.area() >= LARGE_TEXELS && !is_compressed(&each.format)
            })
            .collect();
        large.sort_by_key(|texture| std::cmp::Reverse(self.study.texture_bytes(texture)));
        let bytes = Cell::Bytes(
            large
                .iter()
                .map(|texture| self.study.texture_bytes(texture))
                .fold(0, u64::saturating_add),
        );
        let title = format!(
            "Large uncompressed textures: {}, with {bytes} in all",
            large.len()
        );
        let advice = "BC, ETC2 or ASTC would take a quarter of the memory and bandwidth or less.";
        self.add(
            "uncompressed",
            large.iter().map(|texture| texture.call),
            title,
            advice,
        );
    }
}
