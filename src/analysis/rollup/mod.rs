//! Ranked tables. The shares in each add up to the whole of the frames that it covers.

mod counters;
mod sources;
mod totals;

use std::hash::Hash;
use std::ops::Range;

use counters::{counter_total, stage_counters, stage_time};
use rustc_hash::FxHashMap;
use totals::{COMMON, Totals, add};

use super::Study;
use super::memory::Memory;
use super::naming::{formats, texture_name};
use super::table::{Cell, Table, counted};
use crate::gl::Counter;
use crate::profile::{CallRecord, Frame};
use crate::replay::Operation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Frame,
    Pass,
    Program,
    Texture,
    Operation,
    Group,
    Function,
    Draw,
    /// The place in the program's code that made the call
    Source,
    /// The same, with a tree of callers under each place
    Caller,
    /// Memory, by the object that holds it
    Resource,
}

/// Which frames a table covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Phase {
    All,
    Loading,
    Steady,
}

impl Phase {
    /// Into the profile's frames.
    pub fn frames(self, study: &Study) -> Range<usize> {
        match self {
            Self::All => 0..study.profile.frames.len(),
            Self::Loading => 0..study.loading,
            Self::Steady => study.loading..study.profile.frames.len(),
        }
    }

    pub fn in_words(self, study: &Study) -> String {
        let count = self.frames(study).len();
        match self {
            Self::All if study.loading > 0 => {
                format!("{}, loading included", counted(count, "frame"))
            }
            Self::All => counted(count, "frame"),
            Self::Loading => counted(count, "loading frame"),
            Self::Steady => counted(count, "steady frame"),
        }
    }
}

/// Builds tables over some of a profile's frames.
pub struct Rollup<'a> {
    pub study: &'a Study<'a>,
    /// Into the profile's frames.
    pub covered: Range<usize>,
    /// How many rows to give before one for the rest.
    pub top: usize,
}

type Records<'a> = Vec<&'a CallRecord>;

fn gather<'a, K: Eq + Hash>(
    items: impl Iterator<Item = (K, &'a CallRecord)>,
) -> Vec<(K, Records<'a>)> {
    let mut groups = FxHashMap::<K, Records>::default();
    items.for_each(|(key, record)| groups.entry(key).or_default().push(record));
    groups.into_iter().collect()
}

impl<'a> Rollup<'a> {
    pub fn new(study: &'a Study<'a>, phase: Phase, top: usize) -> Self {
        Self {
            study,
            covered: phase.frames(study),
            top,
        }
    }

