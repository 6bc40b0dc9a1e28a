//! A driver that has both vendors' extensions, as their specifications describe them, and tests on
//! it.

use std::cell::{Cell, RefCell};

use super::{Calls, Counter, CounterUnit, amd, intel, plan_passes, vendor_counters};
use crate::gl::CommandId;

/// Group, counter, name, type and value. Ids are not consecutive, and a group can run two at once.
const AMD: [(u32, u32, &str, u32, f64); 4] = [
    (7, 10, "waves", glow::UNSIGNED_INT, 4e9),
    (7, 20, "cycles", amd::UNSIGNED_INT64, 6e12),
    (7, 30, "busy", amd::PERCENTAGE, 87.5),
    (9, 10, "rate", glow::FLOAT, 0.25),
];

/// Query, name, meaning, type and value. A query's nth counter is at 8n bytes.
const INTEL: [(u32, &str, u32, u32, f64); 5] = [
    (3, "VS Threads", intel::EVENT, intel::UINT64, 7e12),
    (3, "EU Active", intel::DURATION_NORM, intel::FLOAT, 12.5),
    (3, "Split", intel::EVENT, intel::BOOL32, 1.0),
    (5, "Pixels", intel::EVENT, intel::UINT32, 640.0),
    (5, "Ratio", intel::EVENT, intel::DOUBLE, 0.1),
];

#[derive(Default)]
struct Fake {
    selected: RefCell<Vec<(u32, u32)>>,
    query: Cell<u32>,
    active: Cell<bool>,
    polls: Cell<u32>,
    refuses_to_begin: bool,
}

fn encode(kind: u32, value: f64) -> Vec<u8> {
    match kind {
        amd::UNSIGNED_INT64 | intel::UINT64 => (value as u64).to_ne_bytes().into(),
        intel::DOUBLE => value.to_ne_bytes().into(),
        glow::FLOAT | amd::PERCENTAGE | intel::FLOAT => (value as f32).to_ne_bytes().into(),
        _ => (value as u32).to_ne_bytes().into(),
    }
}

impl Fake {
    fn amd_data(&self, name: u64) -> Vec<u8> {
        let selected = self.selected.borrow();
        let rows = AMD
            .iter()
            .rev()
            .filter(|row| selected.contains(&(row.0, row.1)));
        let result: Vec<u8> = rows
            .flat_map(|row| {
                [
                    &row.0.to_ne_bytes()[..],
                    &row.1.to_ne_bytes(),
                    &encode(row.3, row.4),
                ]
                .concat()
            })
            .collect();
        match name {
            amd::RESULT_AVAILABLE => u32::from(self.polls.replace(self.polls.get() + 1) >= 2)
                .to_ne_bytes()
                .into(),
            amd::RESULT_SIZE => (result.len() as u32).to_ne_bytes().into(),
            amd::RESULT if self.polls.get() > 2 => result,
            _ => panic!("the result was read before it was available"),
        }
    }
}

impl Calls for Fake {
    fn has(&self, _: &str) -> bool {
        true
    }

    fn has_failed(&self) -> bool {
        self.refuses_to_begin
    }

    unsafe fn call(&self, name: &str, a: &[u64]) {
        let command = CommandId::find(name).unwrap().command();
        assert_eq!(a.len(), command.parameters.len(), "{name}");
        // Arguments go by the registry's names, so that their order is tested too.
        let get = |parameter: &str| a[command.position(parameter).unwrap()];
        let bytes = |parameter: &str, bytes: &[u8]| {
            if get(parameter) != 0 {
                // SAFETY: the caller's promise.
                unsafe { (get(parameter) as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) }
            }
        };
        let words = |parameter, words: &[u32]| bytes(parameter, bytemuck::cast_slice(words));
        let amd_row = || {
            AMD.iter()
                .find(|row| (row.0, row.1) == (a[0] as u32, a[1] as u32))
                .unwrap()
        };
        let intel_rows = |query: u32| INTEL.iter().filter(move |row| row.0 == query);
        match &name[2..] {
            "GetPerfMonitorGroupsAMD" => (words("numGroups", &[2]), words("groups", &[7, 9])).0,
            "GetPerfMonitorGroupStringAMD" => {
                bytes("groupString", format!("group{}", a[0]).as_bytes())
            }
            "GetPerfMonitorCountersAMD" => {
                let ids: Vec<u32> = AMD
                    .iter()
                    .filter(|row| row.0 == a[0] as u32)
                    .map(|row| row.1)
                    .collect();
                words("numCounters", &[ids.len() as u32]);
                words("maxActiveCounters", &[2]);
                words("counters", &ids);
            }
            "GetPerfMonitorCounterStringAMD" => bytes("counterString", amd_row().2.as_bytes()),
            "GetPerfMonitorCounterInfoAMD" if get("pname") == amd::COUNTER_TYPE => {
                words("data", &[amd_row().3])
            }
            "GenPerfMonitorsAMD" => words("monitors", &[1]),
            "SelectPerfMonitorCountersAMD" => {
                let mut selected = self.selected.borrow_mut();
                let group = get("group") as u32;
                // SAFETY: the caller's promise.
                selected.push((group, unsafe { *(get("counterList") as *const u32) }));
                assert!(selected.iter().filter(|each| each.0 == group).count() <= 2);
            }
            "GetPerfMonitorCounterDataAMD" => {
                let data = self.amd_data(get("pname"));
                assert!(data.len() as u64 <= get("dataSize"));
                bytes("data", &data);
                words("bytesWritten", &[data.len() as u32]);
            }
            "GetFirstPerfQueryIdINTEL" => words("queryId", &[3]),
            "GetNextPerfQueryIdINTEL" => words("nextQueryId", &[if a[0] == 3 { 5 } else { 0 }]),
            "GetPerfQueryInfoINTEL" => {
                let count = intel_rows(a[0] as u32).count() as u32;
                bytes("queryName", format!("query{}", a[0]).as_bytes());
                words("dataSize", &[8 * count]);
                words("noCounters", &[count]);
            }
            "GetPerfCounterInfoINTEL" => {
                let row = intel_rows(a[0] as u32).nth(a[1] as usize - 1).unwrap();
                bytes("counterName", row.1.as_bytes());
                words("counterOffset", &[8 * (a[1] as u32 - 1)]);
                words("counterTypeEnum", &[row.2]);
                words("counterDataTypeEnum", &[row.3]);
            }
            "CreatePerfQueryINTEL" => (self.query.set(a[0] as u32), words("queryHandle", &[1])).0,
            "GetPerfQueryDataINTEL" if get("flags") == intel::WAIT => {
                let padded = |row: &(_, _, _, u32, f64)| {
                    encode(row.3, row.4).into_iter().chain([0; 4]).take(8)
                };
                let data: Vec<u8> = intel_rows(self.query.get()).flat_map(padded).collect();
                assert_eq!(data.len() as u64, get("dataSize"));
                bytes("data", &data);
                words("bytesWritten", &[data.len() as u32]);
            }
            "BeginPerfMonitorAMD" | "BeginPerfQueryINTEL" => assert!(!self.active.replace(true)),
            "EndPerfMonitorAMD" | "EndPerfQueryINTEL" => assert!(self.active.replace(false)),
            "Finish" => {}
            _ => panic!("unexpected call: {name}{a:?}"),
        }
    }
}

