//! The machine on which jmm runs in a model. Use it through `jmm::model`: nothing here is stable.
//!
//! An *engine*, loom or shuttle, runs every thread of a model as a coroutine on one OS thread. So
//! std's cells and thread-locals hold whatever the engine should not see. A thread runs from one
//! *scheduling point* to its next with no other in between, and that stretch is a *step*.
//!
//! Each layer imports only from those above it.
//!
//! | Layer | Job |
//! |---|---|
//! | `basics`, `method`, `loops`, `execution`, `panics` | What is known of one execution, as plain data |
//! | `search` | Which schedules to run under shuttle: one for each distinct execution |
//! | `memory` | Which writes an access may see under shuttle: RC11 |
//! | `report` | The trace of a failure, and who is blocked on what |
//! | `engine` | Steps, blocking and variables, once on loom and once on shuttle |
//! | `machine` | Atomics, locks, threads and time, in place of std's |
//! | [`calls`] | The hooks that make each of jmm's calls one step |

#![cfg(any(engine = "loom", engine = "search"))]
#![allow(missing_docs, reason = "most public items mirror those of jmm's real machine")]

mod basics;
pub mod calls;
mod check;
#[cfg_attr(engine = "loom", path = "engine/loom/mod.rs")]
#[cfg_attr(engine = "search", path = "engine/shuttle/mod.rs")]
mod engine;
mod execution;
mod loops;
pub mod machine;
#[cfg(engine = "search")]
mod memory;
#[cfg(engine = "search")]
mod method;
mod panics;
mod report;
#[cfg(engine = "search")]
mod search;

pub use basics::{Rules, Timeouts};
#[cfg(engine = "search")]
pub use check::survey;
pub use check::{check, replay};
#[cfg(engine = "loom")]
pub use loom;
#[cfg(engine = "search")]
pub use method::{Method, Survey};
