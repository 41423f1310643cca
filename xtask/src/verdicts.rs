//! `cargo xtask verdicts`: the verdict tests as a user gets them.
//!
//! The workspace has its lockfile and its profiles. A user's crate has the newest dependencies, and
//! the manual tells it to build for release.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Shell;

use crate::checker::Checker;
use crate::forwarded::Forwarded;

pub fn run(sh: &Shell, options: &Forwarded) -> Result<()> {
    let checkout: PathBuf = sh.current_dir().canonicalize()?;
    let outside = sh.create_temp_dir()?;
    let _outside = sh.push_dir(outside.path());
    sh.write_file("Cargo.toml", manifest(&checkout))?;
    for checker in Checker::ALL {
        checker
            .cargo(sh)
            .env("CARGO_TARGET_DIR", checkout.join("target/verdicts").join(checker.cfg()))
            .args(["test", "--release", "--test", "verdicts", "--"])
            .args(&options.arguments)
            .run()?;
    }
    Ok(())
}

/// The set-up that docs/model-checking.md gives. It has no `rust-version`, which would hold
/// dependencies back.
fn manifest(checkout: &Path) -> String {
    let tests: PathBuf = checkout.join("loom-tests/tests/verdicts/main.rs");
    format!(
        r#"[package]
name = "user"
edition = "2024"

[[test]]
name = "verdicts"
path = {tests:?}

[target.'cfg(loom)'.dependencies]
jmm = {{ path = {checkout:?}, features = ["loom"] }}
loom = "0.7"

[target.'cfg(shuttle)'.dependencies]
jmm = {{ path = {checkout:?}, features = ["shuttle"] }}
shuttle = "0.9"

[lints.rust]
unexpected_cfgs = {{ level = "warn", check-cfg = ["cfg(loom)", "cfg(shuttle)"] }}
"#
    )
}
