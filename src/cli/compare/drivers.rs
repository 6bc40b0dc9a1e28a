//! Checks that environments which name a driver have loaded it. A loader passes over a wrong path
//! in silence.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::profile::About;

const FOLDER_VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "LIBGL_DRIVERS_PATH"];
const OTHER_VARIABLES: [&str; 6] = [
    "__EGL_VENDOR_LIBRARY_FILENAMES",
    "__EGL_VENDOR_LIBRARY_DIRS",
    "MESA_LOADER_DRIVER_OVERRIDE",
    "GALLIUM_DRIVER",
    "VK_ICD_FILENAMES",
    "VK_DRIVER_FILES",
];

type Environment = [(OsString, OsString)];

fn value<'a>(environment: &'a Environment, name: &str) -> Option<&'a OsString> {
    environment
        .iter()
        .rfind(|setting| setting.0 == name)
        .map(|setting| &setting.1)
}

/// A saved side may be of an earlier build in the same place, so only `both_live` must differ.
pub fn check(environments: [&Environment; 2], sides: [&About; 2], both_live: bool) -> Result<()> {
    for (environment, about) in environments.into_iter().zip(sides) {
        let lists: Vec<_> = FOLDER_VARIABLES
            .iter()
            .filter_map(|name| value(environment, name))
            .filter(|list| !list.is_empty())
            .collect();
        let mut folders = lists
            .iter()
            .flat_map(env::split_paths)
            .filter_map(|folder| fs::canonicalize(folder).ok());
        let has_a_file = |folder: std::path::PathBuf| {
            about
                .driver_files
                .iter()
                .any(|file| Path::new(file).starts_with(About::without_home(&folder)))
        };
        if let Some(list) = lists.first() {
            ensure!(
                folders.any(has_a_file),
                "no driver was loaded from {}, but {}",
                list.display(),
                about.driver_in_words()
            );
        }
    }
    let mut names = FOLDER_VARIABLES.iter().chain(&OTHER_VARIABLES);
    if let Some(name) =
        names.find(|name| both_live && value(environments[0], name) != value(environments[1], name))
    {
        let [one, other] = sides.map(About::driver_in_words);
        ensure!(
            one != other,
            "{name} differs, and yet both sides loaded the same driver: {one}"
        );
    }
    Ok(())
}
