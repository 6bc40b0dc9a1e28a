//! Finds the least intrusive timing method that tells the truth on this driver.
//!
//! Each trial times one costly draw among cheap ones by the method and by the wall clock at once,
//! so that a busy machine delays both alike.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::bracket::{Bracket, nanos_since};
use super::queries::Queries;
use crate::gl::{Bench, Driver, Load, Workload};
use crate::profile::Timing;

/// The costly draw takes this long: far more than a flush, far less than a user would notice.
const COSTLY_NS: u64 = 4_000_000;
/// A method is taken once it has passed this many of at most [`TRIALS`].
const PASSES: usize = 2;
const TRIALS: usize = 6;
/// The variables by which drivers are told to behave otherwise.
const SETTINGS: [&str; 11] =
    ["LP_", "GALLIUM_", "MESA_", "LIBGL_", "ZINK_", "VK_", "AMD_", "INTEL_", "FD_", "__GL_", "mesa_"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub timing: Timing,
    /// Whether a draw returns before its pixels are drawn, so that a slow call is no slow draw.
    pub defers_drawing: bool,
}

impl Calibration {
    /// What holds on any driver.
    pub const CAUTIOUS: Self = Self { timing: Timing::Finish, defers_drawing: false };
}

/// Checks the methods, unless `cache` has the outcome for this driver and these settings.
pub fn calibrate(bench: &Bench, cache: Option<&Path>) -> Calibration {
    let file = cache.map(|folder| folder.join(format!("timing-{:016x}.json", identity(&bench.driver))));
    let known = file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
    known.unwrap_or_else(|| {
        let calibration = check(bench).unwrap_or(Calibration::CAUTIOUS);
        // Without a cache, the check only runs again.
        let _ = file.map(|file| store(&file, calibration));
        calibration
    })
}

fn identity(driver: &Driver) -> u64 {
    let relevant = |name: &str| {
        SETTINGS.iter().any(|prefix| name.starts_with(prefix))
            && !name.contains("CACHE")
            && !name.contains("PROCESS_NAME")
    };
    let mut settings: Vec<_> = env::vars_os().filter(|(name, _)| relevant(&name.to_string_lossy())).collect();
    settings.sort();
    let mut hasher = DefaultHasher::new();
    let all = &driver.capabilities;
    (env!("CARGO_PKG_VERSION"), &all.renderer, &all.release, settings, env::var_os("LD_LIBRARY_PATH"))
        .hash(&mut hasher);
    hasher.finish()
}

fn store(file: &Path, calibration: Calibration) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(&serde_json::to_vec(&calibration)?)?;
    Ok(temporary.persist(file).map(drop)?)
}

fn check(bench: &Bench) -> Option<Calibration> {
    let (driver, workload) = (&bench.driver, Workload::new(bench)?);
    // The time until the call returns, and until its work is done.
    let time = |load| {
        let start = Instant::now();
        workload.draw(load);
        let returned = nanos_since(start);
        driver.finish();
        (nanos_since(start), returned)
    };
    time(Load::TINY);
    let costly = Load::rising().find_map(|load| {
        let mut least = (u64::MAX, 0);
        let long = (0..3).all(|_| {
            least = least.min(time(load));
            least.0 >= COSTLY_NS
        });
        long.then_some((load, least.1 < least.0 / 2))
    });
    let Some((load, defers_drawing)) = costly else {
        // Nothing takes time here, so there is none to give to the wrong draw.
        let timing = if driver.capabilities.timestamps { Timing::Queries } else { Timing::Finish };
        return Some(Calibration { timing, defers_drawing: true });
    };
    let mut queries = Queries::default();
    let mut holds = |timing: &Timing| {
        let passed = (0..TRIALS).filter(|_| trial(*timing, driver, &workload, load, &mut queries) == Some(true));
        driver.capabilities.timestamps && passed.take(PASSES).count() == PASSES
    };
    let timing = [Timing::Queries, Timing::Flush].into_iter().find(&mut holds);
    Some(Calibration { timing: timing.unwrap_or(Timing::Finish), defers_drawing })
}

/// Whether the method gives the costly draw nearly all of the real time, and the others next to none.
fn trial(timing: Timing, driver: &Driver, workload: &Workload, costly: Load, queries: &mut Queries) -> Option<bool> {
    const COSTLY: usize = 2;
    let origin = Instant::now();
    let brackets: [Bracket; 5] = std::array::from_fn(|index| {
        let mut bracket = Bracket::open(Some(timing), false, driver, queries, origin);
        workload.draw(if index == COSTLY { costly } else { Load::TINY });
        bracket.close(Some(timing), driver, queries, origin);
        bracket
    });
    queries.collect(driver, origin, true);
    driver.finish();
    let real = nanos_since(origin) as f64;
    let mut latest = 0;
    let shares =
        brackets.map(|bracket| bracket.read(queries, &mut latest).duration().map(|duration| duration as f64 / real));
    let all: f64 = shares.into_iter().sum::<Option<f64>>()?;
    Some((0.75..=1.05).contains(&shares[COSTLY]?) && all - shares[COSTLY]? < 0.15)
}
