//! `cargo xtask lint`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::checker::Checker;

const DENY: [&str; 3] = ["--", "-D", "warnings"];

pub fn run(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets {DENY...}").run()?;
    cmd!(sh, "cargo clippy -p jmm --no-default-features {DENY...}").run()?;
    cmd!(sh, "cargo clippy -p jmm-litmus --no-default-features --all-targets {DENY...}").run()?;
    for checker in Checker::ALL {
        let clippy = || checker.cargo(sh).arg("clippy");
        clippy()
            .args(["-p", "jmm", "-p", "jmm-model", "--features", checker.cfg()])
            .args(DENY)
            .run()?;
        clippy().args(checker.packages()).arg("--all-targets").args(DENY).run()?;
    }
    cmd!(sh, "cargo check -p jmm").run()?;
    cmd!(sh, "cargo doc --no-deps -p jmm -p jmm-litmus -p jmm-loom --features jmm-loom/futures")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    Ok(())
}
