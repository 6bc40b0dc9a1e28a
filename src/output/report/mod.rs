//! HTML pages that need nothing from anywhere else: the report, and a comparison.
//!
//! The templates escape all text, and the scripts put text into a page only as text.

mod calls;
pub mod comparison;
mod gallery;
mod grid;
pub mod no_work;
mod overview;
mod packing;
mod records;
mod subjects;
mod tables;

use std::collections::BTreeMap;
use std::thread;

use askama::Template;
pub use calls::CallNotes;
use calls::CallTexts;
use gallery::{Card, FramePictures};
use grid::Grid;
use overview::{Bar, Lead, Overview, Tile};
use records::Records;
use serde::Serialize;
use subjects::{Description, SubjectIndex};

use crate::analysis::checklist::{self, Finding};
use crate::analysis::highlights::Highlights;
use crate::analysis::table::Cell;
use crate::analysis::{Study, summary};
use crate::profile::{Photo, Shot, TrialResults};

const STYLE: &str = include_str!("web/page.css");
const SCRIPT: &str = concat!(
    include_str!("web/format.js"),
    include_str!("web/address.js"),
    include_str!("web/grid.js"),
    include_str!("web/pictures.js"),
    include_str!("web/records.js"),
    include_str!("web/plots.js"),
    include_str!("web/timeline.js"),
    include_str!("web/frame.js"),
    include_str!("web/subjects.js"),
    include_str!("web/gallery.js"),
    include_str!("web/page.js"),
);

/// What only the trace itself can give.
#[derive(Default)]
pub struct Illustrations {
    /// `None` if no replay took any.
    pub photos: Option<Vec<(Shot, Photo)>>,
    pub calls: CallTexts,
    pub trials: Option<TrialResults>,
    /// Why any of that is missing.
    pub notes: Vec<String>,
}

#[derive(Template)]
#[template(path = "page.html", config = "src/output/report/askama.toml")]
struct Page<'a> {
    title: &'a str,
    style: &'static str,
    script: &'static str,
    lead: Lead,
    tiles: Vec<Tile>,
    bars: Vec<(String, Vec<Bar>)>,
    findings: Vec<Finding>,
    notes: &'a [String],
    circumstances: Vec<String>,
    statistics: Vec<(&'static str, Cell)>,
    histogram: Vec<Bar>,
    data: String,
    pictures: String,
    functions: String,
}

/// What the script builds its views from.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    /// Quoted for a shell.
    trace: Option<String>,
    records: Records,
    subjects: BTreeMap<&'static str, Vec<Description<'a>>>,
    texture_sets: &'a [Vec<u32>],
    calls: &'a CallTexts,
    /// By phase.
    tables: BTreeMap<&'static str, Vec<Grid>>,
    grids: BTreeMap<&'static str, Grid>,
    frame_pictures: Vec<FramePictures>,
    gallery: Vec<Card>,
}

pub fn page(
    study: &Study,
    highlights: &Highlights,
    illustrations: &Illustrations,
) -> askama::Result<String> {
    let about = &study.profile.about;
    let subjects = SubjectIndex::of(study);
    let overview = Overview::new(study, &subjects, illustrations.trials.as_ref());
    let data = || Data {
        trace: shlex::try_quote(&about.trace.file).ok().map(String::from),
        records: Records::of(study, &subjects),
        subjects: subjects.described(highlights),
        texture_sets: &study.profile.catalog.texture_sets,
        calls: &illustrations.calls,
        tables: tables::by_phase(&subjects),
        grids: overview.grids(),
        frame_pictures: gallery::frames(highlights, &subjects),
        gallery: gallery::cards(highlights, &subjects),
    };
    let pack_functions = || {
        let indices = illustrations.calls.functions.iter();
        packing::bytes(&Vec::from_iter(
            indices.flat_map(|index| index.to_le_bytes()),
        ))
    };
    let (data, (findings, functions)) = thread::scope(|scope| {
        let rest = scope.spawn(|| (checklist::findings(study), pack_functions()));
        (packing::json(&data()), rest.join().expect("neither panics"))
    });
    packing::render(&Page {
        title: &about.trace.file,
        style: STYLE,
        script: SCRIPT,
        lead: overview.lead(highlights, &findings),
        tiles: overview.tiles(),
        bars: overview.shares(),
        findings,
        notes: &illustrations.notes,
        circumstances: summary::circumstances(study).lines().to_vec(),
        statistics: overview.statistics(),
        histogram: overview.histogram(),
        data,
        pictures: gallery::pictures(highlights, illustrations.photos.as_deref()),
        functions,
    })
}
