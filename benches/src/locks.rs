//! Each lock round one counter, behind one trait.

use std::cell::Cell;

use jmm::raw::{Context, Header};

pub type Count = Cell<u64>;

pub trait Lock: Default + Send + Sync {
    const NAME: &str;
    /// What a thread needs to use the lock.
    type Local: Default;

    fn with<R>(&self, local: &Self::Local, body: impl FnOnce(&Count) -> R) -> R;

    /// The shortest section whose result can be checked.
    #[inline(always)]
    fn bump(&self, local: &Self::Local) {
        self.with(local, |count| count.set(count.get() + 1));
    }

    fn count(&self) -> u64 {
        self.with(&Self::Local::default(), Count::get)
    }
}

pub type Monitor = jmm::Monitor<Count>;
pub type Std = std::sync::Mutex<Count>;
pub type ParkingLot = parking_lot::Mutex<Count>;
pub type Reentrant = parking_lot::ReentrantMutex<Count>;

macro_rules! guarded {
    ($type:ty, $name:literal, $lock:expr) => {
        impl Lock for $type {
            const NAME: &str = $name;
            type Local = ();

            #[inline(always)]
            fn with<R>(&self, (): &(), body: impl FnOnce(&Count) -> R) -> R {
                body(&$lock(self))
            }
        }
    };
}
guarded!(Monitor, "Monitor", Monitor::lock);
guarded!(Std, "std", |mutex| Std::lock(mutex).expect("no poison"));
guarded!(ParkingLot, "parking_lot", ParkingLot::lock);
guarded!(Reentrant, "ReentrantMutex", Reentrant::lock);

/// A lock that is taken with a timeout, which never passes.
#[derive(Default)]
pub struct Timed<L>(L);

macro_rules! timed {
    ($type:ty, $lock:expr) => {
        impl Lock for Timed<$type> {
            const NAME: &str = <$type as Lock>::NAME;
            type Local = ();

            #[inline(always)]
            fn with<R>(&self, (): &(), body: impl FnOnce(&Count) -> R) -> R {
                body(
                    &$lock(self.0.try_lock_for(std::time::Duration::from_secs(3600)))
                        .expect("in time"),
                )
            }
        }
    };
}
timed!(Monitor, |guard: Result<Option<_>, _>| guard.ok().flatten());
timed!(ParkingLot, std::convert::identity);

/// A lock whose every use is a call, so that the compiler can move no part of it out of a loop.
#[derive(Default)]
pub struct InMethod<L>(pub L);

impl<L: Lock> Lock for InMethod<L> {
    const NAME: &str = L::NAME;
    type Local = L::Local;

    #[inline(never)]
    fn with<R>(&self, local: &L::Local, body: impl FnOnce(&Count) -> R) -> R {
        self.0.with(local, body)
    }
}

/// An object as a runtime would lay it out.
#[derive(Default)]
pub struct Object(Header, Count);

// SAFETY: the count is reached only with the header's lock held.
unsafe impl Sync for Object {}

impl Lock for Object {
    const NAME: &str = "Header";
    type Local = Context;

    #[inline(always)]
    fn with<R>(&self, cx: &Context, body: impl FnOnce(&Count) -> R) -> R {
        self.0.enter(cx);
        let result = body(&self.1);
        self.0.exit(cx).expect("it was entered");
        result
    }
}

/// A lock with a condition.
pub trait Condition: Default + Send + Sync {
    const NAME: &str;

    /// Waits until the count is `ready`, replaces it by `next` of it, and notifies all waiters if
    /// the new count is `news`.
    fn advance(
        &self,
        ready: impl Fn(u64) -> bool,
        next: impl Fn(u64) -> u64,
        news: impl Fn(u64) -> bool,
    );
}

impl Condition for Monitor {
    const NAME: &str = "Monitor";

    fn advance(
        &self,
        ready: impl Fn(u64) -> bool,
        next: impl Fn(u64) -> u64,
        news: impl Fn(u64) -> bool,
    ) {
        let count = self.lock();
        count.wait_while(|count| !ready(count.get())).expect("no interrupt");
        count.update(next);
        if news(count.get()) {
            count.notify_all();
        }
    }
}

pub type StdCondvar = (std::sync::Mutex<u64>, std::sync::Condvar);

impl Condition for StdCondvar {
    const NAME: &str = "std";

    fn advance(
        &self,
        ready: impl Fn(u64) -> bool,
        next: impl Fn(u64) -> u64,
        news: impl Fn(u64) -> bool,
    ) {
        let count = self.0.lock().expect("no poison");
        let mut count = self.1.wait_while(count, |count| !ready(*count)).expect("no poison");
        *count = next(*count);
        let notify = news(*count);
        // Outside the lock, which is how std is fastest: it cannot requeue a waiter.
        drop(count);
        if notify {
            self.1.notify_all();
        }
    }
}

pub type ParkingLotCondvar = (parking_lot::Mutex<u64>, parking_lot::Condvar);

impl Condition for ParkingLotCondvar {
    const NAME: &str = "parking_lot";

    fn advance(
        &self,
        ready: impl Fn(u64) -> bool,
        next: impl Fn(u64) -> u64,
        news: impl Fn(u64) -> bool,
    ) {
        let mut count = self.0.lock();
        self.1.wait_while(&mut count, |count| !ready(*count));
        *count = next(*count);
        if news(*count) {
            self.1.notify_all();
        }
    }
}
