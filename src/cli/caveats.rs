//! What is said about a measurement beside its data.

use anyhow::{Result, bail};

use super::say;
use crate::analysis::table::counted;
use crate::profile::{About, Detail};
use crate::trace;

/// A file that is cut off or torn is read up to the damage, with a warning.
pub fn tolerate_damage(error: trace::Error) -> Result<bool> {
    match error {
        trace::Error::Damaged { .. } => say(format!("warning: {error}")),
        _ => return Err(error.into()),
    }
    Ok(false)
}

/// Says what makes the numbers less than whole.
pub fn caveats(about: &About) {
    about
        .notes
        .iter()
        .for_each(|note| say(format!("warning: {note}")));
    warn_of_problems(about);
    if about.lacks_frame_ends() {
        say(
            "note: the program never ends a frame, so all of it is one; \
             try --frame-end flush or --frame-end finish",
        );
    }
}

pub fn warn_of_problems(about: &About) {
    if let Some(counts) = about
        .status
        .problem_counts()
        .filter(|_| about.driver.is_some())
    {
        say(format!(
            "warning: the replay may differ from the recording ({counts})"
        ));
    }
}

/// Sums a run up, and fails if it did.
pub fn conclude(about: &About) -> Result<()> {
    caveats(about);
    if let Some(driver) = about.driver.as_ref().filter(|_| about.status.frames > 0)
        && let Some(timing) = driver.timing
    {
        let slowdown = about
            .status
            .slowdown()
            .filter(|_| about.detail > Detail::Frame);
        let slowdown = slowdown
            .map(|slowdown| format!(", which slowed them by about {:.0}%", 100.0 * slowdown));
        say(format!(
            "{} on {}, timed by {}{}",
            counted(about.status.frames, "frame"),
            driver.renderer,
            timing.description(),
            slowdown.unwrap_or_default()
        ));
    }
    match &about.failure {
        Some(failure) => bail!("{}: {failure}", about.trace.file),
        None => Ok(()),
    }
}
