//! Single calls that no other thread disturbs, beside what a Rust program would use in their place.

#![allow(clippy::mut_mutex_lock, reason = "the lock is what is timed")]

use std::hint::black_box;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use jmm::raw::{Context, Header, Lock, MonitorTable};
use jmm::runtime::World;
use jmm::{Monitor, thread};
use parking_lot::ReentrantMutex;

use super::{Contender, Row, race, row};
use crate::crew;

const LONG: Duration = Duration::from_secs(3600);

/// `call!(name, pattern = what it needs, the call)`.
macro_rules! call {
    ($name:literal, $state:pat = $make:expr, $call:expr) => {
        Contender {
            name: $name,
            run: Box::new(|operations| {
                crew::alone(|| {
                    let mut state = $make;
                    let $state = black_box(&mut state);
                    crew::time(operations, || $call)
                })
            }),
        }
    };
}

fn line(title: &str, goal: impl Into<Option<f64>>, ours: Contender, peers: Vec<Contender>) -> Row {
    row(title, goal, race(title, [ours].into_iter().chain(peers).collect()))
}

fn mutexes() -> Vec<Contender> {
    vec![
        call!("std", lock = Mutex::new(()), drop(lock.lock())),
        call!("parking_lot", lock = parking_lot::Mutex::new(()), drop(lock.lock())),
    ]
}

fn tries() -> Vec<Contender> {
    vec![
        call!("std", lock = Mutex::new(()), drop(lock.try_lock())),
        call!("parking_lot", lock = parking_lot::Mutex::new(()), drop(lock.try_lock())),
    ]
}

fn timed() -> Vec<Contender> {
    vec![call!("parking_lot", lock = parking_lot::Mutex::new(()), drop(lock.try_lock_for(LONG)))]
}

fn object() -> (Header, Context) {
    (Header::new(), Context::new())
}

fn held() -> (Header, Context) {
    let (header, cx) = object();
    header.enter(&cx);
    (header, cx)
}

#[inline(always)]
fn exit(entered: bool, lock: &impl Lock, cx: &Context) {
    assert!(entered && lock.exit(cx).is_ok());
}

pub(super) fn rows() -> Vec<Row> {
    [locking(), holding(), threads()].into_iter().flatten().collect()
}

fn locking() -> Vec<Row> {
    let try_lock = call!("jmm", lock = Monitor::new(()), drop(lock.try_lock()));
    let try_lock_for = call!("jmm", lock = Monitor::new(()), drop(lock.try_lock_for(LONG)));
    let interruptibly = call!("jmm", lock = Monitor::new(()), drop(lock.lock_interruptibly()));
    let header = call!("jmm", (header, cx) = object(), {
        exit(header.enter_interruptibly(cx, Some(LONG)) == Ok(true), header, cx);
    });
    let mutator = call!("jmm", ((header, cx), it) = (object(), World::new().attach().leave()), {
        it.enter(cx, &*header);
        exit(true, header, cx);
    });
    let task = call!("jmm", (header, cx) = object(), {
        let entered: bool = header.begin_enter(cx).is_none();
        exit(entered, header, cx);
    });
    let table = call!("jmm", (table, cx) = (MonitorTable::new(), Context::new()), {
        exit(table.at(7).try_enter(cx), &table.at(7), cx);
    });
    let map = call!("DashMap", map = dashmap::DashMap::<u32, std::sync::Arc<Mutex<()>>>::new(), {
        let lock = map.entry(7).or_default().clone();
        drop(lock.try_lock());
    });
    let for_tasks = vec![
        call!("tokio", lock = tokio::sync::Mutex::new(()), drop(lock.try_lock())),
        call!("async-lock", lock = async_lock::Mutex::new(()), drop(lock.try_lock())),
    ];
    vec![
        line("Free lock: try_lock", 0.5, try_lock, tries()),
        line("Free lock: try_lock_for", 0.3, try_lock_for, timed()),
        line("Free lock: lock_interruptibly", 0.3, interruptibly, mutexes()),
        line("Free lock: a Header's enter_interruptibly", 0.3, header, timed()),
        line("Free lock: a Mutator's enter", 0.5, mutator, mutexes()),
        line("Free lock: a task's begin_enter", 0.5, task, for_tasks),
        line("Free lock: a table's try_enter", 1.0, table, vec![map]),
    ]
}

fn holding() -> Vec<Row> {
    let wait = call!("jmm", guard = Box::leak(Box::new(Monitor::new(()))).lock(), {
        black_box(guard.wait_timeout(Duration::ZERO).is_ok());
    });
    let waits = vec![
        call!("std", (lock, condition) = (Mutex::new(()), Condvar::new()), {
            drop(condition.wait_timeout(lock.lock().expect("no poison"), Duration::ZERO));
        }),
        call!(
            "parking_lot",
            (guard, condition) = (
                Box::leak(Box::new(parking_lot::Mutex::new(()))).lock(),
                parking_lot::Condvar::new()
            ),
            _ = condition.wait_for(guard, Duration::ZERO)
        ),
    ];
    let notify = call!("jmm", (header, cx) = held(), assert!(header.notify_all(cx).is_ok()));
    let notifies = call!("parking_lot", it = parking_lot::Condvar::new(), _ = it.notify_all());
    let refused = call!("jmm", ((header, _), cx) = (held(), Context::new()), {
        assert!(!header.try_enter(cx));
    });
    let refusals = call!("std", lock = Mutex::new(()), {
        std::mem::forget(lock.try_lock());
    });
    let is_held = call!("jmm", (header, cx) = held(), assert!(header.is_held_by(cx)));
    let is_owned =
        call!("ReentrantMutex", guard = Box::leak(Box::new(ReentrantMutex::new(()))).lock(), {
            assert!(parking_lot::ReentrantMutexGuard::remutex(guard).is_owned_by_current_thread());
        });
    vec![
        line("A wait with a zero timeout", 1.0, wait, waits),
        line("notify_all with no waiter", None, notify, vec![notifies]),
        line("try_enter of a held lock", 1.0, refused, vec![refusals]),
        line("is_held_by", None, is_held, vec![is_owned]),
    ]
}

fn threads() -> Vec<Row> {
    let interrupted = call!("jmm", _ = (), assert!(!thread::interrupted()));
    let current = call!("jmm", _ = (), drop(black_box(thread::current())));
    let std_current = call!("std", _ = (), drop(black_box(std::thread::current())));
    let park = call!("jmm", me = thread::current(), (me.unpark(), thread::park()).1);
    let std_park = call!("std", me = std::thread::current(), (me.unpark(), std::thread::park()).1);
    vec![
        line("thread::interrupted, over a lock and unlock", 0.15, interrupted, mutexes()),
        line("thread::current", 1.1, current, vec![std_current]),
        line("unpark, then park", 1.1, park, vec![std_park]),
    ]
}
