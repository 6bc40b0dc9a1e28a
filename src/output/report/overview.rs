//! The report's first view: its headline, tiles, bars and short tables.

use std::collections::BTreeMap;

use super::grid::Grid;
use super::subjects::{SubjectIndex, key};
use super::tables::ranked;
use crate::analysis::advice::Advice;
use crate::analysis::checklist::Finding;
use crate::analysis::highlights::Highlights;
use crate::analysis::rollup::{By, Phase};
use crate::analysis::table::{Cell, Section, counted};
use crate::analysis::{Study, loading, summary};
use crate::profile::{Detail, Shot, Trial, TrialResults};

const HISTOGRAM_ROWS: usize = 14;
const BAR_PARTS: usize = 6;
const HITCH_ROWS: usize = 50;
const LOADING_ROWS: usize = 5;

pub struct Tile {
    pub label: &'static str,
    pub value: String,
    pub note: String,
    pub link: String,
}

pub struct Bar {
    pub name: String,
    pub value: String,
    /// From 0 to 100.
    pub width: f64,
    pub link: Option<String>,
}

#[derive(Default)]
pub struct Lead {
    pub label: &'static str,
    pub headline: String,
    pub link: String,
    pub lines: Vec<String>,
    pub picture: Option<String>,
}

pub struct Overview<'a> {
    study: &'a Study<'a>,
    subjects: &'a SubjectIndex<'a>,
    advice: Option<Advice<'a>>,
    times: Section,
    /// The steady frames, if there are any.
    phase: Phase,
}

impl<'a> Overview<'a> {
    pub fn new(
        study: &'a Study<'a>,
        subjects: &'a SubjectIndex<'a>,
        trials: Option<&'a TrialResults>,
    ) -> Self {
        Self {
            study,
            subjects,
            advice: trials.and_then(|trials| Advice::of(trials, &study.profile.about.places)),
            times: summary::frame_times(study),
            phase: if study.steady().is_empty() {
                Phase::Loading
            } else {
                Phase::Steady
            },
        }
    }

    pub fn tiles(&self) -> Vec<Tile> {
        let get = |key| self.times.fact(key);
        let frames = &self.study.profile.frames;
        let rate = get("median_ns")
            .number()
            .map_or(Cell::Missing, |time| Cell::finite(Cell::Number, 1e9 / time));
        let median = self
            .study
            .steady()
            .iter()
            .find(|frame| Cell::time(Some(frame.totals.true_ns())) == get("median_ns"));
        let worst = get("worst_frame")
            .number()
            .map_or(frames[0].totals.frame, |frame| frame as u64);
        vec![
            Tile {
                label: "Median frame",
                value: get("median_ns").to_string(),
                note: format!("{rate} frames a second"),
                link: format!("#frame={}", median.unwrap_or(&frames[0]).totals.frame),
            },
            Tile {
                label: "Worst frame",
                value: get("worst_ns").to_string(),
                note: format!("p95 {}, p99 {}", get("p95_ns"), get("p99_ns")),
                link: format!("#frame={worst}"),
            },
            Tile {
                label: "Bound by",
                value: get("bound_by").to_string().to_uppercase(),
                note: format!("GPU busy {}, idle {}", get("gpu_busy"), get("gpu_idle")),
                link: format!(
                    "#tab={}",
                    if self.is_bound_by_cpu() {
                        "functions"
                    } else {
                        "passes"
                    }
                ),
            },
            Tile {
                label: "Loading",
                value: if self.study.loading > 0 {
                    get("loading_ns").to_string()
                } else {
                    "none".into()
                },
                note: format!(
                    "{}, then {} steady",
                    counted(get("loading_frames"), "frame"),
                    get("steady_frames")
                ),
                link: "#tab=functions&phase=loading".into(),
            },
        ]
    }

    fn is_bound_by_cpu(&self) -> bool {
        self.times.fact("bound_by") == "cpu".into()
    }

    /// What draws are told apart by.
    fn kind_of_draws(&self) -> (&'static str, By) {
        if self.study.profile.catalog.is_fixed_function() {
            ("Textures", By::Texture)
        } else {
            ("Programs", By::Program)
        }
    }

    fn bars(&self, by: By) -> Vec<Bar> {
        let (table, links) = ranked(self.subjects, self.phase, by, BAR_PARTS);
        let bar = |(row, link): (&Vec<Cell>, _)| {
            Some(Bar {
                name: row[0].to_string(),
                value: row[1].to_string(),
                width: 100.0 * row[1].number()?,
                link,
            })
        };
        table
            .select("name share")
            .rows
            .iter()
            .zip(links)
            .filter_map(bar)
            .filter(|bar| bar.width >= 0.05)
            .collect()
    }

