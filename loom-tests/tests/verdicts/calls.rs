//! A call that is one step, or has a stand-in, still shows all that the shipped code can do.

use std::sync::{Arc, Mutex};

use jmm::model::{Cell, configure};
use jmm::sync::{CyclicBarrier, RwLock, Semaphore};
use jmm::thread::{self, State, Thread};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{LongAdder, Monitor, Volatile, VolatileArc};

use crate::search::{beside, outcomes};

#[test]
fn an_interrupt_and_an_unpark_each_may_end_a_park() {
    let has_woken_before_unpark = || {
        let (parker, has_woken) = (thread::current(), Volatile::new(false));
        let park = || (thread::park(), has_woken.store(true));
        let unpark = || (has_woken.load(), parker.unpark()).0;
        thread::scope(|scope| {
            let unparker = scope.spawn(unpark);
            scope.spawn(|| parker.interrupt());
            park();
            unparker.join().unwrap()
        })
    };
    assert_eq!(outcomes(has_woken_before_unpark), [false, true]);
}

#[test]
fn an_interrupt_may_come_before_during_or_after_a_join() {
    let join = || {
        let target = thread::spawn(|| ());
        let joiner = thread::spawn(move || (target.join().is_ok(), thread::interrupted()));
        joiner.thread().interrupt();
        joiner.join().unwrap()
    };
    assert_eq!(outcomes(join), [(false, false), (true, false), (true, true)]);
}

/// The join has found the thread alive, and looks at its interrupt flag only afterwards.
#[test]
fn a_join_may_report_an_interrupt_that_follows_the_end() {
    let join = || {
        let (main, target) = (thread::current(), thread::spawn(|| ()));
        let interrupt = || (thread::join(target.thread()), main.interrupt());
        beside(|| thread::join(target.thread()).is_ok(), interrupt).0
    };
    assert_eq!(outcomes(join), [false, true]);
}

#[test]
fn an_interrupt_may_break_a_barrier_or_come_after_it() {
    let meet = || {
        let barrier = CyclicBarrier::new(2);
        thread::scope(|scope| {
            let party = scope.spawn(|| (barrier.wait().is_ok(), thread::interrupted()));
            scope.spawn(|| barrier.wait());
            party.thread().interrupt();
            party.join().unwrap()
        })
    };
    assert_eq!(outcomes(meet), [(false, false), (true, false), (true, true)]);
}

#[test]
fn an_acquire_may_succeed_after_its_thread_was_interrupted() {
    let acquire = || {
        let (main, semaphore) = (thread::current(), Semaphore::new(0));
        beside(|| semaphore.acquire().is_ok(), || (main.interrupt(), semaphore.release(1))).0
    };
    assert_eq!(outcomes(acquire), [false, true]);
}

#[test]
fn two_looks_at_a_joiner_show_it_begin_to_wait() {
    let looks = outcomes(|| {
        let main = thread::current();
        let joiner = thread::spawn(move || thread::join(&main));
        let looks = [(); 2].map(|()| joiner.thread().state());
        joiner.thread().interrupt();
        looks == [State::Runnable, State::Waiting]
    });
    assert_eq!(looks, [false, true]);
}

/// Whether the object is gone once it has been replaced, while `reader` uses it.
fn is_dropped_at_once(reader: fn(&VolatileArc<Noisy>, &Volatile<bool>)) -> Vec<(bool, bool)> {
    outcomes(move || {
        let (is_dropped, has_read) = (Arc::new(Volatile::new(false)), Volatile::new(false));
        let cell = VolatileArc::new(Some(Arc::new(Noisy(Arc::clone(&is_dropped)))));
        let replace = || {
            let has_read = has_read.load();
            cell.store(None);
            (has_read, is_dropped.load())
        };
        beside(replace, || reader(&cell, &has_read)).0
    })
}

struct Noisy(Arc<Volatile<bool>>);

impl Drop for Noisy {
    fn drop(&mut self) {
        self.0.store(true);
    }
}

#[test]
fn a_reader_may_be_the_last_owner_until_it_lets_go() {
    const ALL: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];
    assert_eq!(is_dropped_at_once(|cell, done| drop((cell.read(), done.store(true)))), ALL);
    assert_eq!(is_dropped_at_once(|cell, done| drop((cell.load(), done.store(true)))), ALL);
    let dropped_first = is_dropped_at_once(|cell, done| (drop(cell.read()), done.store(true)).1);
    assert_eq!(dropped_first, [(false, false), (false, true), (true, true)]);
}

