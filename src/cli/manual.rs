//! `glprof man` and `glprof completions`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::Command;
use super::destination::Destination;

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  glprof man | man -l -\n  glprof man -o ~/.local/share/man/man1"
)]
pub struct Pages {
    /// Write every page into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glprof completions bash > \
        ~/.local/share/bash-completion/completions/glprof")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Pages {
    pub fn run(self) -> Result<()> {
        if let Some(folder) = self.output {
            let written = fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Command::command(), &folder));
            return written.with_context(|| format!("cannot write to {}", folder.display()));
        }
        let mut out = Destination::open(None, &[])?;
        clap_mangen::Man::new(Command::command()).render(&mut out.buffer)?;
        out.commit()
    }
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut out = Destination::open(None, &[])?;
        clap_complete::generate(
            self.shell,
            &mut Command::command(),
            "glprof",
            &mut out.buffer,
        );
        out.commit()
    }
}
