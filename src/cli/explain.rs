//! `glprof explain`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use super::Usage;
use super::caveats::caveats;
use super::destination::Destination;
use super::measuring::{Replaying, refuse_idle};
use super::progress::Shown;
use super::source::{completed, frame_of_draw, usable};
use crate::analysis::explain::Explanation;
use crate::analysis::loading_frames;
use crate::gl::{Source, Stage};
use crate::measure::{Input, Measurement, SideJob, SideResult};
use crate::output::snapshot;
use crate::output::tables::{TableFormat, render};
use crate::profile::{Detail, Frame, Measures, Plan, Subjects, Variant};
use crate::replay::{FrameRange, Problem};

/// Say why a draw or a program is slow, by experiment
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof explain game.trace --call 48213
  glprof explain game.trace --program 27
  glprof explain game.trace --program 27 --replace-shader faster.frag --pictures water-")]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// A draw or a dispatch, by its call number
    #[arg(long, value_name = "N", group = "subject")]
    call: Option<u64>,
    /// All of a program's draws, in the steady frame where it costs most
    #[arg(long, value_name = "N", group = "subject")]
    program: Option<u32>,
    /// Also try this source in place of one stage: [STAGE=]FILE. The stage is fragment unless the
    /// file ends in .vert, .geom, .tesc, .tese or .comp
    #[arg(long, value_name = "FILE")]
    replace_shader: Option<String>,
    /// Write the frame as PREFIXbefore.png and PREFIXafter.png
    #[arg(long, value_name = "PREFIX", requires = "replace_shader")]
    pictures: Option<String>,
    /// How often each experiment is run
    #[arg(long, value_name = "N", default_value = "12", value_parser = clap::value_parser!(u64).range(3..=1000))]
    runs: u64,
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    replaying: Replaying,
}

fn replacement(argument: &str) -> Result<(PathBuf, Source)> {
    let named = argument.split_once('=').and_then(|(stage, path)| Some((Stage::from_str(stage, true).ok()?, path)));
    let (stage, path) = named.unwrap_or_else(|| {
        let stage = match Path::new(argument).extension().and_then(|extension| extension.to_str()) {
            Some("vert") => Stage::Vertex,
            Some("geom") => Stage::Geometry,
            Some("tesc") => Stage::TessControl,
            Some("tese") => Stage::TessEvaluation,
            Some("comp") => Stage::Compute,
            _ => Stage::Fragment,
        };
        (stage, argument)
    });
    let bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
    // GLSL is ASCII but for its comments, so bytes that are not UTF-8 lose nothing.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok((path.into(), Source { stage, text: text.into_owned() }))
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        refuse_idle(self.replaying.repeats.map(|_| "--loop"), "explain, which takes --runs")?;
        refuse_idle(self.replaying.frames.and(self.call).map(|_| "--frames"), "--call")?;
        let (shader_path, replacement) = self.replace_shader.as_deref().map(replacement).transpose()?.unzip();
        let inputs: Vec<&Path> = shader_path.iter().chain([&self.trace]).map(PathBuf::as_path).collect();
        let (input, out) = (Input::open(&self.trace)?, Destination::open(self.output.as_deref(), &inputs)?);
        input.spool()?;
        let mut request = self.replaying.request();
        request.options.measures = Measures { gpu: true, cpu: true, ..Measures::default() };
        request.options.detail = Detail::Draw;
        let (subjects, frame) = match (self.call, self.program.unwrap_or(0)) {
            (Some(call), _) => (Subjects::Call(call), frame_of_draw(&input, call, self.replaying.frame_end)?),
            (None, program) => {
                let whole = self.replaying.measurement(&input, request.clone(), Shown::BAR);
                (Subjects::Program(program), costliest_frame(&whole, program)?)
            }
        };
        let rest =
            [Variant::Scissor, Variant::TrivialShader, Variant::TinyTextures, Variant::NoBlending, Variant::LeftOut];
        let variants: Vec<_> = [Variant::Unchanged]
            .into_iter()
            .chain(replacement.as_ref().map(|_| Variant::Replaced))
            .chain(rest)
            .collect();
        request.replaying.frames = FrameRange { first: frame, last: frame };
        request.replaying.repeats = (self.runs + 1) * variants.len() as u64;
        let plan = Plan { subjects, frame, variants, replacement };
        request.side_job = Some(SideJob::Experiment(plan.clone()));
        request.reads_contents = true;

        let (profile, result) = self.replaying.measurement(&input, request, Shown::ALL).collect()?;
        caveats(&profile.about);
        completed(&profile)?;
        if profile.about.status.problems.contains_key(&Problem::InexactRepeat) {
            bail!("frame {frame} does not repeat exactly, so experiments on it would tell nothing about the real one");
        }
        let Some(SideResult::Findings(findings)) =
            result.filter(|result| matches!(result, SideResult::Findings(findings) if !findings.state.is_empty()))
        else {
            bail!("it was not drawn in frame {frame}: it is part of a display list, or was skipped");
        };
        if let Some((_, log)) = findings.inapplicable.iter().find(|(variant, _)| *variant == Variant::Replaced) {
            bail!("the replacement shader cannot be used: {}", log.lines().collect::<Vec<_>>().join("; "));
        }
        for (name, picture) in ["before", "after"].into_iter().zip(&findings.pictures) {
            if let Some((prefix, picture)) = self.pictures.as_ref().zip(picture.as_ref()) {
                Destination::open(Some(Path::new(&format!("{prefix}{name}.png"))), &inputs)?
                    .finish(snapshot::png(picture, false)?)?;
            }
        }
        out.finish(render(&Explanation { plan: &plan, findings: &findings, profile: &profile }.sections(), self.format))
    }
}

fn costliest_frame(measurement: &Measurement, program: u32) -> Result<u64> {
    let profile = usable(measurement)?;
    let cost = |frame: &Frame| {
        let draws = frame.work().filter(|record| record.program == program && record.runs_program());
        draws.filter_map(|record| record.gpu_ns).reduce(u64::saturating_add)
    };
    let loading = loading_frames(&profile);
    let costs = profile
        .frames
        .iter()
        .enumerate()
        .filter_map(|(index, frame)| Some((index >= loading, cost(frame)?, frame.totals.frame)));
    let none =
        || Usage(format!("program {program} draws nothing; `glprof summary --by program` lists those that do")).into();
    costs.max().map(|found| found.2).ok_or_else(none)
}
