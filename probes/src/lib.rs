//! One exported function for each piece of jmm whose machine code is promised.
//!
//! They also instantiate jmm's generic code, so building this crate for a target runs the
//! compile-time checks that building jmm alone would not.

#![no_std]
#![allow(non_snake_case, reason = "some probes have the names of Java's methods")]

#[cfg(target_has_atomic = "64")]
mod access_modes;
mod barriers;
#[cfg(feature = "std")]
mod fast_paths;
#[cfg(all(feature = "std", not(any(loom, shuttle))))]
mod published;
mod without_std;
