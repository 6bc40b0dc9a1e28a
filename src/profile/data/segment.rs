//! The raw readings of one replay. Times are nanoseconds on the CPU's clock, from any origin.

use bytemuck::{CheckedBitPattern, NoUninit};
use serde::{Deserialize, Serialize};

use crate::gl::CommandId;
use crate::profile::{Calibration, Event, Fingerprint, Memory, Subject};
use crate::replay::{ContextId, Operation};

/// A frame is cut into segments of this many calls, which bounds the memory of whatever holds one.
pub const SEGMENT_CALLS: u64 = 1 << 18;

/// One item of what a replay gives out.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Segment(Segment),
    Event(Event),
    Calibrated(Calibration),
    /// The trace has turned out to use GLES, which can count neither pixels nor pipeline
    /// statistics.
    MetEs,
    DriverFiles(Vec<String>),
    /// What a context showed when it was destroyed, or when the replay ended.
    LastPicture(Fingerprint),
}

/// The same in every replay of a trace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SegmentId {
    pub frame: u64,
    pub part: u64,
}

/// A frame, or a part of a huge one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Segment {
    pub id: SegmentId,
    pub cpu_start_ns: u64,
    pub cpu_end_ns: u64,
    #[serde(with = "as_bytes")]
    pub calls: Vec<TimedCall>,
    /// In the order of their issue.
    pub spans: Vec<Span>,
    pub empty_spans: Vec<EmptySpan>,
    /// One for each call that does GPU work, or none in a replay that only times.
    pub work: Vec<Work>,
    /// By offset.
    pub memory: Vec<(u32, Memory)>,
    /// Whether a survey knows by now that another replay must follow, and so does not time every
    /// call.
    pub is_skimmed: bool,
    pub end: SegmentEnd,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum SegmentEnd {
    /// The frame goes on in the next segment.
    #[default]
    Continued,
    Frame(FrameEnding),
    /// Calls after the last swap that do no GPU work, and so are no frame.
    Trailing,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FrameEnding {
    pub last_call: u64,
    pub calls: u64,
    /// When the GPU was done with it.
    pub gpu_end_ns: Option<u64>,
    pub picture: Option<Fingerprint>,
}

#[derive(Debug, Clone, Copy, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct TimedCall {
    pub no: u64,
    pub called_ns: u64,
    pub duration_ns: u64,
    /// How many of the segment's calls come before it. Unlike call numbers, this rises with threads
    /// too.
    pub offset: u32,
    pub context: ContextId,
    pub program: u32,
    pub program_in_use: u32,
    pub function: CommandId,
    pub operation: Operation,
    /// Whether its time went to compiling a shader.
    pub compiled: bool,
    /// Whether the driver may hold its vertices back, and work on them in a later call.
    pub batched: bool,
    pub padding: [u8; 3],
}

/// There can be millions of calls, and encoding each field would slow the replay that is being
/// timed.
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::TimedCall;

    pub fn serialize<S: Serializer>(calls: &[TimedCall], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(calls))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<TimedCall>, D::Error> {
        let each = <&[u8]>::deserialize(deserializer)?.chunks(size_of::<TimedCall>());
        let mut calls = Vec::with_capacity(each.len());
        for bytes in each {
            calls
                .push(bytemuck::checked::try_pod_read_unaligned(bytes).map_err(de::Error::custom)?);
        }
        Ok(calls)
    }
}

/// A run of GPU work between two timestamps. A time is `None` if it was not taken or cannot be
/// trusted.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Span {
    /// Into the segment's calls.
    pub first: usize,
    pub past_last: usize,
    /// Without one, it starts when it is issued or when the span before it ends.
    pub start_ns: Option<u64>,
    pub end_ns: Option<u64>,
}

/// The timestamps of a span with nothing in it, which show what measuring costs.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct EmptySpan {
    /// The index of the span that it follows at once.
    pub after: usize,
    pub called_ns: u64,
    pub duration_ns: u64,
    pub start_ns: Option<u64>,
    pub end_ns: Option<u64>,
}

/// What is known of a piece of GPU work besides its time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Work {
    /// Work of one kind has the same operation, linking of a program, and render target.
    pub kind: u32,
    /// The recorded name of the framebuffer that is drawn to.
    pub framebuffer: u32,
    /// Vertices or bytes, where they are known.
    pub size: u64,
    pub pixels: Option<u64>,
    pub subject: Option<Subject>,
    pub counters: Vec<Option<f64>>,
}

impl TimedCall {
    #[inline]
    pub fn returned_ns(&self) -> u64 {
        self.called_ns + self.duration_ns
    }
}

impl Segment {
    /// The calls that do GPU work, each with its index.
    pub fn pieces(&self) -> impl Iterator<Item = (usize, &TimedCall)> + Clone {
        self.calls
            .iter()
            .enumerate()
            .filter(|(_, call)| call.operation.is_gpu_work())
    }

    pub fn picture(&self) -> Option<&Fingerprint> {
        match &self.end {
            SegmentEnd::Frame(ending) => ending.picture.as_ref(),
            _ => None,
        }
    }

    /// How long the GPU took over an empty span.
    pub fn empty_ns(&self, empty: &EmptySpan) -> Option<u64> {
        let after_span = || Some(self.spans[empty.after].end_ns?.max(empty.called_ns));
        Some(
            empty
                .end_ns?
                .saturating_sub(empty.start_ns.or_else(after_span)?),
        )
    }

    /// How much longer a span's timestamps make the frame: the GPU's time for them and the CPU's.
    /// The two may overlap, but a cut between real draws costs more than this one.
    pub fn cut_cost_ns(&self, empty: &EmptySpan) -> u64 {
        self.empty_ns(empty).unwrap_or(0) + empty.duration_ns
    }
}
