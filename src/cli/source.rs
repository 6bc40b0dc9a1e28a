//! An INPUT: a trace, a saved profile or a driver's log, told apart by its contents.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::MultiGzDecoder;

use super::Usage;
use crate::analysis::tiler::{Log, LogFormat};
use crate::gl::{CommandId, Operation};
use crate::measure::{Input, Measurement};
use crate::profile::Profile;
use crate::replay::{FrameEnd, FrameRange};

const SNIFFED_BYTES: u64 = 4096;

pub enum OpenedInput {
    Trace(Input),
    Saved(Box<Profile>),
    Log(Log),
}

impl OpenedInput {
    /// A saved profile is cut down to `frames`, as a trace's replay would be.
    pub fn open(path: &Path, frames: Option<FrameRange>) -> Result<Self> {
        let mut source = Self::read(path)?;
        if let (Self::Saved(profile), Some(frames)) = (&mut source, frames) {
            profile.narrow(frames);
            if profile
                .frames
                .first()
                .is_none_or(|first| first.totals.frame != frames.first)
            {
                return Err(
                    Usage(format!("{} has no frame {}", path.display(), frames.first)).into(),
                );
            }
        }
        Ok(source)
    }

    fn read(path: &Path) -> Result<Self> {
        let input = Input::open(path)?;
        input.spool()?;
        let start = |file: Box<dyn Read>| {
            let mut bytes = Vec::new();
            // Whatever reads the rest reports what is wrong with it.
            let _ = file.take(SNIFFED_BYTES).read_to_end(&mut bytes);
            bytes
        };
        let gzipped = start(Box::new(input.file()?)).starts_with(&[0x1f, 0x8b]);
        let contents = || {
            input.file().map(|file| -> Box<dyn Read> {
                if gzipped {
                    Box::new(MultiGzDecoder::new(file))
                } else {
                    Box::new(file)
                }
            })
        };
        let start = start(contents()?);
        let text = String::from_utf8_lossy(&start);
        let is_object = text
            .trim_start_matches('\u{feff}')
            .trim_start()
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with('"'));
        let source = if is_object {
            let mut json = Vec::with_capacity(input.length().unwrap_or(0) as usize);
            contents()?.read_to_end(&mut json)?;
            Profile::from_json(&json)
                .map(|profile| Self::Saved(Box::new(profile)))
                .map_err(anyhow::Error::from)
        } else if text.starts_with("# call ") || text.starts_with("kind,frame,") {
            bail!(
                "{} is a profile in a format that cannot be read back; \
                 save it with `glprof profile --format json`",
                input.name
            )
        } else if let Some(format) = LogFormat::of(&start).filter(|_| input.reader().is_err()) {
            Log::read(BufReader::new(contents()?), format)
                .map(Self::Log)
                .map_err(anyhow::Error::from)
        } else {
            return Ok(Self::Trace(input));
        };
        source.context(input.name)
    }
}

/// A profile that has at least a frame, even if its replay then failed.
pub fn usable(measurement: &Measurement) -> Result<Profile> {
    let (profile, _) = measurement.collect()?;
    if profile.frames.is_empty() {
        bail!(
            "{}: {}",
            measurement.input.name,
            profile
                .about
                .failure
                .as_deref()
                .unwrap_or("it has no GPU work")
        );
    }
    Ok(profile)
}

/// Fails, after what was sound has been written, if the replay did.
pub fn completed(profile: &Profile) -> Result<()> {
    match &profile.about.failure {
        Some(failure) => bail!("{}: {failure}", profile.about.trace.file),
        None => Ok(()),
    }
}

/// The frame of a call that the user has named, its function, and what kind of work that is.
pub fn find_call(input: &Input, no: u64, frame_end: FrameEnd) -> Result<(u64, String, Operation)> {
    let mut frame = 0;
    let name = input.find_map(|call| {
        let found = (call.no() == no).then(|| call.name().to_owned());
        frame += u64::from(found.is_none() && frame_end.is(call));
        found
    })?;
    let name = name.ok_or_else(|| Usage(format!("the trace has no call {no}")))?;
    let operation =
        CommandId::find(&name).map_or(Operation::State, |id| Operation::of(id.command()));
    Ok((frame, name, operation))
}

pub fn frame_of_draw(input: &Input, no: u64, frame_end: FrameEnd) -> Result<u64> {
    match find_call(input, no, frame_end)? {
        (frame, _, operation) if operation.runs_program() => Ok(frame),
        (_, name, _) => Err(Usage(format!("call {no} is {name}, and no draw or dispatch")).into()),
    }
}
