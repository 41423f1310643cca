//! `cargo xtask integrations`.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

const ENGINES: [&str; 2] = ["mmtk", "cranelift"];
const PLANS: [&str; 5] = ["SemiSpace", "MarkSweep", "MarkCompact", "GenImmix", "ConcurrentImmix"];

/// All of it uses the dev profile, which builds the engines once and keeps their assertions on.
pub fn run(sh: &Shell) -> Result<()> {
    let lockfile = sh.read_file("Cargo.lock")?;
    for engine in ENGINES {
        ensure!(!lockfile.contains(engine), "{engine} has reached the root's Cargo.lock");
    }
    let _workspace = sh.push_dir("integrations");
    cmd!(sh, "cargo fmt --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets -- -D warnings").run()?;
    cmd!(sh, "cargo doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    cmd!(sh, "cargo test --workspace").run()?;
    for plan in PLANS {
        cmd!(sh, "cargo run --quiet --bin jmm-demo -- --plan {plan}").run()?;
    }
    Ok(())
}
