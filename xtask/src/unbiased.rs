//! The crate's tests again, in the two kinds of process that have no heavy fence.

#[cfg(target_os = "linux")]
#[path = "../../tests/sandbox/filter.rs"]
mod filter;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

/// `packages` are those of the ordinary run, so that nothing is rebuilt.
pub fn run(sh: &Shell, packages: &[&str]) -> Result<()> {
    eprintln!("With bias switched off:");
    suite(sh, packages)?.env("JMM_NO_BIAS", "1").run()?;
    eprintln!("With membarrier refused:");
    run_refused(suite(sh, packages)?)
}

/// Every test binary in `tests/`.
fn suite<'a>(sh: &'a Shell, packages: &[&str]) -> Result<Cmd<'a>> {
    let mut suite = cmd!(sh, "cargo test --quiet {packages...}");
    for path in sh.read_dir("tests")? {
        if path.join("main.rs").exists() || path.extension().is_some_and(|it| it == "rs") {
            suite = suite.arg("--test").args(path.file_stem());
        }
    }
    Ok(suite)
}

#[cfg(target_os = "linux")]
fn run_refused(suite: Cmd<'_>) -> Result<()> {
    use std::io::Error;
    use std::os::unix::process::CommandExt;

    let Some(filter) = filter::refusing_membarrier(Vec::new()) else {
        eprintln!("skipped: this system has no seccomp");
        return Ok(());
    };
    let mut child = std::process::Command::from(suite);
    let restrict = move || seccompiler::apply_filter(&filter).map_err(|_| Error::last_os_error());
    // SAFETY: between fork and exec this makes two system calls, and neither allocates nor locks.
    let status = unsafe { child.pre_exec(restrict) }.status()?;
    anyhow::ensure!(status.success(), "the tests failed with membarrier refused");
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn run_refused(_: Cmd<'_>) -> Result<()> {
    eprintln!("skipped: only Linux has membarrier");
    Ok(())
}
