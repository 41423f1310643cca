//! Running cargo with a model checker in place of std.

use xshell::{Cmd, Shell, cmd};

/// A model checker that the crate can be built against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checker {
    Loom,
    Shuttle,
}

impl Checker {
    pub const ALL: [Self; 2] = [Self::Loom, Self::Shuttle];

    /// The name of the `cfg` that selects this checker, and of the feature that it needs.
    pub fn cfg(self) -> &'static str {
        match self {
            Self::Loom => "loom",
            Self::Shuttle => "shuttle",
        }
    }

    /// The packages that have tests for this checker, as cargo's arguments.
    pub fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Loom => &["-p", "loom-tests"],
            Self::Shuttle => &["-p", "loom-tests", "-p", "jmm-fuzz"],
        }
    }

    /// `cargo`, set up for this checker. Each has its own target folder, since a change of
    /// `RUSTFLAGS` would otherwise rebuild everything.
    pub fn cargo(self, sh: &Shell) -> Cmd<'_> {
        cmd!(sh, "cargo")
            .env("RUSTFLAGS", format!("--cfg {}", self.cfg()))
            .env("CARGO_TARGET_DIR", format!("target/{}", self.cfg()))
    }
}