    /// Where the time goes.
    pub fn shares(&self) -> Vec<(String, Vec<Bar>)> {
        let about = &self.study.profile.about;
        let kinds = [
            (("Passes", By::Pass), about.detail >= Detail::Pass),
            (self.kind_of_draws(), about.detail >= Detail::Draw),
            (
                ("Source lines", By::Source),
                about.detail >= Detail::Draw && !about.places.is_empty(),
            ),
        ];
        let titled = |((name, by), _)| {
            (
                format!(
                    "{name}, by share of the work in {}",
                    self.phase.in_words(self.study)
                ),
                self.bars(by),
            )
        };
        kinds
            .into_iter()
            .filter(|(_, is_known)| *is_known)
            .map(titled)
            .collect()
    }

    /// A repeated frame takes another time than the real one, so savings are given as its shares.
    fn measured_lead(&self, advice: &Advice) -> Option<Lead> {
        let savings: Vec<_> = advice
            .ranked()
            .into_iter()
            .filter(|trial| advice.saves(trial))
            .collect();
        let best = *savings.first()?;
        let saves = |trial: &Trial| {
            let share = |time_ns: Option<f64>| {
                time_ns.map_or(Cell::Missing, |time_ns| {
                    Cell::Share(time_ns / advice.frame_ns)
                })
            };
            let saved = share(trial.saving.map(|saving| saving.saved_ns));
            let margin = share(trial.saving.map(|saving| saving.margin_ns));
            format!(
                "{} saves {saved} ± {margin} of the frame",
                trial.change.in_words()
            )
        };
        let picture = if best.keeps_picture() {
            "The picture stays the same"
        } else {
            "It changes the picture"
        };
        let mut lines = vec![format!(
            "Measured in frame {}, on {}. {picture}. {}",
            advice.results.frame,
            best.subject,
            best.change.advice()
        )];
        let larger = savings.iter().find(|other| {
            !other.keeps_picture()
                && other.saving.map(|it| it.saved_ns) > best.saving.map(|it| it.saved_ns)
        });
        lines.extend(larger.map(|other| format!("{}, but changes the picture.", saves(other))));
        Some(Lead {
            label: "Largest measured gain",
            headline: saves(best),
            link: format!("#call={}", best.calls.first()?),
            lines,
            picture: None,
        })
    }

    fn unmeasured_lead(&self, findings: &[Finding]) -> Lead {
        let about = &self.study.profile.about;
        let label = "Look here first";
        if self.is_bound_by_cpu() {
            return Lead {
                label,
                headline: format!(
                    "Frames are bound by the CPU: the GPU is idle {} of the time",
                    self.times.fact("gpu_idle")
                ),
                link: "#tab=functions&order=-cpu".into(),
                lines: findings
                    .iter()
                    .take(1)
                    .map(|finding| format!("{}. {}", finding.title, finding.advice))
                    .collect(),
                picture: None,
            };
        }
        let by = if about.detail >= Detail::Draw {
            self.kind_of_draws().1
        } else {
            By::Pass
        };
        let Some(Bar {
            name,
            value,
            link: Some(link),
            ..
        }) = self.bars(by).into_iter().next()
        else {
            return Lead {
                label,
                headline: "No call or pass was timed".into(),
                link: format!("#frame={}", self.study.profile.frames[0].totals.frame),
                lines: vec!["Profile with --detail draw to see what costs most.".into()],
                picture: None,
            };
        };
        let what = match by {
            _ if name.starts_with('(') => "Work in the row",
            By::Texture => "Drawing with",
            By::Pass => "The pass",
            _ => "The program",
        };
        let clock = if about.measures.gpu { "GPU's" } else { "CPU's" };
        let lines = vec![
            "That is time spent. No saving was measured: glprof explain tries changes for longer."
                .into(),
        ];
        Lead {
            label,
            headline: format!("{what} {name} takes {value} of the {clock} work"),
            link,
            lines,
            picture: None,
        }
    }

    pub fn lead(&self, highlights: &Highlights, findings: &[Finding]) -> Lead {
        let measured = self
            .advice
            .as_ref()
            .and_then(|advice| self.measured_lead(advice));
        let frame = highlights
            .frames
            .first()
            .map(|frame| self.study.profile.frames[frame.index].totals.frame);
        Lead {
            picture: frame.map(|frame| key(Shot::Frame(frame))),
            ..measured.unwrap_or_else(|| self.unmeasured_lead(findings))
        }
    }

