//! `cargo xtask test`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::models::{self, Options};
use crate::unbiased;

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    cmd!(sh, "cargo test --workspace --exclude loom-tests").run()?;
    unbiased::run(sh)?;
    models::run(sh, options)
}
