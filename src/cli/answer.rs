//! The options of the commands that answer in tables.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::destination::Destination;
use super::suite;

#[derive(clap::Args)]
pub struct Answer {
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// How many rows a table has at most
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
}

impl Answer {
    pub fn open(&self, inputs: &[&Path]) -> Result<Destination> {
        let files = suite::with_files_below(inputs);
        Destination::open(
            self.output.as_deref(),
            &files.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
        )
    }
}
