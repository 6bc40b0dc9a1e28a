//! Lets a program's occlusion queries work while glprof counts each draw's pixels.
//!
//! Only one can be active, so the program's is closed at once and our counts are added up in its
//! place. A replay needs that sum in just two places: conditional rendering and query buffers.

use rustc_hash::FxHashMap;

use crate::gl::{Driver, Query};

/// Says which run of which of the program's queries a count belongs to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Part {
    query: u32,
    run: u64,
}

#[derive(Default)]
pub struct Occlusion {
    active: Option<Part>,
    /// By the live name of the program's query.
    totals: FxHashMap<u32, Total>,
    runs: u64,
    /// A query of ours that has counted something, kept to stand for any that would have.
    witness: Option<Query>,
}

struct Total {
    run: u64,
    target: u32,
    samples: u64,
}

fn is_occlusion(target: u32) -> bool {
    matches!(
        target,
        glow::SAMPLES_PASSED | glow::ANY_SAMPLES_PASSED | glow::ANY_SAMPLES_PASSED_CONSERVATIVE
    )
}

impl Occlusion {
    pub fn part(&self) -> Option<Part> {
        self.active
    }

    /// The program has begun a query.
    pub fn begun(&mut self, driver: &Driver, target: u32, query: u32) {
        self.totals.remove(&query);
        if is_occlusion(target) {
            driver.end_query(target);
            self.runs += 1;
            self.totals.insert(
                query,
                Total {
                    run: self.runs,
                    target,
                    samples: 0,
                },
            );
            self.active = Some(Part {
                query,
                run: self.runs,
            });
        }
    }

    /// The program is about to end a query, so it must have one to end.
    pub fn ending(&mut self, driver: &Driver, target: u32) {
        if let Some(part) = self.active.take_if(|_| is_occlusion(target)) {
            driver.set("glBeginQuery", &[target, part.query]);
        }
    }

    /// Takes one of our results, and gives the query back unless it is kept.
    pub fn counted(&mut self, query: Query, part: Option<Part>, samples: u64) -> Option<Query> {
        let total = part.and_then(|part| {
            self.totals
                .get_mut(&part.query)
                .filter(|total| total.run == part.run)
        });
        let Some(total) = total else {
            return Some(query);
        };
        total.samples += samples;
        if samples > 0 && self.witness.is_none() {
            self.witness = Some(query);
            return None;
        }
        Some(query)
    }

    pub fn emulates(&self, query: u32) -> bool {
        self.totals.contains_key(&query)
    }

    /// What the program's query would have given. Every count must have been read.
    pub fn result(&self, query: u32) -> Option<u64> {
        let total = self.totals.get(&query)?;
        Some(if total.target == glow::SAMPLES_PASSED {
            total.samples
        } else {
            total.samples.min(1)
        })
    }

    /// The query to render conditionally on in place of the program's, which has counted nothing.
    pub fn condition(&self, query: u32) -> u32 {
        let witness = self
            .witness
            .filter(|_| self.result(query).is_some_and(|samples| samples > 0));
        witness.map_or(query, |witness| witness.0.get())
    }
}
