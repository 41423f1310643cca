//! `cargo xtask test`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::checker::Checker;
use crate::models::{self, Options};
use crate::{assembly, unbiased};

/// The packages whose tests run with no model checker.
const PACKAGES: [&str; 3] = ["--workspace", "--exclude=loom-tests", "--exclude=jmm-benches"];

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    cmd!(sh, "cargo test {PACKAGES...}").run()?;
    unbiased::run(sh, &PACKAGES)?;
    assembly::run(sh)?;
    Checker::Loom.cargo(sh).args(["test", "-p", "loom-tests", "--test", "unoptimised"]).run()?;
    models::run(sh, options)
}
