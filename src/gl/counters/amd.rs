//! `AMD_performance_monitor`.

use super::{Backend, Calls, Counter, CounterUnit, Name, address};

const EXTENSION: &str = "GL_AMD_performance_monitor";
pub(super) const COUNTER_TYPE: u64 = 0x8bc0;
pub(super) const UNSIGNED_INT64: u32 = 0x8bc2;
pub(super) const PERCENTAGE: u32 = 0x8bc3;
pub(super) const RESULT_AVAILABLE: u64 = 0x8bc4;
pub(super) const RESULT_SIZE: u64 = 0x8bc5;
pub(super) const RESULT: u64 = 0x8bc6;
/// How often to ask for a result after `glFinish`, a millisecond apart.
const POLLS: u32 = 2000;

pub(super) fn list(gl: &impl Calls) -> Vec<Counter> {
    let mut counters = Vec::new();
    if !gl.has(EXTENSION) {
        return counters;
    }
    // SAFETY: each array is passed with its length, and each other pointer is to one value.
    unsafe {
        let mut count = 0_u32;
        gl.call("glGetPerfMonitorGroupsAMD", &[address(&mut count), 0, 0]);
        let mut groups = vec![0_u32; count as usize];
        gl.call(
            "glGetPerfMonitorGroupsAMD",
            &[0, count.into(), address(&mut groups[..])],
        );
        for group in groups {
            let key = u64::from(group);
            let mut group_name = Name::new();
            let mut most_active = 0_u32;
            gl.call(
                "glGetPerfMonitorGroupStringAMD",
                &[key, Name::ROOM, 0, address(&mut group_name)],
            );
            gl.call(
                "glGetPerfMonitorCountersAMD",
                &[key, address(&mut count), address(&mut most_active), 0, 0],
            );
            let mut ids = vec![0_u32; count as usize];
            gl.call(
                "glGetPerfMonitorCountersAMD",
                &[key, 0, 0, count.into(), address(&mut ids[..])],
            );
            for id in ids {
                let mut name = Name::new();
                let mut kind = 0_u32;
                gl.call(
                    "glGetPerfMonitorCounterStringAMD",
                    &[key, id.into(), Name::ROOM, 0, address(&mut name)],
                );
                gl.call(
                    "glGetPerfMonitorCounterInfoAMD",
                    &[key, id.into(), COUNTER_TYPE, address(&mut kind)],
                );
                counters.push(Counter {
                    name: name.text(),
                    group: group_name.text(),
                    unit: match kind {
                        PERCENTAGE => CounterUnit::Percent,
                        glow::FLOAT => CounterUnit::Value,
                        _ => CounterUnit::Count,
                    },
                    source: Backend::Amd {
                        group,
                        id,
                        kind,
                        most_active,
                    },
                });
            }
        }
    }
    counters
}

pub(super) struct Monitor {
    name: u64,
    is_running: bool,
    /// Whether a result has failed to come, so that the next is not waited for.
    is_mute: bool,
}

impl Monitor {
    pub fn new(gl: &impl Calls, counters: &[Counter]) -> Option<Self> {
        let mut monitor = 0_u32;
        for counter in counters.iter().filter(|_| gl.has(EXTENSION)) {
            if let Backend::Amd { group, mut id, .. } = counter.source {
                // SAFETY: each pointer is to one value, and comes with a count of 1.
                unsafe {
                    if monitor == 0 {
                        gl.call("glGenPerfMonitorsAMD", &[1, address(&mut monitor)]);
                    }
                    gl.call(
                        "glSelectPerfMonitorCountersAMD",
                        &[monitor.into(), 1, group.into(), 1, address(&mut id)],
                    );
                }
            }
        }
        (monitor != 0).then_some(Self {
            name: monitor.into(),
            is_running: false,
            is_mute: false,
        })
    }

    pub fn begin(&mut self, gl: &impl Calls) {
        gl.has_failed();
        // SAFETY: no memory is handed over.
        unsafe { gl.call("glBeginPerfMonitorAMD", &[self.name]) };
        self.is_running = !gl.has_failed();
    }

    fn data(&self, gl: &impl Calls, name: u64, words: usize) -> Vec<u32> {
        let mut data = vec![0_u32; words];
        let mut written = 0_u32;
        let arguments = [
            self.name,
            name,
            4 * words as u64,
            address(&mut data[..]),
            address(&mut written),
        ];
        // SAFETY: the array is passed with its size.
        unsafe { gl.call("glGetPerfMonitorCounterDataAMD", &arguments) };
        data.truncate(written as usize / 4);
        data
    }

    pub fn end(&mut self, gl: &impl Calls, counters: &[Counter], values: &mut [Option<f64>]) {
        if !self.is_running {
            return;
        }
        // SAFETY: no memory is handed over.
        unsafe {
            gl.call("glEndPerfMonitorAMD", &[self.name]);
            gl.call("glFinish", &[]);
        }
        let number = |name| self.data(gl, name, 1).first().copied().unwrap_or(0);
        let polls = if self.is_mute { 0 } else { POLLS };
        for _ in (0..polls).take_while(|_| number(RESULT_AVAILABLE) == 0) {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        if number(RESULT_AVAILABLE) == 0 {
            self.is_mute = true;
            return;
        }
        let data = self.data(gl, RESULT, number(RESULT_SIZE) as usize / 4);
        let mut words = data.into_iter();
        // Each is a group, a counter and a value, whose width only the counter's type tells.
        let mut read_one =
            || {
                let key = (words.next()?, words.next()?);
                let (index, kind) = counters.iter().enumerate().find_map(|(index, counter)| {
                    match counter.source {
                        Backend::Amd {
                            group, id, kind, ..
                        } if (group, id) == key => Some((index, kind)),
                        _ => None,
                    }
                })?;
                let first = words.next()?;
                values[index] = Some(match kind {
                    UNSIGNED_INT64 => bytemuck::cast::<_, u64>([first, words.next()?]) as f64,
                    glow::UNSIGNED_INT => first.into(),
                    _ => f32::from_bits(first).into(),
                });
                Some(())
            };
        while read_one().is_some() {}
    }
}
