//! Many threads on a few locks, for shuttle. Seeded tests and the fuzzer both run this.
//!
//! Any bytes make a [`Plan`] that must finish, so shuttle reports a lost wake-up as a deadlock.
//! The threads check mutual exclusion as they go, and [`Plan::run`] checks what they leave.

mod machine;
mod object;
mod plan;
mod scene;
mod step;
mod worker;

pub use machine::Machine;
pub use plan::Plan;
pub use scene::Path;
pub use step::{Entry, Inside, Step};
