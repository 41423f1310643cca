//! Counters that many threads update.

#[cfg(feature = "std")]
mod accumulator;
#[cfg(feature = "std")]
mod double_adder;
#[cfg(feature = "std")]
mod lanes;
#[cfg(feature = "std")]
mod long_adder;
mod padded;
#[cfg(feature = "std")]
mod seat;

pub use padded::PaddedCounter;
#[cfg(feature = "std")]
pub use {accumulator::LongAccumulator, double_adder::DoubleAdder, long_adder::LongAdder};
