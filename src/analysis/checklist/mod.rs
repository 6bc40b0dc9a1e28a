//! Known ways of being slow, looked for in the steady frames.

mod objects;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Study;
use super::table::{Cell, Table};
use crate::gl::is_compressed;
use crate::profile::{CallRecord, Places, Trait};
use crate::replay::Operation;

const CALLS_SHOWN: usize = 5;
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

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub title: String,
    /// The measured time of the calls involved, for each steady frame.
    pub cost_ns: Option<f64>,
    /// The costliest of them.
    pub calls: Vec<u64>,
    pub advice: &'static str,
}

/// A call at fault, and its cost.
type Offence = (u64, Option<u64>);

struct Inspector<'a> {
    study: &'a Study<'a>,
    findings: Vec<Finding>,
}

impl<'a> Inspector<'a> {
    fn select(&self, judge: impl Fn(&CallRecord) -> bool, cost: fn(&CallRecord) -> Option<u64>) -> Vec<Offence> {
        let records =
            self.study.steady().iter().flat_map(|frame| &frame.records).filter(|record| record.pass_calls().is_none());
        records.filter(|record| judge(record)).map(|record| (record.no, cost(record))).collect()
    }

    /// By whichever clock they take longer on. The two overlap, so a mixture could exceed the frame.
    fn select_by_longer(
        &self,
        judge: impl Fn(&CallRecord) -> bool,
        cpu: fn(&CallRecord) -> Option<u64>,
    ) -> Vec<Offence> {
        let total =
            |offences: &Vec<Offence>| offences.iter().filter_map(|offence| offence.1).reduce(u64::saturating_add);
        std::cmp::max_by_key(self.select(&judge, cpu), self.select(&judge, |record| record.gpu_ns), total)
    }

    /// `title` follows how often it happens.
    fn report(&mut self, rule: &'static str, offences: Vec<Offence>, title: &str, advice: &'static str) {
        let frames = self.study.steady().len();
        let often = match offences.len() {
            count if count >= frames => {
                format!("{} a frame", Cell::Number((10.0 * count as f64 / frames as f64).round() / 10.0))
            }
            count => format!("{count} in {frames} frames"),
        };
        self.add(rule, offences, format!("{title}: {often}"), advice);
    }

    fn add(&mut self, rule: &'static str, mut offences: Vec<Offence>, title: String, advice: &'static str) {
        if offences.is_empty() {
            return;
        }
        let total = offences.iter().filter_map(|offence| offence.1).reduce(u64::saturating_add);
        offences.sort_by_key(|offence| std::cmp::Reverse(offence.1));
        let mut seen = FxHashSet::default();
        let calls =
            offences.iter().map(|offence| offence.0).filter(|call| seen.insert(*call)).take(CALLS_SHOWN).collect();
        self.findings.push(Finding {
            rule,
            title,
            cost_ns: total.map(|total| total as f64 / self.study.steady().len() as f64),
            calls,
            advice,
        });
    }

    fn stalls_and_loads(&mut self) {
        let stalls = |record: &CallRecord| {
            record.name() == "glFinish"
                || (record.operation == Operation::Readback && !record.subject().has(Trait::Buffered))
        };
        let advice = "The CPU waits here until the GPU has caught up. Read into a pixel buffer and fetch it a frame later; use a fence in place of glFinish.";
        self.report(
            "stall",
            self.select(stalls, |record| record.cpu_ns),
            "Read-backs and glFinish calls that stall",
            advice,
        );

        let compiles = self.select(
            |record| record.operation == Operation::Compile || record.compile_ns().is_some(),
            CallRecord::compile_ns,
        );
        let advice = "Link every program while loading, and draw with it once there, since drivers finish compiling at the first draw.";
        self.report("late-compile", compiles, "Shaders compiled in steady frames", advice);

        let uploads = self.select_by_longer(
            |record| record.operation == Operation::Upload && record.subject().texels > 0,
            CallRecord::own_cpu_ns,
        );
        let advice = "Upload while loading. For what must stream, send only what has changed, through a pixel buffer.";
        self.report("late-upload", uploads, "Textures uploaded in steady frames", advice);

        let changes = self.select_by_longer(|record| record.subject().has(Trait::ChangesUsed), |record| record.cpu_ns);
        let advice = "The driver must wait for the earlier draw or copy the object. Change it before its first use, orphan the buffer, or take turns between several.";
        self.report("changed-after-use", changes, "Textures or buffers changed after use in the same frame", advice);
    }

