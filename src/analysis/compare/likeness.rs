//! Whether two sides were measured alike. No verdict is given unless they were.

use std::collections::BTreeSet;

use super::Side;
use crate::profile::{About, ShaderCache, TimeLine};
use crate::replay::Problem;

impl About {
    /// By version and by library file.
    pub(crate) fn driver_in_words(&self) -> String {
        let Some(driver) = &self.driver else {
            return "no driver".into();
        };
        let files = if self.driver_files.is_empty() {
            "files not recorded".into()
        } else {
            self.driver_files.join(", ")
        };
        format!("{}, {} ({files})", driver.renderer, driver.version)
    }
}

/// Each way in which they differ, in words.
pub fn mismatches(before: &Side, after: &Side, drivers_may_differ: bool) -> Vec<String> {
    let mut found = Vec::new();
    let mut require_same = |what: &str, of: &dyn Fn(&Side) -> Option<String>| {
        if let Some((one, other)) = of(before)
            .zip(of(after))
            .filter(|(one, other)| one != other)
        {
            found.push(format!("{what}: {one} before, and {other} after"));
        }
    };
    require_same("driver", &|side| {
        let driver = side.about.driver.as_ref().filter(|_| !drivers_may_differ)?;
        Some(format!("{}, {}", driver.renderer, driver.version))
    });
    require_same("timing method", &|side| {
        Some(side.about.driver.as_ref()?.timing?.description().into())
    });
    require_same("detail", &|side| {
        Some(format!("{:?}", side.about.detail).to_lowercase())
    });
    require_same("measures", &|side| {
        let measures = side.about.measures;
        let all = [
            ("gpu", measures.gpu),
            ("cpu", measures.cpu),
            ("pixels", measures.pixels),
            ("memory", measures.memory),
        ];
        Some(
            all.iter()
                .filter(|measure| measure.1)
                .map(|measure| measure.0)
                .collect::<Vec<_>>()
                .join(","),
        )
    });
    require_same("options", &|side| Some(side.about.replayed.shape()));
    require_same("window", &|side| {
        Some(Vec::from_iter(side.windows.clone()).join(" and ")).filter(|all| !all.is_empty())
    });
    require_same("frames", &|side| {
        Some(format!("{} from frame {}", side.frames.1, side.frames.0))
    });
    require_same("last frame", &|side| {
        Some(
            if side.about.replayed.repeats() == Some(0) {
                "run once"
            } else {
                "repeated"
            }
            .into(),
        )
    });
    require_same("shader cache", &|side| {
        Some(
            if side.about.shader_cache == ShaderCache::Cold {
                "cold"
            } else {
                "not cold"
            }
            .into(),
        )
    });
    require_same("trace", &|side| {
        Some(
            if side.about.damage().is_some() {
                "cut off or torn"
            } else {
                "whole"
            }
            .into(),
        )
    });

    let problems = [before, after].map(|side| &side.about.status.problems);
    for problem in problems
        .iter()
        .flat_map(|problems| problems.keys())
        .collect::<BTreeSet<_>>()
    {
        let [one, other] = problems.map(|problems| problems.get(problem).copied().unwrap_or(0));
        if other > one || other == 0 || *problem == Problem::InexactRepeat {
            found.push(format!(
                "{}: {one} before, and {other} after",
                problem.plural()
            ));
        }
    }
    for (name, about) in [("before", &before.about), ("after", &after.about)] {
        found.extend(
            (!about.measures.gpu).then(|| format!("the frame times {name} leave the GPU out")),
        );
        found.extend(
            (about.time_line == TimeLine::Disturbed)
                .then(|| format!("the times {name} are from a replay that measuring slowed")),
        );
    }
    found
}
