//! A trace named on the command line: a file, or `-` for standard input.

use std::cell::OnceCell;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use md5::{Digest, Md5};

use super::say;
use crate::profile::TraceIdentity;
use crate::trace::{self, Batch, Call, Reader};

pub struct Input {
    pub name: String,
    original: File,
    /// A pipe's contents, once they are needed twice.
    copy: OnceCell<File>,
}

/// Opens a file again, with a position of its own, even if it has no name.
pub fn reopen(file: &File) -> io::Result<File> {
    File::open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// How many helpers should unpack a file while no driver needs the cores. Four outrun the decoder.
pub fn spare_cores() -> usize {
    std::thread::available_parallelism().map_or(0, |cores| (cores.get() - 1).min(4))
}

/// A file that is cut off or torn is read up to the damage, with a warning.
pub fn tolerate_damage(error: trace::Error) -> Result<bool> {
    match error {
        trace::Error::Damaged { .. } => say(format!("warning: {error}")),
        _ => return Err(error.into()),
    }
    Ok(false)
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = match name.as_str() {
            "-" => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            _ => File::open(path),
        };
        let file = file.with_context(|| format!("cannot open {name}"))?;
        ensure!(!file.metadata()?.is_dir(), "{name} is a folder");
        Ok(Self { name, original: file, copy: OnceCell::new() })
    }

    fn source(&self) -> &File {
        self.copy.get().unwrap_or(&self.original)
    }

    /// `None` for a pipe.
    pub fn length(&self) -> Option<u64> {
        self.source().metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
    }

    /// Copies a pipe to a temporary file, so that it can be read more than once.
    pub fn spool(&self) -> Result<()> {
        if self.length().is_none() {
            let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
            io::copy(&mut &self.original, &mut copy).with_context(|| format!("cannot copy {}", self.name))?;
            self.copy.get_or_init(|| copy);
        }
        Ok(())
    }

    /// The file from its start. A pipe can be had only once.
    pub fn file(&self) -> Result<File> {
        Ok(if self.length().is_some() { reopen(self.source())? } else { self.source().try_clone()? })
    }

    pub fn reader(&self) -> Result<Reader> {
        Reader::new(self.file()?).with_context(|| self.name.clone())
    }

    /// Shows each call to `look`, until that gives something.
    pub fn find_map<T>(&self, mut look: impl FnMut(Call) -> Option<T>) -> Result<Option<T>> {
        let (mut reader, mut batch) = (self.reader()?.with_helpers(spare_cores()), Batch::default());
        while reader.read(&mut batch)? {
            if let Some(found) = batch.calls().find_map(&mut look) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn identity(&self) -> TraceIdentity {
        let ends = self.length().and_then(|length| {
            let mut part = vec![0; length.min(1 << 16) as usize];
            let mut hash = Md5::new();
            for offset in [0, length - part.len() as u64] {
                self.source().read_exact_at(&mut part, offset).ok()?;
                hash.update(&part);
            }
            Some(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
        });
        TraceIdentity { file: self.name.clone(), file_bytes: self.length(), ends_md5: ends, program: None }
    }
}
