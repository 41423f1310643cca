//! The calling OS thread, as a [`Context`] that no caller can reach.
//!
//! It is made on first use and ends in a thread-local destructor. Other destructors may run after
//! that one, and may hold guards or take locks. They pin a record for one call at a time, as a
//! thread that has already ended.
//!
//! A runtime's context that is made current lends only its [`Thread`]. The record stays the OS
//! thread's, since a context that shared it could exit a monitor for a guard.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::context::Context;
use super::record::{Pinned, Record};
use super::registry::Listed;
use super::{AlreadyCurrent, State, Thread, signal};
use crate::announce;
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

local_cell! {
    /// The thread's [`Own`], from its first call until its end.
    static OWN: *const Own = std::ptr::null();
}

struct Own {
    cx: Context,
    /// The thread of the context that is current here, as a handle with this OS thread's own seat.
    /// It stays listed even if the context is dropped.
    acts_as: RefCell<Option<(Thread, Listed)>>,
}

thread_end_hook!(fn own(Rc<Own>) => end);

impl Own {
    fn new(thread: Thread) -> Rc<Self> {
        sys::hooks::name_thread(|| thread.name());
        announce::set_thread_id(thread.id());
        Rc::new(Self { cx: Context::running(thread).keeping_locks(), acts_as: RefCell::new(None) })
    }

    /// `None` once the thread has ended.
    fn get() -> Option<Rc<Self>> {
        with_record(|_| own(|| unreachable!("a thread that has a record has made its context")))
    }

    fn act_as(&self, guest: Option<Thread>) {
        self.cx.pin().record().act_as(guest.clone());
        signal::sleep_as(guest.as_ref().map(Thread::id));
        let listed = guest.as_ref().map(Listed::new);
        if let Some((left, _listed)) = self.acts_as.replace(guest.zip(listed)) {
            left.dismiss_guest();
        }
    }
}

/// Keeps a context [current](Context::make_current) until it is dropped, or its OS thread ends.
///
/// It stays on that thread:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<jmm::raw::Current>();
/// ```
#[must_use = "the context is current only until this is dropped"]
pub struct Current(PhantomData<*const ()>);

impl Context {
    /// Makes this the thread that [`jmm::thread`](crate::thread) and [`Monitor`](crate::Monitor) know
    /// on the calling OS thread, until the result is dropped. They then use its interrupt flag and its
    /// permit, and show their blocking in its state. The result does not borrow the context.
    ///
    /// A `Monitor` is still held by the OS thread, so guards from before and after stay valid.
    /// The OS thread's own handle is left out of dumps, and an interrupt or unpark of it stays pending.
    ///
    /// ```
    /// let (cx, monitor) = (jmm::raw::Context::new(), jmm::Monitor::new(()));
    /// let _current = cx.make_current()?;
    /// assert_eq!(&jmm::thread::current(), cx.thread());
    /// cx.thread().interrupt();
    /// assert_eq!(monitor.lock().wait(), Err(jmm::Interrupted));
    /// # Ok::<(), jmm::thread::AlreadyCurrent>(())
    /// ```
    ///
    /// # Errors
    /// If the context is current on any OS thread, or this one has another or has ended.
    pub fn make_current(&self) -> Result<Current, AlreadyCurrent> {
        let own = Own::get().filter(|own| own.acts_as.borrow().is_none()).ok_or(AlreadyCurrent)?;
        let guest = self.thread().admit_guest(own.cx.thread().id()).ok_or(AlreadyCurrent)?;
        own.act_as(Some(guest));
        Ok(Current(PhantomData))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        if !sys::others_are_gone()
            && let Some(own) = Own::get()
        {
            own.act_as(None);
        }
    }
}

impl fmt::Debug for Current {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Current").finish_non_exhaustive()
    }
}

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

/// Runs `body` with the calling thread's handle, which is that of the context that is current here.
#[inline(always)]
pub(crate) fn with_thread<R>(body: impl FnOnce(&Thread) -> R) -> R {
    // SAFETY: the thread's end hook keeps `Own` alive, and clears the pointer before it lets go. That
    // hook does not run inside a call that returns.
    match unsafe { OWN.get().as_ref() } {
        Some(own) => body(own.acts_as.borrow().as_ref().map_or(own.cx.thread(), |it| &it.0)),
        None => with_cloned_thread(body),
    }
}

#[cold]
#[inline(never)]
fn with_cloned_thread<R>(body: impl FnOnce(&Thread) -> R) -> R {
    body(&with_record(Record::thread))
}

/// The calling thread's handle, unless it has none yet.
pub(crate) fn peek() -> Option<Thread> {
    (!OWN.get().is_null()).then(|| with_thread(Thread::context_seat))
}

/// The id of the calling OS thread's own handle. It stays the same while destructors run after its end.
#[inline(always)]
pub(crate) fn os_thread_id() -> u64 {
    if announce::thread_id() == 0 {
        with_pinned(|record| announce::set_thread_id(record.thread().id()));
    }
    announce::thread_id()
}

/// The ids of the calling OS thread, and of the thread that is current on it.
pub(super) fn ids() -> impl Iterator<Item = u64> {
    Own::get().map(|own| own.cx.thread().id()).into_iter().chain([super::current().id()])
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
    let pinned = match own(|| Own::new(new_thread())) {
        Some(own) => {
            let pinned = own.cx.pin();
            // A record that the thread does not keep may be a new one.
            if let Some((guest, _)) = &*own.acts_as.borrow() {
                pinned.record().act_as(Some(guest.clone()));
            }
            OWN.set(Rc::as_ptr(&own));
            KEPT.set(Some(pinned.record()).filter(|record| record.is_kept()));
            pinned
        }
        None => pin_after_end(),
    };
    ADOPTING.set(false);
    pinned
}

fn pin_after_end() -> Pinned {
    if let Some((record, thread_id)) = AFTER_END.get()
        && let Some(pinned) = record.pin_if_serving(thread_id)
    {
        return pinned;
    }
    // std may have dropped its own handle by now, and the name with it.
    let thread = Thread::new(None, State::Runnable);
    thread.terminate();
    let thread_id = thread.id();
    let pinned = Record::acquire(thread);
    AFTER_END.set(Some((pinned.record(), thread_id)));
    pinned
}

fn end(own: Rc<Own>) {
    if own.acts_as.borrow().is_some() {
        own.act_as(None);
    }
    OWN.set(std::ptr::null());
    KEPT.set(None);
    AFTER_END.set(own.cx.last_record().map(|record| (record, own.cx.thread().id())));
    drop(own);
}
