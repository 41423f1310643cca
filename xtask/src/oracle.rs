//! `cargo xtask oracle`.

use anyhow::Result;
use xshell::{Shell, cmd};

/// All arguments, `--help` included, belong to the `oracle` package.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    cmd!(sh, "cargo run --quiet -p oracle --").args(&options.arguments).run()?;
    Ok(())
}
