//! Finds out how a driver can be timed, and keeps the outcome.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::queries::{LiveGpu, Queries, nanos_since};
use super::stopwatch::Gpu;
use super::trial::{Choice, Trial, choose};
use crate::gl::{Bench, Driver, Load, Workload};
use crate::profile::{Architecture, Calibration, Timing};

/// The costly work takes this long: far more than a flush, far less than a user would notice.
const COSTLY_NS: u64 = 4_000_000;
/// An outcome that a busy machine may have caused is checked again after this long.
const UNSURE_FOR: Duration = Duration::from_secs(600);
/// The variables by which drivers are told to behave otherwise.
const SETTINGS: [&str; 11] = [
    "LP_", "GALLIUM_", "MESA_", "LIBGL_", "ZINK_", "VK_", "AMD_", "INTEL_", "FD_", "__GL_", "mesa_",
];
/// Those among them that change from run to run, or with the recorded program.
const INCIDENTAL: [&str; 3] = ["CACHE", "PROCESS_NAME", "EXECUTABLE"];

#[derive(Serialize, Deserialize)]
struct Stored {
    calibration: Calibration,
    sure: bool,
}

impl Architecture {
    fn of(renderer: &str) -> Self {
        let named = |names: &[&str]| names.iter().any(|name| renderer.contains(name));
        let is_freedreno = renderer
            .strip_prefix("FD")
            .is_some_and(|model| model.starts_with(char::is_numeric));
        if named(&["llvmpipe", "softpipe", "SwiftShader"]) {
            Self::Software
        } else if is_freedreno || named(&["Adreno", "Mali", "V3D", "VC4", "PowerVR", "Apple M"]) {
            Self::Tiler
        } else {
            Self::Pipelined
        }
    }
}

impl Calibration {
    /// What holds on any driver.
    pub const CAUTIOUS: Self = Self {
        timing: Timing::Finish,
        dispatches: Timing::Finish,
        defers_drawing: false,
        architecture: Architecture::Pipelined,
    };

    /// With the user's method for all work.
    pub fn forced(self, timing: Option<Timing>) -> Self {
        timing.map_or(self, |timing| Self {
            timing,
            dispatches: timing,
            ..self
        })
    }
}

/// Checks the methods, unless `cache` has the outcome for this driver and these settings.
pub fn calibrate(bench: &Bench, cache: Option<&Path>) -> Calibration {
    let file =
        cache.map(|folder| folder.join(format!("timing-{:016x}.json", identity(&bench.driver))));
    file.as_deref().and_then(load).unwrap_or_else(|| {
        let stored = check(bench);
        // Without a cache, the check only runs again.
        let _ = file.map(|file| store(&file, &stored));
        stored.calibration
    })
}

fn identity(driver: &Driver) -> u64 {
    let relevant = |name: &str| {
        SETTINGS.iter().any(|prefix| name.starts_with(prefix))
            && !INCIDENTAL.iter().any(|part| name.contains(part))
    };
    let mut settings: Vec<_> = env::vars_os()
        .filter(|(name, _)| relevant(&name.to_string_lossy()))
        .collect();
    settings.sort();
    let mut hasher = DefaultHasher::new();
    let all = &driver.capabilities;
    (
        env!("CARGO_PKG_VERSION"),
        &all.renderer,
        &all.release,
        settings,
        env::var_os("LD_LIBRARY_PATH"),
    )
        .hash(&mut hasher);
    hasher.finish()
}

fn load(file: &Path) -> Option<Calibration> {
    let stored: Stored = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    let age = fs::metadata(file).ok()?.modified().ok()?.elapsed();
    (stored.sure || age.is_ok_and(|age| age < UNSURE_FOR)).then_some(stored.calibration)
}

fn store(file: &Path, stored: &Stored) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(&serde_json::to_vec(stored)?)?;
    Ok(temporary.persist(file).map(drop)?)
}

fn check(bench: &Bench) -> Stored {
    let architecture = Architecture::of(&bench.driver.capabilities.renderer);
    let Some(workload) = Workload::new(bench) else {
        return Stored {
            calibration: Calibration {
                architecture,
                ..Calibration::CAUTIOUS
            },
            sure: true,
        };
    };
    let mut queries = Queries::default();
    let gpu = LiveGpu {
        driver: &bench.driver,
        context: None,
        queries: &mut queries,
        origin: Instant::now(),
    };
    let mut tester = Tester {
        gpu,
        clock: Clock::default(),
        workload,
    };
    let (draws, defers_drawing) =
        tester.choose(Load::rising_draws(), architecture == Architecture::Tiler);
    let dispatches = match tester.workload.can_dispatch() {
        true => tester.choose(Load::rising_dispatches(), false).0,
        false => draws,
    };
    let timing = draws.timing;
    let sure = draws.sure && dispatches.sure;
    let calibration = Calibration {
        timing,
        dispatches: dispatches.timing.max(timing),
        defers_drawing,
        architecture,
    };
    Stored { calibration, sure }
}

