//! The driver: the command table, entry points, EGL displays, contexts and surfaces.
//!
//! Replayed calls go through [`Command`] and its thunk. glprof's own calls go through [`Driver`],
//! which is only ever used while its context is current.

#![allow(unsafe_code)]

mod capabilities;
mod command;
mod counters;
mod display;
mod driver;
mod egl_image;
mod errors;
mod framebuffer;
mod generated;
mod image_size;
mod names;
mod picture;
mod program;
mod query;
mod state;
mod thunk;
mod workload;

pub use capabilities::{Capabilities, Profile, Version};
pub use command::{Class, Command, CommandId, Length, Parameter, Shape, Type};
pub use counters::{Counter, CounterSession, CounterUnit, plan_passes};
pub use display::{ContextRequest, DeviceChoice, Display, EglContext, Error, Pbuffer, device_names};
pub use driver::Driver;
pub use egl_image::EglImage;
pub use errors::{DriverError, ErrorWatch};
pub use framebuffer::{Attachment, Renderbuffer, Size};
pub use image_size::{Extent, PixelLayout, Transfer, pixel_bytes};
pub use names::format_name;
pub use picture::{Buffer, Picture};
pub use program::{Source, Stage};
pub use query::Query;
pub use thunk::{EntryPoint, MAX_PARAMETERS, Slots};
pub use workload::{Bench, Load, Workload};
