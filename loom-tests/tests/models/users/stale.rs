//! A reference, an interrupt status and a header's fields are read as any volatile is: after a
//! `lazySet`, such a read can miss a write.

use std::sync::Arc;

use jmm::raw::{Context, Header};
use jmm::volatile::WriteMode;
use jmm::{LongAdder, Monitor, Volatile, VolatileArc, thread};
use loom_tests::Data;

use super::{model, outcomes};

/// A worker clears `scheduled` and looks for a task, while a client adds one and sets `scheduled`.
/// Returns whether the task is lost: the worker has missed it, and its clearing came last.
fn is_lost(mode: WriteMode, has_task: impl FnOnce() -> bool, add: impl FnOnce() + Send) -> bool {
    let scheduled = Volatile::new(true);
    let has_seen = thread::scope(|scope| {
        scope.spawn(|| {
            add();
            scheduled.store(true);
        });
        scheduled.store_with(false, mode);
        has_task()
    });
    !has_seen && !scheduled.load()
}

fn through_a_reference(mode: WriteMode) -> bool {
    let slot = VolatileArc::null();
    is_lost(mode, || slot.load().is_some(), || slot.store(Some(Arc::new(()))))
}

fn through_an_interrupt(mode: WriteMode) -> bool {
    let main = thread::current();
    is_lost(mode, || main.is_interrupted(), || main.interrupt())
}

#[test]
fn a_reference_can_be_stale_after_a_lazy_set() {
    assert_eq!(outcomes(|| through_a_reference(WriteMode::Release)), [false, true]);
    assert_eq!(outcomes(|| through_a_reference(WriteMode::Volatile)), [false]);
}

#[test]
fn an_interrupt_status_can_be_stale_after_a_lazy_set() {
    assert_eq!(outcomes(|| through_an_interrupt(WriteMode::Release)), [false, true]);
    assert_eq!(outcomes(|| through_an_interrupt(WriteMode::Volatile)), [false]);
}

#[test]
fn so_can_the_status_that_a_thread_reads_and_clears() {
    let lost = || {
        let main = thread::current();
        is_lost(WriteMode::Release, thread::interrupted, || main.interrupt())
    };
    assert_eq!(outcomes(lost), [false, true]);
}

#[test]
fn a_headers_field_can_be_stale_after_a_lazy_set() {
    let lost = || {
        let header = Header::new();
        let add = || header.set_age(1, &Context::new()).unwrap();
        is_lost(WriteMode::Release, || header.age() == 1, add)
    };
    assert_eq!(outcomes(lost), [false, true]);
}

/// Each of two owners adds to it, and whichever is last reads the total.
struct Tally(LongAdder, [Data<u8>; 2]);

impl Drop for Tally {
    fn drop(&mut self) {
        assert_eq!((self.0.sum(), self.1[0].get() + self.1[1].get()), (2, 2));
    }
}

#[test]
fn the_last_owner_of_an_object_follows_the_others() {
    model(|| {
        let slot = VolatileArc::new(Some(Arc::new(Tally(LongAdder::new(), Default::default()))));
        let add = |owner: usize, tally: Arc<Tally>| {
            tally.0.add(1);
            tally.1[owner].set(1);
        };
        let (first, second) = (slot.load().unwrap(), slot.swap(None).unwrap());
        thread::scope(|scope| {
            scope.spawn(|| add(0, first));
            add(1, second);
        });
    });
}

/// A client leaves its work to the lock's holder if it can't have the lock, and the holder looks
/// for work once it has left. Returns whether neither does the work.
fn is_left_undone(fence: fn()) -> bool {
    let (monitor, has_work) = (Monitor::new(()), Volatile::new(false));
    thread::scope(|scope| {
        let guard = monitor.lock();
        let client = scope.spawn(|| {
            has_work.store(true);
            fence();
            monitor.try_lock().is_some()
        });
        drop(guard);
        fence();
        !has_work.load() & !client.join().unwrap()
    })
}

#[test]
fn an_attempt_that_fails_is_ordered_with_an_unlock_only_by_barriers() {
    assert_eq!(outcomes(|| is_left_undone(|| ())), [false, true]);
    assert_eq!(outcomes(|| is_left_undone(jmm::barrier::full)), [false]);
}
