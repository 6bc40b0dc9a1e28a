//! Starts a worker under the recorded program's name, by which drivers pick their workarounds.
//!
//! Mesa reads the first argument. NVIDIA reads the executable's own name, so that takes a second
//! file.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use rustix::fs::Access;

use crate::profile::file_name;

/// Beside the cache of timing checks. It has a folder for this build, with one copy of it under
/// each name.
const FOLDER: &str = "glprof-names";
/// No name from a trace is this one, since those never start with a dot.
const ORIGINAL: &str = ".glprof";

pub fn command(program: Option<&str>, cache: Option<&Path>) -> io::Result<Command> {
    let own = env::current_exe()?;
    let is_usable = |name: &&str| {
        !name.is_empty() && !name.starts_with('.') && !name.contains(char::is_control)
    };
    let Some(name) = program.map(file_name).filter(is_usable) else {
        return Ok(Command::new(own));
    };
    let named = cache.and_then(|cache| named_copy(&own, &cache.with_file_name(FOLDER), name).ok());
    let mut command = Command::new(named.unwrap_or(own));
    command.arg0(name);
    Ok(command)
}

fn named_copy(own: &Path, builds: &Path, name: &str) -> io::Result<PathBuf> {
    let metadata = own.metadata()?;
    let folder = builds.join(format!(
        "{:x}-{:x}-{:x}",
        metadata.len(),
        metadata.mtime(),
        metadata.mtime_nsec()
    ));
    let original = folder.join(ORIGINAL);
    let named = folder.join(name);
    if !original.exists() {
        let earlier_builds = fs::read_dir(builds)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path() != folder);
        earlier_builds.for_each(|entry| _ = fs::remove_dir_all(entry.path()));
        fs::create_dir_all(&folder)?;
        if fs::hard_link(own, &original).is_err() && !original.exists() {
            let copy = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
            fs::copy(own, &copy)?;
            copy.persist(&original)?;
        }
    }
    // Another process may have been first, and the check below tells.
    let _ = fs::hard_link(&original, &named);
    rustix::fs::access(&named, Access::EXEC_OK)?;
    Ok(named)
}
