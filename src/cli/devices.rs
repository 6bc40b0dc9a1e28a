//! `glprof devices`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::destination::Destination;
use super::measuring::cache_folder;
use super::progress::Shown;
use crate::gl::{self, DeviceChoice};
use crate::measure::{Device, Worker};

/// List the EGL devices, with their GL versions, timing methods and counters
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof devices
  GALLIUM_DRIVER=softpipe glprof devices --format json")]
pub struct Arguments {
    /// Only this device: a number, part of a name, or surfaceless
    #[arg(long)]
    device: Option<DeviceChoice>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn query(choice: DeviceChoice) -> Result<Device> {
    let worker = Worker {
        environment: Vec::new(),
        timeout: None,
        listener: Shown::NOTHING,
    };
    Ok(worker.examine(choice, cache_folder())?)
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let out = Destination::open(self.output.as_deref(), &[])?;
        let names = gl::device_names();
        let listed = names
            .iter()
            .enumerate()
            .map(|(index, name)| (index.to_string(), name.as_str(), DeviceChoice::Index(index)));
        let mut choices: Vec<_> = listed
            .chain([("surfaceless".into(), "platform", DeviceChoice::Surfaceless)])
            .collect();
        if let Some(chosen) = self.device {
            let chosen = chosen.among(&names)?;
            choices.retain(|choice| choice.2 == chosen);
        }
        let mut devices: Vec<_> = choices
            .into_iter()
            .map(|(key, name, choice)| (key, name, query(choice)))
            .collect();
        if devices.iter().all(|device| device.2.is_err()) {
            return devices.remove(0).2.map(drop);
        }
        let mut text = String::new();
        let mut json = Vec::new();
        for (key, name, device) in devices {
            match &device {
                Err(error) => writeln!(text, "{key}: {name}: not usable: {error:#}")?,
                Ok(device) => {
                    writeln!(text, "{key}: {name}: {}", device.renderer)?;
                    for (version, profile) in device.versions.iter().zip(&device.profiles) {
                        writeln!(text, "    version   {version} [{profile}]")?;
                    }
                    writeln!(text, "    timing    {}", device.timing.description())?;
                    for group in device
                        .counters
                        .chunk_by(|one, other| one.group == other.group)
                    {
                        let names: Vec<_> =
                            group.iter().map(|counter| counter.name.as_str()).collect();
                        writeln!(
                            text,
                            "    counters  {}: {}",
                            group[0].group,
                            names.join(", ")
                        )?;
                    }
                }
            }
            let error = device.as_ref().err().map(|error| format!("{error:#}"));
            json.push(serde_json::json!({ "device": key, "name": name, "driver": device.ok(), "error": error }));
        }
        out.finish(match self.format {
            Format::Text => text,
            Format::Json => crate::output::json::pretty(&json),
        })
    }
}
