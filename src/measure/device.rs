//! What an EGL device can do.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::gl::{self, Bench, ContextRequest, Counter, DeviceChoice, Display, Profile};
use crate::profile::{Timing, calibrate};

#[derive(Debug, Serialize, Deserialize)]
pub struct Device {
    pub renderer: String,
    /// The `GL_VERSION` of each profile that it has.
    pub versions: Vec<String>,
    /// The names of those profiles, in the same order.
    pub profiles: Vec<String>,
    pub timing: Timing,
    pub counters: Vec<Counter>,
}

impl Device {
    /// Loads the driver into this process.
    pub(super) fn examine(choice: &DeviceChoice, cache: Option<&Path>) -> Result<Self, gl::Error> {
        let display = Display::open(choice)?;
        let requests = [
            (Profile::Compatibility, (1, 0)),
            (Profile::Core, (3, 2)),
            (Profile::Es, (1, 0)),
            (Profile::Es, (2, 0)),
        ];
        let benches = requests.into_iter().filter_map(|(profile, version)| {
            Bench::new(&display, ContextRequest { profile, version }).ok()
        });
        let described = |bench: Bench| {
            let all = &bench.driver.capabilities;
            (
                all.release.clone(),
                format!("{:?}", all.profile).to_lowercase(),
            )
        };
        let (versions, profiles) = benches.map(described).unzip();
        let bench = Bench::any(&display)?;
        Ok(Self {
            renderer: bench.driver.capabilities.renderer.clone(),
            versions,
            profiles,
            timing: calibrate(&bench, cache).timing,
            counters: bench.driver.counters(),
        })
    }
}
