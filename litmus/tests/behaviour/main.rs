//! The library and the command, on hardware. Nothing here depends on seeing a weak outcome.

#![cfg(not(any(loom, shuttle)))]

#[cfg(feature = "cli")]
mod command;
mod library;
mod support;
