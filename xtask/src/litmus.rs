//! `cargo xtask litmus`, and the checks of `jmm-litmus` under shuttle.

use std::process::{self, Command};

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::checker::Checker;
use crate::forwarded::Forwarded;

/// Runs `jmm-litmus`, and ends with its exit status. With `--all` it is built for the search.
pub fn run(sh: &Shell, options: &Forwarded) -> Result<()> {
    let (all, arguments): (Vec<&String>, Vec<&String>) =
        options.arguments.iter().partition(|argument| *argument == "--all");
    let cargo: Cmd<'_> = if all.is_empty() {
        cmd!(sh, "cargo run")
    } else {
        let target = sh.current_dir().join("target").join(Checker::Shuttle.cfg());
        Checker::Shuttle.cargo(sh).args(["run", "--features=shuttle", "--target-dir"]).arg(target)
    };
    let cargo = cargo.args(["--release", "--quiet", "-p", "jmm-litmus", "--"]).args(arguments);
    // The paths in the arguments are relative to the caller's folder, and not to the shell's.
    let status = Command::from(cargo).current_dir(std::env::current_dir()?).status()?;
    process::exit(status.code().unwrap_or(1))
}

/// Runs the tests of the search. It asks for the models' packages too, and leaves the command out,
/// so that it reuses their build.
pub fn test(sh: &Shell) -> Result<()> {
    Checker::Shuttle
        .cargo(sh)
        .args(["test", "--profile", "model", "-p", "jmm-litmus", "--test", "search"])
        .args(Checker::Shuttle.packages())
        .args(["--no-default-features", "--features=jmm-litmus/files"])
        .run()?;
    Ok(())
}

/// Runs clippy on the command as it is built for the search.
pub fn lint(sh: &Shell) -> Result<()> {
    Checker::Shuttle
        .cargo(sh)
        .args(["clippy", "-p", "jmm-litmus", "--all-targets", "--features=shuttle"])
        .args(["--", "-D", "warnings"])
        .run()?;
    Ok(())
}
