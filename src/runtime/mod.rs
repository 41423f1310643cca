//! The rest of a runtime's concurrency core, beside the monitors and threads in [`raw`](crate::raw).
//!
//! | For | Use |
//! |---|---|
//! | Running `<clinit>` once | [`ClassInit`] |
//! | Stopping the world | [`World`], and a [`Mutator`] for each thread |
//! | Stopping one thread: handshakes and suspension | [`MemberHandle`] |
//! | Blocking while the world may stop | [`Mutator::enter`], [`wait`](Mutator::wait) and the rest |
//! | A thread that is an async task | [`SharedContext`], and [`SharedMutator`] for safepoints |
//! | An interrupt flag that is a Java field | [`Context::set_interrupt_field`](crate::raw::Context::set_interrupt_field) |
//! | Allocating | [`Region`], and a [`Buffer`] for each thread |
//! | Finalizers | [`Finalization`] and [`reachability_fence`] |
//! | Going on in the child of a `fork` | [`Fork`] |
//! | `jstack` and deadlock detection | [`ThreadDump`] |
//!
//! Each part stands alone. Ages, marks and forwarding are on [`Header`](crate::raw::Header).

mod class_init;
mod dump;
mod finalization;
mod fork;
mod heap;
mod interrupt_field;
mod safepoint;
mod shared_context;

pub use class_init::{ClassInit, ErroneousClass, InitStep, InitTicket, Initializer};
pub use dump::{ThreadDump, ThreadInfo};
pub use finalization::{Finalization, reachability_fence};
pub use fork::{Fork, Survivors};
pub use heap::{Buffer, OutOfMemory, Region};
#[allow(deprecated)]
pub use interrupt_field::{AsyncInterruptField, InterruptField};
pub use safepoint::{
    MemberHandle, MemberInfo, Mutator, SafeRegion, SharedMutator, StopTimeout, Stopped, Suspended,
    World,
};
pub use shared_context::{
    ContextGuard, ContextUnavailable, HasMonitor, LastStep, SharedContext, Synchronized,
};

pub use crate::thread::seat::Awaited;
