//! Time by the place in the program's code that made the calls, and by those places' callers.

use super::totals::Totals;
use super::{Records, Rollup, gather};
use crate::analysis::table::{Cell, Table};

const UNPLACED: &str = "(no backtrace)";
/// A caller with less of the whole than this is left out of the tree.
const LEAST_SHARE: f64 = 0.005;

impl<'a> Rollup<'a> {
    pub(super) fn by_source(&self) -> Table {
        let places = &self.study.profile.about.places;
        let groups = gather(
            self.records()
                .map(|record| (places.stack(record.no).first().copied(), record)),
        );
        self.ranked(["name", ""], groups, |place, _| {
            [
                vec![
                    place
                        .map_or(UNPLACED.into(), |place| places.name(place))
                        .into(),
                ],
                vec![],
            ]
        })
    }

    /// It grows outwards from each place, since a tracer keeps only the innermost frames of a deep
    /// stack.
    pub(super) fn by_caller(&self) -> Table {
        let mut table = Table::new("name depth count total_ns share worst_call");
        let whole = Totals::of(self.study, self.records()).cost;
        self.add_callers(&mut table, self.records().collect(), 0, whole);
        table
    }

    fn add_callers(
        &self,
        table: &mut Table,
        records: Records<'a>,
        depth: usize,
        whole: Option<u64>,
    ) {
        /// More than any tracer keeps.
        const MOST_DEPTH: usize = 64;
        let places = &self.study.profile.about.places;
        let groups = gather(
            records
                .into_iter()
                .map(|record| (places.stack(record.no).get(depth).copied(), record)),
        );
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(|(place, records)| {
                (
                    Totals::of(self.study, records.iter().copied()),
                    place,
                    records,
                )
            })
            .collect();
        groups.sort_by_key(|(totals, place, _)| (std::cmp::Reverse(totals.cost), *place));
        for (totals, place, records) in groups.into_iter().take(self.top) {
            let share = Cell::ratio(Cell::Share, totals.cost, whole);
            let name = match (place, depth) {
                (None, 0) => UNPLACED.into(),
                (Some(place), 0) => places.name(place),
                (Some(place), _) if share.number() >= Some(LEAST_SHARE) => {
                    format!("{}└ {}", "  ".repeat(depth - 1), places.name(place))
                }
                _ => continue,
            };
            table.rows.push(vec![
                name.into(),
                Cell::Count(depth as u64),
                Cell::Count(totals.count),
                Cell::time(totals.cost),
                share,
                totals.worst_call(),
            ]);
            if place.is_some() && depth < MOST_DEPTH {
                self.add_callers(table, records, depth + 1, whole);
            }
        }
    }
}
