//! The monitors' tests alone, since cargo-mutants rebuilds them for each of hundreds of mutants.

mod by_hand;
#[path = "runtime/dumps.rs"]
mod dumps;
mod enter_tickets;
mod entering;
mod every_lock;
mod hand_off;
mod header_fields;
mod lock_mut;
mod lock_states;
#[cfg(target_os = "linux")]
#[path = "../sandbox/refusal.rs"]
mod refusal;
mod support;
mod table;
mod thread_end;
mod threads;
mod typed;
mod wait_tickets;
mod waiting;
