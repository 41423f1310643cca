//! Java's monitors: biased, thin and fat locks in one word.

mod bias;
mod cell;
mod collector;
mod condition;
mod fat;
mod forwarding;
mod gate_history;
mod generic;
mod header;
mod id;
mod lock;
mod movable;
mod outcome;
mod owner;
mod per_thread;
mod site;
pub(crate) mod spin;
mod stats;
mod stripe;
mod table;
mod ticket;
mod typed;
mod word;

pub use bias::disable_bias;
pub use condition::Condition;
pub(crate) use fat::{MonitorSnapshot, Notify, remove_tickets, snapshot};
pub use forwarding::{Claim, Claimed, Forward};
pub use generic::{ConditionLock, Lock};
pub use header::Header;
pub use id::MonitorId;
pub use movable::Movable;
pub use outcome::{DoesNotFit, LockState, NotOwner, WaitError, WaitOutcome};
pub use owner::Owner;
pub use stats::{Stats, stats};
pub use table::{MonitorTable, TableLock};
pub(crate) use ticket::{AwaitedTicket, call};
pub use ticket::{EnterTicket, WaitTicket};
pub use typed::{Guard, Monitor, MonitorGuard, MonitorGuardMut, Synced, WaitGuard, WaitSafe};
pub(crate) use typed::{Notifies, Waits};
#[cfg(not(model))]
pub(crate) use word::Word;
pub use word::layout;
