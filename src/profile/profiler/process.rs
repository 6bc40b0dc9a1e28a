//! What Linux tells a process about itself.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::profile::About;

/// A file in `/proc/self` that is read again and again.
struct ProcFile(Option<File>);

impl ProcFile {
    fn read<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let mut buffer = [0; 4096];
        let length = self.0.as_ref()?.read_at(&mut buffer, 0).ok()?;
        parse(&String::from_utf8_lossy(&buffer[..length]))
    }
}

pub(super) struct ProcessStatistics {
    statm: ProcFile,
    status: ProcFile,
}

impl ProcessStatistics {
    pub fn new() -> Self {
        let open = |name| ProcFile(File::open(format!("/proc/self/{name}")).ok());
        Self {
            statm: open("statm"),
            status: open("status"),
        }
    }

    /// The virtual and the resident size in bytes.
    pub fn memory(&self) -> Option<(u64, u64)> {
        self.statm.read(|text| {
            let mut bytes = text
                .split(' ')
                .map(|pages| Some(pages.parse::<u64>().ok()? * rustix::param::page_size() as u64));
            bytes.next()?.zip(bytes.next()?)
        })
    }

    /// The kilobytes of executable memory. They grow when a driver compiles a shader for the CPU.
    pub fn code_size(&self) -> Option<u64> {
        self.status.read(|text| {
            text.split_once("VmLib:")?
                .1
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        })
    }

    /// The loaded libraries that make up the driver.
    pub fn driver_files() -> Vec<String> {
        const PARTS: [&str; 7] = [
            "_dri.so",
            "libgallium",
            "libEGL_",
            "eglcore",
            "libvulkan_",
            "libLLVM",
            "libmali",
        ];
        let maps = fs::read("/proc/self/maps").unwrap_or_default();
        let maps = String::from_utf8_lossy(&maps);
        let paths = maps
            .lines()
            .filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
        let is_part = |path: &&Path| {
            path.file_name().is_some_and(|name| {
                PARTS
                    .iter()
                    .any(|part| name.to_string_lossy().contains(part))
            })
        };
        let files: BTreeSet<_> = paths.filter(is_part).map(About::without_home).collect();
        files.into_iter().collect()
    }

    /// The CPU time that the rest of the machine has used since it started, to the clock tick.
    pub fn others_ns() -> Option<u64> {
        let ticks = |text: &str, fields: &[usize]| -> Option<u64> {
            let words: Vec<&str> = text.split_whitespace().collect();
            fields
                .iter()
                .map(|field| words.get(*field)?.parse::<u64>().ok())
                .sum()
        };
        // User, nice, system and stolen time; then our user and system time.
        let machine = ticks(
            fs::read_to_string("/proc/stat").ok()?.lines().next()?,
            &[1, 2, 3, 8],
        )?;
        let own = ticks(
            fs::read_to_string("/proc/self/stat")
                .ok()?
                .rsplit_once(')')?
                .1,
            &[11, 12],
        )?;
        Some(
            machine.saturating_sub(own) * (1_000_000_000 / rustix::param::clock_ticks_per_second()),
        )
    }
}
