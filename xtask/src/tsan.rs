//! `cargo xtask tsan`.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::target::has_std_source;

/// ThreadSanitizer does not understand fences, and these tests publish by one.
const RESTS_ON_FENCES: [&str; 1] = ["final_fields::reference_published_by_a_race"];

pub fn run(sh: &Shell) -> Result<()> {
    ensure!(
        has_std_source(sh)?,
        "ThreadSanitizer needs std rebuilt from its source: run `rustup component add rust-src`"
    );
    let host = cmd!(sh, "rustc --print host-tuple").quiet().read()?;
    cmd!(sh, "cargo test -Zbuild-std --target {host} -p jmm --test stress --test behaviour --")
        .args(RESTS_ON_FENCES.iter().flat_map(|tests| ["--skip", tests]))
        // Lets a stable toolchain take the two `-Z` flags.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zsanitizer=thread")
        .env("CARGO_TARGET_DIR", "target/tsan")
        // A test forgets a thread's handle on purpose.
        .env("TSAN_OPTIONS", "halt_on_error=1 report_thread_leaks=0")
        .run()?;
    Ok(())
}
