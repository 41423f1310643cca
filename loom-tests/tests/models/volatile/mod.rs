//! Volatile variables of every kind, and the happens-before edges that they make.

mod access_modes;
mod happens_before;
#[cfg(shuttle)]
mod packed_arc;
mod reference;
mod updates;
mod view;
