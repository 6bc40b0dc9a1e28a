//! Writes some of a trace's calls as a new trace.

use anyhow::Result;

use super::Usage;
use super::caveats::tolerate_damage;
use super::destination::Destination;
use crate::measure::{Input, spare_cores};
use crate::trace::{Batch, Call, ReadAhead, Writer};

pub enum Fate {
    Keep,
    Drop,
    /// Neither this call nor any later one is kept.
    Stop,
}

/// Gives the file as it is before it is committed, to be checked.
pub fn rewrite(
    input: &Input,
    out: &mut Destination,
    mut fate: impl FnMut(Call) -> Fate,
) -> Result<Input> {
    let not_a_file =
        || Usage("the output must be a file, since it is replayed before it is kept".into());
    out.written().ok_or_else(not_a_file)?;
    let reader = input.reader()?.with_helpers(spare_cores());
    let properties = reader
        .header()
        .properties
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_slice()));
    let mut writer = Writer::new(
        &mut *out,
        reader.header().version,
        &properties.collect::<Vec<_>>(),
    )?;
    let mut calls = ReadAhead::new(reader);
    let mut batch = Batch::default();
    'file: while calls.read(&mut batch).or_else(tolerate_damage)? {
        for call in batch.calls() {
            match fate(call) {
                Fate::Keep => writer.copy(call)?,
                Fate::Drop => {}
                Fate::Stop => break 'file,
            }
        }
    }
    writer.finish()?.flush()?;
    Ok(out.written().ok_or_else(not_a_file)?)
}
