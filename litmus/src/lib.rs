//! Litmus tests: a few threads race on a little state, and every outcome is counted and judged.
//!
//! A test is written once. It runs on the processor, or under loom or shuttle when built with
//! `--cfg loom` or `--cfg shuttle` and the feature of the same name. The default feature, `cli`,
//! adds the command, and with it `files`, the reader of herd's `.litmus` format.
//!
//! ```
//! use jmm::Volatile;
//! use jmm_litmus::Litmus;
//!
//! Litmus::new("store buffering", || (Volatile::new(0), Volatile::new(0)))
//!     .actor(|(x, y)| { x.store(1); y.load() })
//!     .actor(|(x, y)| { y.store(1); x.load() })
//!     .acceptable([[0, 1], [1, 0], [1, 1]], "some store came first")
//!     .forbidden([[0, 0]], "each load overtook its own thread's store")
//!     .check();
//! ```

mod builder;
mod catalogue;
#[cfg(any(loom, shuttle))]
mod checker;
#[cfg(all(feature = "cli", not(loom)))]
pub mod command;
#[cfg(all(feature = "files", not(loom)))]
pub mod file;
#[cfg(not(any(loom, shuttle)))]
mod hardware;
mod outcome;
mod report;
mod test;
mod values;

pub use builder::Litmus;
pub use catalogue::catalogue;
#[cfg(any(loom, shuttle))]
use checker as runner;
#[cfg(not(any(loom, shuttle)))]
use hardware as runner;
pub use outcome::{Outcome, Verdict};
pub use report::{Failure, Part, Report};
pub use test::{Options, Test};
pub use values::Values;

/// Call this in each turn of a loop that waits for another actor. It is the processor's spin hint,
/// and under a checker it lets the other actors run.
#[inline]
pub fn spin_hint() {
    runner::spin_hint();
}
