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
//! | `basics`, `method`, `facts`, `loops`, `execution`, `panics` | What is known of one execution, as plain data |
//! | `heap` | The allocator that shows the search who has made and freed each block |
//! | `search` | Which schedules to run: one for each distinct execution |
//! | `team` | What the cores of one search share |
//! | `memory` | Which writes an access may see under the search: RC11 |
//! | `report` | The trace of a failure, and who is blocked on what |
//! | `engine` | Steps, blocking and variables, once on loom and once for the search, on shuttle |
//! | `machine` | Atomics, locks, threads and time, in place of std's |
//! | [`calls`] | The hooks that make each of jmm's calls one step |
//! | `primitives` | Rust's own atomics, cells, locks and threads, for jmm-loom |
//! | `check` | Running a whole search |
//! | `linearizable` | Scenarios of a class's calls, and whether one thread could have had their results |

#![cfg(any(engine = "loom", engine = "search"))]
#![allow(missing_docs, reason = "most public items mirror those of jmm's real machine")]

mod basics;
pub mod calls;
mod check;
#[cfg_attr(engine = "loom", path = "engine/loom/mod.rs")]
#[cfg_attr(engine = "search", path = "engine/search/mod.rs")]
mod engine;
mod execution;
mod facts;
mod heap;
#[cfg(engine = "search")]
mod linearizable;
mod loops;
pub mod machine;
#[cfg(engine = "search")]
mod memory;
mod method;
#[cfg(engine = "search")]
mod panic_count;
mod panics;
#[cfg(engine = "search")]
pub mod primitives;
mod report;
#[cfg(engine = "search")]
mod search;
mod team;

pub use basics::{Rules, Timeouts};
#[cfg(engine = "search")]
pub use check::survey;
pub use check::{check, number_in_environment, replay};
pub use heap::Allocator;
#[cfg(engine = "search")]
pub use linearizable::{Linearizability, linearizable};
#[cfg(engine = "loom")]
pub use loom;
pub use method::{Method, Survey};
pub use team::Options;

/// Declares a function that is `const`, but for the engine on loom. That must hear of each atomic as it is made.
#[cfg(engine = "search")]
#[macro_export]
macro_rules! const_fn {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => { $(#[$meta])* $vis const fn $($rest)* };
}

#[cfg(engine = "loom")]
#[macro_export]
macro_rules! const_fn {
    ($function:item) => {
        $function
    };
}
