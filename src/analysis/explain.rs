//! Reads a verdict from the times of a draw under each experiment.

use super::compare::{PictureChange, Tolerance};
use super::statistics::{Estimate, MISS};
use super::table::{Body, Cell, Section, Table};
use crate::profile::{Findings, Plan, Profile, Variant};

/// A cause must be sure to account for this much of the time, and for this much more than the next.
const LEAST_SHARE: f64 = 0.3;
const LEAST_LEAD: f64 = 0.1;

impl Variant {
    fn name(self) -> &'static str {
        match self {
            Self::Unchanged => "as recorded",
            Self::Replaced => "your shader",
            Self::Scissor => "1x1 scissor",
            Self::TrivialShader => "trivial fragment shader",
            Self::TinyTextures => "tiny textures",
            Self::NoBlending => "blending off",
            Self::LeftOut => "left out",
        }
    }
}

pub struct Explanation<'a> {
    pub plan: &'a Plan,
    pub findings: &'a Findings,
    /// Of the frame's runs.
    pub profile: &'a Profile,
}

impl Explanation<'_> {
    /// The time of the draws under a variant, or that of all the frame's work. The real run, and the first
    /// round, which compiles shaders, are left out.
    fn time(&self, variant: Variant, whole_frame: bool) -> Estimate {
        let runs = self
            .profile
            .frames
            .iter()
            .skip(1 + self.plan.variants.len())
            .filter(|frame| self.plan.variant(frame.totals.frame) == Some(variant));
        let times = runs.map(|frame| {
            let chosen = frame.work().filter(|record| {
                whole_frame || (record.runs_program() && self.plan.subjects.contains(record.no, record.program))
            });
            chosen.filter_map(|record| record.gpu_ns).sum::<u64>() as f64
        });
        Estimate::of_samples(&times.collect::<Vec<_>>())
    }

    fn applies(&self, variant: Variant) -> bool {
        self.findings.inapplicable.iter().all(|(other, _)| *other != variant)
    }

    /// Each possible cause with the time that it accounts for, from the largest.
    fn causes(&self) -> Vec<(&'static str, Estimate)> {
        let time = |variant| self.time(if self.applies(variant) { variant } else { Variant::Unchanged }, false);
        let saved = |variant| self.applies(variant).then(|| time(Variant::Unchanged).minus(time(variant)));
        // A trivial shader samples nothing, so what tiny textures save is no part of shading.
        let shading = self
            .applies(Variant::TrivialShader)
            .then(|| time(Variant::TinyTextures).minus(time(Variant::TrivialShader)));
        let geometry = self.applies(Variant::Scissor).then(|| time(Variant::Scissor));
        let all = [
            ("geometry", geometry),
            ("shading", shading),
            ("texturing", saved(Variant::TinyTextures)),
            ("blending", saved(Variant::NoBlending)),
        ];
        let mut causes: Vec<_> = all.into_iter().filter_map(|(name, time)| Some((name, time?))).collect();
        causes.sort_by(|one, other| other.1.value.total_cmp(&one.1.value));
        causes
    }

    fn verdict(&self) -> Section {
        let (whole, causes) = (self.time(Variant::Unchanged, false), self.causes());
        let share = |time: f64| Cell::Share((time / whole.value).clamp(0.0, 1.0));
        let bound = causes.first().filter(|(_, first)| {
            let least = first.value - first.margin(MISS);
            let next = causes.get(1).map_or(0.0, |next| next.1.value);
            // A microsecond is within the error of taking a timestamp's cost off.
            whole.value > 1000.0 && least > LEAST_SHARE * whole.value && least > next + LEAST_LEAD * whole.value
        });
        let of_frame = Cell::Share(whole.value / self.time(Variant::Unchanged, true).value);
        let mut lines = vec![
            match bound {
                Some((name, time)) => format!("Bound by {name}, which accounts for {} of its time", share(time.value)),
                None => "The evidence is unclear: no one cause is sure to stand out".into(),
            },
            format!(
                "It takes {} ± {}, which is {of_frame} of the work in frame {}",
                Cell::Time(whole.value),
                Cell::finite(Cell::Time, whole.margin(MISS)),
                self.plan.frame
            ),
        ];
        lines.extend((!causes.is_empty()).then(|| {
            causes.iter().map(|(name, time)| format!("{name} {}", share(time.value))).collect::<Vec<_>>().join(", ")
        }));
        let first = self
            .profile
            .records()
            .find(|record| record.runs_program() && self.plan.subjects.contains(record.no, record.program));
        lines.extend(
            first
                .and_then(|record| self.profile.about.places.of(record.no))
                .map(|place| format!("It is drawn by {place}")),
        );
        let mut values = vec![
            ("bound_by", bound.map_or("unclear", |bound| bound.0).into()),
            ("time_ns", Cell::Time(whole.value)),
            ("frame", Cell::Id(self.plan.frame)),
            ("program", Cell::Id(self.findings.program.into())),
        ];
        if let [Some(before), Some(after)] = &self.findings.pictures {
            let PictureChange { changed, largest: most, .. } =
                PictureChange::of(self.plan.frame, Some((before, after)), Tolerance::default());
            let saved = whole.minus(self.time(Variant::Replaced, false));
            let picture = if changed == 0.0 {
                "leaves the picture as it is".into()
            } else {
                format!("changes {} of the pixels, by up to {most} of 255", Cell::Share(changed))
            };
            lines.push(format!(
                "Your shader saves {} ± {} and {picture}",
                Cell::Time(saved.value),
                Cell::finite(Cell::Time, saved.margin(MISS))
            ));
            values.extend([("pixels_changed", Cell::Share(changed)), ("largest_change", Cell::Count(most.into()))]);
        }
        Section::facts("verdict", "Verdict", lines, values)
    }

    fn experiments(&self) -> Table {
        let mut table = Table::new("experiment time_ns saved_ns margin_ns saved frame_saved_ns frame_margin_ns note");
        let [whole, frame] = [false, true].map(|whole_frame| self.time(Variant::Unchanged, whole_frame));
        for &variant in &self.plan.variants[1..] {
            let mut row = vec![variant.name().into()];
            if let Some((_, reason)) = self.findings.inapplicable.iter().find(|(other, _)| *other == variant) {
                row.resize(table.columns.len() - 1, Cell::Missing);
                row.push(reason.lines().next().unwrap_or_default().into());
            } else {
                let time = self.time(variant, false);
                let (saved, frame_saved) = (whole.minus(time), frame.minus(self.time(variant, true)));
                row.extend([
                    Cell::Time(time.value),
                    Cell::Time(saved.value),
                    Cell::finite(Cell::Time, saved.margin(MISS)),
                    Cell::finite(Cell::Share, saved.value / whole.value),
                ]);
                row.extend([
                    Cell::Time(frame_saved.value),
                    Cell::finite(Cell::Time, frame_saved.margin(MISS)),
                    Cell::Missing,
                ]);
            }
            table.rows.push(row);
        }
        table
    }

    pub fn sections(&self) -> Vec<Section> {
        let state =
            self.findings.state.iter().map(|(name, value)| vec![name.as_str().into(), value.as_str().into()]).collect();
        let mut sections = vec![
            self.verdict(),
            Section::table("experiments", "Experiments, with 95% margins", self.experiments()),
            Section::table("state", "State", Table { rows: state, ..Table::new("name value") }),
        ];
        for source in &self.findings.sources {
            let (key, title) = (
                format!("{}_shader", source.stage.name().replace('-', "_")),
                format!("Program {}, {} shader", self.findings.program, source.stage.name()),
            );
            match sections.last_mut() {
                Some(Section { key: last, body: Body::Code(text), .. }) if *last == key => {
                    *text += &format!("\n{}", source.text)
                }
                _ => sections.push(Section { key, title, body: Body::Code(source.text.clone()) }),
            }
        }
        sections
    }
}
