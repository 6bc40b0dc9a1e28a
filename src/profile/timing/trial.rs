//! Chooses a timing method from trials, each of one costly piece of work among cheap ones.
//!
//! A busy machine only adds time, so each figure is the least of its trials.

use crate::profile::Timing;

/// How many trials a method gets at least, and at most.
const LEAST_TRIALS: usize = 6;
const MOST_TRIALS: usize = 10;
/// Of the real time, the costly work must be given this much, and the rest no more than that.
const LEAST_SHARE: f64 = 0.75;
const MOST_SHARE: f64 = 1.05;
const MOST_FOR_CHEAP: f64 = 0.15;
/// On a tiler, each cheap draw that is flushed has its target loaded and stored.
const MOST_FOR_CHEAP_ON_TILER: f64 = 0.5;

#[derive(Debug, Clone, Copy)]
pub struct Trial {
    /// What the method gave the costly work, and all the rest.
    pub costly_ns: u64,
    pub cheap_ns: u64,
    /// By the CPU's clock, until all was done.
    pub real_ns: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Choice {
    pub timing: Timing,
    /// Whether a busy machine cannot be why the less intrusive methods failed.
    pub sure: bool,
}

impl Trial {
    fn least(self, other: Self) -> Self {
        Self {
            costly_ns: self.costly_ns.min(other.costly_ns),
            cheap_ns: self.cheap_ns.min(other.cheap_ns),
            real_ns: self.real_ns.min(other.real_ns),
        }
    }

    fn holds(self, most_for_cheap: f64) -> bool {
        let [costly, cheap] =
            [self.costly_ns, self.cheap_ns].map(|time| time as f64 / self.real_ns as f64);
        cheap < most_for_cheap && (LEAST_SHARE * (1.0 - cheap)..=MOST_SHARE).contains(&costly)
    }
}

/// The least of a method's trials, and whether that passes.
fn examine(mut trial: impl FnMut() -> Option<Trial>, most_for_cheap: f64) -> Option<(Trial, bool)> {
    let mut least = None::<Trial>;
    for (done, next) in (0..MOST_TRIALS).filter_map(|_| trial()).enumerate() {
        let so_far = *least.insert(least.map_or(next, |least| least.least(next)));
        if done + 1 >= LEAST_TRIALS && so_far.holds(most_for_cheap) {
            return Some((so_far, true));
        }
    }
    least.map(|least| (least, false))
}

/// The least intrusive method that holds. `trial` takes one of `loads`, which rise, since a busy
/// machine's delays are lost beside a heavier one.
pub fn choose<L: Copy>(
    loads: &[L],
    is_tiler: bool,
    mut trial: impl FnMut(Timing, L) -> Option<Trial>,
) -> Choice {
    for &load in loads {
        // A tiler may run so small a test untiled, and then pass it.
        let plain = if is_tiler {
            None
        } else {
            examine(|| trial(Timing::Queries, load), MOST_FOR_CHEAP)
        };
        if let Some((_, true)) = plain {
            return Choice {
                timing: Timing::Queries,
                sure: true,
            };
        }
        let most_for_cheap = if is_tiler {
            MOST_FOR_CHEAP_ON_TILER
        } else {
            MOST_FOR_CHEAP
        };
        let Some((flushed, true)) = examine(|| trial(Timing::Flush, load), most_for_cheap) else {
            continue;
        };
        // Both of these are by the GPU's clock, so no delay in waking a thread is in either.
        let against_flushed = plain.map(|(plain, _)| Trial {
            real_ns: flushed.costly_ns + flushed.cheap_ns,
            ..plain
        });
        return match against_flushed {
            Some(plain) if plain.holds(MOST_FOR_CHEAP) => Choice {
                timing: Timing::Queries,
                sure: true,
            },
            Some(plain) => Choice {
                timing: Timing::Flush,
                sure: 2 * plain.costly_ns < flushed.costly_ns,
            },
            None => Choice {
                timing: Timing::Flush,
                sure: true,
            },
        };
    }
    Choice {
        timing: Timing::Finish,
        sure: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOADS: [u64; 3] = [4_000, 16_000, 64_000];

    fn honest(load: u64, delay: u64) -> Option<Trial> {
        Some(Trial {
            costly_ns: load,
            cheap_ns: 50,
            real_ns: load + 50 + delay,
        })
    }

    fn sure(timing: Timing) -> Choice {
        Choice { timing, sure: true }
    }

    #[test]
    fn delays_in_waking_do_not_fail_an_honest_method() {
        assert_eq!(
            choose(&LOADS, false, |_, load| honest(load, 0)),
            sure(Timing::Queries)
        );
        assert_eq!(
            choose(&LOADS, false, |_, load| honest(load, 12_000)),
            sure(Timing::Queries)
        );
        let only_plain_is_delayed =
            |timing, load| honest(load, if timing == Timing::Queries { 9_000 } else { 0 });
        assert_eq!(
            choose(&LOADS, false, only_plain_is_delayed),
            sure(Timing::Queries)
        );
    }

    #[test]
    fn a_method_that_times_the_last_tile_fails_though_some_trials_are_interrupted_there() {
        let mut trials = 0;
        let last_tile = |timing, load: u64| {
            trials += 1;
            let delay = if trials % 4 == 0 { 0 } else { 30_000 };
            let costly_ns = if timing == Timing::Queries {
                load / 16
            } else {
                load
            } + delay;
            Some(Trial {
                costly_ns,
                cheap_ns: 50,
                real_ns: load + 50 + delay,
            })
        };
        assert_eq!(choose(&LOADS, false, last_tile), sure(Timing::Flush));
    }

    #[test]
    fn a_tiler_is_flushed_even_if_it_runs_the_test_untiled() {
        let stores = |_, load: u64| {
            Some(Trial {
                costly_ns: load,
                cheap_ns: 8_000,
                real_ns: load + 8_000,
            })
        };
        assert_eq!(choose(&LOADS, true, stores), sure(Timing::Flush));
    }

    #[test]
    fn work_in_a_batch_that_timestamps_miss_is_finished_and_that_is_never_sure() {
        let missed = |_, load: u64| {
            Some(Trial {
                costly_ns: 5,
                cheap_ns: 50,
                real_ns: load,
            })
        };
        assert_eq!(
            choose(&LOADS, false, missed),
            Choice {
                timing: Timing::Finish,
                sure: false
            }
        );
    }
}
