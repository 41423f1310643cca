//! One scheduling step for each call on a monitor or a thread.
//!
//! The shipped code runs, but on [hidden] atomics and mutexes, so the engine
//! neither switches threads inside it nor takes any edge from it. Each public call instead starts with a
//! hook from this module, which returns a [`Call`]. The hook is the call's one scheduling point,
//! says which other calls do not commute with it, and gives the edges that Java promises.
//!
//! A call that blocks takes one more step each time that it resumes.
//!
//! In a step-by-step model the hooks do nothing, except that [`observe`] still tells the search.

mod adder;
mod blocked;
mod fields;
mod frame;
mod general;
pub mod hidden;
mod keys;
mod lock;
mod lock_state;
pub(crate) mod releases;
mod scope;
pub(crate) mod shared;
mod sleep;
mod thread;
pub mod time;

pub use adder::SecondCell;
pub use fields::Fields;
pub use frame::{Call, Caller, ToCaller, caller};
pub use general::{awaiting, brief, observe, open, stop_showing};
pub use keys::Locks;
pub use lock::{Lock, Ticket, WaitSet, chosen_waiter, release_all, served};
pub use scope::ScopeEnd;
pub use shared::{SharedLock, is_one_step};
#[cfg(engine = "search")]
pub(crate) use sleep::{WakeFlag, sleep};
#[cfg(engine = "search")]
pub(crate) use thread::uninterruptible_sleep;
pub use thread::{Life, SignalEdges, heeds, joining, parking, sleeping, use_now};
