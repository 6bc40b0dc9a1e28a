//! The report: one HTML page that needs nothing from anywhere else.
//!
//! The template escapes all text, and the script puts text into the page only as text.

pub mod no_work;
mod timeline;

use std::collections::BTreeMap;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::analysis::checklist::{self, Finding};
use crate::analysis::highlights::{Highlight, Highlights};
use crate::analysis::rollup::{By, Rollup};
use crate::analysis::table::{Body, Cell, Section, Table, counted, heading};
use crate::analysis::{Study, formats, summary, target_bytes, target_name, texture_bytes, texture_name};
use crate::gl::Picture;
use crate::profile::{Detail, Photo, Shot};
use crate::replay::Operation;

const STYLE: &str = include_str!("page.css");
const TABLE_ROWS: usize = 300;
const HISTOGRAM_ROWS: usize = 14;
const HITCH_ROWS: usize = 8;
const BAR_PARTS: usize = 6;
/// A smaller draw would be lost in a thumbnail.
const VISIBLE_PIXELS: u64 = 10_000;
const JPEG_QUALITY: u8 = 85;

/// What only the trace itself can give.
#[derive(Default)]
pub struct Illustrations {
    pub photos: Vec<Photo>,
    /// The text of some calls.
    pub calls: BTreeMap<u64, String>,
}

#[derive(Template)]
#[template(path = "page.html", config = "src/output/report/askama.toml")]
struct Page<'a> {
    title: String,
    style: &'static str,
    script: &'static str,
    circumstances: Vec<String>,
    tiles: Vec<Tile>,
    lead: Option<Card>,
    bars: Vec<(&'static str, Vec<Bar>)>,
    findings: Vec<(Finding, Option<(Cell, Cell)>)>,
    hitches: Option<Grid>,
    statistics: Vec<(&'static str, Cell)>,
    histogram: Vec<Bar>,
    frames: Vec<FrameView>,
    tables: Vec<Grid>,
    programs: Vec<(u32, &'a str, &'a [crate::gl::Source])>,
    targets: Vec<Card>,
    textures: Vec<Card>,
    textures_note: String,
    data: String,
}

struct Tile {
    label: &'static str,
    value: String,
    note: String,
}

struct Bar {
    name: String,
    value: String,
    /// From 0 to 100.
    width: f64,
}

#[derive(Default)]
struct Card {
    /// A JPEG in base 64.
    image: Option<String>,
    title: String,
    lines: Vec<String>,
    code: Option<String>,
}

struct FrameView {
    number: u64,
    reason: &'static str,
    card: Card,
    passes: Vec<Card>,
    draws: Vec<Card>,
}

struct Grid {
    key: &'static str,
    title: String,
    /// Each heading, and whether its column is text.
    columns: Vec<(String, bool)>,
    /// Each cell as shown, and the number that it sorts by.
    rows: Vec<Vec<(String, Option<f64>)>>,
}

impl Grid {
    fn new(key: &'static str, title: impl Into<String>, table: Table) -> Self {
        let table = table.compact();
        let columns = table.columns.iter().enumerate().map(|(index, column)| (heading(column), table.is_text(index)));
        let rows = table.rows.iter().map(|row| row.iter().map(|cell| (cell.to_string(), cell.number())).collect());
        Self { key, title: title.into(), columns: columns.collect(), rows: rows.collect() }
    }
}

fn jpeg(picture: &Picture) -> Option<String> {
    let (mut file, size) = (Vec::new(), picture.size);
    jpeg_encoder::Encoder::new(&mut file, JPEG_QUALITY)
        .encode(&picture.rgba, size.width as u16, size.height as u16, jpeg_encoder::ColorType::Rgba)
        .ok()?;
    Some(BASE64_STANDARD.encode(file))
}

struct Builder<'a> {
    study: &'a Study<'a>,
    highlights: &'a Highlights<'a>,
    calls: &'a BTreeMap<u64, String>,
    images: BTreeMap<Shot, String>,
}

fn fact(section: &Section, key: &str) -> Cell {
    let Body::Facts { values, .. } = &section.body else { return Cell::Missing };
    values.iter().find(|value| value.0 == key).map_or(Cell::Missing, |value| value.1.clone())
}

