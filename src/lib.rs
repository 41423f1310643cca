//! The Java Memory Model for language runtimes.

#![cfg_attr(not(feature = "std"), no_std)]

mod sys;

#[cfg(any(loom, shuttle))]
pub mod model {
    //! Steering a model, under `--cfg loom` or `--cfg shuttle`.
    //!
    //! No model needs this. It is for reaching the paths that a short execution would not: bias,
    //! hand-off, reuse and spurious failures. Each execution starts from the defaults, so call
    //! [`configure`] inside the model, before it spawns threads.
    pub use crate::sys::controls::{Settings, Tuning, configure};
}