    fn frames(&self) -> &'a [Frame] {
        &self.study.profile.frames[self.covered.clone()]
    }

    fn work(&self) -> impl Iterator<Item = &'a CallRecord> + use<'a> {
        self.frames().iter().flat_map(Frame::work)
    }

    fn records(&self) -> impl Iterator<Item = &'a CallRecord> + use<'a> {
        self.frames().iter().flat_map(|frame| &frame.records)
    }

    /// Ranks groups of records. `describe` gives the cells of the columns before the common ones,
    /// and then of those after them.
    fn ranked<K>(
        &self,
        columns: [&str; 2],
        groups: Vec<(K, Records<'a>)>,
        describe: impl Fn(&K, &[&CallRecord]) -> [Vec<Cell>; 2],
    ) -> Table {
        let mut table = Table::new(&format!("{} {COMMON} {}", columns[0], columns[1]));
        let cost = |records: &Records| {
            records
                .iter()
                .filter_map(|record| self.study.cost(record))
                .fold(0, u64::saturating_add)
        };
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(|(key, records)| (cost(&records), key, records))
            .collect();
        groups.sort_by_key(|group| {
            (
                std::cmp::Reverse(group.0),
                group.2.first().map(|first| first.no),
            )
        });
        let whole = Some(
            groups
                .iter()
                .map(|group| group.0)
                .fold(0, u64::saturating_add),
        );
        let rest = groups.split_off(if groups.len() > self.top.saturating_add(1) {
            self.top
        } else {
            groups.len()
        });
        for (_, key, records) in &groups {
            let [before, after] = describe(key, records);
            table.rows.push(
                [
                    before,
                    Totals::of(self.study, records.iter().copied())
                        .cells(whole)
                        .into(),
                    after,
                ]
                .concat(),
            );
        }
        if !rest.is_empty() {
            let name = table
                .columns
                .iter()
                .position(|column| column == "name")
                .unwrap_or(0);
            let mut row = vec![Cell::Missing; columns[0].split_whitespace().count()];
            row[name] = format!("({} others)", rest.len()).into();
            row.extend(
                Totals::of(
                    self.study,
                    rest.iter().flat_map(|group| group.2.iter().copied()),
                )
                .cells(whole),
            );
            row.resize(table.columns.len(), Cell::Missing);
            table.rows.push(row);
        }
        table
    }

    pub fn table(&self, by: By) -> Table {
        let table = match by {
            By::Frame => self.by_frame(),
            By::Pass => self.by_pass(),
            By::Program => self.by_program(),
            By::Texture => self.by_texture(),
            By::Operation => self.by_operation(),
            By::Group => self.by_group(),
            By::Function => self.ranked(
                ["name", ""],
                gather(self.records().map(|record| (record.name(), record))),
                |name, _| [vec![(*name).into()], vec![]],
            ),
            By::Draw => self.by_draw(),
            By::Source => return self.by_source(),
            By::Caller => return self.by_caller(),
            By::Resource => {
                return Memory::of(self.study)
                    .map(|memory| memory.table(self.top))
                    .unwrap_or_default();
            }
        };
        table.with_places("worst_call", &self.study.profile.about.places)
    }

    fn by_program(&self) -> Table {
        self.ranked(
            ["program name", ""],
            gather(self.work().map(|record| (record.subject().program, record))),
            |index, records| {
                let name = match index {
                    Some(index) => &self.study.program_names[*index as usize],
                    None if records
                        .iter()
                        .any(|record| record.operation == Operation::Draw) =>
                    {
                        "(fixed function, clears and transfers)"
                    }
                    None => "(clears and transfers)",
                };
                [
                    vec![Cell::Id(records[0].program.into()), name.into()],
                    vec![],
                ]
            },
        )
    }

    fn by_texture(&self) -> Table {
        let key = |record: &CallRecord| {
            (record.operation == Operation::Draw).then(|| record.subject().texture)
        };
        self.ranked(
            ["name size format", ""],
            gather(self.work().map(|record| (key(record), record))),
            |key, _| {
                let cells = match key.map(|index| {
                    index.map(|index| &self.study.profile.catalog.textures[index as usize])
                }) {
                    Some(Some(texture)) => {
                        vec![
                            texture_name(texture).into(),
                            texture.size.to_string().into(),
                            texture.format.as_str().into(),
                        ]
                    }
                    Some(None) => vec![
                        "(draws without a texture)".into(),
                        Cell::Missing,
                        Cell::Missing,
                    ],
                    None => vec!["(other work)".into(), Cell::Missing, Cell::Missing],
                };
                [cells, vec![]]
            },
        )
    }

    fn by_operation(&self) -> Table {
        let counters = &self.study.profile.about.counters;
        let stages = stage_counters(counters);
        let names = stages
            .iter()
            .map(|stage| format!("{}_ns", stage.0.name().replace('-', "_")))
            .chain(counters.iter().map(Counter::column_name));
        let groups = gather(
            self.records()
                .map(|record| ((record.operation, record.subject().program), record)),
        );
        self.ranked(
            ["name program", &names.collect::<Vec<_>>().join(" ")],
            groups,
            |(operation, _), records| {
                let program =
                    Some(self.study.program_name(records[0])).filter(|name| !name.is_empty());
                let split =
                    (0..stages.len()).map(|stage| stage_time(self.study, records, &stages, stage));
                let sums = counters
                    .iter()
                    .enumerate()
                    .map(|(index, counter)| counter_total(self.study, records, index, counter));
                [
                    vec![
                        operation.name().into(),
                        program.map_or(Cell::Missing, Cell::from),
                    ],
                    split.chain(sums).collect(),
                ]
            },
        )
    }

    fn by_pass(&self) -> Table {
        let catalog = &self.study.profile.catalog;
        let passes = || self.study.passes[self.covered.clone()].iter().flatten();
        let mut areas = FxHashMap::<&str, Option<u64>>::default();
        passes().for_each(|pass| {
            add(
                areas.entry(&pass.identity).or_default(),
                pass.area(catalog).filter(|_| pass.pixels().is_some()),
            )
        });
        let groups = gather(passes().flat_map(|pass| {
            pass.records
                .iter()
                .map(|record| (pass.identity.as_str(), *record))
        }));
        self.ranked(
            [
                "name size formats samples",
                "draws overdraw clear_ns draw_ns resolve_ns",
            ],
            groups,
            |identity, records| {
                let Some(target) = records[0]
                    .subject()
                    .target
                    .map(|index| &catalog.targets[index as usize])
                else {
                    return [
                        [vec![(*identity).into()], vec![Cell::Missing; 3]].concat(),
                        vec![Cell::Missing; 5],
                    ];
                };
                let of = |chosen: fn(Operation) -> bool| {
                    Totals::of(
                        self.study,
                        records.iter().copied().filter(|record| {
                            chosen(record.operation) && record.pass_calls().is_none()
                        }),
                    )
                };
                let draws = of(|each| each == Operation::Draw);
                let all = Totals::of(self.study, records.iter().copied());
                let whole_passes = records[0].pass_calls().is_some();
                [
                    vec![
                        (*identity).into(),
                        target.size.to_string().into(),
                        formats(target).into(),
                        Cell::Count(target.samples.max(1).into()),
                    ],
                    vec![
                        Cell::count((!whole_passes).then_some(draws.count)),
                        Cell::ratio(Cell::Number, all.pixels, areas[identity]),
                        Cell::time(of(|each| each == Operation::Clear).cost),
                        Cell::time(draws.cost),
                        Cell::time(of(Operation::blits).cost),
                    ],
                ]
            },
        )
    }

    fn by_frame(&self) -> Table {
        let indexed = self.frames().iter().zip(self.covered.clone());
        let columns = [
            "name",
            "frame_ns loading render_ns blit_ns compute_ns transfer_ns",
        ];
        let mut groups: Vec<_> = indexed
            .map(|(frame, index)| ((frame, index), frame.records.iter().collect()))
            .collect();
        // Frames measured alone have no records to be ranked by.
        groups.sort_by_key(|group: &((&Frame, usize), Records)| {
            std::cmp::Reverse(group.0.0.totals.true_ns())
        });
        let mut table = self.ranked(columns, groups, |(frame, index), _| {
            let kind = |record: &CallRecord| match (record.subject().target, record.operation) {
                (_, Operation::Blit | Operation::Resolve) => 1,
                (Some(_), _) => 0,
                (_, Operation::Dispatch) => 2,
                _ => 3,
            };
            let parts = (0..4).map(|wanted| {
                Cell::time(
                    Totals::of(
                        self.study,
                        frame.work().filter(|record| kind(record) == wanted),
                    )
                    .cost,
                )
            });
            let own = [
                Cell::time(Some(frame.totals.true_ns())),
                Cell::Flag(*index < self.study.loading),
            ];
            [
                vec![Cell::Id(frame.totals.frame)],
                own.into_iter().chain(parts).collect(),
            ]
        });
        table.columns[0] = "frame".into();
        table
    }

    fn by_draw(&self) -> Table {
        let mut places = FxHashMap::default();
        let frames = self
            .frames()
            .iter()
            .zip(&self.study.passes[self.covered.clone()]);
        let items = frames.flat_map(|(frame, passes)| {
            passes.iter().flat_map(move |pass| {
                pass.records
                    .iter()
                    .map(move |record| (frame, pass, *record))
            })
        });
        let groups = gather(items.map(|(frame, pass, record)| {
            let key = record.runs_program().then_some(record.no);
            places
                .entry(key)
                .or_insert((frame.totals.frame, pass.identity.as_str()));
            (key, record)
        }));
        let mut table = self.ranked(
            ["call name frame pass program", "vertices spread_ns shared"],
            groups,
            |key, records| {
                let record = records[0];
                let (frame, pass) = places[key];
                if key.is_none() {
                    return [
                        [
                            vec![Cell::Missing, "(other work)".into()],
                            vec![Cell::Missing; 3],
                        ]
                        .concat(),
                        vec![Cell::Missing; 3],
                    ];
                }
                let spread = record
                    .extra
                    .as_ref()
                    .and_then(|extra| extra.gpu_spread)
                    .map(|spread| spread.most_ns.saturating_sub(spread.least_ns));
                [
                    vec![
                        Cell::Id(record.no),
                        record.name().into(),
                        Cell::Id(frame),
                        pass.into(),
                        self.study.program_name(record).into(),
                    ],
                    vec![
                        Cell::count(record.subject().vertices),
                        Cell::time(spread),
                        Cell::Flag(records.iter().any(|record| record.gpu_shared)),
                    ],
                ]
            },
        );
        // The first row is to be the slowest draw, however much the other work adds up to.
        table.rows.sort_by_key(|row| row[0] == Cell::Missing);
        table
    }

    /// In the order of the tree. The common columns are each group's own, without its children's.
    fn by_group(&self) -> Table {
        let catalog = &self.study.profile.catalog;
        let mut own: FxHashMap<_, _> =
            gather(self.work().map(|record| (record.subject().group, record)))
                .into_iter()
                .map(|(key, records)| (key, Totals::of(self.study, records)))
                .collect();
        let mut within = FxHashMap::<u32, Option<u64>>::default();
        let mut whole = None;
        for (group, totals) in &own {
            add(&mut whole, totals.cost);
            catalog
                .group_path(*group)
                .into_iter()
                .for_each(|ancestor| add(within.entry(ancestor).or_default(), totals.cost));
        }
        // A parent has at least its child's time, so the top ones form a tree.
        let mut groups: Vec<u32> = within.keys().copied().collect();
        let rank = |group: &u32| (std::cmp::Reverse(within[group]), *group);
        groups.sort_by_key(rank);
        let rest = groups.split_off(self.top.min(groups.len()));
        groups.sort_by_cached_key(|group| {
            catalog
                .group_path(Some(*group))
                .iter()
                .map(rank)
                .collect::<Vec<_>>()
        });
        let mut table = Table::new(&format!("name inclusive_ns inclusive_share {COMMON}"));
        let mut push = |name: String, inclusive: Option<u64>, totals: Totals| {
            table.rows.push(
                [
                    vec![
                        name.into(),
                        Cell::time(inclusive),
                        Cell::ratio(Cell::Share, inclusive, whole),
                    ],
                    totals.cells(whole).into(),
                ]
                .concat(),
            );
        };
        for group in groups {
            push(
                catalog.group_name(Some(group)),
                within[&group],
                own.remove(&Some(group)).unwrap_or_default(),
            );
        }
        if !rest.is_empty() {
            let records = self.work().filter(|record| {
                record.subject().group.is_some() && own.contains_key(&record.subject().group)
            });
            push(
                format!("({} others)", rest.len()),
                None,
                Totals::of(self.study, records),
            );
        }
        if let Some(outside) = own.remove(&None) {
            push("(outside any group)".into(), outside.cost, outside);
        }
        table
    }
}
