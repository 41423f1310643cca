//! `cargo xtask soak`.

use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// How long to run for.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    cmd!(sh, "cargo test --release -p jmm --test stress -- --ignored --no-capture --quiet soak")
        .arg("--test-threads=1")
        .env("JMM_SOAK_MINUTES", options.minutes.to_string())
        .run()?;
    Ok(())
}
