//! Counters over several records, and time split by shader stage.

use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::Study;
use crate::analysis::table::Cell;
use crate::gl::{Counter, CounterUnit};
use crate::profile::CallRecord;

/// The stages that cycles can be counted for, with the names that drivers have for each.
const STAGES: [(&str, &str); 6] = [
    ("vertex", "vs|vertex"),
    ("tess_control", "hs|tcs|hull"),
    ("tess_evaluation", "ds|tes|domain"),
    ("geometry", "gs|geometry"),
    ("fragment", "fs|ps|fragment|pixel"),
    ("compute", "cs|compute"),
];

pub(super) fn counter_total(study: &Study, records: &[&CallRecord], index: usize, counter: &Counter) -> Cell {
    let values = records.iter().filter_map(|record| Some((record.counter(index)?, study.cost(record).unwrap_or(1))));
    match counter.total(values) {
        None => Cell::Missing,
        Some(total) if counter.unit == CounterUnit::Count => Cell::Count(total as u64),
        Some(total) => Cell::Number(total),
    }
}

/// Each record's time is split in proportion to its stages' active and stalled cycles.
pub(super) fn stage_time(study: &Study, records: &[&CallRecord], stages: &[(&str, Vec<usize>)], stage: usize) -> Cell {
    let part = |record: &&CallRecord| {
        let cycles =
            |stage: &(&str, Vec<usize>)| stage.1.iter().map(|index| record.counter(*index)).sum::<Option<f64>>();
        let all = stages.iter().map(cycles).sum::<Option<f64>>().filter(|all| *all > 0.0)?;
        Some(study.cost(record)? as f64 * cycles(&stages[stage])? / all)
    };
    records.iter().filter_map(part).reduce(|sum, next| sum + next).map_or(Cell::Missing, Cell::Time)
}

/// The stages that have counters of active or stalled cycles, with their indices. One stage alone splits nothing.
pub(super) fn stage_counters(counters: &[Counter]) -> Vec<(&'static str, Vec<usize>)> {
    static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        STAGES.map(|(_, names)| {
            Regex::new(&format!("(?i)(^|[ _-])({names})[ _-](eu[ _-]|shader[ _-])?(active|stall|busy)"))
                .expect("it is valid")
        })
    });
    let matching = |stage: usize| {
        (0..counters.len()).filter(|index| PATTERNS[stage].is_match(&counters[*index].name)).collect::<Vec<_>>()
    };
    let found: Vec<_> =
        (0..STAGES.len()).map(|stage| (STAGES[stage].0, matching(stage))).filter(|stage| !stage.1.is_empty()).collect();
    if found.len() > 1 { found } else { Vec::new() }
}
