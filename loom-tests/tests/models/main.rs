//! Models of the shipped code. Each runs under both loom and shuttle unless it says otherwise.

#![cfg(any(loom, shuttle))]

mod adders;
#[cfg(loom)]
mod checker;
mod litmus;
mod runtime;
