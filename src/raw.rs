//! Monitors for runtimes: no guards, and the caller says which thread it is.
//!
//! Give each language thread a [`Context`], and each object a [`Header`]. A runtime whose objects
//! have no room for one uses a [`MonitorTable`], and [`Lock`] covers both.
//! Every call that can block also has a two-step
//! form, whose ticket the runtime blocks on, awaits or cancels.

// A model checker's atomics are not plain words, and it can't follow compiled code.
#[cfg(not(model))]
pub mod jit;

pub use crate::monitor::{
    Claim, Claimed, ConditionLock, DoesNotFit, EnterTicket, Forward, Header, Lock, MonitorId,
    MonitorTable, Movable, NotOwner, Owner, TableLock, WaitError, WaitTicket, layout,
};
pub use crate::thread::context::Context;
pub use crate::thread::current::Current;
pub use crate::thread::events::MonitorEvent;
pub use crate::thread::starting::Starting;
