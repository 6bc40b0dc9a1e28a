//! The options of the commands that answer in tables.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::destination::Destination;

#[derive(clap::Args)]
pub struct Answer {
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many rows a table has at most
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
}

impl Answer {
    pub fn open(&self, inputs: &[&Path]) -> Result<Destination> {
        Destination::open(self.output.as_deref(), inputs)
    }
}