    fn savings(advice: &Advice) -> Grid {
        let trials = advice.ranked();
        let mut table = advice
            .table(&trials)
            .select("change result saved margin_ns pixels_changed subject call source advice");
        table.columns[3] = "margin".into();
        for (row, trial) in table.rows.iter_mut().zip(&trials) {
            if !advice.saves(trial) {
                row[8] = "".into();
            }
            row[3] = row[3].number().map_or(Cell::Missing, |margin_ns| {
                Cell::Share(margin_ns / advice.frame_ns)
            });
        }
        let links = trials
            .iter()
            .map(|trial| trial.calls.first().map(|call| format!("#call={call}")));
        Grid::new(
            "savings",
            format!("Changes tried on frame {}", advice.results.frame),
            table,
        )
        .with_links(links)
    }

    pub fn grids(&self) -> BTreeMap<&'static str, Grid> {
        let mut grids = BTreeMap::from_iter(
            self.advice
                .as_ref()
                .map(|advice| ("savings", Self::savings(advice))),
        );
        let hitches = summary::hitch_table(self.study, HITCH_ROWS);
        let title = hitches.title.clone();
        grids.extend(
            hitches
                .into_table()
                .map(|table| ("hitches", Grid::new("hitches", title, table))),
        );
        if let Ok([parts, costs]) =
            <[Section; 2]>::try_from(loading::sections(self.study, LOADING_ROWS))
        {
            let title = format!("Loading: {}", parts.lines().join(". "));
            let table = costs
                .into_table()
                .unwrap_or_default()
                .select("name kind total_ns share compile_ns work_ns worst_call source");
            let links: Vec<_> = table
                .rows
                .iter()
                .map(|row| Some(format!("#call={}", row[6])))
                .collect();
            grids.insert(
                "loading",
                Grid::new("loading", title, table).with_links(links),
            );
        }
        grids.retain(|_, grid| !grid.rows.is_empty());
        grids
    }

    pub fn statistics(&self) -> Vec<(&'static str, Cell)> {
        let profile = self.study.profile;
        let subjects = || profile.records().filter_map(|record| record.subject);
        let draws = || profile.records().filter(|record| record.is_draw());
        let counted = |count: usize| Cell::Count(count as u64);
        let mut statistics = vec![
            (
                "Program",
                profile
                    .about
                    .trace
                    .program
                    .as_deref()
                    .map_or(Cell::Missing, Cell::from),
            ),
            (
                "File",
                profile
                    .about
                    .trace
                    .file_bytes
                    .map_or(Cell::Missing, Cell::Bytes),
            ),
            ("Frames", counted(profile.frames.len())),
            (
                "Calls",
                Cell::Count(
                    profile
                        .frames
                        .iter()
                        .map(|frame| frame.totals.calls)
                        .fold(0, u64::saturating_add),
                ),
            ),
        ];
        if profile.about.detail >= Detail::Draw {
            statistics.extend([
                ("Draws", counted(draws().count())),
                (
                    "Triangles",
                    Cell::count(
                        subjects()
                            .filter_map(|subject| subject.triangles)
                            .reduce(u64::saturating_add),
                    ),
                ),
                (
                    "Pixels",
                    Cell::count(
                        draws()
                            .filter_map(|record| record.pixels)
                            .reduce(u64::saturating_add),
                    ),
                ),
                ("Programs", counted(profile.catalog.programs.len())),
                ("Render targets", counted(profile.catalog.targets.len())),
                ("Textures", counted(profile.catalog.textures.len())),
            ]);
        }
        statistics
    }

    pub fn histogram(&self) -> Vec<Bar> {
        let mut functions: Vec<_> = self
            .study
            .profile
            .about
            .census
            .iter()
            .flat_map(|census| &census.functions)
            .collect();
        functions.sort_by_key(|function| std::cmp::Reverse(function.1));
        let most = functions.first().map_or(1, |function| *function.1) as f64;
        let bar = |(name, count): (&String, &u64)| Bar {
            name: name.clone(),
            value: Cell::Count(*count).to_string(),
            width: 100.0 * *count as f64 / most,
            link: None,
        };
        functions
            .into_iter()
            .take(HISTOGRAM_ROWS)
            .map(bar)
            .collect()
    }
}
