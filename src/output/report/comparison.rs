//! The page for a comparison of one trace, or of a suite.

use askama::Template;

use super::grid::Grid;
use super::{STYLE, packing};
use crate::analysis::compare::{Comparison, Verdict};
use crate::analysis::table::Section;
use crate::profile::{Photo, file_name};

const SCRIPT: &str = concat!(
    include_str!("web/format.js"),
    include_str!("web/address.js"),
    include_str!("web/grid.js"),
    include_str!("web/pictures.js"),
    include_str!("web/comparison.js"),
);
const SIDES: [&str; 3] = ["before", "after", "difference"];
/// The plot reaches at least this far each way.
const LEAST_REACH: f64 = 0.02;

/// What the page shows of one trace.
pub struct Entry {
    name: String,
    verdict: String,
    headline: String,
    lines: Vec<String>,
    /// The least, the likeliest and the most, if the sides are comparable.
    change: Option<[f64; 3]>,
    tables: Vec<Section>,
    photos: Vec<(u64, [Option<Photo>; 3])>,
}

#[derive(Template)]
#[template(path = "comparison.html", config = "src/output/report/askama.toml")]
struct Page<'a> {
    title: &'a str,
    style: &'static str,
    script: &'static str,
    entries: &'a [Entry],
    /// How many entries have each verdict, in words.
    tally: String,
    threshold: Option<f64>,
    reach: f64,
    data: String,
    pictures: String,
}

impl Entry {
    pub fn of(name: String, comparison: &Comparison, top: usize) -> Self {
        let mut tables = comparison.sections(top);
        let facts = tables.remove(0);
        let driver_files = || {
            comparison
                .before
                .about
                .driver_files
                .iter()
                .chain(&comparison.after.about.driver_files)
        };
        let without_paths = |line: &String| {
            driver_files().fold(line.clone(), |line, path| {
                line.replace(path, file_name(path))
            })
        };
        Self {
            name,
            verdict: comparison
                .verdict()
                .map_or(comparison.direction(), Verdict::name)
                .to_lowercase(),
            headline: comparison.in_brief(),
            lines: facts.lines()[1..].iter().map(without_paths).collect(),
            change: Some(comparison.change())
                .filter(|change| comparison.mismatches().is_empty() && change[1].is_finite()),
            tables,
            photos: comparison.changes.photos.clone(),
        }
    }

    pub fn not_compared(name: String, verdict: &str, reason: String) -> Self {
        Self {
            name,
            verdict: verdict.into(),
            headline: reason,
            lines: Vec::new(),
            change: None,
            tables: Vec::new(),
            photos: Vec::new(),
        }
    }
}

impl Page<'_> {
    /// Where a change lies across the plot, in percent. An interval without bounds fills it.
    fn across(&self, change: &f64) -> String {
        format!(
            "{:.2}",
            50.0 + 50.0 * (change / self.reach).clamp(-1.0, 1.0)
        )
    }
}

/// `threshold` is the regression that fails.
pub fn page(title: &str, entries: &[Entry], threshold: Option<f64>) -> askama::Result<String> {
    let grids = entries.iter().enumerate().map(|(index, entry)| {
        let grid = |section: &Section| {
            let table = section
                .clone()
                .into_table()
                .filter(|table| !table.rows.is_empty())?;
            Some(
                Grid::new(format!("{}{index}", section.key), &section.title, table).without_links(),
            )
        };
        entry.tables.iter().filter_map(grid).collect::<Vec<_>>()
    });
    let pictures = entries.iter().enumerate().flat_map(|(index, entry)| {
        entry.photos.iter().flat_map(move |(frame, photos)| {
            SIDES.iter().zip(photos).map(move |(side, photo)| {
                (
                    format!("{index}-{frame}-{side}"),
                    photo.as_ref().ok_or("The two differ in size"),
                )
            })
        })
    });
    let mut verdicts: Vec<_> = entries.iter().map(|entry| entry.verdict.as_str()).collect();
    verdicts.sort_unstable();
    let tally: Vec<_> = verdicts
        .chunk_by(|one, other| one == other)
        .map(|same| format!("{} {}", same.len(), same[0]))
        .collect();
    let plotted = entries
        .iter()
        .filter_map(|entry| entry.change)
        .flatten()
        .chain(threshold)
        .filter(|change| change.is_finite());
    packing::render(&Page {
        title,
        style: STYLE,
        script: SCRIPT,
        entries,
        tally: tally.join(", "),
        threshold,
        reach: 1.1 * plotted.map(f64::abs).fold(LEAST_REACH, f64::max),
        data: packing::json(&grids.collect::<Vec<_>>()),
        pictures: packing::pictures(pictures),
    })
}
