//! Models of the shipped code. Each runs under both loom and shuttle unless it says otherwise.

#![cfg(any(loom, shuttle))]

mod adders;
mod barrier;
mod checker;
#[cfg(shuttle)]
mod crowd;
mod final_field;
mod fork;
mod identity;
mod litmus;
mod monitor;
mod runtime;
mod rw_lock;
mod scope;
mod synchronisers;
mod threads;
mod users;
mod volatile;
