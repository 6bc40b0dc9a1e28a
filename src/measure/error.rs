//! Why a measurement could not be made.

use std::io;

use crate::trace;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}")]
    Io { action: String, source: io::Error },
    #[error("{0} is a folder")]
    Folder(String),
    #[error("{file}")]
    Trace { file: String, source: trace::Error },
    /// The options ask for what cannot be had.
    #[error("{0}")]
    Request(String),
    #[error("{file}: {cause}")]
    Failed { file: String, cause: String },
    #[error("{0}")]
    Driver(String),
}

/// Says what was being done when an operation failed.
pub(super) trait Doing<T> {
    fn doing(self, action: impl ToString) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, action: impl ToString) -> Result<T, Error> {
        self.map_err(|source| Error::Io {
            action: action.to_string(),
            source: source.into(),
        })
    }
}
