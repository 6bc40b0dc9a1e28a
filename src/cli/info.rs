//! `glprof info`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::caveats::tolerate_damage;
use super::destination::Destination;
use crate::gl::CommandId;
use crate::measure::{Input, spare_cores};
use crate::output::json;
use crate::replay::Operation;
use crate::trace::{Api, Batch, Call, Container};

/// Print facts about a trace as JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glprof info game.trace")]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// The first seven keys and their values are those of `apitrace info`.
#[derive(Serialize, Default)]
#[serde(rename_all = "PascalCase")]
struct Info {
    file_name: String,
    container_version: u64,
    container_type: &'static str,
    #[serde(rename = "API")]
    api: &'static str,
    frames_count: u64,
    actual_data_size: u64,
    container_size: u64,
    calls_count: u64,
    draws_count: u64,
    threads_count: usize,
    contexts_count: u64,
    process_name: Option<String>,
    /// Whether the file is cut off or torn.
    damaged: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Other,
    Draw,
    FrameEnd,
    CreatesContext,
}

impl Kind {
    fn of(call: Call) -> Self {
        let name = call.name();
        if call.function().role.ends_frame {
            Self::FrameEnd
        } else if CommandId::find(name)
            .is_some_and(|id| Operation::of(id.command()) == Operation::Draw)
        {
            Self::Draw
        } else if name.contains("Create") && name.contains("Context") {
            Self::CreatesContext
        } else {
            Self::Other
        }
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let input = Input::open(&self.trace)?;
        let out = Destination::open(self.output.as_deref(), &[&self.trace])?;
        let mut reader = input.reader()?.with_helpers(spare_cores());
        let mut info = Info::default();
        let mut batch = Batch::default();
        let mut kinds = Vec::new();
        let mut threads = BTreeSet::new();
        let mut thread = None;
        let mut api = None;
        while reader
            .read(&mut batch)
            .inspect_err(|_| info.damaged = true)
            .or_else(tolerate_damage)?
        {
            info.calls_count += batch.calls().len() as u64;
            for call in batch.calls() {
                if kinds.len() <= call.function_index() {
                    kinds.resize(call.function_index() + 1, None);
                }
                let kind = *kinds[call.function_index()].get_or_insert_with(|| {
                    api = api.or(call.function().role.api);
                    Kind::of(call)
                });
                info.draws_count += u64::from(kind == Kind::Draw);
                info.frames_count += u64::from(kind == Kind::FrameEnd);
                if kind == Kind::CreatesContext {
                    // CGL returns an error code, and the others the context.
                    info.contexts_count +=
                        u64::from((call.result().bits() == 0) == call.name().starts_with("CGL"));
                }
                if thread.replace(call.thread()) != thread {
                    threads.insert(call.thread());
                }
            }
        }
        let header = reader.header();
        let info = Info {
            container_version: header.version,
            container_type: match header.container {
                Container::Snappy => "Snappy",
                Container::Gzip => "ZLib",
                Container::Zstd => "Zstandard",
                Container::Brotli => "Brotli",
            },
            api: match api {
                Some(Api::Desktop) => "OpenGL + GLX/WGL/CGL",
                Some(Api::Egl) => "OpenGL/GLES1/GLES2/VG + EGL",
                Some(Api::Direct3d) => "DirectX",
                None => "Unknown API",
            },
            actual_data_size: reader.offset(),
            container_size: input.length().unwrap_or(batch.file_position),
            threads_count: threads.len(),
            process_name: header.program(),
            file_name: input.name,
            ..info
        };
        out.finish(json::pretty(&info))
    }
}
