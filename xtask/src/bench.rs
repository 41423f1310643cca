//! `cargo xtask bench`.

use anyhow::Result;
use xshell::{Shell, cmd};

/// All arguments, `--help` included, belong to the comparison.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    // Both first, so that no compiler runs beside a measurement.
    cmd!(sh, "cargo build --release -p jmm-benches --bins").run()?;
    let run = |binary: &str| {
        cmd!(sh, "cargo run --release --quiet -p jmm-benches --bin {binary} --").quiet()
    };
    run("compare").args(&options.arguments).run()?;
    if options.arguments.is_empty() {
        run("observe").run()?;
    }
    Ok(())
}
