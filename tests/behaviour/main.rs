//! What the crate promises, through its public API.
//!
//! These tests share a process, so none may read an exact figure from `jmm::stats()`.

mod access_modes;
mod adders;
mod arc_guards;
mod auto_traits;
mod by_hand;
mod conditions;
mod enter_tickets;
mod entering;
mod every_lock;
mod final_fields;
mod hand_off;
mod happens_before;
mod header_fields;
mod identity;
mod lock_mut;
mod lock_states;
mod runtime;
mod rw_lock;
mod scope;
mod support;
mod synchronisers;
mod table;
mod tasks;
mod thread_end;
mod threads;
mod timeouts;
mod typed;
mod volatile;
mod wait_tickets;
mod waiting;
