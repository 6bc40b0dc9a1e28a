//! Where data goes: standard output, or a file that is replaced whole or not at all.
//!
//! A file is written without a name, and gets one when it is done, so that nothing is left however
//! the program ends.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, IsTerminal, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, AtFlags, CWD, linkat};

use super::{Usage, say};
use crate::measure::{Input, interrupted};

const BUFFER_BYTES: usize = 1 << 16;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub struct Destination {
    /// Text that is yet to be written.
    pub buffer: Vec<u8>,
    file: File,
    name: String,
    /// The path that the file is to get, if it is not written in place.
    path: Option<PathBuf>,
    inputs: Vec<FileId>,
    /// Whether it lacks a part of what was asked for, and so must not replace a file.
    pub is_partial: bool,
}

/// A device and an inode.
type FileId = (u64, u64);

fn file_id(metadata: io::Result<Metadata>) -> Option<FileId> {
    metadata
        .ok()
        .filter(Metadata::is_file)
        .map(|file| (file.dev(), file.ino()))
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// Where a path leads.
enum Place {
    /// A file that the process has open already, as `/dev/stdout` is.
    Descriptor(PathBuf),
    /// It need not exist.
    File(PathBuf),
}

fn follow_links(path: &Path) -> io::Result<Place> {
    let descriptors = fs::canonicalize("/proc/self/fd")?;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
        match fs::read_link(&path) {
            _ if folder == descriptors => return Ok(Place::Descriptor(path)),
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Place::File(path)),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

impl Destination {
    /// Opens it now, so that a long run does not end in finding that it cannot. An input of `-` is
    /// standard input.
    pub fn open(path: Option<&Path>, inputs: &[&Path]) -> Result<Self> {
        let metadata = |input: &Path| {
            if input == Path::new("-") {
                duplicate(io::stdin())?.metadata()
            } else {
                input.metadata()
            }
        };
        let inputs: Vec<_> = inputs
            .iter()
            .filter_map(|input| file_id(metadata(input)))
            .collect();
        let path = path.filter(|path| *path != Path::new("-"));
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let existing = path.map_or_else(|| duplicate(io::stdout())?.metadata(), fs::metadata);
        if file_id(existing).is_some_and(|output| inputs.contains(&output)) {
            return Err(Usage(format!("writing to {name} would replace an input")).into());
        }
        let opened = path.map_or_else(|| Ok((duplicate(io::stdout())?, None)), Self::create);
        let (file, path) = opened.with_context(|| format!("cannot write {name}"))?;
        Ok(Self {
            buffer: Vec::new(),
            file,
            name,
            path,
            inputs,
            is_partial: false,
        })
    }

    fn create(path: &Path) -> io::Result<(File, Option<PathBuf>)> {
        let in_place = |path| File::options().append(true).open(path);
        let file = match follow_links(path)? {
            Place::Descriptor(path) if path.ends_with("1") => duplicate(io::stdout())?,
            Place::Descriptor(path) if path.ends_with("2") => duplicate(io::stderr())?,
            Place::Descriptor(path) => in_place(path)?,
            // A device or a pipe has nothing to replace.
            Place::File(path) if path.exists() && !path.is_file() => in_place(path)?,
            Place::File(path) => {
                if path.exists() {
                    rustix::fs::access(&path, Access::WRITE_OK)?;
                }
                return Ok((
                    tempfile::tempfile_in(path.parent().unwrap_or(&path))?,
                    Some(path),
                ));
            }
        };
        Ok((file, None))
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Writes the buffer out if it has grown large.
    #[inline]
    pub fn drain(&mut self) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        Write::flush(self).with_context(|| format!("cannot write {}", self.name))
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        let Some(mut path) = self.path.take() else {
            return Ok(());
        };
        let existing = path.metadata().ok();
        let is_kept = existing.is_some() && (self.is_partial || interrupted());
        if is_kept {
            path.as_mut_os_string().push(".partial");
            let is_input = file_id(path.metadata()).is_some_and(|id| self.inputs.contains(&id));
            ensure!(
                !is_input,
                "the run is not whole, and {} is one of its inputs",
                path.display()
            );
        }
        self.give_name(&path, existing)
            .with_context(|| format!("cannot write {}", path.display()))?;
        if is_kept {
            say(format!(
                "{} is kept as it was, and what this run has is in {}",
                self.name,
                path.display()
            ));
        }
        Ok(())
    }

    /// `model` is the file whose mode and owner it takes.
    fn give_name(&mut self, path: &Path, model: Option<Metadata>) -> io::Result<()> {
        const ANYONE_READS_AND_WRITES: u32 = 0o666;
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(".glprof-")
            .permissions(Permissions::from_mode(ANYONE_READS_AND_WRITES));
        let folder = path.parent().unwrap_or(path);
        // A new file shows what the umask leaves, and serves where a file system cannot link to a
        // nameless one.
        let mut copy = builder.tempfile_in(folder)?;
        let permissions = model.as_ref().map_or(
            copy.as_file().metadata()?.permissions(),
            Metadata::permissions,
        );
        let own = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let linked = builder.make_in(folder, |name| {
            Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
        });
        let named = match linked {
            Ok(linked) => linked.into_temp_path(),
            Err(_) => {
                self.file.rewind()?;
                io::copy(&mut self.file, &mut copy)?;
                self.file = copy.as_file().try_clone()?;
                copy.into_temp_path()
            }
        };
        // Only root may give a file away.
        let _ = model.map(|model| fchown(&self.file, Some(model.uid()), Some(model.gid())));
        self.file.set_permissions(permissions)?;
        Ok(named.persist(path)?)
    }

    /// The file as it is so far, unless it is written in place.
    pub fn written(&self) -> Option<Input> {
        Some(Input::of_file(
            self.name.clone(),
            self.path.as_ref().and(self.file.try_clone().ok())?,
        ))
    }

    /// Writes all of the data at once.
    pub fn finish(mut self, data: impl Into<Vec<u8>>) -> Result<()> {
        self.buffer = data.into();
        self.commit()
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BUFFER_BYTES {
            Write::flush(self)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
