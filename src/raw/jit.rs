//! For a JIT compiler: what it needs to inline the lock's fast paths, and the slow paths to call.
//!
//! The manual's page for JIT compilers gives the steps that [`LAYOUT`] fills in. For Cranelift, the
//! package `jmm-cranelift` emits them.
//!
//! Each function here has the C calling convention, and takes no more than pointers and integers.
//! None unwinds: where the method that it stands for would panic, the process aborts.
//!
//! ```
//! use jmm::raw::jit::{self, Status};
//! use jmm::raw::{Context, Header};
//!
//! const _: () = assert!(jit::LAYOUT.version == 2);
//!
//! let (header, cx) = (Header::new(), Context::new());
//! jit::enter_without_world(&header, &cx);
//! assert_eq!(jit::notify_all(&header, &cx), Status::Done);
//! assert_eq!(jit::exit(&header, &cx), Status::Done);
//! assert_eq!(jit::exit(&header, &cx), Status::NotOwner);
//! ```

use std::mem::offset_of;
use std::time::Duration;

use super::{Context, Header, NotOwner, WaitError};
use crate::monitor::Word;
use crate::runtime::{ClassInit, Mutator};
use crate::thread::gate::{BUSY, Gate, ONE_PASS, Pass};
use crate::thread::record::Record;

/// The offsets, in bytes, and the constants of the inline paths.
///
/// The numbers may differ between any two builds of jmm, so read them from [`LAYOUT`] in the
/// process that will run the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub struct Layout {
    /// Changes whenever the steps do, or the meaning or width of a field. Refuse any other than
    /// the one that you wrote your compiler for.
    pub version: u32,
    /// In a [`Context`]: a pointer to the thread's record. Null means the slow path. It may be set
    /// by any call that takes the context, and never changes after that.
    pub record_offset: i32,
    /// What to add to a pass's count to set its busy bit.
    pub busy_step: i32,
    /// What to add to the count's first value, if the header was stored.
    pub count_step: i32,
    /// In the record: the gate's opening, a 32-bit word that other threads write.
    pub opening_offset: i32,
    /// For entering a lock that is biased to the thread.
    pub enter: PassLayout,
    /// For exiting a biased or thin lock.
    pub exit: PassLayout,
    /// In a [`ClassInit`]: a byte that is zero unless the class is initialised.
    pub initialized_offset: i32,
    /// In a [`Mutator`], whatever its data: the pointer that [`Mutator::poll_address`] returns.
    pub poll_address_offset: i32,
}

/// All that differs between an inline enter and an inline exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub struct PassLayout {
    /// In the record: the thread's key, a 64-bit word.
    pub key_offset: i32,
    /// The bits that must be zero in the header less the key.
    pub key_mask: u32,
    /// The least opening that allows the store.
    pub least_opening: u32,
    /// What to add to the header.
    pub header_step: i32,
    /// In the record: the 64-bit count of such passes, which also has their busy bit.
    pub count_offset: i32,
}

/// This build's layout.
pub const LAYOUT: Layout = Layout {
    version: 2,
    record_offset: Context::RECORD_OFFSET as i32,
    busy_step: BUSY as i32,
    count_step: ONE_PASS as i32,
    opening_offset: in_gate(Gate::OPENING_OFFSET),
    enter: PassLayout::of(Pass::Enter),
    exit: PassLayout::of(Pass::Exit),
    initialized_offset: ClassInit::FLAG_OFFSET as i32,
    poll_address_offset: 0,
};

const fn in_gate(offset: usize) -> i32 {
    (offset_of!(Record, gate) + offset) as i32
}

impl PassLayout {
    const fn of(pass: Pass) -> Self {
        Self {
            key_offset: in_gate(Gate::key_offset(pass)),
            key_mask: Word::key_mask(pass),
            least_opening: pass.needs() as u32,
            header_step: pass.depth_step() as i32,
            count_offset: in_gate(Gate::count_offset(pass)),
        }
    }
}

/// How a slow path ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "it may stand for an exception"]
#[repr(u32)]
pub enum Status {
    /// It did what was asked.
    Done = 0,
    /// The thread does not hold the lock, and nothing changed. Java's `IllegalMonitorStateException`.
    NotOwner = 1,
    /// A wait was interrupted. Java's `InterruptedException`.
    Interrupted = 2,
    /// A wait's time was up, which is no error.
    TimedOut = 3,
}

impl Status {
    fn of(result: Result<(), NotOwner>) -> Self {
        result.map_or(Self::NotOwner, |()| Self::Done)
    }
}

/// The timeout of a [`wait`] that has none.
pub const FOREVER: u64 = u64::MAX;

/// [`Mutator::enter_movable`]. A safepoint.
///
/// # Safety
/// `header` must be valid as a `&Header` until this thread's next safepoint.
pub unsafe extern "C" fn enter<T>(
    header: *const Header,
    cx: &mut Context,
    mutator: &mut Mutator<T>,
) {
    // SAFETY: the caller's promise.
    unsafe { mutator.enter_movable(cx, header) }
}

/// [`Header::enter`], for a runtime that never stops the world.
pub extern "C" fn enter_without_world(header: &Header, cx: &Context) {
    header.enter(cx);
}

/// [`Header::exit`].
pub extern "C" fn exit(header: &Header, cx: &Context) -> Status {
    Status::of(header.exit(cx))
}

/// [`Mutator::wait_movable`], for so many nanoseconds or [`FOREVER`]. A safepoint.
///
/// # Safety
/// As for [`enter`].
pub unsafe extern "C" fn wait<T>(
    header: *const Header,
    cx: &mut Context,
    mutator: &mut Mutator<T>,
    nanoseconds: u64,
) -> Status {
    let timeout = (nanoseconds != FOREVER).then(|| Duration::from_nanos(nanoseconds));
    // SAFETY: the caller's promise.
    match unsafe { mutator.wait_movable(cx, header, timeout) } {
        Ok(outcome) if outcome.timed_out() => Status::TimedOut,
        Ok(_) => Status::Done,
        Err(WaitError::NotOwner) => Status::NotOwner,
        Err(WaitError::Interrupted) => Status::Interrupted,
    }
}

/// [`Header::notify`].
pub extern "C" fn notify(header: &Header, cx: &Context) -> Status {
    Status::of(header.notify(cx))
}

/// [`Header::notify_all`].
pub extern "C" fn notify_all(header: &Header, cx: &Context) -> Status {
    Status::of(header.notify_all(cx))
}

/// [`Header::identity_hash`].
pub extern "C" fn identity_hash(header: &Header, cx: &Context) -> u32 {
    header.identity_hash(cx)
}

/// [`Mutator::poll`]. A safepoint.
pub extern "C" fn poll<T>(mutator: &mut Mutator<T>) {
    mutator.poll();
}
