//! What the crate promises, through its public API.
//!
//! These tests share a process, so none may read an exact figure from `jmm::stats()`.

mod lock_states;
mod support;
