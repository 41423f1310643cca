//! The library and the command, on hardware. Nothing here depends on seeing a weak outcome.

#![cfg(not(any(loom, shuttle)))]

#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod file_command;
#[cfg(feature = "files")]
mod files;
mod library;
#[cfg(feature = "files")]
mod refusals;
mod support;
