//! Replays both sides for the frames whose checksums differ, and measures by how much they do.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, anyhow};

use crate::analysis::compare::{
    PictureChange, PictureChanges, Side, Tolerance, difference_picture,
};
use crate::cli::destination::Destination;
use crate::gl::{Buffer, Picture};
use crate::measure::{Measurement, Seen};
use crate::output::snapshot;
use crate::profile::{Event, Inspection, Moments, Photo};
use crate::replay::FrameRange;

const MOST_FRAMES_WRITTEN: usize = 20;
const MOST_FRAMES_SHOWN: usize = 3;
const SHOWN_SIDE: u32 = 960;

/// A measurement of nothing, that ends with a frame.
fn plain<'a>(measurement: &Measurement<'a>, last: u64) -> Measurement<'a> {
    let mut request = measurement.request.frames_only();
    request.options.measures.gpu = false;
    request.replaying.frames.last = last;
    request.replaying.repeats = 0;
    Measurement {
        request,
        ..measurement.clone()
    }
}

/// Gives `take` the picture of each of these frames, in order.
fn stream(
    measurement: &Measurement,
    side: &Side,
    frames: &[u64],
    mut take: impl FnMut(Option<Picture>) -> Result<()>,
) -> Result<()> {
    let calls: Vec<_> = frames
        .iter()
        .map(|frame| side.pictures[frame].0.to_string())
        .collect();
    let mut measurement = plain(measurement, measurement.request.replaying.frames.last);
    measurement.request.replaying.snapshots = Some(calls.join(",").parse()?);
    let (about, _) = measurement.run(&mut |event| match event {
        Event::Snapshot { pictures, .. } => {
            take(pictures.into_iter().next().map(|(_, picture)| picture))
        }
        _ => Ok(()),
    })?;
    about.failure.map_or(Ok(()), |failure| {
        Err(anyhow!("{failure}, while reading pictures"))
    })
}

fn write(folder: &Path, frame: u64, before: &Picture, after: &Picture) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot write {}", folder.display()))?;
    let difference = difference_picture(before, after);
    for (name, picture) in [("before", before), ("after", after)]
        .into_iter()
        .chain(difference.iter().map(|picture| ("difference", picture)))
    {
        Destination::open(Some(&folder.join(format!("frame-{frame}-{name}.png"))), &[])?
            .finish(snapshot::png(picture, false)?)?;
    }
    Ok(())
}

/// The two replays run side by side, so that only a few pictures are held at a time.
pub fn measure(
    measurements: [&Measurement; 2],
    sides: [&Side; 2],
    differing: &[u64],
    tolerance: Tolerance,
    folder: Option<&Path>,
) -> Result<PictureChanges> {
    let (frames, lost): (Vec<u64>, Vec<u64>) = differing
        .iter()
        .partition(|frame| sides[1].pictures.contains_key(frame));
    let mut changes: Vec<_> = lost
        .into_iter()
        .map(|frame| PictureChange::of(frame, None, tolerance))
        .collect();
    if frames.is_empty() {
        return Ok(PictureChanges {
            frames: changes,
            ..PictureChanges::default()
        });
    }
    let mut photos = Vec::new();
    let (sender, receiver) = mpsc::sync_channel(1);
    let frames = &frames;
    let mut next = frames.iter();
    let mut written = [0; 2];
    thread::scope(|scope| {
        let first = scope.spawn(move || {
            stream(measurements[0], sides[0], frames, |picture| {
                Ok(sender.send(picture)?)
            })
        });
        let second = stream(measurements[1], sides[1], frames, |after| {
            let (before, Some(&frame)) = (receiver.recv().ok().flatten(), next.next()) else {
                return Ok(());
            };
            let pair = before.as_ref().zip(after.as_ref());
            let change = PictureChange::of(frame, pair, tolerance);
            changes.push(change);
            // Frames that differ by rounding alone must not crowd the others out.
            let written = &mut written[usize::from(change.is_too_much)];
            *written += 1;
            if let Some((before, after)) = pair.filter(|_| *written <= MOST_FRAMES_SHOWN) {
                let difference = difference_picture(before, after);
                let shown = [Some(before), Some(after), difference.as_ref()];
                photos.push((
                    frame,
                    shown.map(|picture| Photo::of(picture?, SHOWN_SIDE, false)),
                ));
            }
            folder
                .zip(pair)
                .filter(|_| *written <= MOST_FRAMES_WRITTEN)
                .map_or(Ok(()), |(folder, (before, after))| {
                    write(folder, frame, before, after)
                })
        });
        drop(receiver);
        second.and(first.join().expect("a replay does not panic"))
    })?;
    changes.extend(next.map(|frame| PictureChange::of(*frame, None, tolerance)));
    changes.sort_by_key(|change| change.frame);
    Ok(PictureChanges {
        frames: changes,
        photos,
        ..PictureChanges::default()
    })
}

/// For one trace under two environments.
pub fn first_differing_call(
    measurements: [&Measurement; 2],
    changes: &PictureChanges,
) -> Result<Option<u64>> {
    let Some(&PictureChange { frame, .. }) =
        changes.frames.iter().find(|change| change.is_too_much)
    else {
        return Ok(None);
    };
    let inspection = Inspection {
        frames: vec![FrameRange {
            first: frame,
            last: frame,
        }],
        moments: Moments::Draws,
        fill: None,
    };
    let [before, after] =
        measurements.map(|measurement| plain(measurement, frame).inspect(inspection.clone()));
    let colors = |seen: Seen| {
        seen.sights
            .into_iter()
            .filter(|sight| matches!(sight.buffer, Buffer::Color(_)))
    };
    Ok(colors(before?)
        .zip(colors(after?))
        .find(|(one, other)| one != other)
        .map(|(one, _)| one.call))
}
