//! What each piece of work weighs beside its neighbours, going by the survey.
//!
//! A piece that was timed alone, and took long enough to tell, weighs what it took. For the others,
//! the timed pieces of the same kind give a cost for each pixel and each vertex or byte.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::spans::{SpanReader, SpanReading};
use crate::profile::{Architecture, Segment, TimedCall, Work, is_negligible, median};
use crate::replay::{ContextId, Operation};

/// How many of the latest empty spans, and of the latest fits, a median is taken of.
const EMPTIES_KEPT: usize = 9;
const FITS_KEPT: usize = 5;
/// A reading stands by itself if it is this many times an empty span's.
const LEAST_TELLING: u64 = 4;
/// Work too small to show in a span of its own still takes about this part of an empty one.
const FLOOR_PARTS: u64 = 8;
/// With so many draws timed on a target, the quickest tenth show what timing a real draw costs.
const MANY_DRAWS: usize = 20;
/// A reading may be chance if it is this many times what its kind leads to expect, and a tenth of
/// its frame.
const SPIKE_FACTOR: u64 = 3;

#[derive(Debug, Clone, Copy, Default)]
pub struct Weight {
    pub ns: u64,
    /// Whether any reading stands behind that.
    pub is_known: bool,
    /// The reading of an empty span on its target.
    pub empty_ns: u64,
    /// How much longer a cut there makes the frame.
    pub cut_cost_ns: u64,
    /// The survey's span that it was in, and that span's time, which it cannot have exceeded.
    pub span: usize,
    pub span_ns: Option<u64>,
}

pub struct Surveyed {
    pub segment: Segment,
    /// One for each piece of GPU work.
    pub weights: Vec<Weight>,
    pub duration_ns: u64,
    /// Whether each piece has a reading, none looks like chance, and all this cost next to nothing.
    pub is_undisturbed: bool,
}

type Target = (ContextId, u32);

/// The latest few of something.
struct Recent<T>(VecDeque<T>);

/// The time for each pixel, and for each vertex or byte.
#[derive(Clone, Copy)]
struct Fit([f64; 2]);

/// The sums that a least-squares [`Fit`] needs.
#[derive(Default)]
struct Moments {
    squares: [f64; 2],
    cross: f64,
    with_time: [f64; 2],
}

pub struct Weigher {
    architecture: Architecture,
    reader: SpanReader,
    /// The reading and the whole cost of empty spans, by target and on any.
    empties: FxHashMap<Option<Target>, Recent<[u64; 2]>>,
    /// By kind, one for each segment in which that was timed.
    fits: FxHashMap<u32, Recent<Fit>>,
}

