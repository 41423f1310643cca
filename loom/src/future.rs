//! Running a future in a model.

use std::pin::pin;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use jmm_model::primitives::{Permit, note_caller};

use crate::sync::{Arc, Mutex};

/// Polls `future` on the calling thread until it is ready. It may be polled once more than it is woken.
///
/// The model fails if a clone of the waker is leaked.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let permit = Arc::new(Permit::for_notify());
    // SAFETY: the pointer has a strong reference, as the table's functions expect.
    let waker = unsafe { Waker::new(Arc::into_raw(permit.clone()).cast(), &WAKER) };
    let mut context = Context::from_waker(&waker);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
        note_caller();
        permit.take(None);
    }
}

/// Each waker's data is from `Arc::<Permit>::into_raw`. These have no line of the user's, and so note none.
static WAKER: RawWakerVTable = RawWakerVTable::new(clone_waker, wake, wake_by_ref, drop_waker);

unsafe fn clone_waker(permit: *const ()) -> RawWaker {
    // SAFETY: the waker has a strong reference.
    unsafe { Arc::<Permit>::increment_unnoted(permit.cast()) };
    RawWaker::new(permit, &WAKER)
}

unsafe fn wake(permit: *const ()) {
    // SAFETY: the waker gives up its strong reference.
    unsafe { Arc::<Permit>::from_raw_unnoted(permit.cast()) }.give();
}

unsafe fn wake_by_ref(permit: *const ()) {
    // SAFETY: the waker has a strong reference.
    unsafe { &*permit.cast::<Permit>() }.give();
}

unsafe fn drop_waker(permit: *const ()) {
    // SAFETY: the waker gives up its strong reference.
    drop(unsafe { Arc::<Permit>::from_raw_unnoted(permit.cast()) });
}

/// A place for one task's waker, which any thread may wake.
#[derive(Debug, Default)]
pub struct AtomicWaker(Mutex<Option<Waker>>);

impl AtomicWaker {
    /// With no waker.
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Puts `waker` in the place of any other.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        self.replace(Some(waker));
    }

    /// Registers a clone of `waker`.
    #[track_caller]
    pub fn register_by_ref(&self, waker: &Waker) {
        note_caller();
        self.register(waker.clone());
    }

    /// Takes the waker, if there is one, and wakes it.
    #[track_caller]
    pub fn wake(&self) {
        if let Some(waker) = self.take_waker() {
            waker.wake();
        }
    }

    /// Takes the waker, if there is one.
    #[track_caller]
    pub fn take_waker(&self) -> Option<Waker> {
        self.replace(None)
    }

    #[track_caller]
    fn replace(&self, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.0.lock().expect("no panic while it is held"), waker)
    }
}
