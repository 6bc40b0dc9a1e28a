//! The report's tiles, bars and cards, as text and pictures for the template.

use std::collections::BTreeMap;

use super::TABLE_ROWS;
use crate::analysis::highlights::{Highlight, Highlights};
use crate::analysis::rollup::{By, Phase, Rollup};
use crate::analysis::table::{Body, Cell, Section, counted};
use crate::analysis::{Pass, Study, formats, summary, target_bytes, target_name, texture_name};
use crate::profile::{CallRecord, Detail, Shot};

const HISTOGRAM_ROWS: usize = 14;
const BAR_PARTS: usize = 6;
/// A smaller draw would be lost in a thumbnail.
const VISIBLE_PIXELS: u64 = 10_000;

pub(super) struct Tile {
    pub label: &'static str,
    pub value: String,
    pub note: String,
}

pub(super) struct Bar {
    pub name: String,
    pub value: String,
    /// From 0 to 100.
    pub width: f64,
}

#[derive(Default)]
pub(super) struct Card {
    /// A JPEG in base 64.
    pub image: Option<String>,
    pub title: String,
    pub lines: Vec<String>,
    pub code: Option<String>,
}

pub(super) struct FrameView {
    pub number: u64,
    pub reason: &'static str,
    pub card: Card,
    pub passes: Vec<Card>,
    pub draws: Vec<Card>,
}

pub(super) struct Builder<'a> {
    pub study: &'a Study<'a>,
    pub highlights: &'a Highlights<'a>,
    pub calls: &'a BTreeMap<u64, String>,
    pub images: BTreeMap<Shot, String>,
}

fn fact(section: &Section, key: &str) -> Cell {
    let Body::Facts { values, .. } = &section.body else { return Cell::Missing };
    values.iter().find(|value| value.0 == key).map_or(Cell::Missing, |value| value.1.clone())
}

