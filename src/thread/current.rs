//! The calling OS thread, as a [`Context`] that no caller can reach.
//!
//! It is made on first use and ends in a thread-local destructor. Other destructors may run after
//! that one, and may hold guards or take locks. They pin a record for one call at a time, as a
//! thread that has already ended.

use std::rc::Rc;

use super::context::Context;
use super::record::{Pinned, Record};
use super::{State, Thread};
use crate::sys::{self, local_cell, thread_end_hook};

local_cell! {
    /// The record that the thread's context keeps.
    static KEPT: Option<&'static Record> = None;
}

local_cell! {
    /// Once the thread has ended: the last record that it used, and the thread id that it did so with.
    static AFTER_END: Option<(&'static Record, u64)> = None;
}

local_cell! {
    /// Whether the thread is being given a context or a record, which allocates.
    static ADOPTING: bool = false;
}

thread_end_hook!(fn own_context(Rc<Context>) => end);

/// Runs `body` with the calling thread's record. After that the record stays the thread's only for
/// as long as it holds a lock.
#[inline(always)]
pub(crate) fn with_record<R>(body: impl FnOnce(&'static Record) -> R) -> R {
    match KEPT.get() {
        Some(record) => body(record),
        None => with_pinned(body),
    }
}

#[cold]
#[inline(never)]
fn with_pinned<R>(body: impl FnOnce(&'static Record) -> R) -> R {
    body(pin(|| Thread::new(sys::os_thread_name(), State::Runnable)).record())
}

/// Makes `thread` the calling OS thread, which has not used this crate yet.
pub(super) fn adopt(thread: &Thread) {
    pin(|| thread.clone());
}

fn pin(new_thread: impl Fn() -> Thread) -> Pinned {
    if ADOPTING.get() {
        sys::abort_with(
            "jmm: the global allocator uses a Monitor or jmm::thread, which themselves allocate. \
             Use a lock there that does not, such as std's Mutex.",
        );
    }
    ADOPTING.set(true);
    let pinned = match own_context(|| Rc::new(Context::running(new_thread()))) {
        Some(cx) => {
            let pinned = cx.pin();
            KEPT.set(Some(pinned.record()).filter(|record| record.is_kept()));
            pinned
        }
        None => pin_after_end(new_thread),
    };
    ADOPTING.set(false);
    pinned
}

fn pin_after_end(new_thread: impl Fn() -> Thread) -> Pinned {
    let last = AFTER_END.get().and_then(|(record, thread_id)| record.pin_if_serving(thread_id));
    last.unwrap_or_else(|| {
        let thread = new_thread();
        thread.terminate();
        let (thread_id, pinned) = (thread.id(), Record::acquire(thread));
        AFTER_END.set(Some((pinned.record(), thread_id)));
        pinned
    })
}

fn end(cx: Rc<Context>) {
    KEPT.set(None);
    AFTER_END.set(cx.last_record().map(|record| (record, cx.thread().id())));
    drop(cx);
}
