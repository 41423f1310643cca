//! The machine as an engine plays it: what jmm uses in place of std and the operating system.

pub mod asymmetric;
pub(crate) mod atomic;
pub(crate) mod blocking;
mod borrowed;
pub(crate) mod clock;
mod fresh;
mod lazy;
mod locals;
pub(crate) mod looping;
pub(crate) mod owners;
mod place;
pub(crate) mod races;
mod reference;
mod state;
pub(crate) mod sync;
mod thread;
pub(crate) mod trace;
pub(crate) mod variable;

pub use atomic::{AtomicU64 as InnerU64, Storage, choose, fence};
#[cfg(engine = "search")]
pub(crate) use atomic::{fails_spuriously, fence_as};
pub use clock::{Deadline, snooze, yield_now};
pub use fresh::Fresh;
pub use lazy::{Lazy, LazyInit};
pub use locals::{
    AccessError, LocalCell, LocalKey, global, per_execution, thread_index, with_settings,
};
pub use place::{Atomic, AtomicPtr, Operator, Place, PtrPlace};
pub use races::{Accesses, has_raced};
pub use reference::{AtomicArc, step_before_drop};
pub use state::{Home, abandoned, configure, is_bounded, rules, without_unwinding};
pub(crate) use state::{by_call, here, live, spend, step_on_everything};
pub use sync::{Ghost, MutexGuard, Once};
pub use thread::{JoinHandle, ThreadBuilder, name_thread, thread_name};
pub use trace::{note, note_line, note_result};

pub type AtomicBool = Lazy<atomic::AtomicBool>;
pub type AtomicU32 = Lazy<atomic::AtomicU32>;
pub type AtomicU64 = Lazy<atomic::AtomicU64>;
pub type Mutex<T> = Lazy<sync::Mutex<T>>;
