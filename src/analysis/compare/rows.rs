//! The passes, programs and draws that account for a change.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::side::{Key, ProgramKey};
use super::{Comparison, Side};
use crate::analysis::table::{Cell, Section, Table};
use crate::statistics::{Estimate, MISS};

/// Only the costliest draws are compared, or the correction for their number would hide them all.
const MOST_DRAWS: usize = 100;

impl Comparison<'_> {
    /// For each program of the second side that the first lacks, the one of the first in its place:
    /// under the same name, else at the same place in the same pass, else anywhere in that pass.
    fn replaced_programs(&self) -> FxHashMap<ProgramKey, ProgramKey> {
        let only = |side: &Side, other: &Side| {
            side.places
                .keys()
                .copied()
                .filter(|key| !other.programs.contains_key(key))
                .collect::<Vec<_>>()
        };
        let mut old = only(self.before, self.after);
        let new = only(self.after, self.before);
        let mut pairs = FxHashMap::default();
        for closeness in 0..3 {
            for key in &new {
                let alike = |other: &ProgramKey| match closeness {
                    0 => self.before.programs[other].0 == self.after.programs[key].0,
                    1 => self.before.places[other] == self.after.places[key],
                    _ => self.before.places[other].0 == self.after.places[key].0,
                };
                if let Some(found) = old
                    .iter()
                    .position(alike)
                    .filter(|_| !pairs.contains_key(key))
                {
                    pairs.insert(*key, old.remove(found));
                }
            }
        }
        pairs
    }

    /// Each row's key on both sides.
    fn rows(&self) -> BTreeSet<(Key, Key)> {
        let olds = self.replaced_programs();
        let news = olds.iter().map(|(new, old)| (*old, *new)).collect();
        let across = |key: &Key, map: &FxHashMap<ProgramKey, ProgramKey>| {
            let mut key = key.clone();
            if let Key::Program(program) | Key::Draw(_, program, _) = &mut key {
                *program = map.get(program).copied().unwrap_or(*program);
            }
            key
        };
        let from_before = self
            .before
            .row_runs
            .iter()
            .take(1)
            .flatten()
            .map(|(key, _)| (key.clone(), across(key, &news)));
        from_before
            .chain(
                self.after
                    .row_runs
                    .iter()
                    .take(1)
                    .flatten()
                    .map(|(key, _)| (across(key, &olds), key.clone())),
            )
            .collect()
    }

    fn program_name(&self, old: ProgramKey, new: ProgramKey) -> String {
        match (
            self.before.programs.get(&old),
            self.after.programs.get(&new),
        ) {
            (_, Some((name, _))) if old != new => format!("{name} (source changed)"),
            (Some(_), Some((name, _))) => name.clone(),
            (None, Some((name, _))) => format!("{name} (new)"),
            (gone, None) => format!("{} (gone)", gone.map_or("", |gone| &gone.0)),
        }
    }

    /// The rows of one kind, from the largest change. Intervals have Bonferroni's correction.
    fn table(
        &self,
        rows: &BTreeSet<(Key, Key)>,
        kind: fn(&Key) -> bool,
        first_columns: &str,
        top: usize,
    ) -> Table {
        let mut rows: Vec<_> = rows
            .iter()
            .filter(|keys| kind(&keys.0))
            .map(|keys| (keys, self.before.row(&keys.0), self.after.row(&keys.1)))
            .collect();
        rows.sort_by(|one, other| {
            other
                .1
                .value
                .max(other.2.value)
                .total_cmp(&one.1.value.max(one.2.value))
        });
        rows.truncate(MOST_DRAWS);
        let miss = MISS / rows.len().max(1) as f64;
        let frame = self.before.frame().value;
        let mut rows: Vec<_> = rows
            .into_iter()
            .map(|(keys, before, after)| (keys, before, after, after.minus(before).margin(miss)))
            .collect();
        let size = |row: &(_, Estimate, Estimate, f64)| (row.2.value - row.1.value).abs();
        rows.sort_by(|one, other| size(other).total_cmp(&size(one)));
        let mut table = Table::new(&format!(
            "{first_columns} before_ns after_ns change_ns margin_ns change of_frame sure"
        ));
        for (keys, before, after, margin) in rows.into_iter().take(top) {
            let number = |side: &Side, key| {
                side.programs
                    .get(key)
                    .map_or(Cell::Missing, |program| Cell::Id(program.1.into()))
            };
            let mut row = match keys {
                (Key::Program(old), Key::Program(new)) => {
                    vec![
                        self.program_name(*old, *new).into(),
                        number(self.before, old),
                        number(self.after, new),
                    ]
                }
                (Key::Draw(pass, old, nth), new_key @ Key::Draw(_, new, _)) => {
                    let call = |side: &Side, key| {
                        side.examples
                            .get(key)
                            .map_or(Cell::Missing, |call| Cell::Id(*call))
                    };
                    vec![
                        format!("{pass}: draw {nth} of {}", self.program_name(*old, *new)).into(),
                        call(self.before, &keys.0),
                        call(self.after, new_key),
                    ]
                }
                (Key::Pass(name), _) | (Key::Draw(name, ..), _) => vec![name.as_str().into()],
                (Key::Program(_), _) => continue,
            };
            let difference = after.value - before.value;
            let relative = |base: f64| {
                if base > 0.0 {
                    Cell::ShareChange(difference / base)
                } else {
                    Cell::Missing
                }
            };
            row.extend([
                Cell::Time(before.value),
                Cell::Time(after.value),
                Cell::TimeChange(difference),
                Cell::finite(Cell::Time, margin),
            ]);
            row.extend([
                relative(before.value),
                relative(frame),
                Cell::Flag(difference.abs() > margin),
            ]);
            table.rows.push(row);
        }
        table
    }

    pub(super) fn row_sections(&self, top: usize) -> [Section; 3] {
        let rows = self.rows();
        let programs = self.table(
            &rows,
            |key| matches!(key, Key::Program(_)),
            "name before_program after_program",
            top,
        );
        let passes = self.table(&rows, |key| matches!(key, Key::Pass(_)), "name", top);
        let draws = self.table(
            &rows,
            |key| matches!(key, Key::Draw(..)),
            "name before_call after_call",
            top,
        );
        [
            Section::table("programs", "Programs, for each frame", programs),
            Section::table("passes", "Passes", passes),
            Section::table(
                "draws",
                "Draws",
                draws.with_places("after_call", &self.after.about.places),
            ),
        ]
    }

    /// The program whose time has grown most, and the call of its draw that has.
    pub fn culprit(&self) -> [Cell; 2] {
        let rows = self.rows();
        let growth =
            |keys: &(Key, Key)| self.after.row(&keys.1).value - self.before.row(&keys.0).value;
        let most = |kind: &dyn Fn(&Key) -> bool| {
            let grown = rows
                .iter()
                .filter(|keys| kind(&keys.1))
                .map(|keys| (growth(keys), keys));
            grown
                .filter(|row| row.0 > 0.0)
                .max_by(|one, other| one.0.total_cmp(&other.0))
                .map(|row| row.1)
        };
        let Some((Key::Program(old), Key::Program(new))) =
            most(&|key| matches!(key, Key::Program(_)))
        else {
            return [Cell::Missing, Cell::Missing];
        };
        let draw = most(&|key| matches!(key, Key::Draw(_, program, _) if program == new));
        let call = draw.and_then(|keys| self.after.examples.get(&keys.1));
        [
            self.program_name(*old, *new).into(),
            call.map_or(Cell::Missing, |call| Cell::Id(*call)),
        ]
    }
}