struct Tester<'a> {
    gpu: LiveGpu<'a>,
    clock: Clock,
    workload: Workload<'a>,
}

impl Tester<'_> {
    /// The time until the work is done, and until its call has returned.
    fn time(&mut self, load: Load) -> (u64, u64) {
        let start = Instant::now();
        self.workload.run(load);
        let returned_ns = nanos_since(start);
        self.gpu.finish();
        (nanos_since(start), returned_ns)
    }

    /// Also says whether calls return before their work is done.
    fn choose(&mut self, mut rising: impl Iterator<Item = Load>, is_tiler: bool) -> (Choice, bool) {
        let has_timestamps = self.gpu.has_timestamps();
        let costly = rising.find_map(|load| {
            let mut least = (u64::MAX, 0);
            let long = (0..4).all(|_| {
                least = least.min(self.time(load));
                least.0 >= COSTLY_NS
            });
            long.then_some((load, least.1 < least.0 / 2))
        });
        let defers = costly.is_none_or(|(_, defers)| defers);
        let choice = match costly {
            _ if !has_timestamps => Choice {
                timing: Timing::Finish,
                sure: true,
            },
            // Nothing takes time here, so there is none to give to the wrong draw.
            None => Choice {
                timing: Timing::Queries,
                sure: true,
            },
            Some((load, _)) => {
                let loads: Vec<_> = [load]
                    .into_iter()
                    .chain(rising.skip(1).step_by(2).take(2))
                    .collect();
                choose(&loads, is_tiler, |timing, load| self.trial(timing, load))
            }
        };
        (choice, defers)
    }

    fn trial(&mut self, timing: Timing, costly: Load) -> Option<Trial> {
        const COSTLY: usize = 2;
        self.clock.synchronise(&mut self.gpu);
        let start_ns = self.gpu.now();
        let issued: [u64; 5] = std::array::from_fn(|index| {
            let issued_ns = self.gpu.now();
            if timing == Timing::Queries {
                self.gpu.timestamp();
            }
            self.workload
                .run(if index == COSTLY { costly } else { Load::TINY });
            self.gpu.timestamp();
            if timing == Timing::Flush {
                self.gpu.flush();
            }
            issued_ns
        });
        self.gpu.finish();
        let finished_ns = self.gpu.now();
        self.gpu.collect(&mut self.clock, true);
        let mut latest_ns = Some(start_ns);
        let durations = issued.map(|issued_ns| {
            let mut next = || self.gpu.queries.next_result().flatten();
            let start_ns = if timing == Timing::Queries {
                next()
            } else {
                latest_ns.map(|end| end.max(issued_ns))
            };
            latest_ns = next();
            Some(latest_ns?.saturating_sub(start_ns?))
        });
        let costly_ns = durations[COSTLY]?;
        let all_ns = durations.into_iter().sum::<Option<u64>>()?;
        // zink's glFinish may return early just after a flush.
        Some(Trial {
            costly_ns,
            cheap_ns: all_ns - costly_ns,
            real_ns: finished_ns.max(latest_ns?) - start_ns,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tilers_and_software_are_known_by_name() {
        for renderer in [
            "FD618",
            "Adreno (TM) 640",
            "V3D 4.2",
            "Mali-G52 r1 (Panfrost)",
            "Apple M1 (G13G B1)",
        ] {
            assert_eq!(
                Architecture::of(renderer),
                Architecture::Tiler,
                "{renderer}"
            );
        }
        assert_eq!(
            Architecture::of("zink (llvmpipe (LLVM 15.0.6, 256 bits))"),
            Architecture::Software
        );
        assert_eq!(
            Architecture::of("NVIDIA H200/PCIe/SSE2"),
            Architecture::Pipelined
        );
    }

    #[test]
    fn an_unsure_outcome_is_kept_only_for_a_while() {
        let folder = tempfile::TempDir::new().unwrap();
        let file = folder.path().join("timing.json");
        let kept = |sure, age| {
            store(
                &file,
                &Stored {
                    calibration: Calibration::CAUTIOUS,
                    sure,
                },
            )
            .unwrap();
            let modified = std::time::SystemTime::now() - age;
            fs::File::options()
                .write(true)
                .open(&file)
                .unwrap()
                .set_modified(modified)
                .unwrap();
            load(&file).is_some()
        };
        assert_eq!(
            [
                kept(true, 2 * UNSURE_FOR),
                kept(false, Duration::ZERO),
                kept(false, 2 * UNSURE_FOR)
            ],
            [true, true, false]
        );
    }
}
