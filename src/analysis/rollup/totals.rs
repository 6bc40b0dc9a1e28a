//! The columns that every ranked table has.

use crate::analysis::Study;
use crate::analysis::table::Cell;
use crate::profile::CallRecord;

pub(super) const COMMON: &str = "count total_ns share per_call_ns pixels per_pixel_ns worst_call \
    worst_ns cpu_ns wait_ns compile_ns";

/// The sums over some records. Each is missing until a record has it.
#[derive(Default, Clone)]
pub(super) struct Totals {
    pub count: u64,
    pub cost: Option<u64>,
    pub pixels: Option<u64>,
    /// The cost of the records that have pixels.
    pixel_cost: Option<u64>,
    /// Its cost and its number.
    worst: Option<(u64, u64)>,
    cpu: Option<u64>,
    wait: Option<u64>,
    compile: Option<u64>,
}

pub(super) fn add(sum: &mut Option<u64>, value: Option<u64>) {
    if let Some(value) = value {
        *sum = Some(sum.unwrap_or(0).saturating_add(value));
    }
}

impl Totals {
    pub fn of<'r>(study: &Study, records: impl IntoIterator<Item = &'r CallRecord>) -> Self {
        let mut totals = Self::default();
        for record in records {
            let cost = study.cost(record);
            totals.count += record.pass_calls().unwrap_or(1);
            add(&mut totals.cost, cost);
            add(&mut totals.pixels, record.pixels);
            add(
                &mut totals.pixel_cost,
                cost.filter(|_| record.pixels.is_some()),
            );
            totals.worst = totals.worst.max(cost.map(|cost| (cost, record.no)));
            add(&mut totals.cpu, record.own_cpu_ns());
            add(&mut totals.wait, record.wait_ns());
            add(&mut totals.compile, record.compile_ns());
        }
        totals
    }

    pub fn worst_call(&self) -> Cell {
        self.worst.map_or(Cell::Missing, |worst| Cell::Id(worst.1))
    }

    /// In the order of [`COMMON`].
    pub fn cells(&self, whole: Option<u64>) -> [Cell; 11] {
        [
            Cell::Count(self.count),
            Cell::time(self.cost),
            Cell::ratio(Cell::Share, self.cost, whole),
            Cell::ratio(Cell::Time, self.cost, Some(self.count)),
            Cell::count(self.pixels),
            Cell::ratio(Cell::Time, self.pixel_cost, self.pixels),
            self.worst_call(),
            Cell::time(self.worst.map(|worst| worst.0)),
            Cell::time(self.cpu),
            Cell::time(self.wait),
            Cell::time(self.compile),
        ]
    }
}