impl Weight {
    pub fn floor_ns(&self) -> u64 {
        (self.empty_ns / FLOOR_PARTS).max(1)
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Recent<T> {
    fn add(&mut self, value: T, most: usize) {
        self.0.truncate(most - 1);
        self.0.push_front(value);
    }
}

/// Work of no known size counts as one, so that its kind gets a cost for each call.
fn amounts(work: &Work) -> [f64; 2] {
    [work.pixels.unwrap_or(0) as f64, work.size.max(1) as f64]
}

impl Moments {
    fn add(&mut self, amounts: [f64; 2], time_ns: f64) {
        self.cross += amounts[0] * amounts[1];
        for (index, amount) in amounts.into_iter().enumerate() {
            self.squares[index] += amount * amount;
            self.with_time[index] += amount * time_ns;
        }
    }

    /// The best in which neither cost is negative.
    fn fit(&self) -> Fit {
        let Self {
            squares,
            cross,
            with_time,
        } = *self;
        let determinant = squares[0] * squares[1] - cross * cross;
        let both = [0, 1].map(|one| {
            (with_time[one] * squares[1 - one] - with_time[1 - one] * cross) / determinant
        });
        if determinant > 1e-6 * squares[0] * squares[1] && both.iter().all(|cost| *cost >= 0.0) {
            return Fit(both);
        }
        let [pixel, size] = [0, 1].map(|one| with_time[one].max(0.0) / squares[one].max(1.0));
        // Where both explain the times alike, pixels are the likelier cause.
        if 1.01 * pixel * with_time[0] >= size * with_time[1] {
            Fit([pixel, 0.0])
        } else {
            Fit([0.0, size])
        }
    }
}

impl Weigher {
    pub fn new(architecture: Architecture) -> Self {
        Self {
            architecture,
            reader: SpanReader::new(architecture),
            empties: FxHashMap::default(),
            fits: FxHashMap::default(),
        }
    }

    /// The segment must have been replayed with its work listed.
    pub fn weigh(&mut self, segment: Segment) -> Surveyed {
        let reading = self.reader.read(&segment);
        let calls: Vec<&TimedCall> = segment.pieces().map(|(_, call)| call).collect();
        let targets: Vec<Target> = calls
            .iter()
            .zip(&segment.work)
            .map(|(call, work)| (call.context, work.framebuffer))
            .collect();
        let mut weights = self.costs_of_measuring(&segment, &reading.spans, &targets);
        let alone: Vec<(usize, u64)> = reading
            .spans
            .iter()
            .filter(|span| span.pieces.len() == 1)
            .filter_map(|span| Some((span.pieces.start, span.time?.busy_ns)))
            .collect();
        let least_ns = self.least_readings(&alone, &calls, &targets, &weights);
        let least_of = |piece: usize| {
            least_ns
                .get(&targets[piece])
                .copied()
                .unwrap_or(weights[piece].empty_ns)
        };
        let net: Vec<_> = alone
            .iter()
            .map(|&(piece, busy)| (piece, busy as f64 - least_of(piece) as f64))
            .collect();

        let duration_ns = reading
            .gpu
            .map_or(segment.cpu_end_ns - segment.cpu_start_ns, |gpu| {
                gpu.end - gpu.start
            });
        let has_spike = net.iter().any(|&(piece, net_ns)| {
            let is_far_above =
                |expected| net_ns as u64 > SPIKE_FACTOR * expected + duration_ns / 10;
            self.expected_ns(&segment.work[piece])
                .is_some_and(is_far_above)
        });
        self.learn(
            net.iter()
                .filter(|(piece, _)| !calls[*piece].compiled)
                .map(|&(piece, ns)| (&segment.work[piece], ns)),
        );
        for (weight, work) in weights.iter_mut().zip(&segment.work) {
            let expected_ns = self.expected_ns(work);
            weight.ns = weight.floor_ns() + expected_ns.unwrap_or(0);
            weight.is_known = expected_ns.is_some();
        }
        for (piece, net_ns) in net {
            let weight = &mut weights[piece];
            if net_ns as u64 >= LEAST_TELLING * weight.empty_ns || !weight.is_known {
                weight.ns = weight.floor_ns() + net_ns as u64;
                weight.is_known = true;
            }
        }
        for (index, span) in reading.spans.iter().enumerate() {
            bound_by_span(&mut weights[span.pieces.clone()], index, span);
        }

        let overhead_ns: u64 = weights.iter().map(|weight| weight.cut_cost_ns).sum();
        let is_undisturbed = !segment.is_skimmed
            && is_negligible(overhead_ns, duration_ns)
            && !has_spike
            && (self.architecture != Architecture::Tiler || calls.len() <= 1);
        Surveyed {
            segment,
            weights,
            duration_ns,
            is_undisturbed,
        }
    }

    fn costs_of_measuring(
        &mut self,
        segment: &Segment,
        spans: &[SpanReading],
        targets: &[Target],
    ) -> Vec<Weight> {
        for empty in &segment.empty_spans {
            let costs = [
                segment.empty_ns(empty).unwrap_or(0),
                segment.cut_cost_ns(empty),
            ];
            for target in [targets.get(spans[empty.after].pieces.start).copied(), None] {
                self.empties
                    .entry(target)
                    .or_default()
                    .add(costs, EMPTIES_KEPT);
            }
        }
        let mut known = FxHashMap::default();
        let weight = |target: &Target| {
            *known.entry(*target).or_insert_with(|| {
                let recent = self.empties.get(&Some(*target)).or(self.empties.get(&None));
                let cost = |index| {
                    recent.and_then(|recent| median(recent.0.iter().map(|costs| costs[index])))
                };
                Weight {
                    empty_ns: cost(0).unwrap_or(0),
                    cut_cost_ns: cost(1).unwrap_or(0),
                    ..Weight::default()
                }
            })
        };
        targets.iter().map(weight).collect()
    }

    /// Flushing a real draw costs more than flushing nothing, and on a tiler far more.
    fn least_readings(
        &self,
        alone: &[(usize, u64)],
        calls: &[&TimedCall],
        targets: &[Target],
        weights: &[Weight],
    ) -> FxHashMap<Target, u64> {
        let mut readings = FxHashMap::<Target, (u64, Vec<u64>)>::default();
        for &(piece, busy_ns) in alone
            .iter()
            .filter(|(piece, _)| calls[*piece].operation == Operation::Draw)
        {
            readings
                .entry(targets[piece])
                .or_insert((weights[piece].empty_ns, Vec::new()))
                .1
                .push(busy_ns);
        }
        let least = |(target, (empty_ns, mut readings)): (Target, (u64, Vec<u64>))| {
            let tenth = (readings.len() >= MANY_DRAWS).then_some(readings.len() / 10)?;
            let least_ns = *readings.select_nth_unstable(tenth).1;
            let is_overhead =
                self.architecture == Architecture::Tiler || least_ns < LEAST_TELLING * empty_ns;
            is_overhead.then_some((target, least_ns.max(empty_ns)))
        };
        readings.into_iter().filter_map(least).collect()
    }

    fn learn<'a>(&mut self, readings: impl Iterator<Item = (&'a Work, f64)>) {
        let mut moments = FxHashMap::<u32, Moments>::default();
        readings.for_each(|(work, net_ns)| {
            moments
                .entry(work.kind)
                .or_default()
                .add(amounts(work), net_ns)
        });
        for (kind, moments) in moments {
            self.fits
                .entry(kind)
                .or_default()
                .add(moments.fit(), FITS_KEPT);
        }
    }

    /// The median of several fits, so that a spike in one frame of the survey does not count.
    fn expected_ns(&self, work: &Work) -> Option<u64> {
        let fits = &self.fits.get(&work.kind)?.0;
        let [pixels, size] = amounts(work);
        let mut expected = [u64::MAX; FITS_KEPT];
        expected
            .iter_mut()
            .zip(fits)
            .for_each(|(ns, Fit(costs))| *ns = (costs[0] * pixels + costs[1] * size) as u64);
        expected.sort_unstable();
        // No piece takes a day, and sums of weights must not overflow.
        Some(expected[(fits.len() - 1) / 2].min(1 << 46))
    }
}

/// A fit from small pieces may expect more of a large one than its whole span took.
fn bound_by_span(weights: &mut [Weight], index: usize, span: &SpanReading) {
    let span_ns = span.time.map(|time| time.busy_ns);
    let expected_ns: f64 = weights.iter().map(|weight| weight.ns as f64).sum();
    let scale = span_ns.map_or(1.0, |span_ns| (span_ns as f64 / expected_ns).min(1.0));
    for weight in weights {
        *weight = Weight {
            ns: ((weight.ns as f64 * scale) as u64).max(weight.floor_ns()),
            span: index,
            span_ns,
            ..*weight
        };
    }
}