#[test]
fn a_stale_read_may_find_an_object_until_its_last_owner_drops_it() {
    let found = outcomes(|| {
        let (cell, flag) = (VolatileArc::new(Some(Arc::new(1))), Volatile::new(false));
        let pass_on = || flag.store_with(cell.load().is_none(), WriteMode::Opaque);
        let look = || flag.load_with(ReadMode::Opaque).then(|| cell.load().map(|object| *object));
        beside(look, || beside(pass_on, || cell.store(None))).0
    });
    assert_eq!(found, [None, Some(None), Some(Some(1))]);
}

#[test]
fn a_stale_read_may_outlast_the_writers_drop() {
    let found = outcomes(|| {
        let cell = VolatileArc::new(Some(Arc::new(1)));
        let [is_null, go, is_done, late] = [false; 4].map(Volatile::new);
        thread::scope(|scope| {
            scope.spawn(|| (cell.store(None), is_done.store(true)));
            scope.spawn(|| is_null.store_with(cell.load().is_none(), WriteMode::Opaque));
            scope.spawn(|| {
                if is_null.load_with(ReadMode::Opaque) {
                    go.store_with(true, WriteMode::Opaque);
                    late.store(true);
                }
            });
            let look = || {
                let _object = go.load_with(ReadMode::Opaque).then(|| cell.load())??;
                is_done.load().then(|| late.load())
            };
            scope.spawn(look).join().unwrap()
        })
    });
    assert_eq!(found, [None, Some(false), Some(true)]);
}

#[test]
fn a_new_thread_may_run_before_its_parent_drops_an_object() {
    let is_dropped_by_child = outcomes(|| {
        let is_dropped = Arc::new(Volatile::new(false));
        let object = Arc::new(Noisy(Arc::clone(&is_dropped)));
        drop(VolatileArc::new(Some(Arc::clone(&object))));
        let (for_child, is_dropped) = (Arc::clone(&object), &is_dropped);
        beside(|| drop(object), move || (drop(for_child), is_dropped.load()).1).1
    });
    assert_eq!(is_dropped_by_child, [false, true]);
}

#[test]
fn a_reader_follows_the_writer_only_if_it_is_the_last_owner() {
    let found = outcomes(|| {
        let own = Arc::new(String::new());
        let (cell, flag) = (VolatileArc::new(Some(Arc::clone(&own))), Volatile::new(false));
        let pass_on = || flag.store_with(cell.load().is_none(), WriteMode::Opaque);
        let look =
            || flag.load_with(ReadMode::Opaque).then(|| (drop(own), cell.load().is_some()).1);
        beside(look, || beside(pass_on, || cell.store(None))).0
    });
    assert_eq!(found, [None, Some(false), Some(true)]);
}

#[test]
fn a_race_is_found_if_another_thread_could_be_the_last_owner() {
    let has_raced = |only_if_last: bool| {
        outcomes(move || {
            configure(|settings| settings.note_races = true);
            let own = Arc::new(String::new());
            let cell = VolatileArc::new(Some(Arc::clone(&own)));
            let (flag, data) = (Volatile::new(false), Cell::new(0));
            let pass_on = || flag.store_with(cell.load().is_none(), WriteMode::Opaque);
            let look = || {
                if flag.load_with(ReadMode::Opaque)
                    && (Arc::into_inner(own).is_some() || !only_if_last)
                {
                    data.get();
                }
            };
            beside(look, || beside(pass_on, || (data.set(1), cell.store(None))));
            jmm::model::has_raced()
        })
    };
    assert_eq!(has_raced(false), [false, true]);
    assert_eq!(has_raced(true), [false]);
}

#[test]
fn no_thread_runs_past_a_race_that_a_last_owner_has_no_part_in() {
    let has_raced = outcomes(|| {
        configure(|settings| settings.note_races = true);
        let own = Arc::new(String::new());
        let cell = VolatileArc::new(Some(Arc::clone(&own)));
        beside(|| (), || cell.store(None));
        drop(own);
        let data = Cell::new(0);
        beside(|| data.set(1), || data.set(2));
        jmm::model::has_raced()
    });
    assert_eq!(has_raced, [true]);
}

/// Notes which thread drops it. The checker can't see the note.
struct Quiet(Arc<Mutex<Option<u64>>>);

