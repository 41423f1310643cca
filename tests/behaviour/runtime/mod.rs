//! The runtime kit.

mod allocation;
mod blocking;
mod cancels;
mod class_init;
mod collector;
mod dumps;
mod every_way;
mod handshakes;
mod interrupt_field;
mod monitor_hook;
mod safepoints;
mod shared;
mod stops;
mod task_ends;
