//! Running a future in a model.

use std::pin::pin;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use jmm_model::primitives::{Token, note_caller};

use crate::sync::{Arc, Mutex};

/// Polls `future` on the calling thread until it is ready. It may be polled once more than it is woken.
///
/// The model fails if a clone of the waker is leaked.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let token = Arc::new(Token::for_notify());
    // SAFETY: the pointer has a strong reference, as the table's functions expect.
    let waker = unsafe { Waker::new(Arc::into_raw(token.clone()).cast(), &WAKER) };
    let mut context = Context::from_waker(&waker);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
        note_caller();
        token.take(None);
    }
}

/// Each waker's data is from `Arc::<Token>::into_raw`. These have no line of the user's, and so note none.
static WAKER: RawWakerVTable = RawWakerVTable::new(clone_waker, wake, wake_by_ref, drop_waker);

unsafe fn clone_waker(token: *const ()) -> RawWaker {
    // SAFETY: the waker has a strong reference.
    unsafe { Arc::<Token>::increment_unnoted(token.cast()) };
    RawWaker::new(token, &WAKER)
}

unsafe fn wake(token: *const ()) {
    // SAFETY: the waker gives up its strong reference.
    unsafe { Arc::<Token>::from_raw_unnoted(token.cast()) }.give();
}

unsafe fn wake_by_ref(token: *const ()) {
    // SAFETY: the waker has a strong reference.
    unsafe { &*token.cast::<Token>() }.give();
}

unsafe fn drop_waker(token: *const ()) {
    // SAFETY: the waker gives up its strong reference.
    drop(unsafe { Arc::<Token>::from_raw_unnoted(token.cast()) });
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
