//! Ranks the changes that were tried on a frame, and says what to do about each.

use std::collections::BTreeSet;

use super::naming::program_names;
use super::table::{Cell, Section, Table};
use crate::profile::{COARSE_MARGIN, Change, Places, Saving, Trial, TrialResults};

const CALLS_SHOWN: usize = 5;
const PROGRAMS_SHOWN: usize = 3;
/// A smaller share of the frame is no reason to change a program.
const LEAST_WORTH: f64 = 0.01;
const COLUMNS: &str = "change subject saved_ns margin_ns frame_ns saved pixels_changed result \
    samples call_count call calls programs advice";
const BRIEF_COLUMNS: &str = "change subject saved_ns margin_ns saved pixels_changed result";

fn first_calls(trial: &Trial) -> String {
    let calls = trial.calls.iter().take(CALLS_SHOWN);
    calls.map(u64::to_string).collect::<Vec<_>>().join(" ")
}

impl Change {
    /// As the subject of a sentence.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Cull => "Culling unseen draws",
            Self::DepthOrder => "Drawing from front to back",
            Self::RedundantState => "Dropping redundant state changes",
            Self::NeedlessClears => "Dropping needless clears",
            Self::UnusedPasses => "Skipping unused passes",
            Self::StaticArrays => "Keeping static arrays in buffers",
            Self::Stalls => "Taking out stalls",
            Self::Together => "Making all of those changes",
            Self::HalfResolution => "Halving a pass's resolution",
            Self::NoMultisampling => "Turning multisampling off",
            Self::NarrowFormat => "A narrower target format",
            Self::CheapFiltering => "Cheaper filtering",
            Self::Mipmaps => "Using mipmaps",
            Self::TinyTexture => "Making one texture tiny",
        }
    }

    /// What to do in the program's code.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Cull => {
                "Test each object against the view, and against what hides it, before drawing it."
            }
            Self::DepthOrder => {
                "Draw opaque things from front to back, and the sky last, behind the depth test."
            }
            Self::RedundantState => {
                "Remember the state that is set, and skip the calls that would set it again."
            }
            Self::NeedlessClears => {
                "Drop these clears. On a tiled GPU, invalidate the target in their place."
            }
            Self::UnusedPasses => "Skip the pass in frames that do not use its result.",
            Self::StaticArrays => "Upload these vertices once, to buffer objects.",
            Self::Stalls => {
                "Read into a pixel buffer and fetch it a frame later; use a fence in place of \
                 glFinish."
            }
            Self::Together => "Make all of those changes.",
            Self::HalfResolution => "Draw the pass at half the width and height, and scale it up.",
            Self::NoMultisampling => {
                "Give the target one sample, and smooth edges in a later pass if need be."
            }
            Self::NarrowFormat => {
                "Give the target that format, if it needs neither the precision nor an alpha \
                 channel that this may lack."
            }
            Self::CheapFiltering => "Sample the nearest mipmap, with no anisotropy.",
            Self::Mipmaps => "Generate mipmaps, and use a mipmap filter.",
            Self::TinyTexture => {
                "This is the most that a smaller, compressed or less often sampled texture could \
                 save."
            }
        }
    }
}

impl Trial {
    pub fn keeps_picture(&self) -> bool {
        let pixels_changed = self.saving.and_then(|saving| saving.pixels_changed);
        self.change.keeps_picture(pixels_changed)
    }
}

pub struct Advice<'a> {
    pub results: &'a TrialResults,
    pub frame_ns: f64,
    pub places: &'a Places,
}

impl<'a> Advice<'a> {
    /// `None` if the frame did not repeat exactly.
    pub fn of(results: &'a TrialResults, places: &'a Places) -> Option<Self> {
        Some(Self {
            results,
            frame_ns: results.frame_ns?,
            places,
        })
    }