impl Builder<'_> {
    fn image(&self, shot: Option<Shot>) -> Option<String> {
        self.images.get(&shot?).cloned()
    }

    pub fn tiles(&self) -> Vec<Tile> {
        let times = summary::frame_times(self.study);
        let get = |key| fact(&times, key);
        let rate = get("median_ns").number().map_or(Cell::Missing, |time| Cell::Number(1e9 / time.max(1.0)));
        vec![
            Tile {
                label: "Median frame",
                value: get("median_ns").to_string(),
                note: format!("{rate} frames a second"),
            },
            Tile {
                label: "Slowest 1%",
                value: get("p99_ns").to_string(),
                note: format!("p95 {}, worst {}", get("p95_ns"), get("worst_ns")),
            },
            Tile {
                label: "Bound by",
                value: get("bound_by").to_string().to_uppercase(),
                note: format!("GPU busy {}, idle {}", get("gpu_busy"), get("gpu_idle")),
            },
            Tile {
                label: "Steady frames",
                value: get("steady_frames").to_string(),
                note: format!("after {} loading ({})", get("loading_frames"), get("loading_ns")),
            },
        ]
    }

    /// Where the steady frames' time goes.
    pub fn shares(&self, by: By) -> Vec<Bar> {
        let table = Rollup::new(self.study, Phase::Steady, BAR_PARTS).table(by).select("name share");
        let bar = |row: &Vec<Cell>| {
            Some(Bar { name: row[0].to_string(), value: row[1].to_string(), width: 100.0 * row[1].number()? })
        };
        table.rows.iter().filter_map(bar).filter(|bar| bar.width >= 0.05).collect()
    }

    /// The one thing that costs most, with a picture of a draw of it where there is one.
    pub fn lead(&self, by: By) -> Option<Card> {
        let table =
            Rollup::new(self.study, Phase::Steady, 1).table(by).select("name share total_ns count per_pixel_ns");
        let [name, share, total, count, per_pixel] = &table.rows.first()?[..] else { return None };
        let frames = self.study.steady().len() as f64;
        let catalog = &self.study.profile.catalog;
        let is_of_it = |record: &&&CallRecord| match by {
            By::Texture => record
                .subject()
                .texture
                .is_some_and(|index| texture_name(&catalog.textures[index as usize]) == name.to_string()),
            _ => self.study.program_name(record) == name.to_string(),
        };
        let example = self.highlights.frames.iter().flat_map(|frame| &frame.draws).find(is_of_it);
        let typical = self
            .highlights
            .frames
            .first()
            .map(|frame| Shot::Frame(self.study.profile.frames[frame.index].totals.frame));
        let what = match (name.to_string(), by) {
            (name, _) if name.starts_with('(') => format!("Work in the row {name}"),
            (name, By::Texture) => format!("Drawing with {name}"),
            (name, _) => format!("The program {name}"),
        };
        let (time, calls) = (Cell::Time(total.number()? / frames), Cell::Number(count.number()? / frames));
        let frame = if self.study.has_one_time_line() { "frame" } else { "frame that measuring slowed" };
        let mut lines = vec![format!("{time} of each {frame}, in {}", counted(calls, "call"))];
        lines.extend(per_pixel.number().map(|_| format!("{per_pixel} for each pixel")));
        Some(Card {
            image: self
                .image(
                    example
                        .filter(|record| record.pixels >= Some(VISIBLE_PIXELS))
                        .map(|record| Shot::Change(record.no)),
                )
                .or_else(|| self.image(typical)),
            title: format!(
                "{what} takes {share} of the {} time",
                if self.study.profile.about.measures.gpu { "GPU's" } else { "CPU's" }
            ),
            lines,
            code: example
                .zip(shlex::try_quote(&self.study.profile.about.trace.file).ok())
                .map(|(record, file)| format!("glprof explain {file} --call {}", record.no)),
        })
    }

    pub fn statistics(&self) -> Vec<(&'static str, Cell)> {
        let profile = self.study.profile;
        let subjects = || profile.records().filter_map(|record| record.subject);
        let draws = || profile.records().filter(|record| record.is_draw());
        let counted = |count: usize| Cell::Count(count as u64);
        let mut statistics = vec![
            ("Program", profile.about.trace.program.as_deref().map_or(Cell::Missing, Cell::from)),
            ("File", profile.about.trace.file_bytes.map_or(Cell::Missing, Cell::Bytes)),
            ("Frames", counted(profile.frames.len())),
            ("Calls", Cell::Count(profile.frames.iter().map(|frame| frame.totals.calls).fold(0, u64::saturating_add))),
        ];
        if profile.about.detail >= Detail::Draw {
            statistics.extend([
                ("Draws", counted(draws().count())),
                (
                    "Triangles",
                    Cell::count(subjects().filter_map(|subject| subject.triangles).reduce(u64::saturating_add)),
                ),
                ("Pixels", Cell::count(draws().filter_map(|record| record.pixels).reduce(u64::saturating_add))),
                ("Programs", counted(profile.catalog.programs.len())),
                ("Render targets", counted(profile.catalog.targets.len())),
                ("Textures", counted(profile.catalog.textures.len())),
            ]);
        }
        statistics
    }

    pub fn histogram(&self) -> Vec<Bar> {
        let mut functions: Vec<_> =
            self.study.profile.about.census.iter().flat_map(|census| &census.functions).collect();
        functions.sort_by_key(|function| std::cmp::Reverse(function.1));
        let most = functions.first().map_or(1, |function| *function.1) as f64;
        let bar = |(name, count): (&String, &u64)| Bar {
            name: name.clone(),
            value: Cell::Count(*count).to_string(),
            width: 100.0 * *count as f64 / most,
        };
        functions.into_iter().take(HISTOGRAM_ROWS).map(bar).collect()
    }

    pub fn frame(&self, highlight: &Highlight) -> FrameView {
        let (study, frame) = (self.study, &self.study.profile.frames[highlight.index]);
        let cost = |time: Option<u64>| {
            format!("{}, {} of the frame's work", Cell::time(time), Cell::ratio(Cell::Share, time, study.busy(frame)))
        };
        let pictured = |pass: &&Pass| pass.shot().is_some_and(|shot| self.highlights.shots.wanted.contains(&shot));
        let passes = study.passes[highlight.index].iter().filter(pictured).map(|pass| Card {
            image: self.image(pass.shot()),
            title: pass.identity.clone(),
            lines: vec![
                cost(pass.records.iter().filter_map(|record| study.cost(record)).reduce(u64::saturating_add)),
                format!(
                    "{} calls, overdraw {}",
                    pass.records.len(),
                    Cell::ratio(Cell::Number, pass.pixels(), pass.area(&study.profile.catalog))
                ),
            ],
            code: None,
        });
        let draws = highlight.draws.iter().map(|record| Card {
            image: self.image(Some(Shot::Change(record.no))),
            title: format!("Call {}: {}", record.no, study.program_name(record)),
            lines: vec![
                cost(study.cost(record)) + if record.gpu_shared { " (its share of a span)" } else { "" },
                format!("{} pixels", Cell::count(record.pixels)),
            ],
            code: Some(self.calls.get(&record.no).cloned().unwrap_or_else(|| record.name().into())),
        });
        let number = frame.totals.frame;
        let card = Card {
            image: self.image(Some(Shot::Frame(number))),
            title: format!("Frame {number}"),
            lines: vec![Cell::time(Some(frame.totals.true_ns())).to_string()],
            code: None,
        };
        FrameView { number, reason: highlight.reason, card, passes: passes.collect(), draws: draws.collect() }
    }

    pub fn targets(&self) -> Vec<Card> {
        let passes = || self.highlights.frames.iter().flat_map(|frame| self.study.passes[frame.index].iter().rev());
        let card = |(target, index)| Card {
            image: passes().filter(|pass| pass.target == Some(index)).find_map(|pass| self.image(pass.shot())),
            title: target_name(target),
            lines: vec![
                format!("{} {}", target.size, formats(target)),
                format!("{}, {}x", Cell::Bytes(target_bytes(target)), target.samples.max(1)),
            ],
            code: None,
        };
        let mut cards: Vec<_> = self.study.profile.catalog.targets.iter().zip(0..).map(card).collect();
        cards.sort_by_key(|card| card.image.is_none());
        cards.truncate(TABLE_ROWS);
        cards
    }

    pub fn textures(&self) -> Vec<Card> {
        let textures = self.highlights.textures.iter().map(|index| &self.study.profile.catalog.textures[*index]);
        let card = |texture| Card {
            title: texture_name(texture),
            image: self.image(Some(Shot::Texture(texture.call))),
            lines: vec![
                format!("{} {}", texture.size, texture.format),
                format!(
                    "{}{}",
                    Cell::Bytes(self.study.texture_bytes(texture)),
                    if texture.mipmapped { ", mipmaps" } else { "" }
                ),
            ],
            code: None,
        };
        textures.map(card).collect()
    }
}