impl Drop for Quiet {
    fn drop(&mut self) {
        *self.0.lock().unwrap() = Some(thread::current().id());
    }
}

/// A new object, and a way to ask later whether the calling thread was the one that dropped it.
fn quiet() -> (Arc<Quiet>, impl Fn() -> bool) {
    let (dropper, me) = (Arc::new(Mutex::new(None)), thread::current().id());
    (Arc::new(Quiet(Arc::clone(&dropper))), move || *dropper.lock().unwrap() == Some(me))
}

#[test]
fn a_thread_may_run_between_a_failed_exchange_and_the_drop_of_its_argument() {
    let failed_and_dropped = outcomes(|| {
        let (object, is_dropped_here) = quiet();
        drop(VolatileArc::new(Some(Arc::clone(&object))));
        let (for_child, other) = (Arc::clone(&object), quiet().0);
        let cell = VolatileArc::new(Some(Arc::clone(&other)));
        let exchange = || cell.compare_exchange(None, Some(object)).is_err();
        beside(exchange, || (cell.store(None), drop(for_child))).0 && is_dropped_here()
    });
    assert_eq!(failed_and_dropped, [false, true]);
}

#[test]
fn a_thread_may_run_between_the_drops_of_two_guards() {
    let dropped_by_reader = outcomes(|| {
        let ((x, is_x_dropped_here), (y, is_y_dropped_here)) = (quiet(), quiet());
        let (x, y) = (VolatileArc::new(Some(x)), VolatileArc::new(Some(y)));
        let guards = (x.read(), y.read());
        beside(|| drop(guards), || (x.store(None), y.store(None)));
        (is_x_dropped_here(), is_y_dropped_here())
    });
    assert_eq!(dropped_by_reader, [(false, false), (false, true), (true, false), (true, true)]);
}

#[test]
fn a_thread_may_run_between_the_drops_of_two_variables() {
    let dropped_here = outcomes(|| {
        let ((x, is_x_dropped_here), (y, is_y_dropped_here)) = (quiet(), quiet());
        let mine = [Arc::clone(&x), Arc::clone(&y)].map(VolatileArc::from);
        let theirs = [y, x].map(VolatileArc::from);
        beside(|| drop(mine), || drop(theirs));
        (is_x_dropped_here(), is_y_dropped_here())
    });
    assert_eq!(dropped_here, [(false, false), (false, true), (true, true)]);
}

#[test]
fn a_try_may_miss_a_release_that_nothing_orders_before_it() {
    let tries = |write: WriteMode, read: ReadMode| {
        outcomes(move || {
            let (monitor, lock, flag) = (Monitor::new(()), RwLock::new(()), Volatile::new(false));
            let release = || {
                drop((monitor.lock(), lock.read()));
                flag.store_with(true, write);
            };
            let try_both = || (monitor.try_lock().is_some(), lock.try_write().is_some());
            beside(|| flag.load_with(read).then(try_both), release).0
        })
    };
    assert_eq!(tries(WriteMode::Release, ReadMode::Acquire), [None, Some((true, true))]);
    let weak = tries(WriteMode::Opaque, ReadMode::Opaque);
    assert!(
        weak.contains(&Some((false, false))) && weak.contains(&Some((true, false))),
        "{weak:?}"
    );
}

#[test]
fn a_sum_may_count_any_of_the_adds_beside_it() {
    let sums = || {
        let adder = LongAdder::new();
        let sum = beside(|| adder.sum(), || [1, 2, -8].map(|amount| adder.add(amount))).0;
        assert_eq!(adder.sum(), -5);
        sum
    };
    assert_eq!(outcomes(sums), [-8, -7, -6, -5, 0, 1, 2, 3]);
}

#[test]
fn a_destructor_that_only_asks_for_its_thread_runs_on_each_owner() {
    struct Object(Arc<Mutex<Option<Thread>>>);
    impl Drop for Object {
        fn drop(&mut self) {
            *self.0.lock().unwrap() = Some(thread::current());
        }
    }
    let is_dropped_here = || {
        let dropper = Arc::default();
        let slot = VolatileArc::new(Some(Arc::new(Object(Arc::clone(&dropper)))));
        beside(|| slot.store(None), || drop(slot.load()));
        *dropper.lock().unwrap() == Some(thread::current())
    };
    assert_eq!(outcomes(is_dropped_here), [false, true]);
}
