//! Four classes. Each passes, and fails with each of three bugs.

use std::sync::Arc;

use jmm::model::{Cell, Linearizability};
use jmm::volatile::WriteMode;
use jmm::{Monitor, Volatile, VolatileArc};

use crate::{HANG, NOT_CONSISTENT, NOT_IN_TIME};

/// Declares tests for the right version, which has bug 0, and one for each other.
macro_rules! bugs {
    ($class:ident: $($name:ident = $bug:literal => $report:expr,)*) => {
        mod $class {
            use super::*;

            #[test]
            fn the_right_version_passes() {
                $class(0).before(0).after(0).check();
            }

            #[test]
            #[ignore = "long"]
            fn the_right_version_passes_with_calls_before_and_after() {
                $class(0).check();
            }
            $(
                #[test]
                fn $name() {
                    crate::assert_fails($report, || $class($bug).check());
                }
            )*
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Counting {
    Add(usize),
    Scan,
}

/// Two counters with a writer each, and a scan that reads them until two passes agree.
fn snapshot(bug: u8) -> Linearizability<Counting, Option<[u8; 2]>> {
    use Counting::{Add, Scan};
    let call = move |counts: &[Volatile<u8>; 2], op| match op {
        Add(slot) => {
            let mode = if bug == 2 { WriteMode::Release } else { WriteMode::Volatile };
            counts[slot].store_with(counts[slot].load() + 1, mode);
            None
        }
        Scan => {
            let pass = || counts.each_ref().map(|count| count.load());
            let mut last = pass();
            let mut is_settled = bug == 1;
            while !is_settled {
                let next = pass();
                is_settled = std::mem::replace(&mut last, next) == next || bug == 3;
            }
            Some(last)
        }
    };
    // Each thread may add only to the counter with its own number.
    Linearizability::new(&[Add(0), Add(1), Scan], || [0, 0].map(Volatile::new), call).limit(
        |_, threads, _| {
            let mut threads = threads.iter().enumerate();
            threads.all(|(me, calls)| calls.iter().all(|op| [Add(me), Scan].contains(op)))
        },
    )
}

bugs! {
    snapshot:
    a_scan_with_one_pass = 1 => NOT_IN_TIME,
    an_add_with_a_lazy_set = 2 => NOT_IN_TIME,
    a_scan_that_does_not_compare = 3 => NOT_IN_TIME,
}

#[test]
fn a_scan_with_one_pass_shows_only_in_real_time() {
    snapshot(1).sequential_consistency().check();
}

#[derive(Clone, Copy, Debug)]
enum Mapping {
    Put(u8, u8),
    Get(u8),
}

/// A hash map with open addressing, in which all keys collide. 0 is no key, and no value.
fn open_map(bug: u8) -> Linearizability<Mapping, u8> {
    use Mapping::{Get, Put};
    type Slots = [(Volatile<u8>, Volatile<u8>); 4];
    let claims = move |slot: &Volatile<u8>, key: u8| match slot.load() {
        0 if bug == 1 => slot.swap(key) < u8::MAX,
        0 => slot.compare_exchange(0, key).err().is_none_or(|other| other == key && bug != 2),
        other => other == key,
    };
    let call = move |slots: &Slots, op| match op {
        Put(key, new) => {
            let (_, value) = slots.iter().find(|slot| claims(&slot.0, key)).unwrap();
            if bug != 3 {
                return value.swap(new);
            }
            let old = value.load();
            value.store(new);
            old
        }
        Get(key) => {
            let keys = slots.iter().map(|slot| slot.0.load());
            let place = keys.take_while(|&other| other != 0).position(|other| other == key);
            place.map_or(0, |place| slots[place].1.load())
        }
    };
    Linearizability::new(&[Put(1, 10), Put(2, 20), Get(1)], Slots::default, call)
}

bugs! {
    open_map:
    a_claim_with_no_compare = 1 => NOT_CONSISTENT,
    a_lost_claim_that_ignores_the_winners_key = 2 => NOT_CONSISTENT,
    a_put_that_reads_and_then_writes = 3 => NOT_CONSISTENT,
}

#[derive(Clone, Copy, Debug)]
enum Membership {
    Add(u8),
    Remove(u8),
    Contains(u8),
}

/// A set whose writers copy its array under a lock, and whose readers take none.
fn copy_on_write_set(bug: u8) -> Linearizability<Membership, bool> {
    use Membership::{Add, Contains, Remove};
    let new = || (VolatileArc::new(Some(Arc::new(Vec::new()))), Monitor::new(()));
    let call = move |(array, lock): &(VolatileArc<Vec<u8>>, Monitor<()>), op| {
        let copy = || Vec::clone(&array.load().unwrap());
        let publish = |items| array.store(Some(Arc::new(items)));
        match op {
            Contains(item) => copy().contains(&item),
            Add(item) => {
                if copy().contains(&item) {
                    return false;
                }
                let _guard = lock.lock();
                let items = copy();
                if bug != 1 && items.contains(&item) {
                    return false;
                }
                if bug == 2 {
                    publish(vec![item]);
                }
                publish([items, vec![item]].concat());
                true
            }
            Remove(item) => {
                let _guard = (bug != 3).then(|| lock.lock());
                let mut items = copy();
                let place = items.iter().position(|&other| other == item);
                place.map(|place| items.remove(place)).inspect(|_| publish(items)).is_some()
            }
        }
    };
    Linearizability::new(&[Add(1), Add(2), Remove(1), Contains(1)], new, call)
}

bugs! {
    copy_on_write_set:
    an_add_that_does_not_look_again = 1 => NOT_CONSISTENT,
    an_array_that_is_published_before_it_is_full = 2 => NOT_CONSISTENT,
    a_remove_with_no_lock = 3 => NOT_CONSISTENT,
}

#[derive(Clone, Copy, Debug)]
enum Promising {
    Complete(u8),
    Get,
}

/// A future whose `get` blocks, and takes no lock once there is a value.
fn future(bug: u8) -> Linearizability<Promising, u8> {
    use Promising::{Complete, Get};
    let new = || (Volatile::new(false), Cell::new(0), Monitor::new(()));
    let call = move |(is_done, value, lock): &(Volatile<bool>, Cell<u8>, Monitor<()>), op| {
        if !is_done.load() {
            let guard = lock.lock();
            match op {
                Complete(_) if is_done.load() => {}
                Complete(new) => {
                    value.set(new);
                    let mode = if bug == 1 { WriteMode::Opaque } else { WriteMode::Volatile };
                    is_done.store_with(true, mode);
                    if bug == 2 {
                        guard.notify()
                    } else {
                        guard.notify_all()
                    };
                }
                Get if bug == 3 => guard.wait().unwrap(),
                Get => {
                    while !is_done.load() {
                        guard.wait().unwrap();
                    }
                }
            }
        }
        value.get()
    };
    Linearizability::new(&[Complete(1), Complete(2), Get], new, call)
}

bugs! {
    future:
    a_flag_that_releases_nothing = 1 => "data race",
    only_one_waiter_is_woken = 2 => HANG,
    a_wait_that_does_not_look_again = 3 => HANG,
}

#[derive(Clone, Copy, Debug)]
enum Stacking {
    Push(u8),
    Pop,
}

/// Treiber's stack.
fn stack() -> Linearizability<Stacking, Option<u8>> {
    use Stacking::{Pop, Push};
    struct Node(u8, Option<Arc<Node>>);
    let call = |top: &VolatileArc<Node>, op| loop {
        let old = top.load();
        let (new, result) = match op {
            Push(item) => (Some(Arc::new(Node(item, old.clone()))), None),
            Pop => old.as_ref().map(|node| (node.1.clone(), Some(node.0)))?,
        };
        if top.compare_exchange(old.as_ref(), new).is_ok() {
            break result;
        }
    };
    Linearizability::new(&[Push(1), Push(2), Pop], VolatileArc::null, call)
}

#[test]
fn a_treiber_stack_passes_on_two_cores() {
    stack().before(0).cores(2).check();
}

#[test]
#[ignore = "long"]
fn a_treiber_stack_passes_with_the_defaults() {
    assert_eq!(stack().check(), 1528);
}
