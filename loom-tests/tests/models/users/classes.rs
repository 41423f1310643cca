//! Five of Java's classes, cut down and ported. Each passes, and fails with each of three bugs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jmm::thread::{self, Thread};
use jmm::volatile::{ReadMode as R, WriteMode as W};
use jmm::{Monitor, Volatile, VolatileArc, barrier};
use loom_tests::Data;

use super::beside;

/// Declares a test for the right version, which has bug 0, and one for each other.
macro_rules! bugs {
    ($class:ident: $($name:ident = $bug:literal => $report:literal,)*) => {
        mod $class {
            #[test]
            fn the_right_version_passes() {
                super::super::model(|| super::$class(0));
            }
            $(
                #[test]
                fn $name() {
                    super::super::wrong::assert_reported($report, || super::$class($bug));
                }
            )*
        }
    };
}

/// `ConcurrentLinkedQueue`, as Michael and Scott have it.
fn linked_queue(bug: u8) {
    struct Node(u8, VolatileArc<Node>);
    let first = Some(Arc::new(Node(0, VolatileArc::null())));
    let (head, tail) = (VolatileArc::new(first.clone()), VolatileArc::new(first));
    let offer = |item| {
        let node = Some(Arc::new(Node(item, VolatileArc::null())));
        loop {
            let last = tail.load().unwrap();
            let linked = match bug {
                1 => Ok(last.1.swap(node.clone())),
                _ => last.1.compare_exchange(None, node.clone()),
            };
            match linked {
                Ok(_) if bug == 2 => break,
                Ok(_) => break drop(tail.compare_exchange(Some(&last), node)),
                Err(_) if bug == 2 => thread::yield_now(),
                Err(next) => _ = tail.compare_exchange(Some(&last), next),
            }
        }
    };
    let poll = || loop {
        let first = head.load().unwrap();
        let next = first.1.load()?;
        if head.compare_exchange(Some(&first), Some(next.clone())).is_ok() || bug == 3 {
            break Some(next.0);
        }
    };
    let (a, b) = beside(|| (offer(1), poll()).1, || (offer(2), poll()).1);
    assert!(matches!((a, b), (Some(1), Some(2)) | (Some(2), Some(1))), "lost or doubled");
}

bugs! {
    linked_queue:
    linking_with_no_compare = 1 => "lost or doubled",
    a_tail_that_nobody_moves = 2 => "livelock",
    a_poll_that_ignores_its_failure = 3 => "lost or doubled",
}

/// `ForkJoinPool`'s deque, after Chase and Lev. Its owner pushes and pops twice beside a thief.
fn work_stealing_deque(bug: u8) {
    let (slots, top, bottom) =
        ([Data::new(0), Data::new(0)], Volatile::new(0), Volatile::new(0_i8));
    let push = |item| {
        let end = bottom.load_with(R::Opaque);
        slots[end as usize].set(item);
        bottom.store_with(end + 1, if bug == 1 { W::Opaque } else { W::Release });
    };
    let pop = || {
        let last = bottom.load_with(R::Opaque) - 1;
        bottom.store_with(last, if bug == 2 { W::Release } else { W::Volatile });
        let first = top.load();
        if first < last {
            return slots[last as usize].get();
        }
        let has_won = first == last && (top.compare_exchange(first, first + 1).is_ok() || bug == 3);
        bottom.store_with(last + 1, W::Release);
        if has_won { slots[last as usize].get() } else { 0 }
    };
    let steal = || {
        let first = top.load();
        let item = (first < bottom.load()).then(|| slots[first as usize].get());
        item.filter(|_| top.compare_exchange(first, first + 1).is_ok()).unwrap_or(0)
    };
    let (popped, stolen) = beside(|| (push(1), push(10), pop()).2, || steal() + steal());
    assert!(popped + stolen + pop() == 11, "lost or doubled");
}

bugs! {
    work_stealing_deque:
    a_push_that_releases_nothing = 1 => "data race",
    a_pop_with_a_lazy_set = 2 => "lost or doubled",
    the_last_item_goes_to_both = 3 => "lost or doubled",
}

