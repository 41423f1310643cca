//! The workloads, written once for jmm and its peers.
//!
//! A workload takes a number of operations, checks its own result, and returns how long they took.

#![allow(missing_docs, reason = "not a published library")]

pub mod catalogue;
pub mod crew;
pub mod locks;
pub mod machine;
pub mod markdown;
pub mod work;
pub mod workloads;
