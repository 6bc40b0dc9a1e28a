//! The report: one HTML page that needs nothing from anywhere else.
//!
//! The template escapes all text, and the script puts text into the page only as text.

mod cards;
pub mod no_work;
mod timeline;

use std::collections::BTreeMap;
use std::path::Path;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use cards::{Bar, Builder, Card, FrameView, Tile};

use crate::analysis::checklist::{self, Finding};
use crate::analysis::highlights::Highlights;
use crate::analysis::rollup::{By, Phase, Rollup};
use crate::analysis::table::{Body, Cell, Table, heading};
use crate::analysis::{Study, summary};
use crate::gl::{Picture, Source};
use crate::profile::{Detail, Photo};

const STYLE: &str = include_str!("page.css");
const TABLE_ROWS: usize = 300;
const HITCH_ROWS: usize = 8;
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
    programs: Vec<(u32, &'a str, &'a [Source])>,
    targets: Vec<Card>,
    textures: Vec<Card>,
    textures_note: String,
    data: String,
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

pub fn page(study: &Study, highlights: &Highlights, illustrations: &Illustrations) -> Result<String, askama::Error> {
    let images = illustrations.photos.iter().filter_map(|photo| Some((photo.shot, jpeg(&photo.picture)?))).collect();
    let builder = Builder { study, highlights, calls: &illustrations.calls, images };
    let (profile, rollup) = (study.profile, Rollup::new(study, Phase::All, TABLE_ROWS));
    let (second, by) =
        if profile.catalog.is_fixed_function() { ("Textures", By::Texture) } else { ("Programs", By::Program) };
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
    let mean_frame =
        study.steady().iter().map(|frame| study.whole_ns(frame) as f64).sum::<f64>() / study.steady().len() as f64;
    let with_cost = |finding: Finding| {
        let cost = finding
            .spent
            .as_ref()
            .map(|spent| (Cell::Time(spent.per_frame_ns), Cell::Share(spent.per_frame_ns / mean_frame)));
        (finding, cost)
    };
    let hitches = summary::hitch_table(study, HITCH_ROWS);
    let loaded = || profile.catalog.textures.iter().filter(|texture| texture.loaded);
    Page {
        title: Path::new(&profile.about.trace.file).file_name().unwrap_or_default().to_string_lossy().into_owned(),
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
            Cell::Bytes(loaded().map(|texture| study.texture_bytes(texture)).fold(0, u64::saturating_add))
        ),
        data: timeline::packed(study),
    }
    .render()
}
