//! Programs that use an `RwLock`, or a `VolatileArc`'s guards.

use std::sync::Arc;

use jmm::model::Cell;
use jmm::sync::RwLock;
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, VolatileArc};

use super::{model, outcomes, spawn};

/// Each thread sets a plain field under its lock, the second only once the first has let go.
fn one_after_the_other(first_writes: bool, second_writes: bool) {
    let touch = |lock: &RwLock<Cell<u8>>, writes: bool| match writes {
        true => lock.write().set(1),
        false => lock.read().set(1),
    };
    model(move || {
        let shared = Arc::new((RwLock::default(), Volatile::new(false)));
        let theirs = shared.clone();
        let second = super::thread::spawn(move || {
            if theirs.1.load_with(ReadMode::Opaque) {
                touch(&theirs.0, second_writes);
            }
        });
        touch(&shared.0, first_writes);
        shared.1.store_with(true, WriteMode::Opaque);
        second.join().unwrap();
    });
}

#[test]
fn a_writer_is_ordered_with_every_other_holder() {
    for (first, second) in [(true, true), (true, false), (false, true)] {
        one_after_the_other(first, second);
    }
}

#[test]
#[should_panic = "data race"]
fn two_readers_are_not_ordered() {
    one_after_the_other(false, false);
}

#[test]
fn check_under_the_read_lock_does_not_last_until_the_write_lock() {
    let counts = outcomes(|| {
        let fill = |lock: &RwLock<u8>| {
            if *lock.read() == 0 {
                *lock.write() += 1;
            }
        };
        let lock = Arc::default();
        let other = spawn(&lock, fill);
        fill(&lock);
        other.join().unwrap();
        *lock.read()
    });
    assert_eq!(counts, [1, 2]);
}

#[test]
fn loop_that_polls_under_the_read_lock_ends() {
    model(|| {
        let ready = Arc::new(RwLock::new(false));
        let writer = spawn(&ready, |ready| *ready.write() = true);
        while !*ready.read() {
            jmm::thread::yield_now();
        }
        writer.join().unwrap();
    });
}

#[test]
#[should_panic = "awaits the readers of a read-write lock"]
fn deadlock_through_a_read_lock_is_found() {
    model(|| {
        let shared = Arc::new((RwLock::new(()), Monitor::new(())));
        let writer = spawn(&shared, |(lock, monitor)| drop((monitor.lock(), lock.write())));
        drop((shared.0.read(), shared.1.lock()));
        writer.join().unwrap();
    });
}

#[cfg(shuttle)]
#[test]
fn readers_add_no_executions() {
    let executions = jmm::model::check(|| {
        let lock = Arc::new(RwLock::new(()));
        let readers = [(); 4].map(|()| spawn(&lock, |lock| drop(lock.read())));
        readers.into_iter().for_each(|reader| reader.join().unwrap());
    });
    assert_eq!(executions, 1);
}

#[test]
fn guard_is_a_volatile_read() {
    let seen = outcomes(|| {
        let cell = Arc::new(VolatileArc::null());
        let writer = spawn(&cell, |cell| {
            let object = Arc::new(Cell::new(0));
            object.set(7);
            cell.store(Some(object));
        });
        let seen = cell.read().map(|object| object.get());
        writer.join().unwrap();
        seen
    });
    assert_eq!(seen, [None, Some(7)]);
}
