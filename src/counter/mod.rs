//! Counters that many threads update.

mod padded;

pub use padded::PaddedCounter;
