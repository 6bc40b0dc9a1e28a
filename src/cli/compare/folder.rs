//! Compares the files of two folders by name, within one budget of time.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

use super::{Arguments, LIMIT_FOR_ONE, case, contest};
use crate::analysis::compare::Comparison;
use crate::analysis::table::{Cell, Section, Table};
use crate::measure::interrupted;
use crate::output::junit::{Case, Outcome};

/// The traces and saved profiles in a folder and below it, by their paths without the extension.
/// Where there are both, `preferred` is taken.
fn files(root: &Path, preferred: &str) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let entry = entry?;
            let path = entry.path();
            let name = path.strip_prefix(root)?.with_extension("");
            match path.extension().and_then(|extension| extension.to_str()) {
                _ if entry.file_type()?.is_dir() => folders.push(path),
                Some(extension) if extension == preferred => _ = found.insert(name, path),
                Some("trace" | "json") => _ = found.entry(name).or_insert(path),
                _ => {}
            }
        }
    }
    Ok(found)
}

pub fn compare(arguments: &Arguments, before: &Path, after: &Path) -> Result<(Vec<Section>, Vec<Case>)> {
    let start = Instant::now();
    let (mut baselines, mut candidates) =
        (files(before, if arguments.after.is_some() { "json" } else { "trace" })?, files(after, "trace")?);
    if arguments.after.is_none() {
        candidates.retain(|_, path| path.extension().is_some_and(|extension| extension == "trace"));
    }
    ensure!(!candidates.is_empty(), "{} has no .trace or .json file", after.display());
    let budget = arguments.time_limit.unwrap_or(LIMIT_FOR_ONE * candidates.len() as u32);
    let (mut table, mut cases) =
        (Table::new("trace verdict before_ns after_ns change change_low change_high pictures_differ note"), Vec::new());
    for (index, (name, candidate)) in candidates.iter().enumerate() {
        // What one trace does not use goes to those after it.
        let (began, share) =
            (Instant::now(), budget.saturating_sub(start.elapsed()) / (candidates.len() - index) as u32);
        let skipped = interrupted() || (share.is_zero() && arguments.runs.is_none());
        let sides = match baselines.remove(name) {
            None => Err(anyhow!("there is nothing of this name in {}", before.display())),
            Some(_) if skipped => Err(anyhow!("there was no time left for it")),
            Some(baseline) => contest::run(arguments, [&baseline, candidate], share),
        };
        let (name, seconds) = (name.display().to_string(), began.elapsed().as_secs_f64());
        let mut row = vec![name.as_str().into()];
        cases.push(match &sides {
            Ok([before, after]) => {
                let comparison = Comparison { before, after, threshold: arguments.fail_above };
                let [low, change, high] = comparison.change().map(|value| Cell::finite(Cell::ShareChange, value));
                row.push(
                    comparison.verdict().map_or(comparison.direction(), |verdict| verdict.name()).to_lowercase().into(),
                );
                row.extend([
                    Cell::Time(before.frame().value),
                    Cell::Time(after.frame().value),
                    change,
                    low,
                    high,
                    comparison.pictures_differ(),
                    Cell::Missing,
                ]);
                case(name, &comparison, seconds)
            }
            Err(error) => {
                let (outcome, verdict) =
                    if skipped { (Outcome::Skipped, "not run") } else { (Outcome::Error, "failed") };
                row.push(verdict.into());
                row.resize(table.columns.len() - 1, Cell::Missing);
                row.push(format!("{error:#}").into());
                Case { name, seconds, outcome, message: format!("{error:#}"), details: String::new() }
            }
        });
        table.rows.push(row);
    }
    Ok((vec![Section::table("traces", "Frame time by trace, with 95% intervals", table)], cases))
}
