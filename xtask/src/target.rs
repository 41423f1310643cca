//! Running cargo for another platform.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

/// A target that this toolchain can build for.
pub struct Target {
    pub triple: &'static str,
    /// Its standard library is not installed, so cargo must build that from source.
    from_source: bool,
}

impl Target {
    pub fn find(sh: &Shell, triple: &'static str) -> Result<Self> {
        let libraries = cmd!(sh, "rustc --print target-libdir --target {triple}").quiet().read()?;
        let from_source = !Path::new(&libraries).exists();
        ensure!(
            !from_source || has_std_source(sh)?,
            "this toolchain can't build for {triple}: run `rustup target add {triple}`"
        );
        Ok(Self { triple, from_source })
    }

    pub fn cargo<'a>(&self, sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
        let cargo = cmd!(sh, "cargo {subcommand} --target").arg(self.triple);
        if !self.from_source {
            return cargo;
        }
        let crates = if self.triple.contains("-none") { "core,alloc" } else { "std,panic_abort" };
        // Lets a stable toolchain take the `-Z` flag.
        cargo.arg(format!("-Zbuild-std={crates}")).env("RUSTC_BOOTSTRAP", "1")
    }

    /// The name of the environment variable that holds cargo's `setting` for this target.
    pub fn variable(&self, setting: &str) -> String {
        format!("CARGO_TARGET_{}_{setting}", self.triple).replace('-', "_").to_uppercase()
    }
}

/// Whether the toolchain has the `rust-src` component.
pub fn has_std_source(sh: &Shell) -> Result<bool> {
    let sysroot = cmd!(sh, "rustc --print sysroot").quiet().read()?;
    Ok(sh.path_exists(format!("{sysroot}/lib/rustlib/src/rust/library")))
}
