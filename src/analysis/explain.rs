//! Reads a verdict from the times of a call or a program under each experiment.

use super::compare::{PictureChange, Tolerance};
use super::table::{Body, Cell, Section, Table};
use crate::profile::{CallRecord, ExperimentPlan, Findings, Frame, Profile, Variant};
use crate::statistics::{Estimate, MISS};

/// A cause must be sure to account for this much of the time, and for this much more than the next.
const LEAST_SHARE: f64 = 0.3;
const LEAST_LEAD: f64 = 0.1;
/// A microsecond is within the error of taking a timestamp's cost off.
const LEAST_EXPLAINED_NS: f64 = 1000.0;

pub struct Explanation<'a> {
    pub plan: &'a ExperimentPlan,
    pub findings: &'a Findings,
    /// Of the frame's runs.
    pub profile: &'a Profile,
}

/// A name, and the time that it accounts for.
type Cause = (&'static str, Estimate);

/// The first of the causes, which start with the largest, if it is sure to stand out.
fn bound_by(whole: Estimate, causes: &[Cause]) -> Option<Cause> {
    let next = causes.get(1).map_or(0.0, |next| next.1.value);
    causes.first().copied().filter(|(_, first)| {
        let least = first.value - first.margin(MISS);
        whole.value > LEAST_EXPLAINED_NS
            && least > LEAST_SHARE * whole.value
            && least > next + LEAST_LEAD * whole.value
    })
}

/// Each cause's share, and what they leave or count twice.
fn account(whole_ns: f64, causes: &[Cause]) -> String {
    let share = |time: f64| Cell::finite(Cell::Share, time / whole_ns);
    let mut parts: Vec<_> = causes
        .iter()
        .map(|(name, time)| format!("{name} {}", share(time.value)))
        .collect();
    let rest_ns = whole_ns - causes.iter().map(|(_, time)| time.value).sum::<f64>();
    parts.push(match rest_ns >= 0.0 {
        true => format!(
            "and {} that no experiment takes away, such as filling the pixels",
            share(rest_ns)
        ),
        false => format!("less {} that two of these share", share(-rest_ns)),
    });
    parts.join(", ")
}

fn with_margin(time: Estimate) -> String {
    format!(
        "{} ± {}",
        Cell::Time(time.value),
        Cell::finite(Cell::Time, time.margin(MISS))
    )
}

impl Explanation<'_> {
    fn subjects<'f>(&self, frame: &'f Frame) -> impl Iterator<Item = &'f CallRecord> {
        frame.records.iter().filter(|record| {
            self.plan
                .subjects
                .contains(record.no, record.operation, record.program)
        })
    }

    /// The first of them in the real run.
    fn real_call(&self) -> Option<&CallRecord> {
        self.subjects(self.profile.frames.first()?).next()
    }

    /// A figure of each run under a variant. The real run, and the first round, which compiles
    /// shaders, are left out.
    fn over_runs(&self, variant: Variant, figure: impl Fn(&Frame) -> u64) -> Estimate {
        let runs = self
            .profile
            .frames
            .iter()
            .skip(1 + self.plan.variants.len());
        let runs = runs.filter(|frame| self.plan.variant(frame.totals.frame) == Some(variant));
        Estimate::of_samples(&runs.map(|frame| figure(frame) as f64).collect::<Vec<_>>())
    }

    /// The GPU's time for a program's work, and for any other call the longer of that and the
    /// CPU's.
    fn time(&self, variant: Variant) -> Estimate {
        let time = |record: &CallRecord| {
            if record.operation.runs_program() {
                record.gpu_ns
            } else {
                record.gpu_ns.max(record.cpu_ns)
            }
        };
        self.over_runs(variant, |frame| self.subjects(frame).filter_map(time).sum())
    }

    fn frame_time(&self, variant: Variant) -> Estimate {
        self.over_runs(variant, |frame| frame.totals.duration_ns())
    }

    fn applies(&self, variant: Variant) -> bool {
        self.plan.variants.contains(&variant)
            && self
                .findings
                .inapplicable
                .iter()
                .all(|(other, _)| *other != variant)
    }

    fn saved(&self, variant: Variant) -> Option<Estimate> {
        self.applies(variant)
            .then(|| self.time(Variant::Unchanged).minus(self.time(variant)))
    }

    fn causes_of_program(&self) -> [(&'static str, Option<Estimate>); 4] {
        // A trivial shader samples nothing, so what tiny textures save is no part of shading.
        let untextured = if self.applies(Variant::TinyTextures) {
            Variant::TinyTextures
        } else {
            Variant::Unchanged
        };
        [
            (
                "geometry",
                self.applies(Variant::Scissor)
                    .then(|| self.time(Variant::Scissor)),
            ),
            (
                "shading",
                self.applies(Variant::TrivialShader).then(|| {
                    self.time(untextured)
                        .minus(self.time(Variant::TrivialShader))
                }),
            ),
            ("texturing", self.saved(Variant::TinyTextures)),
            ("blending", self.saved(Variant::NoBlending)),
        ]
    }

    fn causes_of_other_call(&self) -> Vec<(&'static str, Option<Estimate>)> {
        let part = |time: fn(&CallRecord) -> Option<u64>| {
            Some(self.over_runs(Variant::Unchanged, |frame| {
                self.subjects(frame).filter_map(time).sum()
            }))
        };
        vec![
            ("waiting for earlier work", part(CallRecord::wait_ns)),
            ("compiling", part(CallRecord::compile_ns)),
            ("its own work", part(CallRecord::either_clock_ns)),
        ]
    }

    /// From the largest.
    fn causes(&self) -> Vec<Cause> {
        let runs_program = self
            .real_call()
            .is_none_or(|record| record.operation.runs_program());
        let all = if runs_program {
            self.causes_of_program().into()
        } else {
            self.causes_of_other_call()
        };
        let mut causes: Vec<_> = all
            .into_iter()
            .filter_map(|(name, time)| Some((name, time?)))
            .collect();
        causes.sort_by(|one, other| other.1.value.total_cmp(&one.1.value));
        causes
    }

    /// The one whose shrinking saves most.
    fn costliest_texture(&self) -> Option<&String> {
        let saving = |index: &usize| {
            self.saved(Variant::TinyTexture(*index))
                .map_or(f64::NEG_INFINITY, |saved| saved.value)
        };
        let index = (0..self.findings.textures.len())
            .max_by(|one, other| saving(one).total_cmp(&saving(other)))?;
        self.findings.textures.get(index)
    }

    fn verdict(&self) -> Section {
        let whole = self.time(Variant::Unchanged);
        let causes = self.causes();
        let bound = bound_by(whole, &causes);
        let texture = self
            .costliest_texture()
            .filter(|_| bound.is_some_and(|(name, _)| name == "texturing"));
        let mut lines = Vec::new();
        if self.plan.replacement.is_none() {
            let mostly = texture
                .map(|texture| format!(", most of all {texture}"))
                .unwrap_or_default();
            lines.push(match bound {
                Some((name, time)) => format!(
                    "Bound by {name}, which accounts for {} of its time{mostly}",
                    Cell::Share(time.value / whole.value)
                ),
                None => "The evidence is unclear: no one cause is sure to stand out".into(),
            });
        }
        let of_frame = Cell::finite(
            Cell::Share,
            whole.value / self.frame_time(Variant::Unchanged).value,
        );
        lines.push(format!(
            "It takes {}, which is {of_frame} of frame {}",
            with_margin(whole),
            self.plan.frame
        ));
        lines.extend((!causes.is_empty()).then(|| account(whole.value, &causes)));
        lines.extend(
            self.real_call()
                .into_iter()
                .flat_map(|record| self.about_call(record, whole.value)),
        );
        let mut values = vec![
            ("bound_by", bound.map_or("unclear", |bound| bound.0).into()),
            ("time_ns", Cell::Time(whole.value)),
            ("frame", Cell::Id(self.plan.frame)),
            ("program", Cell::Id(self.findings.program.into())),
        ];
        if let ([Some(before), Some(after)], Some(saved)) =
            (&self.findings.pictures, self.saved(Variant::Replaced))
        {
            let PictureChange {
                changed, largest, ..
            } = PictureChange::of(self.plan.frame, Some((before, after)), Tolerance::default());
            let picture = if changed == 0.0 {
                "leaves the picture as it is".into()
            } else {
                format!(
                    "changes {} of the pixels, by up to {largest} of 255",
                    Cell::Share(changed)
                )
            };
            lines.push(format!(
                "Your shader saves {} and {picture}",
                with_margin(saved)
            ));
            values.extend([
                ("pixels_changed", Cell::Share(changed)),
                ("largest_change", Cell::Count(largest.into())),
            ]);
        }
        values.push(("texture", texture.cloned().into()));
        Section::facts("verdict", "Verdict", lines, values)
    }

    /// A hitch is often what a call costs only the first time.
    fn about_call(&self, record: &CallRecord, usual_ns: f64) -> Vec<String> {
        let mut lines = Vec::from_iter(
            self.profile
                .about
                .places
                .of(record.no)
                .map(|place| format!("It comes from {place}")),
        );
        if self.findings.bytes > 0 && !record.operation.runs_program() {
            lines.push(format!("It moves {}", Cell::Bytes(self.findings.bytes)));
        }
        if let Some(first_ns) = record
            .gpu_ns
            .max(record.cpu_ns)
            .filter(|first_ns| *first_ns as f64 > 2.0 * usual_ns + 1e6)
        {
            let parts = [
                ("compiling", record.compile_ns()),
                ("waiting", record.wait_ns()),
            ];
            let parts = parts.into_iter().filter_map(|(name, time)| {
                Some(format!(", {} of it {name}", Cell::time(Some(time?))))
            });
            lines.push(format!(
                "In the frame's real run, call {} took {}{}",
                record.no,
                Cell::time(Some(first_ns)),
                String::from_iter(parts)
            ));
        }
        lines
    }

    fn name(&self, variant: Variant) -> String {
        match variant {
            Variant::Unchanged => "as recorded",
            Variant::Replaced => "your shader",
            Variant::Scissor => "1x1 scissor",
            Variant::TrivialShader => "trivial fragment shader",
            Variant::TinyTextures => "tiny textures",
            Variant::TinyTexture(index) => {
                return format!(
                    "tiny {}",
                    self.findings
                        .textures
                        .get(index)
                        .map_or("texture", String::as_str)
                );
            }
            Variant::NoBlending => "blending off",
            Variant::LeftOut => "left out",
        }
        .into()
    }

    fn experiments(&self) -> Table {
        let mut table = Table::new(
            "experiment time_ns saved_ns margin_ns saved frame_saved_ns frame_margin_ns note",
        );
        for &variant in &self.plan.variants[1..] {
            let mut row = vec![self.name(variant).into()];
            if let Some(saved) = self.saved(variant) {
                let frame_saved = self
                    .frame_time(Variant::Unchanged)
                    .minus(self.frame_time(variant));
                row.extend([
                    Cell::Time(self.time(variant).value),
                    Cell::Time(saved.value),
                    Cell::finite(Cell::Time, saved.margin(MISS)),
                    Cell::finite(
                        Cell::Share,
                        saved.value / self.time(Variant::Unchanged).value,
                    ),
                    Cell::Time(frame_saved.value),
                    Cell::finite(Cell::Time, frame_saved.margin(MISS)),
                    Cell::Missing,
                ]);
            } else if matches!(variant, Variant::TinyTexture(_)) {
                continue;
            } else {
                let reason = self
                    .findings
                    .inapplicable
                    .iter()
                    .find(|(other, _)| *other == variant);
                row.resize(table.columns.len() - 1, Cell::Missing);
                row.push(reason.and_then(|(_, reason)| reason.lines().next()).into());
            }
            table.rows.push(row);
        }
        table
    }

    pub fn sections(&self, with_sources: bool) -> Vec<Section> {
        let draws = self
            .real_call()
            .is_none_or(|record| record.operation.runs_program() || record.name() == "glClear");
        let state = self
            .findings
            .state
            .iter()
            .filter(|_| draws)
            .map(|(name, value)| vec![name.as_str().into(), value.as_str().into()])
            .collect();
        let mut sections = vec![
            self.verdict(),
            Section::table(
                "experiments",
                "Experiments, with 95% margins",
                self.experiments(),
            ),
            Section::table(
                "state",
                "State",
                Table {
                    rows: state,
                    ..Table::new("name value")
                },
            ),
        ];
        for source in self.findings.sources.iter().filter(|_| with_sources) {
            let key = format!("{}_shader", source.stage.name().replace('-', "_"));
            let title = format!(
                "Program {}, {} shader",
                self.findings.program,
                source.stage.name()
            );
            match sections.last_mut() {
                Some(Section {
                    key: last,
                    body: Body::Code(text),
                    ..
                }) if *last == key => *text += &format!("\n{}", source.text),
                _ => sections.push(Section {
                    key,
                    title,
                    body: Body::Code(source.text.clone()),
                }),
            }
        }
        sections
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gl::CommandId;
    use crate::profile::{FrameRecord, Subjects};
    use crate::replay::Operation;

    const VARIANTS: [Variant; 7] = [
        Variant::Unchanged,
        Variant::Scissor,
        Variant::TrivialShader,
        Variant::TinyTextures,
        Variant::TinyTexture(0),
        Variant::TinyTexture(1),
        Variant::NoBlending,
    ];

    /// For a draw that takes these microseconds under each variant, give or take the noise.
    fn verdict(times: [u64; 7], noise: u64) -> String {
        let plan = ExperimentPlan {
            subjects: Subjects::Call(1),
            frame: 0,
            variants: VARIANTS.into(),
            replacement: None,
            takes_pictures: false,
        };
        let frame = |frame: u64| {
            let gpu_ns =
                Some(1000 * (times[frame.saturating_sub(1) as usize % 7] + noise * (frame % 3)));
            let record = CallRecord {
                no: 1,
                function: CommandId::find("glDrawArrays").unwrap(),
                operation: Operation::Draw,
                context: 0,
                program: 1,
                program_in_use: 1,
                gpu_start_ns: None,
                gpu_ns,
                gpu_shared: false,
                cpu_start_ns: None,
                cpu_ns: None,
                pixels: None,
                subject: None,
                extra: None,
            };
            Frame {
                records: vec![record],
                totals: FrameRecord {
                    frame,
                    gpu_ns,
                    ..FrameRecord::default()
                },
            }
        };
        let profile = Profile {
            frames: (0..=49).map(frame).collect(),
            ..Profile::default()
        };
        let findings = Findings {
            textures: vec!["bricks".into(), "sky".into()],
            ..Findings::default()
        };
        let Body::Facts { lines, .. } = (Explanation {
            plan: &plan,
            findings: &findings,
            profile: &profile,
        })
        .verdict()
        .body
        else {
            unreachable!()
        };
        lines.join("\n")
    }

    #[test]
    fn the_cause_that_stands_out_is_named_and_the_shares_account_for_the_whole() {
        for (times, noise, expected) in [
            (
                [100, 90, 98, 100, 100, 100, 100],
                0,
                "Bound by geometry, which accounts for 90.0%",
            ),
            (
                [100, 5, 15, 100, 100, 100, 100],
                0,
                "shading 85.0%, geometry 5.0%, texturing 0.0%, blending 0.0%, and 10.0% that no \
                 experiment",
            ),
            (
                [100, 5, 15, 20, 95, 25, 100],
                0,
                "Bound by texturing, which accounts for 80.0% of its time, most of all sky",
            ),
            (
                [100, 5, 60, 100, 100, 100, 20],
                0,
                "blending 80.0%, shading 40.0%, geometry 5.0%, texturing 0.0%, less 25.0% that two",
            ),
            ([100, 5, 55, 100, 100, 100, 52], 0, "unclear"),
            ([100, 5, 15, 100, 100, 100, 100], 200, "unclear"),
        ] {
            let found = verdict(times, noise);
            assert!(found.contains(expected), "{found}");
        }
    }
}
