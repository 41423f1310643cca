//! Rust's own primitives, on the search. jmm-loom gives them std's types and names.
//!
//! Each gives the edges that std promises, and no others. None notes the user's line: the public call does that first.

mod barrier;
pub mod cell;
mod channel;
mod condvar;
mod count;
mod drops;
mod leaks;
mod mutex;
mod once;
mod permit;
mod primitive;
mod rw_lock;
mod statics;
mod thread;
mod word;

pub use barrier::Barrier;
pub use channel::{Channel, Received};
pub use condvar::Condvar;
pub use count::Count;
pub use leaks::Tracked;
pub use mutex::Mutex;
pub use once::Once;
pub use permit::Permit;
pub use rw_lock::RwLock;
pub use statics::{drop_at_end, per_execution_value};
pub use thread::{JoinTarget, explore, is_panicking, own, skip_rest, sleep, stop_exploring};
pub use word::{Word, fence};

/// Notes the user's line, for the call that is about to begin.
#[inline]
#[track_caller]
pub fn note_caller() {
    crate::machine::note_line(std::panic::Location::caller());
}
