//! `cargo xtask oracle`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::forwarded::Forwarded;

pub fn run(sh: &Shell, options: &Forwarded) -> Result<()> {
    cmd!(sh, "cargo run --quiet -p oracle --").args(&options.arguments).run()?;
    Ok(())
}
