//! The verdicts that a user gets.
//!
//! `cargo xtask verdicts` also builds this file in a crate outside the workspace, in release, with
//! the newest dependencies. So it may use only std, `jmm`, `loom` and `shuttle`.

#![cfg(any(loom, shuttle))]

mod failures;
mod neighbours;

#[cfg(shuttle)]
mod calls;
#[cfg(shuttle)]
mod loops;
#[cfg(shuttle)]
mod memory;
#[cfg(shuttle)]
mod search;
#[cfg(shuttle)]
mod time;
