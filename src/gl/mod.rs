//! The driver: the command table, entry points, EGL displays, contexts and surfaces.
//!
//! Replayed calls go through `Command` and its thunk. glprof's own calls go through `Driver`,
//! which is only ever used while its context is current.

#![allow(unsafe_code)]

mod capabilities;
mod command;
mod command_id;
mod counters;
mod display;
mod driver;
mod egl_image;
mod errors;
mod field;
mod framebuffer;
mod generated;
mod image_size;
mod names;
mod operation;
mod picture;
mod program;
mod query;
mod samplers;
mod size;
mod state;
mod substitutes;
mod texel;
mod thunk;
mod workload;

pub use command_id::CommandId;
pub use counters::{Counter, CounterUnit};
pub use display::{DeviceChoice, Error};
pub use field::Field;
pub(crate) use generated::constant;
pub use operation::Operation;
pub use picture::{Buffer, Picture};
pub use program::{Source, Stage};
pub use size::Size;

pub(crate) use capabilities::{Capabilities, Profile, Version};
pub(crate) use command::{Class, Command, Length, Parameter, Shape, Type};
pub(crate) use counters::{CounterSession, plan_passes};
pub(crate) use display::{
    ContextRequest, Display, EglContext, Pbuffer, WindowBuffers, device_names,
};
pub(crate) use driver::Driver;
pub(crate) use egl_image::EglImage;
pub(crate) use errors::{DriverError, ErrorWatch};
pub(crate) use field::Fields;
pub(crate) use framebuffer::{Attachment, Renderbuffer};
pub(crate) use image_size::{Extent, PixelLayout, Transfer, pixel_bytes};
pub(crate) use names::format_name;
pub(crate) use query::Query;
pub(crate) use state::filter_name;
pub(crate) use substitutes::{AttachedImage, Sampling};
pub(crate) use texel::{Block, is_compressed, mipmap_chain};
pub(crate) use thunk::{EntryPoint, MAX_PARAMETERS, Slots};
pub(crate) use workload::{Bench, Load, Workload};
