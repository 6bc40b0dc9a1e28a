//! The counters of `ARB_pipeline_statistics_query`.

use super::{Backend, Counter, CounterUnit};
use crate::gl::{Driver, Query, Version};

/// With the version that brings the stage.
const STATISTICS: [(&str, u32, Version); 11] = [
    ("vertices", glow::VERTICES_SUBMITTED, (3, 0)),
    ("primitives", glow::PRIMITIVES_SUBMITTED, (3, 0)),
    (
        "vertex_invocations",
        glow::VERTEX_SHADER_INVOCATIONS,
        (3, 0),
    ),
    (
        "tess_control_patches",
        glow::TESS_CONTROL_SHADER_PATCHES,
        (4, 0),
    ),
    (
        "tess_evaluation_invocations",
        glow::TESS_EVALUATION_SHADER_INVOCATIONS,
        (4, 0),
    ),
    (
        "geometry_invocations",
        glow::GEOMETRY_SHADER_INVOCATIONS,
        (3, 2),
    ),
    (
        "geometry_primitives",
        glow::GEOMETRY_SHADER_PRIMITIVES_EMITTED,
        (3, 2),
    ),
    (
        "clipping_input_primitives",
        glow::CLIPPING_INPUT_PRIMITIVES,
        (3, 0),
    ),
    (
        "clipping_output_primitives",
        glow::CLIPPING_OUTPUT_PRIMITIVES,
        (3, 0),
    ),
    (
        "fragment_invocations",
        glow::FRAGMENT_SHADER_INVOCATIONS,
        (3, 0),
    ),
    (
        "compute_invocations",
        glow::COMPUTE_SHADER_INVOCATIONS,
        (4, 3),
    ),
];

fn supported(driver: &Driver) -> bool {
    driver.capabilities.desktop((4, 6))
        || driver.capabilities.has("GL_ARB_pipeline_statistics_query")
}

pub(super) fn list(driver: &Driver) -> Vec<Counter> {
    let present = STATISTICS
        .into_iter()
        .filter(|row| supported(driver) && driver.capabilities.desktop(row.2));
    let counter = |(name, target, _): (&str, _, _)| Counter {
        name: name.into(),
        group: "pipeline".into(),
        unit: CounterUnit::Count,
        source: Backend::Statistic { target },
    };
    present.map(counter).collect()
}

pub(super) struct Session(Vec<Statistic>);

struct Statistic {
    index: usize,
    target: u32,
    query: Query,
    running: bool,
}

impl Session {
    pub fn new(driver: &Driver, counters: &[Counter]) -> Self {
        let statistic = |(index, counter): (usize, &Counter)| match counter.source {
            Backend::Statistic { target } if supported(driver) => Some(Statistic {
                index,
                target,
                query: driver.create_query()?,
                running: false,
            }),
            _ => None,
        };
        Self(counters.iter().enumerate().filter_map(statistic).collect())
    }

    pub fn begin(&mut self, driver: &Driver) {
        for each in &mut self.0 {
            // Only one query of a kind can be active, and the program's comes first.
            each.running =
                driver.get::<u32>("glGetQueryiv", &[each.target, glow::CURRENT_QUERY]) == 0;
            if each.running {
                driver.begin_query(each.target, each.query);
            }
        }
    }

    pub fn end(&self, driver: &Driver, values: &mut [Option<f64>]) {
        let running = || self.0.iter().filter(|each| each.running);
        running().for_each(|each| driver.end_query(each.target));
        driver.reading_queries(|| {
            running()
                .for_each(|each| values[each.index] = Some(driver.query_result(each.query) as f64))
        });
    }
}
