//! `cargo xtask bench`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::forwarded::Forwarded;

pub fn run(sh: &Shell, options: &Forwarded) -> Result<()> {
    // Both first, so that no compiler runs beside a measurement.
    cmd!(sh, "cargo build --release -p jmm-benches --bins").run()?;
    let run = |binary: &str| {
        cmd!(sh, "cargo run --release --quiet -p jmm-benches --bin {binary} --").quiet()
    };
    run("compare").args(&options.arguments).run()?;
    if options.arguments.is_empty() {
        run("observe").run()?;
        cmd!(sh, "cargo xtask bench-search").run()?;
    }
    Ok(())
}
