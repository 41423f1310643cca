//! The Java Memory Model for language runtimes.

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg(feature = "alloc")]
extern crate alloc;

pub mod barrier;
mod counter;
pub mod final_field;
#[cfg(feature = "std")]
mod monitor;
#[cfg(feature = "std")]
pub mod raw;
#[cfg(feature = "std")]
pub mod runtime;
mod sys;
#[cfg(feature = "std")]
pub mod thread;
pub mod volatile;

pub use counter::PaddedCounter;
#[cfg(feature = "alloc")]
pub use final_field::Published;
pub use volatile::{Volatile, VolatilePtr};
#[cfg(feature = "std")]
pub use {
    counter::{DoubleAdder, LongAccumulator, LongAdder},
    monitor::{LockState, Monitor, MonitorGuard, Stats, Synced, WaitOutcome, WaitSafe, stats},
    thread::{Interrupted, record::disable_bias},
    volatile::VolatileArc,
};

#[cfg(any(loom, shuttle))]
pub mod model {
    //! Steering a model, under `--cfg loom` or `--cfg shuttle`.
    //!
    //! No model needs this. It is for reaching the paths that a short execution would not: bias,
    //! hand-off, reuse and spurious failures. Each execution starts from the defaults, so call
    //! [`configure`] inside the model, before it spawns threads.
    pub use crate::sys::controls::{Settings, Tuning, configure};
}