    fn result(&self, saving: Option<Saving>) -> &'static str {
        match saving {
            None => "refused by the driver",
            Some(Saving {
                saved_ns,
                margin_ns,
                ..
            }) if saved_ns > margin_ns && saved_ns >= LEAST_WORTH * self.frame_ns => "saves",
            Some(Saving {
                saved_ns,
                margin_ns,
                ..
            }) if -saved_ns > margin_ns && -saved_ns >= LEAST_WORTH * self.frame_ns => "costs more",
            Some(Saving { margin_ns, .. }) if margin_ns <= COARSE_MARGIN * self.frame_ns => {
                "no clear gain"
            }
            Some(_) => "unsure",
        }
    }

    pub fn saves(&self, trial: &Trial) -> bool {
        self.result(trial.saving) == "saves"
    }

    /// Those that keep the picture, the others, and last all that keep it together. Each lot starts
    /// with its largest saving.
    pub fn ranked(&self) -> Vec<&'a Trial> {
        let mut trials: Vec<_> = self.results.trials.iter().collect();
        let lot = |trial: &Trial| (trial.change == Change::Together, !trial.keeps_picture());
        let saved = |trial: &Trial| {
            trial
                .saving
                .map_or(f64::NEG_INFINITY, |saving| saving.saved_ns)
        };
        trials.sort_by(|one, other| {
            lot(one)
                .cmp(&lot(other))
                .then(saved(other).total_cmp(&saved(one)))
        });
        trials
    }

    /// "3.10 ms ± 120 µs (22.0% of the frame)".
    pub fn amount(&self, saving: Saving) -> String {
        format!(
            "{} ± {} ({} of the frame)",
            Cell::Time(saving.saved_ns),
            Cell::finite(Cell::Time, saving.margin_ns),
            Cell::Share(saving.saved_ns / self.frame_ns)
        )
    }

    fn programs(&self, trial: &Trial, names: &[String]) -> Option<String> {
        let name = |number: &u32| {
            Some(format!(
                "{number} {}",
                names[self
                    .results
                    .programs
                    .iter()
                    .position(|program| program.number == *number)?]
            ))
        };
        trial
            .programs
            .iter()
            .take(PROGRAMS_SHOWN)
            .filter_map(name)
            .reduce(|one, other| format!("{one}; {other}"))
    }

    pub fn table(&self, trials: &[&Trial]) -> Table {
        let names = program_names(&self.results.programs);
        let row = |trial: &&Trial| {
            let figure = |kind: fn(f64) -> Cell, value: &dyn Fn(Saving) -> f64| {
                trial
                    .saving
                    .map_or(Cell::Missing, |saving| Cell::finite(kind, value(saving)))
            };
            let calls = first_calls(trial);
            vec![
                trial.change.name().into(),
                trial.subject.as_str().into(),
                figure(Cell::Time, &|saving| saving.saved_ns),
                figure(Cell::Time, &|saving| saving.margin_ns),
                Cell::Time(self.frame_ns),
                figure(Cell::Share, &|saving| saving.saved_ns / self.frame_ns),
                figure(Cell::Share, &|saving| {
                    saving.pixels_changed.unwrap_or(f64::NAN)
                }),
                self.result(trial.saving).into(),
                Cell::count(trial.saving.map(|saving| saving.samples as u64)),
                Cell::Count(trial.calls.len() as u64),
                trial.calls.first().copied().map(Cell::Id).into(),
                calls.into(),
                self.programs(trial, &names).into(),
                trial.change.advice().into(),
            ]
        };
        Table {
            rows: trials.iter().map(row).collect(),
            ..Table::new(COLUMNS)
        }
        .with_places("call", self.places)
    }

    fn frame_section(&self) -> Section {
        let mut lines = vec![format!(
            "It takes {}. Margins are for 95%",
            Cell::Time(self.frame_ns)
        )];
        lines.extend((!self.results.overlaps).then(|| {
            "Its runs could not overlap as real frames may, so a stall at its end looks cheaper \
             than it is"
                .into()
        }));
        lines.extend(
            self.results
                .trials
                .is_empty()
                .then(|| "None of the changes applies to it".into()),
        );
        let unsure: BTreeSet<_> = self
            .ranked()
            .into_iter()
            .filter(|trial| self.result(trial.saving) == "unsure")
            .map(|trial| trial.change.name())
            .collect();
        lines.extend((!unsure.is_empty()).then(|| {
            format!(
                "Still unsure: {}. Allow more with --time-limit, or use a quieter machine",
                Vec::from_iter(unsure).join(", ")
            )
        }));
        let values = vec![
            ("frame", Cell::Id(self.results.frame)),
            ("frame_ns", Cell::Time(self.frame_ns)),
        ];
        Section::facts(
            "frame",
            format!("Frame {}", self.results.frame),
            lines,
            values,
        )
    }

    /// One table for programs to read, after the facts where the format can tell the two apart.
    pub fn data(&self, with_facts: bool) -> Vec<Section> {
        let changes = Section::table("changes", "Changes", self.table(&self.ranked()));
        with_facts
            .then(|| self.frame_section())
            .into_iter()
            .chain([changes])
            .collect()
    }

    pub fn for_people(&self) -> Vec<Section> {
        let (together, single): (Vec<_>, Vec<_>) = self
            .ranked()
            .into_iter()
            .partition(|trial| trial.change == Change::Together);
        let (keeping, trading): (Vec<_>, Vec<_>) =
            single.iter().partition(|trial| trial.keeps_picture());
        let names = program_names(&self.results.programs);
        let mut steps = Vec::new();
        for trial in single.iter().filter(|trial| self.saves(trial)) {
            let calls = first_calls(trial);
            let more = (trial.calls.len() > CALLS_SHOWN)
                .then(|| format!(" and {} more", trial.calls.len() - CALLS_SHOWN));
            let place = trial
                .calls
                .first()
                .and_then(|call| self.places.of(*call))
                .map(|place| format!("; at {place}"));
            let programs = self
                .programs(trial, &names)
                .map(|programs| format!("; programs {programs}"));
            steps.push(format!(
                "{}, {}: {}",
                trial.change.name(),
                trial.subject,
                trial.change.advice()
            ));
            steps.push(format!(
                "  Calls {}{}",
                calls,
                String::from_iter([more, place, programs].into_iter().flatten())
            ));
        }
        let mut sections = vec![
            self.frame_section(),
            Section::table(
                "keeping",
                "Changes that keep the picture",
                self.table(&keeping).select(BRIEF_COLUMNS),
            ),
            Section::table(
                "trade_offs",
                "Trade-offs",
                self.table(&trading).select(BRIEF_COLUMNS),
            ),
        ];
        sections.extend(
            (!steps.is_empty()).then(|| Section::facts("steps", "What to do", steps, Vec::new())),
        );
        sections.extend(together.first().and_then(|trial| {
            let picture = if trial.keeps_picture() {
                "and keeps the picture"
            } else {
                "but changes the picture"
            };
            let line = format!(
                "Making all of {} saves {}, {picture}",
                trial.subject,
                self.amount(trial.saving?)
            );
            Some(Section::facts(
                "together",
                "Together",
                vec![line],
                Vec::new(),
            ))
        }));
        sections
    }
}
