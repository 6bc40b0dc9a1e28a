//! The exact counts that two sides are compared by.

/// What is the same in every run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Count {
    Calls,
    Draws,
    Vertices,
    Pixels,
    /// Bytes
    Uploaded,
    /// Compiles and links
    Compiles,
}

impl Count {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