/// `StampedLock`'s optimistic read of a point.
fn stamped_lock(bug: u8) {
    let [stamp, x, y] = [0; 3].map(Volatile::<u8>::new);
    let write = || {
        stamp.fetch_add(1);
        if bug != 1 {
            barrier::release();
        }
        x.store_with(1, W::Plain);
        y.store_with(1, W::Plain);
        stamp.store_with(2, W::Release);
    };
    let read = || {
        let before = stamp.load();
        let point = (x.load_with(R::Plain), y.load_with(R::Plain));
        if bug != 2 {
            barrier::acquire();
        }
        let is_valid = stamp.load_with(R::Opaque) == before && (before % 2 == 0 || bug == 3);
        assert!(!is_valid || point.0 == point.1, "torn");
    };
    beside(read, write);
}

bugs! {
    stamped_lock:
    a_writer_with_no_barrier = 1 => "torn",
    a_reader_with_no_barrier = 2 => "torn",
    a_stamp_from_the_middle_of_a_write = 3 => "torn",
}

/// `Exchanger`'s single slot. The first thread gives up after a second.
fn exchanger(bug: u8) {
    struct Offer(u8, Volatile<u8>, Thread);
    let slot = VolatileArc::<Offer>::null();
    let exchange = |item, timeout: Option<Duration>| loop {
        if let Some(other) = slot.swap(None) {
            if bug == 1 {
                other.2.unpark();
            }
            other.1.store(item);
            if bug != 1 {
                other.2.unpark();
            }
            break other.0;
        }
        let mine = Arc::new(Offer(item, Volatile::new(0), thread::current()));
        if slot.compare_exchange(None, Some(mine.clone())).is_err() {
            continue;
        }
        if let Some(timeout) = timeout {
            thread::park_timeout(timeout);
            if slot.compare_exchange(Some(&mine), None).is_ok() || bug == 2 {
                break mine.1.load();
            }
        }
        while mine.1.load() == 0 {
            thread::park();
            if bug == 3 {
                break;
            }
        }
        break mine.1.load();
    };
    // A permit may be left over from anything earlier.
    thread::current().unpark();
    let retry = || match exchange(1, Some(Duration::from_secs(1))) {
        0 => exchange(1, None),
        item => item,
    };
    assert!(beside(|| exchange(2, None), retry) == (1, 2), "not exchanged");
}

bugs! {
    exchanger:
    an_unpark_before_the_match = 1 => "deadlock",
    giving_up_after_being_taken = 2 => "deadlock",
    one_park_with_no_loop = 3 => "not exchanged",
}

/// `LinkedBlockingQueue`: a lock for each end, and a count. Two takers share two items.
fn two_lock_queue(bug: u8) {
    // std's mutex stands for the list, whose two ends don't meet.
    let items = std::sync::Mutex::new(VecDeque::new());
    let (count, puts, takes) =
        (Volatile::new(0_i8), Monitor::new(()), Monitor::new(RefCell::new(())));
    let add = |amount| match bug {
        1 => count.swap(count.load() + amount),
        _ => count.fetch_add(amount),
    };
    let put = |item: u8| {
        let guard = puts.lock();
        items.lock().unwrap().push_back(item);
        let before = add(1);
        drop(guard);
        if before == i8::from(bug == 2) {
            takes.lock().notify();
        }
    };
    let take = || {
        let mut guard = takes.lock_mut();
        guard.wait_while(|()| count.load() == 0).unwrap();
        let item = items.lock().unwrap().pop_front().expect("it was empty");
        if add(-1) > 1 && bug != 3 {
            guard.notify();
        }
        item
    };
    let sum = thread::scope(|scope| {
        let takers = [scope.spawn(take), scope.spawn(take)];
        [1, 10].into_iter().for_each(put);
        takers.map(|taker| taker.join().unwrap()).iter().sum::<u8>()
    });
    assert!((sum, count.load()) == (11, 0), "miscounted");
}

bugs! {
    two_lock_queue:
    a_count_that_is_not_atomic = 1 => "",
    a_signal_at_the_wrong_count = 2 => "deadlock",
    a_taker_that_does_not_pass_the_signal_on = 3 => "deadlock",
}
