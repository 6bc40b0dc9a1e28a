//! `glprof explain`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::caveats::caveats;
use super::destination::Destination;
use super::measuring::{Replaying, refuse_idle, seconds};
use super::progress::Shown;
use super::shaders::{self, ShaderFile, draws_nothing};
use super::source::{completed, find_call};
use super::{Usage, say};
use crate::analysis::advice::Advice;
use crate::analysis::compare::difference_picture;
use crate::analysis::explain::Explanation;
use crate::analysis::table::Section;
use crate::measure::{Input, Listener, SideJob, SideResult};
use crate::output::snapshot;
use crate::output::tables::{TableFormat, render};
use crate::profile::{Detail, ExperimentPlan, Findings, Measures, Scope, Subjects, Variant};
use crate::replay::{FrameRange, Operation, Problem};

const TIME_LIMIT: Duration = Duration::from_secs(45);
const TEXTURES_TRIED: usize = 4;
const WARNINGS_SHOWN: usize = 5;

/// Measure what changes would save, or say why one call or program is slow
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof explain game.trace
  glprof explain game.trace --call 48213 --pictures water-
  glprof explain game.trace --program 27 --write-shaders shaders/
  glprof explain game.trace --program 27 --replace-shader shaders/program-27.frag")]
#[command(group = clap::ArgGroup::new("subject"))]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// A draw, a dispatch, a clear, a transfer, a wait or a compile, by its call number
    #[arg(long, value_name = "N", group = "subject")]
    call: Option<u64>,
    /// All of a program's draws, in a typical frame of those that use it
    #[arg(long, value_name = "N", group = "subject")]
    program: Option<u32>,
    /// Try only this source in place of one stage: [STAGE=]FILE. The stage is fragment unless the
    /// file ends in .vert, .geom, .tesc, .tese or .comp
    #[arg(long, value_name = "FILE", requires = "subject")]
    replace_shader: Option<ShaderFile>,
    /// Write its shaders into this folder, and replay nothing
    #[arg(
        long,
        value_name = "FOLDER",
        requires = "subject",
        conflicts_with_all = ["replace_shader", "pictures", "source", "output"]
    )]
    write_shaders: Option<PathBuf>,
    /// Print its shaders too
    #[arg(long, requires = "subject")]
    source: bool,
    /// Write its target before and after it, or the frame without and with your shader, as
    /// PREFIXbefore.png, PREFIXafter.png and PREFIXdifference.png
    #[arg(long, value_name = "PREFIX", requires = "subject")]
    pictures: Option<String>,
    /// How often each experiment on a call or a program is run
    #[arg(
        long,
        value_name = "N",
        default_value = "12",
        requires = "subject",
        value_parser = clap::value_parser!(u64).range(3..=1000)
    )]
    runs: u64,
    /// With no subject, how long changes may be tried for [default: 45]
    #[arg(long, value_name = "SECONDS", conflicts_with = "subject", value_parser = seconds)]
    time_limit: Option<Duration>,
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    replaying: Replaying,
}

