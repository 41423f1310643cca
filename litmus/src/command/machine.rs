//! The options for running on hardware.

use std::time::Duration;

use core_affinity::CoreId;

use crate::file::{File, Log};
use crate::{Failure, Options, hardware};

#[derive(clap::Args)]
pub(super) struct Machine {
    /// How long to run each test [default: 0.5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    time: Option<Duration>,
    /// How long an actor may take before it counts as stuck [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    patience: Option<Duration>,
    /// Use only these cores, such as 0,2 [default: all]
    #[arg(long, value_name = "LIST", value_parser = core, value_delimiter = ',')]
    cores: Vec<CoreId>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, such as 2 or 0.25")
}

fn core(text: &str) -> Result<CoreId, String> {
    let available: Vec<CoreId> = hardware::cores();
    let chosen = available.iter().find(|core| text.trim().parse() == Ok(core.id));
    chosen.copied().ok_or_else(|| {
        let ids: Vec<String> = available.iter().map(|core| core.id.to_string()).collect();
        format!("expected some of the cores that this process may use: {}", ids.join(","))
    })
}

impl Machine {
    pub(super) fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            time: self.time.unwrap_or(defaults.time),
            patience: self.patience.unwrap_or(defaults.patience),
        }
    }

    /// The cores to use, each of them once.
    pub(super) fn cores(&self) -> Vec<CoreId> {
        let mut cores: Vec<CoreId> = hardware::cores();
        cores.retain(|core| self.cores.is_empty() || self.cores.contains(core));
        cores
    }

    pub(super) fn run(&self, file: &File) -> Result<Log, Failure> {
        file.run_on(&self.cores(), self.options())
    }
}