    fn submission(&mut self) {
        let clients = self.select(|record| record.subject().has(Trait::ClientArrays), CallRecord::own_cpu_ns);
        self.report(
            "client-arrays",
            clients,
            "Draws from client arrays",
            "The driver copies these vertices at every draw. Keep them in buffer objects.",
        );

        let immediate = self.select(|record| record.subject().has(Trait::Immediate), CallRecord::own_cpu_ns);
        self.report(
            "immediate-mode",
            immediate,
            "Draws in immediate mode",
            "Each vertex costs several calls. Put them in a buffer and draw it with one.",
        );

        let small = |count: Option<u64>, limit| count.is_some_and(|count| count <= limit);
        let tiny = self.select_by_longer(
            |record| small(record.pixels, TINY_PIXELS) && small(record.subject().vertices, TINY_VERTICES),
            CallRecord::own_cpu_ns,
        );
        if tiny.len() >= MANY_PER_FRAME * self.study.steady().len() {
            self.report(
                "tiny-draws",
                tiny,
                "Tiny draws",
                "Each costs more to issue than to draw. Merge those that share state, or use instancing.",
            );
        }

        let empty = self.select_by_longer(
            |record| record.pixels == Some(0) && !record.subject().has(Trait::SideEffects),
            CallRecord::own_cpu_ns,
        );
        self.report(
            "empty-draws",
            empty,
            "Draws that produce no pixels",
            "They are off screen or hidden. Cull them before they are issued.",
        );

        if let Some(census) = &self.study.profile.about.census
            && let share = census.redundant.total() as f64 / census.functions.values().sum::<u64>().max(1) as f64
            && share >= REDUNDANT_SHARE
        {
            let title = format!(
                "Redundant state changes: {} of all calls, most of them {}",
                Cell::Share(share),
                census.redundant.ranked()[0].0
            );
            let advice = "These set what is set already. Remember the state and skip them; glprof simplify shows what that saves.";
            self.add(
                "redundant-state",
                census.redundant.calls.iter().map(|call| (*call, None)).collect(),
                title,
                advice,
            );
        }
    }

    fn passes(&mut self) {
        let (study, catalog) = (self.study, &self.study.profile.catalog);
        let (mut overdrawn, mut worst, mut revisits) = (Vec::new(), (0, 0.0, ""), Vec::new());
        for passes in &study.passes[study.loading..] {
            let mut visited = FxHashSet::default();
            for pass in passes.iter().filter(|pass| pass.target.is_some()) {
                if !visited.insert(pass.target) && pass.records[0].operation == Operation::Draw {
                    revisits.push((pass.records[0].no, None));
                }
                let overdraw = pass.pixels().zip(pass.area(catalog)).map(|(pixels, area)| pixels as f64 / area as f64);
                if let Some(overdraw) = overdraw.filter(|overdraw| overdraw.is_finite() && *overdraw > HEAVY_OVERDRAW) {
                    // Only the layers past the limit are at fault.
                    let excess = |record| {
                        study.cost(record).map(|cost| (cost as f64 * (1.0 - HEAVY_OVERDRAW / overdraw)) as u64)
                    };
                    let start = overdrawn.len();
                    overdrawn.extend(
                        pass.records
                            .iter()
                            .filter(|record| record.pixels.is_some())
                            .map(|record| (record.no, excess(record))),
                    );
                    let cost: u64 = overdrawn[start..].iter().filter_map(|offence: &Offence| offence.1).sum();
                    if cost >= worst.0 {
                        worst = (cost, overdraw, &pass.identity);
                    }
                }
            }
        }
        let title = format!("Heavy overdraw: each pixel of \"{}\" is drawn up to {:.1} times", worst.2, worst.1);
        self.add(
            "overdraw",
            overdrawn,
            title,
            "Draw opaque things from front to back, and trim or merge large blended layers.",
        );
        let advice = "A tiled GPU stores the target and loads it again each time. Order the passes so that each target is drawn in one go.";
        self.report("target-revisited", revisits, "Render targets left and bound again", advice);

        let depth =
            |record: &CallRecord| Some(catalog.targets[record.subject().target? as usize].depth.as_ref()?.object);
        let resets = study.profile.records().filter(|record| record.subject().has(Trait::ResetsDepth));
        let reset: FxHashSet<_> =
            resets.filter(|record| depth(record).is_some() || record.subject().target.is_none()).map(depth).collect();
        // A reset whose target is not known may be of any.
        let stale = |record: &CallRecord| {
            record.subject().has(Trait::TestsDepth)
                && depth(record).is_some()
                && !reset.contains(&depth(record))
                && !reset.contains(&None)
        };
        let advice = "The test runs against old depth, and fast depth hardware stays off. Clear it each frame, or turn the test off.";
        self.report(
            "depth-not-cleared",
            self.select(stale, |_| None),
            "Draws that test a depth buffer that is never cleared",
            advice,
        );
    }

