//! A trace that can be read more than once: a file, or `-` for standard input.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{OnceLock, mpsc};
use std::time::SystemTime;

use md5::{Digest, Md5};

use super::error::{Doing, Error};
use crate::profile::TraceIdentity;
use crate::trace::{Batch, Call, ReadAhead, Reader};

pub struct Input {
    pub name: String,
    original: File,
    /// A pipe's contents, once they are needed twice.
    copy: OnceLock<File>,
    /// A file's length and time of change when it was opened.
    version: Option<(u64, SystemTime)>,
    program: OnceLock<Option<String>>,
}

/// Passes a copy of what is read to a channel.
struct Tee(File, mpsc::Sender<Vec<u8>>);

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1
            .send(buffer[..length].to_vec())
            .map_err(io::Error::other)?;
        Ok(length)
    }
}

fn version(file: &File) -> Option<(u64, SystemTime)> {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// Opens a file again, with a position of its own, even if it has no name.
pub fn reopen(file: &File) -> io::Result<File> {
    File::open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// How many helpers should unpack a file while no driver needs the cores. Four outrun the decoder.
pub fn spare_cores() -> usize {
    std::thread::available_parallelism().map_or(0, |cores| (cores.get() - 1).min(4))
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let file = match name.as_str() {
            "-" => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            _ => File::open(path),
        };
        let file = file.doing(format!("open {name}"))?;
        if file.metadata().is_ok_and(|metadata| metadata.is_dir()) {
            return Err(Error::Folder(name));
        }
        Ok(Self::of_file(name, file))
    }

    pub fn of_file(name: String, file: File) -> Self {
        Self {
            name,
            version: version(&file),
            original: file,
            copy: OnceLock::new(),
            program: OnceLock::new(),
        }
    }

    /// Learns the recorded program. Gives the bytes that this has taken out of a pipe.
    pub(super) fn read_header(&self) -> Vec<u8> {
        let (sender, taken) = mpsc::channel();
        self.program.get_or_init(|| {
            Reader::new(Tee(self.file().ok()?, sender))
                .ok()?
                .header()
                .program()
        });
        taken
            .try_iter()
            .filter(|_| self.length().is_none())
            .flatten()
            .collect()
    }

    /// Known once the header has been read.
    pub(super) fn program(&self) -> Option<&str> {
        self.program.get()?.as_deref()
    }

    /// Whether it has been written to since it was opened.
    pub fn has_changed(&self) -> bool {
        version(&self.original) != self.version
    }

    fn unreadable(&self, source: crate::trace::Error) -> Error {
        Error::Trace {
            file: self.name.clone(),
            source,
        }
    }

    fn source(&self) -> &File {
        self.copy.get().unwrap_or(&self.original)
    }

    /// `None` for a pipe.
    pub fn length(&self) -> Option<u64> {
        self.source()
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len())
    }

    /// Copies a pipe to a temporary file, so that it can be read more than once.
    pub fn spool(&self) -> Result<(), Error> {
        if self.length().is_none() {
            let mut copy = tempfile::tempfile().doing("make a temporary file")?;
            io::copy(&mut &self.original, &mut copy).doing(format!("copy {}", self.name))?;
            self.copy.get_or_init(|| copy);
        }
        Ok(())
    }

    /// The file from its start. A pipe can be had only once.
    pub fn file(&self) -> Result<File, Error> {
        let file = if self.length().is_some() {
            reopen(self.source())
        } else {
            self.source().try_clone()
        };
        file.doing(format!("open {}", self.name))
    }

    pub fn reader(&self) -> Result<Reader, Error> {
        Reader::new(self.file()?).map_err(|error| self.unreadable(error))
    }

    /// Shows each call to `look`, until that gives something.
    pub fn find_map<T>(&self, mut look: impl FnMut(Call) -> Option<T>) -> Result<Option<T>, Error> {
        let mut reader = ReadAhead::new(self.reader()?);
        let mut batch = Batch::default();
        while reader
            .read(&mut batch)
            .map_err(|error| self.unreadable(error))?
        {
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
            Some(
                hash.finalize()
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect(),
            )
        });
        TraceIdentity {
            file: self.name.clone(),
            file_bytes: self.length(),
            ends_md5: ends,
            program: None,
        }
    }
}
