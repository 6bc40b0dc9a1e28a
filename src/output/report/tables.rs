//! The ranked tables of `summary`, with their main columns first and their names as links.

use std::collections::BTreeMap;

use super::grid::Grid;
use super::subjects::SubjectIndex;
use crate::analysis::rollup::{By, Phase, Rollup};
use crate::analysis::table::{Cell, Table};
use crate::profile::Detail;

const ROWS: usize = 500;
const MAIN_COLUMNS: &str =
    "name total_ns share inclusive_ns count worst_call worst_ns pixels per_pixel_ns overdraw size";

/// A table with the names that the report uses, and the link for each row.
pub fn ranked(
    subjects: &SubjectIndex,
    phase: Phase,
    by: By,
    top: usize,
) -> (Table, Vec<Option<String>>) {
    let table = Rollup::new(subjects.study, phase, top).table(by);
    let main = MAIN_COLUMNS
        .split(' ')
        .filter(|column| table.position(column).is_some());
    let others = table
        .columns
        .iter()
        .map(String::as_str)
        .filter(|column| !MAIN_COLUMNS.split(' ').any(|main| main == *column));
    let columns = main.chain(others).collect::<Vec<_>>().join(" ");
    let mut table = table.select(&columns);
    let call_column = table.position("worst_call").or(table.position("call"));
    let mut links = Vec::new();
    for row in &mut table.rows {
        let name = row[0].to_string();
        if let Some(name) = subjects.pass_name(&name).filter(|_| by == By::Pass) {
            row[0] = name.into();
        }
        let is_mixture = name.starts_with('(') && (by != By::Pass || name.ends_with(" others)"));
        links.push(match call_column.map(|column| &row[column]) {
            Some(&Cell::Id(call)) => {
                let subject = subjects
                    .record(call)
                    .and_then(|record| subjects.of_record(by, record));
                let phase = if phase == Phase::Loading {
                    "&phase=loading"
                } else {
                    ""
                };
                let link = subject
                    .filter(|_| !is_mixture)
                    .map(|(kind, number)| format!("#{kind}={number}{phase}"));
                link.or(Some(format!("#call={call}")))
            }
            _ => None,
        });
    }
    (table, links)
}

pub fn by_phase(subjects: &SubjectIndex) -> BTreeMap<&'static str, Vec<Grid>> {
    let study = subjects.study;
    let profile = study.profile;
    let has_draws = profile.about.detail >= Detail::Draw;
    let tables = [
        (
            "passes",
            "Passes",
            By::Pass,
            profile.about.detail >= Detail::Pass,
        ),
        (
            "programs",
            "Programs",
            By::Program,
            has_draws && !profile.catalog.programs.is_empty(),
        ),
        (
            "textures",
            "Textures",
            By::Texture,
            has_draws && !profile.catalog.textures.is_empty(),
        ),
        (
            "source",
            "Source lines",
            By::Source,
            has_draws && !profile.about.places.is_empty(),
        ),
        (
            "groups",
            "Groups",
            By::Group,
            has_draws && !profile.catalog.groups.is_empty(),
        ),
        ("functions", "Functions", By::Function, has_draws),
        ("operations", "Operations", By::Operation, has_draws),
        (
            "memory",
            "Memory",
            By::Resource,
            profile.about.resources.is_some(),
        ),
    ];
    let grids = |phase| {
        let grid = |&(key, title, by, _)| {
            let (table, links) = ranked(subjects, phase, by, ROWS);
            Grid::new(key, title, table).with_links(links)
        };
        tables.iter().filter(|table| table.3).map(grid).collect()
    };
    let phases = [("steady", Phase::Steady), ("loading", Phase::Loading)];
    phases
        .into_iter()
        .filter(|(_, phase)| !phase.frames(study).is_empty())
        .map(|(key, phase)| (key, grids(phase)))
        .collect()
}
