//! Which window system's API a program is likely to use.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use regex::bytes::Regex;

/// The names that an executable imports are near its start.
const SEARCHED_BYTES: u64 = 1 << 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Api {
    #[value(alias = "gl")]
    Glx,
    Egl,
}

impl fmt::Display for Api {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Self::Glx { "GLX" } else { "EGL" })
    }
}

/// As a shell would find it.
pub fn find_program(name: &Path) -> Option<PathBuf> {
    let is_runnable = |path: &PathBuf| {
        path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
    };
    match name.components().count() {
        1 => env::split_paths(&env::var_os("PATH")?)
            .map(|folder| folder.join(name))
            .find(is_runnable),
        _ => Some(name.to_owned()).filter(is_runnable),
    }
}

impl Api {
    pub fn guess(program: &Path) -> Self {
        let mut start = Vec::new();
        // A file that cannot be read is guessed at by the desktop alone.
        let _ =
            File::open(program).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut start));
        let names = |pattern| Regex::new(pattern).expect("it is valid").is_match(&start);
        let has = |variable| env::var_os(variable).is_some_and(|value| !value.is_empty());
        match (
            names("glXMake(Context)?Current"),
            names(r"eglMakeCurrent|libgtk-4\.so"),
        ) {
            _ if !has("DISPLAY") => Self::Egl,
            (true, false) => Self::Glx,
            (false, true) => Self::Egl,
            _ if has("WAYLAND_DISPLAY") => Self::Egl,
            _ => Self::Glx,
        }
    }

    pub fn other(self) -> Self {
        if self == Self::Glx {
            Self::Egl
        } else {
            Self::Glx
        }
    }

    /// apitrace's name for it.
    pub(super) fn option(self) -> &'static str {
        if self == Self::Glx { "gl" } else { "egl" }
    }

    /// How the names of vendors' libraries start, which are loaded at the API's first use.
    pub(super) fn driver_prefix(self) -> &'static str {
        if self == Self::Glx {
            "/libGLX_"
        } else {
            "/libEGL_"
        }
    }
}
