//! Reading a `VolatileArc` through guards.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use jmm::{ArcGuard, VolatileArc};

use crate::support::{READS_TO_EACH_TIER, race};
use crate::thread_end::in_a_destructor;

fn read_often<T>(cell: &VolatileArc<T>, reads: usize) {
    jmm::barrier::prepare_heavy();
    (0..reads).for_each(|_| drop(cell.read()));
}

#[test]
fn guard_takes_no_reference_until_a_write_and_then_has_the_last() {
    for reads in READS_TO_EACH_TIER {
        for is_remote in [false, true] {
            let cell = VolatileArc::from(Arc::new(7));
            let object = Arc::downgrade(&cell.load().unwrap());
            read_often(&cell, reads);
            let guard = cell.read().unwrap();
            assert_eq!(object.strong_count(), 1);
            if is_remote {
                race(1, |_| cell.store(None));
            } else {
                cell.store(None);
            }
            assert_eq!((*guard, object.strong_count(), cell.read().is_none()), (7, 1, true));
            drop(guard);
            assert_eq!(object.strong_count(), 0);
        }
    }
}

#[test]
fn any_number_of_guards_go_in_any_order() {
    let (cell, mut random) = (VolatileArc::null(), fastrand::Rng::with_seed(1));
    let hold = |number| {
        cell.store(Some(Arc::new(number)));
        (number, Arc::downgrade(&ArcGuard::into_arc(cell.read().unwrap())), cell.read().unwrap())
    };
    let mut held = Vec::from_iter((0..1000).map(hold));
    cell.store(None);
    random.shuffle(&mut held);
    for (number, object, guard) in held {
        assert_eq!((*guard, object.strong_count()), (number, 1));
        drop(guard);
        assert_eq!(object.strong_count(), 0);
    }
}

/// More than one group of blocks, and more than one batch of a write.
#[test]
fn one_write_pays_a_crowd_of_readers() {
    const READERS: usize = 150;
    let (cell, meet) = (VolatileArc::from(Arc::new(7)), Barrier::new(READERS + 1));
    let object = Arc::downgrade(&cell.load().unwrap());
    read_often(&cell, READS_TO_EACH_TIER[2]);
    let counts = race(READERS + 1, |index| {
        let guard = cell.read().filter(|_| index > 0);
        meet.wait();
        let count = (index == 0).then(|| (cell.store(None), object.strong_count()).1);
        meet.wait();
        assert!(guard.is_none_or(|guard| *guard == 7));
        count
    });
    assert_eq!((counts[0], object.strong_count()), (Some(READERS), 0));
}

#[test]
fn forgotten_guards_only_leak() {
    race(1, |_| {
        let mut cell = VolatileArc::from(Arc::new(0));
        for number in 1..100 {
            std::mem::forget(cell.read());
            // The new variable has the old one's address, and the object may have too.
            cell = VolatileArc::from(Arc::new(number));
            let guard = cell.read().unwrap();
            assert_eq!((*cell.swap(Some(Arc::new(0))).unwrap(), *guard), (number, number));
        }
    });
}

#[test]
fn guards_work_in_thread_local_destructors() {
    static CELL: VolatileArc<u32> = VolatileArc::null();
    let counts = in_a_destructor(|| {
        CELL.store(Some(Arc::new(1)));
        let (early, object) = (CELL.read().unwrap(), Arc::downgrade(&CELL.load().unwrap()));
        Box::new(move || {
            CELL.store(Some(Arc::new(2)));
            assert_eq!(*early, 1);
            drop(early);
            (*CELL.read().unwrap(), object.strong_count())
        })
    });
    assert_eq!(counts, [(2, 0); 2]);
}

#[test]
fn racing_guards_never_see_a_dropped_object() {
    struct Object<'a>(AtomicBool, &'a AtomicUsize);
    impl Drop for Object<'_> {
        fn drop(&mut self) {
            assert!(self.0.swap(false, SeqCst));
            self.1.fetch_sub(1, SeqCst);
        }
    }
    jmm::barrier::prepare_heavy();
    for period in [3, 100, 20_000] {
        let alive = AtomicUsize::new(0);
        let make = || (alive.fetch_add(1, SeqCst), Some(Arc::new(Object(true.into(), &alive)))).1;
        let cell = VolatileArc::new(make());
        race(3, |_| {
            for round in 0..100_000 {
                let guard = cell.read().unwrap();
                if round % period == 0 {
                    cell.store(make());
                }
                assert!(guard.0.load(SeqCst));
            }
        });
        assert_eq!(alive.load(SeqCst), 1);
    }
}

#[test]
fn long_chain_drops_in_a_loop_as_far_as_another_owner() {
    struct Node<'a>(VolatileArc<Self>, &'a AtomicUsize);
    impl Drop for Node<'_> {
        fn drop(&mut self) {
            self.0.drop_chain(|node| &mut node.0);
            self.1.fetch_add(1, SeqCst);
        }
    }
    const NODES: usize = 200_000;
    let drops = AtomicUsize::new(0);
    let link = |next, _| Some(Arc::new(Node(VolatileArc::new(next), &drops)));
    let tail = (0..NODES).fold(None, link);
    let head = VolatileArc::new((0..NODES).fold(tail.clone(), link));
    let guard = head.read();
    head.store(None);
    drop(guard);
    assert_eq!(drops.load(SeqCst), NODES);
    drop(tail);
    assert_eq!(drops.load(SeqCst), 2 * NODES);
}

#[test]
fn call_whose_argument_panics_as_it_is_dropped_leaks_nothing() {
    struct Object {
        panics: bool,
    }
    impl Drop for Object {
        fn drop(&mut self) {
            assert!(!self.panics);
        }
    }
    let calls: [fn(&VolatileArc<Object>, Object); 2] = [
        |cell, object| drop(cell.compare_exchange(None, Some(Arc::new(object)))),
        |cell, object| {
            cell.update(move |_| {
                let _captured = &object;
                None
            });
        },
    ];
    for call in calls {
        let held = Arc::new(Object { panics: false });
        let cell = VolatileArc::from(held.clone());
        assert!(std::panic::catch_unwind(|| call(&cell, Object { panics: true })).is_err());
        drop(cell);
        assert_eq!(Arc::strong_count(&held), 1);
    }
}
