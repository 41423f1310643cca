//! `cargo xtask test`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::checker::Checker;
use crate::unbiased;

#[derive(clap::Args)]
pub struct Options {
    /// Also run the models that are too long for CI.
    #[arg(long)]
    full: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    cmd!(sh, "cargo test --workspace --exclude loom-tests").run()?;
    unbiased::run(sh)?;
    for checker in Checker::ALL {
        checker
            .cargo(sh)
            .args(["test", "--profile", "model"])
            .args(checker.packages())
            .arg("--")
            .args(options.full.then_some("--include-ignored"))
            .run()?;
    }
    Ok(())
}
