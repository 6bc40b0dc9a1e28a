//! A row for each of many profiles.

use super::Study;
use super::table::{Cell, Section, Table};
use crate::profile::{Detail, Frame, Profile, median};
use crate::statistics::percentile;

const COLUMNS: &str =
    "trace frames median_ns p95_ns worst_ns draws pixels renderer version warnings error";

#[derive(Default)]
pub struct Overview {
    rows: Vec<Vec<Cell>>,
    pub failures: usize,
}

/// Of the steady frames, with the counts of a median one.
fn figures(profile: &Profile) -> Vec<Cell> {
    let steady = Study::new(profile).steady();
    let about = &profile.about;
    let mut times: Vec<_> = steady.iter().map(|frame| frame.totals.true_ns()).collect();
    times.sort_unstable();
    let usual = |count: &dyn Fn(&Frame) -> Option<u64>| {
        let counts: Option<Vec<_>> = steady.iter().map(count).collect();
        counts
            .filter(|_| about.detail >= Detail::Draw)
            .and_then(|counts| median(counts.into_iter()))
            .map_or(Cell::Missing, Cell::Count)
    };
    let mut row = vec![Cell::Count(profile.frames.len() as u64)];
    row.extend([0.5, 0.95, 1.0].map(|fraction| Cell::time(percentile(&times, fraction))));
    row.push(usual(&|frame| {
        Some(frame.work().filter(|record| record.is_draw()).count() as u64)
    }));
    row.push(usual(&|frame| {
        frame
            .work()
            .filter(|record| record.is_draw())
            .map(|record| record.pixels)
            .sum()
    }));
    let (renderer, version) = about
        .driver
        .clone()
        .map(|driver| (driver.renderer, driver.version))
        .unzip();
    row.extend(
        [renderer, version, about.warnings_in_brief(), None]
            .map(|text| text.map_or(Cell::Missing, Cell::Text)),
    );
    row
}

impl Overview {
    pub fn add(&mut self, name: String, profile: Result<Profile, String>) {
        let mut row = vec![name.into()];
        match profile {
            Ok(profile) => row.extend(figures(&profile)),
            Err(error) => {
                row.resize(COLUMNS.split(' ').count() - 1, Cell::Missing);
                row.push(error.into());
                self.failures += 1;
            }
        }
        self.rows.push(row);
    }

    pub fn section(&self) -> Section {
        Section::table(
            "traces",
            "Steady frames by trace",
            Table {
                rows: self.rows.clone(),
                ..Table::new(COLUMNS)
            },
        )
    }
}
