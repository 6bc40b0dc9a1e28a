//! Moves the GPU's timestamps onto the CPU's clock.
//!
//! Drivers disagree with the specification in two ways. Some keep fewer bits than they claim, so
//! that time wraps round. Others answer `GL_TIMESTAMP` from another clock than their queries read.

/// How far outside its possible range a timestamp may fall, for the error of lining the clocks up.
const SLACK_NS: u64 = 2_000_000;
/// Reading the clock by a query stalls the GPU, so that is done only this often against drift.
const QUERIED_EVERY_NS: u64 = 2_000_000_000;
const READINGS: usize = 3;

/// The ways to read a GPU's clock.
pub trait ClockSource {
    /// The CPU's clock.
    fn now(&self) -> u64;
    /// `GL_TIMESTAMP`, which does not wait for the GPU.
    fn direct(&mut self) -> Option<u64>;
    /// The result of a new query, once the GPU is idle.
    fn queried(&mut self) -> Option<u64>;
    /// Waits until the GPU is idle.
    fn wait(&mut self);
}

/// A reading of the GPU's clock that was taken between two of the CPU's.
#[derive(Debug, Clone, Copy)]
pub struct Anchor {
    gpu_ns: u64,
    before_ns: u64,
    after_ns: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub enum Clock {
    #[default]
    Unread,
    /// `GL_TIMESTAMP` reads the queries' clock.
    Direct(Anchor),
    Queried(Anchor),
    /// Queries give no time at all.
    Stopped,
}

impl Anchor {
    fn readings<S: ClockSource>(source: &mut S, read: fn(&mut S) -> Option<u64>) -> Vec<Self> {
        let reading = |_| {
            let before_ns = source.now();
            let gpu_ns = read(source)?;
            Some(Self {
                gpu_ns,
                before_ns,
                after_ns: source.now(),
            })
        };
        (0..READINGS).filter_map(reading).collect()
    }

    /// The quickest reading was the least likely to be interrupted.
    fn quickest(readings: &[Self]) -> Option<Self> {
        readings
            .iter()
            .copied()
            .min_by_key(|anchor| anchor.after_ns - anchor.before_ns)
    }

    fn place(self, timestamp: u64, earliest_ns: u64, latest_ns: u64) -> Option<u64> {
        let middle_ns = i128::from(self.before_ns.midpoint(self.after_ns));
        let unwrapped = middle_ns + i128::from(timestamp) - i128::from(self.gpu_ns);
        // If the clock has wrapped between the two, the larger is near the end of its range.
        let period = 1_i128 << (u64::BITS - timestamp.max(self.gpu_ns).leading_zeros());
        let slack_ns = SLACK_NS + (self.after_ns - self.before_ns);
        let possible = earliest_ns.saturating_sub(slack_ns)..=latest_ns + slack_ns;
        let candidates = [unwrapped, unwrapped + period, unwrapped - period].into_iter();
        let candidates = candidates.take(if period >> 32 > 0 { 3 } else { 1 });
        candidates
            .filter_map(|time| u64::try_from(time).ok())
            .find(|time| possible.contains(time))
    }
}

impl Clock {
    /// Lines the clocks up, for the first time or anew, since they drift.
    pub fn synchronise(&mut self, source: &mut impl ClockSource) {
        match *self {
            Self::Direct(_) => *self = Self::direct(source).unwrap_or(*self),
            Self::Queried(anchor) if source.now() < anchor.after_ns + QUERIED_EVERY_NS => {}
            Self::Queried(_) | Self::Unread => *self = Self::examine(source),
            Self::Stopped => {}
        }
    }

    fn direct<S: ClockSource>(source: &mut S) -> Option<Self> {
        Anchor::quickest(&Anchor::readings(source, S::direct)).map(Self::Direct)
    }

    fn examine<S: ClockSource>(source: &mut S) -> Self {
        source.wait();
        let readings = Anchor::readings(source, S::queried);
        let runs = readings
            .windows(2)
            .any(|pair| pair[0].gpu_ns.abs_diff(pair[1].gpu_ns) > 1);
        let Some(queried) = Anchor::quickest(&readings).filter(|_| runs) else {
            return Self::Stopped;
        };
        let agrees = |clock: &Self| {
            clock
                .place(queried.gpu_ns, queried.before_ns, queried.after_ns)
                .is_some()
        };
        Self::direct(source)
            .filter(agrees)
            .unwrap_or(Self::Queried(queried))
    }

    /// A timestamp on the CPU's clock, if it can have been taken between these two times.
    pub fn place(&self, timestamp: u64, earliest_ns: u64, latest_ns: u64) -> Option<u64> {
        match self {
            Self::Direct(anchor) | Self::Queried(anchor) => {
                anchor.place(timestamp, earliest_ns, latest_ns)
            }
            Self::Unread | Self::Stopped => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    struct FakeClock {
        now: u64,
        direct: fn(u64) -> u64,
        queried: fn(u64) -> u64,
    }

    impl ClockSource for FakeClock {
        fn now(&self) -> u64 {
            self.now
        }

        fn direct(&mut self) -> Option<u64> {
            Some((self.direct)(self.now))
        }

        fn queried(&mut self) -> Option<u64> {
            self.now += 20_000;
            Some((self.queried)(self.now - 10_000))
        }

        fn wait(&mut self) {}
    }

    /// Where timestamps taken at 1 s and at 3 s are put, when they are read at 3.5 s.
    fn placed(direct: fn(u64) -> u64, queried: fn(u64) -> u64) -> [Option<u64>; 2] {
        let mut source = FakeClock {
            now: 0,
            direct,
            queried,
        };
        let mut clock = Clock::default();
        clock.synchronise(&mut source);
        source.now = 7 * SECOND / 2;
        clock.synchronise(&mut source);
        [SECOND, 3 * SECOND].map(|time| clock.place(queried(time), SECOND / 2, source.now))
    }

    #[test]
    fn a_clock_that_wraps_or_is_not_the_queries_own_gives_the_right_times() {
        let right = [Some(SECOND), Some(3 * SECOND)];
        let wraps_36 = |time: u64| time.wrapping_sub(2 * SECOND) % (1 << 36);
        let wraps_64 = |time: u64| time.wrapping_sub(2 * SECOND);
        assert_eq!(placed(wraps_36, wraps_36), right);
        assert_eq!(placed(wraps_64, wraps_64), right);
        assert_eq!(
            placed(|time| time + 77 * SECOND, |time| time + 3677 * SECOND),
            right
        );
        assert_eq!(placed(|time| time + 77 * SECOND, wraps_36), right);
    }

    #[test]
    fn an_impossible_timestamp_is_missing() {
        assert_eq!(placed(|time| time + 500 * SECOND, |_| 1), [None, None]);
        let jumps = |time: u64| {
            if time < 2 * SECOND {
                time + 900 * SECOND
            } else {
                time + 7 * SECOND
            }
        };
        assert_eq!(placed(jumps, jumps), [None, Some(3 * SECOND)]);
    }
}