impl Builder<'_> {
    fn image(&self, shot: Option<Shot>) -> Option<String> {
        self.images.get(&shot?).cloned()
    }

    fn tiles(&self) -> Vec<Tile> {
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
    fn shares(&self, by: By) -> Vec<Bar> {
        let table = Rollup::steady(self.study, BAR_PARTS).table(by).select("name share");
        let bar = |row: &Vec<Cell>| {
            Some(Bar { name: row[0].to_string(), value: row[1].to_string(), width: 100.0 * row[1].number()? })
        };
        table.rows.iter().filter_map(bar).filter(|bar| bar.width >= 0.05).collect()
    }

    /// The one thing that costs most, with a picture of a draw of it where there is one.
    fn lead(&self, by: By) -> Option<Card> {
        let table = Rollup::steady(self.study, 1).table(by).select("name share total_ns count per_pixel_ns");
        let [name, share, total, count, per_pixel] = &table.rows.first()?[..] else { return None };
        let frames = self.study.steady().len() as f64;
        let catalog = &self.study.profile.catalog;
        let is_of_it = |record: &&&crate::profile::CallRecord| match by {
            By::Texture => record
                .subject
                .and_then(|subject| subject.texture)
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
        let mut lines = vec![format!("{time} of each frame, in {}", counted(calls, "call"))];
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
                .map(|record| format!("glprof explain {} --call {}", self.study.profile.about.trace.file, record.no)),
        })
    }

    fn statistics(&self) -> Vec<(&'static str, Cell)> {
        let profile = self.study.profile;
        let subjects = || profile.records().filter_map(|record| record.subject);
        let draws =
            || profile.records().filter(|record| record.operation == Operation::Draw && record.pass_calls().is_none());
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

    fn histogram(&self) -> Vec<Bar> {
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

    fn frame(&self, highlight: &Highlight) -> FrameView {
        let (study, frame) = (self.study, &self.study.profile.frames[highlight.index]);
        let cost = |time: Option<u64>| {
            format!("{}, {} of the frame's work", Cell::time(time), Cell::ratio(Cell::Share, time, study.busy(frame)))
        };
        let pictured = |pass: &&crate::analysis::Pass| {
            pass.shot().is_some_and(|shot| self.highlights.shots.wanted.contains(&shot))
        };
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
            lines: vec![cost(study.cost(record)), format!("{} pixels", Cell::count(record.pixels))],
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

    fn targets(&self) -> Vec<Card> {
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

    fn textures(&self) -> Vec<Card> {
        let textures = self.highlights.textures.iter().map(|index| &self.study.profile.catalog.textures[*index]);
        let card = |texture| Card {
            title: texture_name(texture),
            image: self.image(Some(Shot::Texture(texture.call))),
            lines: vec![
                format!("{} {}", texture.size, texture.format),
                format!("{}{}", Cell::Bytes(texture_bytes(texture)), if texture.mipmapped { ", mipmaps" } else { "" }),
            ],
            code: None,
        };
        textures.map(card).collect()
    }
}

pub fn page(study: &Study, highlights: &Highlights, illustrations: &Illustrations) -> Result<String, askama::Error> {
    let images = illustrations.photos.iter().filter_map(|photo| Some((photo.shot, jpeg(&photo.picture)?))).collect();
    let builder = Builder { study, highlights, calls: &illustrations.calls, images };
    let (profile, rollup) = (study.profile, Rollup::all(study, TABLE_ROWS));
    let by_texture = profile.catalog.programs.is_empty() && !profile.catalog.textures.is_empty();
    let (second, by) = if by_texture { ("Textures", By::Texture) } else { ("Programs", By::Program) };
    let has = |least: Detail| profile.about.detail >= least;
    let tables = [
        ("passes", "Passes", By::Pass),
        ("programs", "Programs", By::Program),
        ("operations", "Operations", By::Operation),
        ("functions", "Functions", By::Function),
        ("textures", "Textures", By::Texture),
        ("groups", "Groups", By::Group),
        ("draws", "Draws", By::Draw),
    ];
    let tables = tables.into_iter().filter(|table| has(if table.2 == By::Pass { Detail::Pass } else { Detail::Draw }));
    let mean_frame = study
        .steady()
        .iter()
        .map(|frame| frame.totals.true_ns().max(study.busy(frame).unwrap_or(0)) as f64)
        .sum::<f64>()
        / study.steady().len() as f64;
    let with_cost = |finding: Finding| {
        let cost = finding.cost_ns.map(|cost| (Cell::Time(cost), Cell::Share((cost / mean_frame).min(1.0))));
        (finding, cost)
    };
    let hitches = summary::hitch_table(study, HITCH_ROWS);
    let loaded = || profile.catalog.textures.iter().filter(|texture| texture.loaded);
    Page {
        title: std::path::Path::new(&profile.about.trace.file)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        style: STYLE,
        script: concat!(
            include_str!("format.js"),
            include_str!("plots.js"),
            include_str!("timeline.js"),
            include_str!("page.js")
        ),
        circumstances: if let Body::Facts { lines, .. } = summary::circumstances(study).body {
            lines
        } else {
            Vec::new()
        },
        tiles: builder.tiles(),
        lead: builder.lead(by).filter(|_| has(Detail::Draw)),
        bars: [("Passes", By::Pass, Detail::Pass), (second, by, Detail::Draw)]
            .into_iter()
            .filter(|bar| has(bar.2))
            .map(|bar| (bar.0, builder.shares(bar.1)))
            .collect(),
        findings: checklist::findings(study).into_iter().map(with_cost).collect(),
        hitches: match hitches.body {
            Body::Table(table) if !table.rows.is_empty() => Some(Grid::new("hitches", hitches.title, table)),
            _ => None,
        },
        statistics: builder.statistics(),
        histogram: builder.histogram(),
        frames: highlights.frames.iter().map(|highlight| builder.frame(highlight)).collect(),
        tables: tables.map(|(key, title, by)| Grid::new(key, title, rollup.table(by))).collect(),
        programs: profile
            .catalog
            .programs
            .iter()
            .zip(&study.program_names)
            .map(|(program, name)| (program.number, name.as_str(), &program.sources[..]))
            .take(TABLE_ROWS)
            .collect(),
        targets: builder.targets(),
        textures: builder.textures(),
        textures_note: format!(
            "The largest {} of {}, which take about {} in all.",
            highlights.textures.len(),
            loaded().count(),
            Cell::Bytes(loaded().map(texture_bytes).fold(0, u64::saturating_add))
        ),
        data: timeline::packed(study),
    }
    .render()
}
