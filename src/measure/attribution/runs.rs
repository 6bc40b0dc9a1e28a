//! Makes one segment of several runs', with each record's median and range.

use super::time_line::{Extent, Interval, Placed};
use crate::profile::{CallRecord, Spread, median};

/// A record's place on one of the two clocks.
struct Clock {
    get: fn(&CallRecord) -> Option<Interval>,
    set: fn(&mut CallRecord, Interval, Spread),
}

const GPU: Clock = Clock {
    get: |record| {
        Some(Interval {
            start_ns: record.gpu_start_ns?,
            duration_ns: record.gpu_ns?,
        })
    },
    set: |record, interval, spread| {
        record.gpu_start_ns = Some(interval.start_ns);
        record.gpu_ns = Some(interval.duration_ns);
        record.extra_mut().gpu_spread = Some(spread);
    },
};

const CPU: Clock = Clock {
    get: |record| {
        Some(Interval {
            start_ns: record.cpu_start_ns?,
            duration_ns: record.cpu_ns?,
        })
    },
    set: |record, interval, spread| {
        record.cpu_start_ns = Some(interval.start_ns);
        record.cpu_ns = Some(interval.duration_ns);
        record.extra_mut().cpu_spread = Some(spread);
    },
};

#[derive(Default)]
pub struct Combiner {
    /// Where the segment before has ended on each clock.
    cpu_end_ns: u64,
    gpu_end_ns: u64,
    has_combined: bool,
}

impl Combiner {
    /// The first run has every record. With `continues`, the segment is not its frame's first.
    pub fn combine(&mut self, mut runs: Vec<Placed>, continues: bool) -> Placed {
        self.has_combined |= runs.len() > 1;
        if !self.has_combined {
            return runs.swap_remove(0);
        }
        let extent = self.extent(&runs, continues);
        let mut records = runs[0].records.clone();
        // Where each of the first run's records is in each run. Only cheap calls may be missing
        // from some.
        let alike: Vec<Vec<&CallRecord>> = (runs[0].offsets.iter())
            .map(|offset| {
                runs.iter()
                    .filter_map(|run| Some(&run.records[run.offsets.binary_search(offset).ok()?]))
                    .collect()
            })
            .collect();
        lay_out(
            &mut records,
            &alike,
            &CPU,
            Some(extent.cpu),
            runs[0].extent.cpu.start_ns,
        );
        let first_gpu_start_ns = runs[0].extent.gpu.map_or(0, |gpu| gpu.start_ns);
        lay_out(&mut records, &alike, &GPU, extent.gpu, first_gpu_start_ns);
        for (record, alike) in records.iter_mut().zip(&alike) {
            let most_ns = record.cpu_ns.unwrap_or(u64::MAX);
            let part = |field: fn(&CallRecord) -> Option<u64>| {
                let part_ns = median(alike.iter().map(|run| field(run).unwrap_or(0)))?;
                Some(part_ns.min(most_ns)).filter(|part_ns| *part_ns > 0)
            };
            if alike.iter().any(|run| run.extra.is_some()) {
                let extra = record.extra_mut();
                extra.wait_ns = part(CallRecord::wait_ns);
                extra.compile_ns = part(CallRecord::compile_ns);
            }
        }
        Placed {
            extent,
            records,
            ..runs.swap_remove(0)
        }
    }

    fn extent(&mut self, runs: &[Placed], continues: bool) -> Extent {
        let of_cpu = |field: fn(Interval) -> u64| {
            median(runs.iter().map(|run| field(run.extent.cpu))).unwrap_or(0)
        };
        let start_ns = if continues {
            0
        } else {
            of_cpu(|cpu| cpu.start_ns)
        };
        let cpu = Interval {
            start_ns: start_ns.max(self.cpu_end_ns),
            duration_ns: of_cpu(|cpu| cpu.duration_ns),
        };
        let timed = || {
            runs.iter()
                .filter_map(|run| Some((run.extent.cpu, run.extent.gpu?)))
        };
        let lag_ns = median(timed().map(|(cpu, gpu)| gpu.start_ns - cpu.start_ns));
        let gpu = lag_ns
            .zip(median(timed().map(|(_, gpu)| gpu.duration_ns)))
            .map(|(lag_ns, duration_ns)| {
                let start_ns = if continues { 0 } else { cpu.start_ns + lag_ns };
                Interval {
                    start_ns: start_ns.max(self.gpu_end_ns),
                    duration_ns,
                }
            });
        self.cpu_end_ns = cpu.end_ns();
        self.gpu_end_ns = gpu.map_or(self.gpu_end_ns, Interval::end_ns);
        Extent { cpu, gpu }
    }
}

/// Gives each record its median duration, as near its place in the first run as the others leave
/// room for.
///
/// Medians need not add up to the median of their sums. Where they come to more, they share the
/// whole.
fn lay_out(
    records: &mut [CallRecord],
    alike: &[Vec<&CallRecord>],
    clock: &Clock,
    whole: Option<Interval>,
    first_start_ns: u64,
) {
    let Some(whole) = whole else { return };
    let durations = |index: usize| {
        alike[index]
            .iter()
            .filter_map(|run| (clock.get)(run))
            .map(|run| run.duration_ns)
    };
    let mut medians: Vec<Option<u64>> = (0..records.len())
        .map(|index| median(durations(index)))
        .collect();
    let sum_ns: u64 = medians.iter().flatten().sum();
    if sum_ns > whole.duration_ns {
        let share = |time_ns: u64| {
            (u128::from(time_ns) * u128::from(whole.duration_ns) / u128::from(sum_ns)) as u64
        };
        medians
            .iter_mut()
            .flatten()
            .for_each(|time_ns| *time_ns = share(*time_ns));
    }
    let mut left_ns = medians.iter().flatten().sum::<u64>();
    let mut free_ns = whole.start_ns;
    for (index, (record, duration_ns)) in records.iter_mut().zip(medians).enumerate() {
        let (Some(duration_ns), Some(least_ns), Some(most_ns)) =
            (duration_ns, durations(index).min(), durations(index).max())
        else {
            continue;
        };
        let wanted_ns = (clock.get)(record).map_or(0, |first| {
            whole.start_ns + (first.start_ns - first_start_ns)
        });
        let start_ns = wanted_ns.max(free_ns).min(whole.end_ns() - left_ns);
        (clock.set)(
            record,
            Interval {
                start_ns,
                duration_ns,
            },
            Spread {
                least_ns: least_ns.min(duration_ns),
                most_ns,
            },
        );
        left_ns -= duration_ns;
        free_ns = start_ns + duration_ns;
    }
}
