//! Compares the files of two folders by name, within one budget of time.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::{Arguments, Format, LIMIT_FOR_ONE, PAGE_ROWS, Results, case, name_of, rounds};
use crate::analysis::compare::{Comparison, Verdict};
use crate::analysis::table::{Cell, Section, Table};
use crate::cli::suite::{Kind, files};
use crate::measure::interrupted;
use crate::output::junit::{Case, Outcome};
use crate::output::printable;
use crate::output::report::comparison::Entry;

const COLUMNS: &str = "trace verdict before_ns after_ns change change_low change_high \
    pictures_differ note program call before_warnings after_warnings before_driver after_driver";
const NOTE_COLUMN: usize = 8;
const DRIVER_COLUMNS: usize = 2;

/// All cells but the name.
fn cells(comparison: &Comparison) -> Vec<Cell> {
    let sides = [comparison.before, comparison.after];
    let verdict = comparison.verdict();
    let text = |text: Option<String>| text.map_or(Cell::Missing, Cell::Text);
    let [low, change, high] = comparison
        .change()
        .map(|value| Cell::finite(Cell::ShareChange, value));
    let mut row = vec![
        verdict
            .map_or(comparison.direction(), Verdict::name)
            .to_lowercase()
            .into(),
    ];
    row.extend(sides.map(|side| Cell::Time(side.frame().value)));
    row.extend([
        change,
        low,
        high,
        comparison.pictures_differ(),
        text(comparison.reasons()),
    ]);
    let is_slower = comparison.direction() == "Slower" && verdict != Some(Verdict::NotComparable);
    row.extend(if is_slower {
        comparison.culprit()
    } else {
        [
            Cell::Missing,
            comparison
                .changes
                .first_call
                .map_or(Cell::Missing, Cell::Id),
        ]
    });
    row.extend(sides.map(|side| text(side.warnings())));
    row.extend(sides.map(|side| side.about.driver_in_words().into()));
    row
}

/// People get each driver once, below the table.
fn for_people(mut table: Table) -> (Table, Section) {
    let first = table.columns.len() - DRIVER_COLUMNS;
    table.columns.truncate(first);
    let drivers = table
        .rows
        .iter_mut()
        .flat_map(|row| row.split_off(first).into_iter().enumerate());
    let drivers: BTreeSet<_> = drivers
        .filter(|(_, cell)| *cell != Cell::Missing)
        .map(|(side, cell)| (side, cell.to_string()))
        .collect();
    let lines = drivers
        .into_iter()
        .map(|(side, driver)| format!("{}: {driver}", ["Before", "After"][side]));
    (
        table,
        Section::facts("drivers", "Drivers", lines.collect(), Vec::new()),
    )
}

fn without_folders(message: &str, folders: [&Path; 2]) -> String {
    folders.iter().fold(message.into(), |message, path| {
        message.replace(path.to_string_lossy().as_ref(), &name_of(path))
    })
}

pub fn compare(arguments: &Arguments, before: &Path, after: &Path) -> Result<Results> {
    let start = Instant::now();
    let (baselines, candidates) = match arguments.after {
        Some(_) => (
            files(before, &[Kind::Saved, Kind::Trace])?,
            files(after, &[Kind::Trace, Kind::Saved])?,
        ),
        None => (
            files(before, &[Kind::Trace])?,
            files(before, &[Kind::Trace])?,
        ),
    };
    let mut pairs_left = candidates
        .keys()
        .filter(|name| baselines.contains_key(*name))
        .count() as u32;
    let budget = arguments.time_limit.unwrap_or(LIMIT_FOR_ONE * pairs_left);
    let mut table = Table::new(COLUMNS);
    let mut results = Results::default();
    for key in baselines
        .keys()
        .chain(candidates.keys())
        .collect::<BTreeSet<_>>()
    {
        let began = Instant::now();
        let name = key.display().to_string();
        let result = match (baselines.get(key), candidates.get(key)) {
            (None, _) => Err((
                Outcome::Passed,
                "new",
                format!("there is nothing of this name in {}", before.display()),
            )),
            (_, None) => Err((
                Outcome::Error,
                "gone",
                format!("there is nothing of this name in {}", after.display()),
            )),
            (Some(baseline), Some(candidate)) => {
                // What one trace does not use goes to those after it.
                let share = budget.saturating_sub(start.elapsed()) / pairs_left;
                pairs_left -= 1;
                let folder = arguments.pictures.as_ref().map(|folder| folder.join(key));
                match interrupted() || (share.is_zero() && arguments.runs.is_none()) {
                    true => Err((
                        Outcome::Skipped,
                        "not run",
                        "there was no time left for it".into(),
                    )),
                    false => {
                        rounds::run(arguments, [baseline, candidate], share, folder.as_deref())
                            .map_err(|error| (Outcome::Error, "failed", format!("{error:#}")))
                    }
                }
            }
        };
        let mut row = vec![name.as_str().into()];
        let seconds = began.elapsed().as_secs_f64();
        let case = match result {
            Ok(rounds) => {
                row.extend(cells(&rounds.comparison()));
                results.entries.push(Entry::of(
                    name.clone(),
                    &rounds.comparison(),
                    arguments.answer.top.unwrap_or(PAGE_ROWS),
                ));
                case(name, &rounds.comparison(), seconds)
            }
            Err((outcome, verdict, message)) => {
                row.push(verdict.into());
                results.entries.push(Entry::not_compared(
                    name.clone(),
                    verdict,
                    without_folders(&message, [before, after]),
                ));
                row.resize(table.columns.len(), Cell::Missing);
                row[NOTE_COLUMN] = message.as_str().into();
                Case {
                    name,
                    seconds,
                    outcome,
                    details: printable(&message).into(),
                    message,
                }
            }
        };
        results.cases.push(case);
        table.rows.push(row);
    }
    let (table, drivers) = match arguments.format() {
        Format::Text | Format::Markdown => {
            let (table, drivers) = for_people(table);
            (table, Some(drivers))
        }
        _ => (table, None),
    };
    let traces = Section::table("traces", "Frame time by trace, with 95% intervals", table);
    results.sections = [traces].into_iter().chain(drivers).collect();
    Ok(results)
}
