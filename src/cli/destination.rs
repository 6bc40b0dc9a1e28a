//! Where data goes: standard output, or a file that is replaced whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::Usage;

const BUFFER_BYTES: usize = 1 << 16;

pub struct Destination {
    /// Text that is yet to be written.
    pub buffer: Vec<u8>,
    file: File,
    name: String,
    /// The temporary file, and the one that it is to replace.
    replacement: Option<(TempPath, PathBuf)>,
}

impl Destination {
    /// Opens it now, so that a long run does not end in finding that it cannot.
    pub fn open(path: Option<&Path>, inputs: &[&Path]) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            let file = io::stdout().as_fd().try_clone_to_owned()?.into();
            return Ok(Self { buffer: Vec::new(), file, name: "standard output".into(), replacement: None });
        };
        let identity =
            |path: &Path| fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
        if identity(path).is_some() && inputs.iter().any(|input| identity(input) == identity(path)) {
            return Err(Usage(format!("the output {} would replace the input", path.display())).into());
        }
        let name = path.display().to_string();
        let (file, replacement) = Self::create(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { buffer: Vec::new(), file, name, replacement })
    }

    fn create(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
        let existing = fs::metadata(path).ok();
        // A device or a pipe has nothing to replace.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok((File::create(path)?, None));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
        let temporary = tempfile::Builder::new()
            .prefix(".glprof-")
            .permissions(permissions)
            .tempfile_in(path.parent().unwrap_or(&path))?;
        let (file, temporary) = temporary.into_parts();
        Ok((file, Some((temporary, path))))
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Writes the buffer out if it has grown large.
    #[inline]
    pub fn drain(&mut self) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        Write::flush(self).with_context(|| format!("cannot write {}", self.name))
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        if let Some((temporary, path)) = self.replacement {
            temporary.persist(path).with_context(|| format!("cannot replace {}", self.name))?;
        }
        Ok(())
    }

    /// The file that is being written, as it is so far.
    pub fn written(&self) -> Option<&Path> {
        self.replacement.as_ref().map(|replacement| replacement.0.as_ref())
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
