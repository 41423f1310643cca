//! Tests that read or use up what a process has only one of: its counts, thread ids and heap.
//!
//! Each holds `support::alone()` throughout.

mod bias;
mod many_readers;
mod many_threads;
mod memory;
mod reclaiming;
mod rw_lock;
#[cfg(target_os = "linux")]
mod signals;
#[path = "../behaviour/support.rs"]
mod support;
mod thread_ids;