    fn textures(&mut self) {
        let textures = &self.study.profile.catalog.textures;
        let minifies = |record: &CallRecord| {
            let texture = record
                .subject()
                .texture
                .map(|index| &textures[index as usize])
                .filter(|_| record.subject().has(Trait::NoMipmaps));
            texture.zip(record.pixels).is_some_and(|(texture, pixels)| {
                let large = texture.size.width.min(texture.size.height) >= LEAST_MINIFIED_SIDE;
                texture.loaded && large && pixels > 0 && texture.size.area() / TEXELS_PER_PIXEL >= pixels
            })
        };
        let advice = "Unless it is an atlas, sampling it so sparsely misses the cache and shimmers. Generate mipmaps and use a mipmap filter.";
        self.report(
            "no-mipmaps",
            self.select(minifies, |record| record.gpu_ns),
            "Small draws with a large texture that has no mipmaps",
            advice,
        );

        let mut large: Vec<_> = textures
            .iter()
            .filter(|each| each.loaded && each.size.area() >= LARGE_TEXELS && !is_compressed(&each.format))
            .collect();
        large.sort_by_key(|texture| std::cmp::Reverse(self.study.texture_bytes(texture)));
        let bytes =
            Cell::Bytes(large.iter().map(|texture| self.study.texture_bytes(texture)).fold(0, u64::saturating_add));
        let title = format!("Large uncompressed textures: {}, with {bytes} in all", large.len());
        let advice = "BC, ETC2 or ASTC would take a quarter of the memory and bandwidth or less.";
        self.add("uncompressed", large.iter().map(|texture| (texture.call, None)).collect(), title, advice);
    }
}

/// From the costliest. Those without a measured cost come last.
pub fn findings(study: &Study) -> Vec<Finding> {
    let mut inspector = Inspector { study, findings: Vec::new() };
    if !study.steady().is_empty() {
        inspector.stalls_and_loads();
        inspector.submission();
        inspector.passes();
        inspector.textures();
        inspector.objects();
    }
    inspector.findings.sort_by(|one, other| other.cost_ns.unwrap_or(-1.0).total_cmp(&one.cost_ns.unwrap_or(-1.0)));
    inspector.findings
}

pub fn table(findings: &[Finding], places: &Places) -> Table {
    let row = |finding: &Finding| {
        let calls: Vec<_> = finding.calls.iter().map(u64::to_string).collect();
        vec![
            finding.rule.into(),
            finding.cost_ns.map_or(Cell::Missing, Cell::Time),
            finding.title.as_str().into(),
            calls.join(" ").into(),
            finding.advice.into(),
            finding.calls.first().and_then(|call| places.of(*call)).into(),
        ]
    };
    Table { rows: findings.iter().map(row).collect(), ..Table::new("rule per_frame_ns finding calls advice source") }
}
