//! The runtime kit.

mod allocation;
mod class_init;
mod collector;
mod dumps;
mod safepoints;