fn inexact(frame: u64) -> String {
    format!(
        "frame {frame} does not repeat exactly, so experiments on it would tell nothing about the \
         real one"
    )
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        refuse_idle(self.replaying.repeats.map(|_| "--loop"), "explain")?;
        refuse_idle(
            self.replaying.frames.and(self.call).map(|_| "--frames"),
            "--call",
        )?;
        let input = Input::open(&self.trace)?;
        let out = Destination::open(self.output.as_deref(), &self.inputs())?;
        input.spool()?;
        if let Some(folder) = &self.write_shaders {
            return shaders::write(&input, self.call.unwrap_or(0), self.program, folder);
        }
        let sections = match self
            .call
            .map(Subjects::Call)
            .or(self.program.map(Subjects::Program))
        {
            Some(subjects) => self.explain(&input, subjects)?,
            None => self.advise(&input)?,
        };
        out.finish(render(&sections, self.format))
    }

    fn inputs(&self) -> Vec<&Path> {
        self.replace_shader
            .iter()
            .map(|file| file.path.as_path())
            .chain([self.trace.as_path()])
            .collect()
    }

    fn typical_frame(&self, input: &Input) -> Result<Option<u64>> {
        Ok(input.typical_frame(
            self.replaying.frames.unwrap_or_default(),
            self.replaying.frame_end,
            self.program,
        )?)
    }

    fn advise(&self, input: &Input) -> Result<Vec<Section>> {
        let frame = self
            .typical_frame(input)?
            .with_context(|| format!("{}: no frame draws anything", input.name))?;
        let mut request = self.replaying.request();
        request.reads_contents = true;
        let time_limit = self.time_limit.unwrap_or(TIME_LIMIT);
        let (results, about) = self
            .replaying
            .measurement(input, request, Shown::BAR)
            .try_changes(frame, Scope::Everything, time_limit)?;
        results
            .warnings
            .iter()
            .take(WARNINGS_SHOWN)
            .for_each(|warning| Shown::WARNINGS.warned(warning));
        let advice = Advice::of(&results, &about.places).with_context(|| inexact(frame))?;
        Ok(match self.format {
            TableFormat::Text | TableFormat::Markdown => advice.for_people(),
            TableFormat::Csv | TableFormat::Json => advice.data(self.format == TableFormat::Json),
        })
    }

    fn plan(&self, input: &Input, subjects: Subjects) -> Result<ExperimentPlan> {
        let (frame, operation) = match subjects {
            Subjects::Program(program) => (
                self.typical_frame(input)?
                    .ok_or_else(|| draws_nothing(program))?,
                Operation::Draw,
            ),
            Subjects::Call(no) => match find_call(input, no, self.replaying.frame_end)? {
                (_, name, Operation::State) => {
                    return Err(Usage(format!(
                        "call {no} is {name}, which does no work to explain"
                    ))
                    .into());
                }
                (frame, _, operation) => (frame, operation),
            },
        };
        let replacement = self
            .replace_shader
            .as_ref()
            .map(ShaderFile::read)
            .transpose()?;
        let mut variants = vec![Variant::Unchanged];
        match (&replacement, operation.runs_program()) {
            (Some(_), _) => variants.push(Variant::Replaced),
            (None, false) => variants.push(Variant::LeftOut),
            (None, true) => {
                variants.extend([
                    Variant::Scissor,
                    Variant::TrivialShader,
                    Variant::TinyTextures,
                ]);
                variants.extend((0..TEXTURES_TRIED).map(Variant::TinyTexture));
                variants.extend([Variant::NoBlending, Variant::LeftOut]);
            }
        }
        Ok(ExperimentPlan {
            subjects,
            frame,
            variants,
            replacement,
            takes_pictures: self.pictures.is_some(),
        })
    }

    fn explain(&self, input: &Input, subjects: Subjects) -> Result<Vec<Section>> {
        let plan = self.plan(input, subjects)?;
        let mut request = self.replaying.request();
        request.options.measures = Measures {
            gpu: true,
            cpu: true,
            ..Measures::default()
        };
        request.options.detail = Detail::Draw;
        request.replaying.frames = FrameRange {
            first: plan.frame,
            last: plan.frame,
        };
        request.replaying.repeats = (self.runs + 1) * plan.variants.len() as u64;
        request.side_job = Some(SideJob::Experiment(plan.clone()));
        request.reads_contents = true;
        let (profile, result) = self
            .replaying
            .measurement(input, request, Shown::ALL)
            .collect()?;
        caveats(&profile.about);
        completed(&profile)?;
        if profile
            .about
            .status
            .problems
            .contains_key(&Problem::InexactRepeat)
        {
            bail!(inexact(plan.frame));
        }
        let findings = match result {
            Some(SideResult::Findings(findings)) if !findings.state.is_empty() => findings,
            _ => bail!(
                "it was not drawn in frame {}: it is part of a display list, or was skipped",
                plan.frame
            ),
        };
        if let Some((_, log)) = findings
            .inapplicable
            .iter()
            .find(|(variant, _)| *variant == Variant::Replaced)
        {
            bail!(
                "the replacement shader cannot be used: {}",
                log.lines().collect::<Vec<_>>().join("; ")
            );
        }
        self.pictures
            .iter()
            .try_for_each(|prefix| self.write_pictures(prefix, &findings))?;
        Ok(Explanation {
            plan: &plan,
            findings: &findings,
            profile: &profile,
        }
        .sections(self.source))
    }

    fn write_pictures(&self, prefix: &str, findings: &Findings) -> Result<()> {
        let [Some(before), Some(after)] = &findings.pictures else {
            say("warning: its target has no picture that can be read");
            return Ok(());
        };
        let difference = difference_picture(before, after);
        for (name, picture) in ["before", "after", "difference"]
            .into_iter()
            .zip([before, after].into_iter().chain(&difference))
        {
            Destination::open(
                Some(Path::new(&format!("{prefix}{name}.png"))),
                &self.inputs(),
            )?
            .finish(snapshot::png(picture, false)?)?;
        }
        Ok(())
    }
}
