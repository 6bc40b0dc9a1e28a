//! Replays a trace for its pictures, and checks whether another one draws the same.

use super::skip::{BLACK, Onlooker, Skippable, WHITE};
use super::{Error, Measurement, Request, SideJob, SideResult};
use crate::gl::Buffer;
use crate::profile::{Inspection, Photo, Profile, Shot, Shots, Sight};
use crate::replay::FrameRange;
use crate::state::CallBits;

type Photos = Vec<(Shot, Photo)>;

pub struct Seen {
    pub sights: Vec<Sight>,
    /// Of the frames alone.
    pub profile: Profile,
}

pub enum Likeness {
    /// With how many were compared, and how many of the original's differ from one replay to the
    /// next.
    Same { compared: usize, unsteady: usize },
    /// In words, with the original's call number.
    Different(String),
}

impl Measurement<'_> {
    /// Replays up to the frame `last` for a report's pictures. Also gives the draws that none of
    /// their frames needs. `onlooker` sees no call unless those are looked for.
    pub fn photograph(
        &self,
        shots: &Shots,
        last: u64,
        onlooker: Onlooker,
    ) -> Result<(Photos, CallBits), Error> {
        let mut photographing = self.clone();
        let request = &mut photographing.request;
        request.replaying.frames = FrameRange {
            first: 0,
            last: last.min(request.replaying.frames.last),
        };
        let nothing = Skippable::default();
        request.side_job = Some(SideJob::Photograph(
            shots.clone(),
            nothing.inspection(BLACK),
        ));
        // Skips are nearly always safe, so the pictures are taken in one of the two replays that
        // check them.
        let skippable = photographing.skippable(onlooker)?;
        let (taken, over_white) = self.at_once(
            || photographing.shoot(shots, &skippable),
            || photographing.probe(&skippable, WHITE),
        );
        let (photos, over_black) = taken?;
        Ok(match skippable.is_safe(&over_black, &over_white) {
            true => (photos, skippable.calls),
            false => (photographing.shoot(shots, &nothing)?.0, nothing.calls),
        })
    }

    fn shoot(&self, shots: &Shots, skippable: &Skippable) -> Result<(Photos, Vec<Sight>), Error> {
        let mut shooting = self.clone().skipping(skippable.calls.clone());
        shooting.request.side_job = Some(SideJob::Photograph(
            shots.clone(),
            skippable.inspection(BLACK),
        ));
        match shooting.run::<Error>(&mut |_| Ok(()))? {
            (_, Some(SideResult::Photos(photos, sights))) => Ok((photos, sights)),
            (about, _) => Err(Error::Failed {
                file: self.input.name.clone(),
                cause: about.failure.unwrap_or_default(),
            }),
        }
    }

    /// Runs one replay. One that stops short is an error.
    pub fn inspect(&self, inspection: Inspection) -> Result<Seen, Error> {
        let mut request = Request {
            side_job: Some(SideJob::Inspect(inspection)),
            skips: false,
            ..self.request.frames_only()
        };
        request.replaying.threaded_driver = false;
        let (profile, result) = Self {
            request,
            ..self.clone()
        }
        .collect()?;
        match (result, profile.about.failure.clone()) {
            (Some(SideResult::Sights(sights)), None) => Ok(Seen { sights, profile }),
            (_, cause) => Err(Error::Failed {
                file: self.input.name.clone(),
                cause: cause.unwrap_or_default(),
            }),
        }
    }
}

/// `again` replays the original once more, to tell a difference from memory that nothing has
/// initialised.
pub fn likeness<E>(
    original: &[Sight],
    other: &[Sight],
    again: impl FnOnce() -> Result<Vec<Sight>, E>,
) -> Result<Likeness, E> {
    if original.len() != other.len() {
        return Ok(Likeness::Different(format!(
            "it draws to {} buffers in place of {}",
            other.len(),
            original.len()
        )));
    }
    let differing = |other: &[Sight]| -> Vec<usize> {
        (0..original.len())
            .filter(|index| {
                other
                    .get(*index)
                    .is_none_or(|sight| !sight.shows_same(&original[*index]))
            })
            .collect()
    };
    let changed = differing(other);
    let unsteady = if changed.is_empty() {
        Vec::new()
    } else {
        differing(&again()?)
    };
    let is_color = |index: &&usize| matches!(original[**index].buffer, Buffer::Color(_));
    let named = |index: &usize| {
        format!(
            "the picture at call {} ({})",
            original[*index].call, original[*index].buffer
        )
    };
    Ok(
        match (
            changed
                .iter()
                .find(|index| unsteady.binary_search(index).is_err()),
            unsteady.iter().find(is_color),
        ) {
            (Some(first), _) => Likeness::Different(format!("{} would change", named(first))),
            (None, Some(first)) => Likeness::Different(format!(
                "{} differs from one replay to the next",
                named(first)
            )),
            (None, None) if original.len() == unsteady.len() => {
                Likeness::Different("there is no picture to compare".into())
            }
            (None, None) => Likeness::Same {
                compared: original.len() - unsteady.len(),
                unsteady: unsteady.len(),
            },
        },
    )
}
