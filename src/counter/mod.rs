//! Counters that many threads update.

#[cfg(feature = "std")]
mod accumulator;
#[cfg(feature = "std")]
mod cells;
#[cfg(feature = "std")]
mod double_adder;
#[cfg(feature = "std")]
mod long_adder;
#[cfg(feature = "std")]
mod owned;
mod padded;
#[cfg(feature = "std")]
mod striped;

pub use padded::PaddedCounter;
#[cfg(feature = "std")]
pub use {accumulator::LongAccumulator, double_adder::DoubleAdder, long_adder::LongAdder};