#[test]
fn every_type_of_counter_is_read_in_as_few_passes_as_fit() {
    let counters = [amd::list(&Fake::default()), intel::list(&Fake::default())].concat();
    assert_eq!(
        (counters[2].group.as_str(), counters[2].unit),
        ("group7", CounterUnit::Percent)
    );
    assert_eq!(
        (counters[4].name.as_str(), counters[4].unit),
        ("VS Threads", CounterUnit::Count)
    );
    let passes = plan_passes(&counters);
    assert_eq!(passes, [vec![0, 1, 3], vec![2], vec![4, 5, 6], vec![7, 8]]);

    let expected: Vec<f64> = AMD
        .iter()
        .map(|row| row.4)
        .chain(INTEL.iter().map(|row| row.4))
        .collect();
    for pass in passes {
        let gl = Fake::default();
        let mut values = vec![None; pass.len()];
        let chosen: Vec<Counter> = pass.iter().map(|index| counters[*index].clone()).collect();
        if let Some(mut monitor) = amd::Monitor::new(&gl, &chosen) {
            monitor.begin(&gl);
            monitor.end(&gl, &chosen, &mut values);
        }
        if let Some(instance) = intel::Instance::new(&gl, &chosen) {
            instance.begin(&gl);
            instance.end(&gl, &chosen, &mut values);
        }
        assert_eq!(
            values,
            pass.iter()
                .map(|index| Some(expected[*index]))
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_driver_with_both_extensions_is_read_through_intels() {
    assert_eq!(
        vendor_counters(&Fake::default()),
        intel::list(&Fake::default())
    );
}

#[test]
fn groups_that_share_a_mask_of_stages_get_passes_of_their_own() {
    let mut counters = amd::list(&Fake::default());
    for (counter, group) in counters.iter_mut().zip(["SQ", "SQ", "TA", "SQ_PS"]) {
        counter.group = group.into();
    }
    counters.remove(2);
    assert_eq!(plan_passes(&counters), [vec![0, 1], vec![2]]);
}

#[test]
fn a_monitor_that_does_not_begin_is_not_waited_for() {
    let gl = Fake {
        refuses_to_begin: true,
        ..Fake::default()
    };
    let counters = &amd::list(&gl)[..1];
    let mut values = [None];
    let mut monitor = amd::Monitor::new(&gl, counters).unwrap();
    monitor.begin(&gl);
    monitor.end(&gl, counters, &mut values);
    assert_eq!((values, gl.polls.get()), ([None], 0));
}

#[test]
fn mesas_intel_counters_add_up_only_where_they_count_something() {
    const THROUGHPUT: u32 = 0x94f3;
    for (name, unit, meaning, kind, expected) in [
        (
            "GPU Time Elapsed",
            "ns",
            intel::RAW,
            intel::UINT64,
            CounterUnit::Count,
        ),
        (
            "GTI Read Throughput",
            "bytes",
            THROUGHPUT,
            intel::UINT64,
            CounterUnit::Count,
        ),
        (
            "EU Active",
            "percent",
            intel::RAW,
            intel::FLOAT,
            CounterUnit::Percent,
        ),
        (
            "AVG GPU Core Frequency",
            "Hz",
            intel::EVENT,
            intel::UINT64,
            CounterUnit::Value,
        ),
        (
            "FS AVG Stall per Thread",
            "cycles",
            intel::EVENT,
            intel::UINT64,
            CounterUnit::Value,
        ),
        (
            "GPU MEMORY BYTE READ BW",
            "gbps",
            THROUGHPUT,
            intel::FLOAT,
            CounterUnit::Value,
        ),
    ] {
        for description in [
            format!("What it counts. Unit: {unit}."),
            "What it counts.".into(),
        ] {
            assert_eq!(
                intel::unit(name, &description, meaning, kind),
                expected,
                "{name}: {description}"
            );
        }
    }
}
