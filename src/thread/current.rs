//! The record of the calling OS thread.
//!
//! It is made on first use and ends in a thread-local destructor. Other destructors may run after
//! that one, and may hold guards or take locks. A record that serves them is *overdue*: it stays
//! the thread's for as long as it holds a lock, and is given back by [`release`] when it holds none.

use super::record::Record;
use super::{State, Thread};
use crate::sys::{self, local_cell, thread_end_hook};

local_cell! {
    static CURRENT: Option<&'static Record> = None;
}

thread_end_hook!(fn keep_until_end(&'static Record) => end);

/// The calling thread's record, if it has one yet.
#[inline(always)]
pub(crate) fn peek() -> Option<&'static Record> {
    CURRENT.get()
}

/// The calling thread's record. Follow it with [`release`], once done with it.
#[inline(always)]
pub(crate) fn acquire() -> &'static Record {
    peek().unwrap_or_else(adopt_stranger)
}

#[cold]
fn adopt_stranger() -> &'static Record {
    adopt(&Thread::new(sys::os_thread_name(), State::Runnable))
}

/// Makes `thread` the calling OS thread, which has no record yet.
pub(super) fn adopt(thread: &Thread) -> &'static Record {
    let make = || Record::acquire(thread.clone());
    let record = keep_until_end(make).unwrap_or_else(|| {
        let record = make();
        record.overdue.set(1);
        record
    });
    CURRENT.set(Some(record));
    record
}

/// Gives an overdue record back if it holds no lock. Then the caller must not use it again.
#[inline]
pub(crate) fn release(record: &Record) {
    if record.overdue.get() != 0 {
        release_overdue(record);
    }
}

#[cold]
fn release_overdue(record: &Record) {
    let thread = record.thread();
    if record.is_idle() {
        CURRENT.set(None);
        record.retire();
    }
    thread.terminate();
}

/// Runs `body`, which takes no lock and runs no user code, with the calling thread's record.
pub(crate) fn with<R>(body: impl FnOnce(&'static Record) -> R) -> R {
    let record = acquire();
    let result = body(record);
    release(record);
    result
}

fn end(record: &'static Record) {
    CURRENT.set(Some(record));
    record.gate.reset();
    record.overdue.set(1);
    release_overdue(record);
}
