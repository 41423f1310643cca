//! Java's monitors: biased, thin and fat locks in one word.

mod bias;
mod cell;
mod collector;
mod fat;
mod header;
mod lock;
mod outcome;
mod pace;
mod stats;
mod stripe;
mod table;
mod ticket;
mod typed;
mod word;

pub use collector::Forward;
pub use fat::MonitorId;
pub(crate) use fat::{MonitorSnapshot, snapshot};
pub use header::Header;
pub use outcome::{DoesNotFit, LockState, NotOwner, WaitError, WaitOutcome};
pub use stats::{Stats, stats};
pub use table::MonitorTable;
pub use ticket::{EnterTicket, WaitTicket};
pub use typed::{Monitor, MonitorGuard, MonitorGuardMut, Synced, WaitSafe};
pub use word::layout;
