//! The life of an object that holds memory, or of a program.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResourceKind {
    Texture,
    Buffer,
    Renderbuffer,
    Program,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub kind: ResourceKind,
    pub number: u32,
    pub label: Option<String>,
    /// Of its first level, such as `256x256x6, 4 samples`.
    pub shape: Option<String>,
    pub format: Option<String>,
    /// The call that first gave it storage, or linked it.
    pub call: u64,
    /// Each call that changed its size, with the bytes that it had from then on.
    pub sizes: Vec<(u64, u64)>,
    pub deleted_by: Option<u64>,
    /// The last call that may have read it or drawn to it.
    pub last_use: Option<u64>,
    pub is_target: bool,
    /// For a program, the calls that compiled and linked it.
    pub build_calls: Vec<u64>,
}

impl ResourceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Texture => "texture",
            Self::Buffer => "buffer",
            Self::Renderbuffer => "renderbuffer",
            Self::Program => "program",
        }
    }
}

impl Resource {
    pub fn name(&self) -> String {
        self.label
            .clone()
            .unwrap_or_else(|| format!("{} {}", self.kind.name(), self.number))
    }

    /// Whether it exists once a call is done.
    pub fn is_live_at(&self, call: u64) -> bool {
        self.call <= call && self.deleted_by.is_none_or(|deletion| deletion > call)
    }

    pub fn bytes_at(&self, call: u64) -> u64 {
        self.sizes
            .iter()
            .rfind(|(no, _)| *no <= call)
            .map_or(0, |(_, bytes)| *bytes)
    }

    pub fn most_bytes(&self) -> u64 {
        self.sizes
            .iter()
            .map(|(_, bytes)| *bytes)
            .max()
            .unwrap_or(0)
    }
}
