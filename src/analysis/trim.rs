//! Says what a trimmed trace has kept, and whether it costs the same.

use super::table::{Cell, Section};
use crate::profile::{Frame, Profile};
use crate::replay::Problem;
use crate::statistics::{Estimate, MISS};

/// Costs that are sure to be this close count as the same.
const TOLERANCE: f64 = 0.1;

pub struct Trimmed {
    pub calls: u64,
    pub calls_read: u64,
    /// By the new trace's numbers.
    pub first_frame: u64,
    pub call: Option<u64>,
    pub compared: usize,
    pub unsteady: usize,
    /// Of the original and of the new trace.
    pub bytes: [Cell; 2],
    pub costs: [Option<Vec<f64>>; 2],
}

/// The cost of each repeat but the first, which follows a read of the picture. `None` if they are
/// not exact.
pub fn repeat_cost(
    profile: &Profile,
    repeats: u64,
    cost: impl Fn(&Frame) -> Option<u64>,
) -> Option<Vec<f64>> {
    let about = &profile.about;
    let is_sound =
        about.failure.is_none() && !about.status.problems.contains_key(&Problem::InexactRepeat);
    let runs = profile.frames.iter().rev().take(repeats as usize - 1);
    runs.map(|frame| Some(cost(frame).filter(|_| is_sound)? as f64))
        .collect()
}

/// A word for machines, and words for people.
fn verdict(before: Estimate, after: Estimate) -> (&'static str, &'static str) {
    let change = after.minus(before);
    let size = change.value.abs();
    let margin = change.margin(MISS);
    let allowed = TOLERANCE * before.value;
    match () {
        () if size + margin <= allowed => ("same", "the same within 10%"),
        () if size - margin > allowed => ("different", "not the same"),
        () => ("unsure", "too noisy to tell within 10%"),
    }
}

impl Trimmed {
    pub fn sections(&self) -> Vec<Section> {
        let Self {
            calls,
            calls_read,
            first_frame,
            compared,
            unsteady,
            bytes: [size_before, size_after],
            ..
        } = self;
        let mut lines = vec![
            format!("Kept {calls} of {calls_read} calls, and {size_after} of {size_before}"),
            match self.call {
                Some(call) => format!("The draw is call {call} of the new trace"),
                None => format!("The chosen frames start at frame {first_frame} of the new trace"),
            },
            format!("All {compared} pictures compared are the same, alpha included"),
        ];
        lines.extend((*unsteady > 0).then(|| {
            format!(
                "{unsteady} depth or stencil buffers were not compared, since they differ \
                between replays of the original"
            )
        }));
        let [before, after] = self
            .costs
            .each_ref()
            .map(|costs| costs.as_deref().map(Estimate::of_samples));
        let subject = if self.call.is_some() {
            "The draw"
        } else {
            "The last frame"
        };
        let judged = before
            .zip(after)
            .map(|(before, after)| verdict(before, after));
        let [before, after] =
            [before, after].map(|cost| cost.map_or(Cell::Missing, |cost| Cell::Time(cost.value)));
        lines.push(match judged {
            Some((_, words)) => format!("{subject} took {before} and takes {after}: {words}"),
            None => "The cost was not compared, since the frame does not repeat exactly".into(),
        });
        let values = vec![
            ("calls", Cell::Count(*calls)),
            ("first_frame", Cell::Id(*first_frame)),
            ("call", self.call.map_or(Cell::Missing, Cell::Id)),
            ("pictures", Cell::Count(*compared as u64)),
            ("before_bytes", size_before.clone()),
            ("after_bytes", size_after.clone()),
            ("before_ns", before),
            ("after_ns", after),
            (
                "cost",
                judged.map_or(Cell::Missing, |judged| judged.0.into()),
            ),
        ];
        vec![Section::facts("trimmed", "Trimmed", lines, values)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_called_the_same_or_not_only_when_that_is_sure() {
        let around = |mean: f64, spread: f64| {
            Estimate::of_samples(&[-1.0, 1.0, 0.0, 0.5, -0.5, 0.2].map(|step| mean + step * spread))
        };
        assert_eq!(verdict(around(100.0, 1.0), around(104.0, 1.0)).0, "same");
        assert_eq!(
            verdict(around(100.0, 1.0), around(80.0, 1.0)).0,
            "different"
        );
        assert_eq!(
            verdict(around(100.0, 30.0), around(100.0, 30.0)).0,
            "unsure"
        );
    }
}
