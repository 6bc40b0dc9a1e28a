//! Counters over several records, and time split by shader stage.

use crate::analysis::Study;
use crate::analysis::table::Cell;
use crate::gl::{Counter, CounterUnit, Stage};
use crate::profile::CallRecord;

/// The stages that cycles can be counted for, with the names that Intel has for each.
const STAGES: [(Stage, &[&str]); 6] = [
    (Stage::Vertex, &["VS"]),
    (Stage::TessControl, &["TCS", "HS"]),
    (Stage::TessEvaluation, &["TES", "DS"]),
    (Stage::Geometry, &["GS"]),
    (Stage::Fragment, &["FS", "PS"]),
    (Stage::Compute, &["CS"]),
];

/// A stage, with the indices of its counters of active and of stalled cycles.
type StageCounters = (Stage, [usize; 2]);

pub(super) fn counter_total(
    study: &Study,
    records: &[&CallRecord],
    index: usize,
    counter: &Counter,
) -> Cell {
    let values = records
        .iter()
        .filter_map(|record| Some((record.counter(index)?, study.cost(record).unwrap_or(1))));
    match counter.total(values) {
        None => Cell::Missing,
        Some(total) if counter.unit == CounterUnit::Count => Cell::Count(total as u64),
        Some(total) => Cell::Number(total),
    }
}

/// Each record's time is split in proportion to its stages' active and stalled cycles.
pub(super) fn stage_time(
    study: &Study,
    records: &[&CallRecord],
    stages: &[StageCounters],
    stage: usize,
) -> Cell {
    let part = |record: &&CallRecord| {
        // The time of a stage that is not counted would go to the others.
        let sources = record.subject().program.map_or(&[][..], |index| {
            &study.profile.catalog.programs[index as usize].sources
        });
        if !sources
            .iter()
            .all(|source| stages.iter().any(|(counted, _)| *counted == source.stage))
        {
            return None;
        }
        let cycles = |stage: &StageCounters| {
            stage
                .1
                .iter()
                .map(|index| record.counter(*index))
                .sum::<Option<f64>>()
        };
        let all = stages
            .iter()
            .map(cycles)
            .sum::<Option<f64>>()
            .filter(|all| *all > 0.0)?;
        Some(study.cost(record)? as f64 * cycles(&stages[stage])? / all)
    };
    records
        .iter()
        .filter_map(part)
        .reduce(|sum, next| sum + next)
        .map_or(Cell::Missing, Cell::Time)
}

/// Other counters with a stage in their name, such as `HS Stall`, count the fixed units around the
/// shaders.
pub(super) fn stage_counters(counters: &[Counter]) -> Vec<StageCounters> {
    let find = |names: &[&str], state: &str| {
        counters.iter().position(|counter| {
            names
                .iter()
                .any(|name| counter.name == format!("{name} EU {state}"))
        })
    };
    let found: Vec<_> = STAGES
        .into_iter()
        .filter_map(|(stage, names)| Some((stage, [find(names, "Active")?, find(names, "Stall")?])))
        .collect();
    let has = |wanted| found.iter().any(|(stage, _)| *stage == wanted);
    if has(Stage::Vertex) && has(Stage::Fragment) {
        found
    } else {
        Vec::new()
    }
}
