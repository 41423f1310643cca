//! Only real edges order memory, and no amount of history hides a weak outcome.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use jmm::model::{Cell, check};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Volatile, VolatileArc};
use shuttle::future::{block_on, spawn, yield_now};

use crate::search::{assert_fails, beside, outcomes};

#[test]
fn shuttles_tasks_race() {
    assert_fails("data race", || {
        let cell = Arc::new(Cell::new(0));
        let start = |cell: Arc<Cell<u8>>| spawn(async move { (yield_now().await, cell.set(1)) });
        for task in [start(Arc::clone(&cell)), start(cell)] {
            block_on(task).unwrap();
        }
    });
}

#[test]
fn a_task_follows_its_spawn_and_precedes_the_await_of_its_handle() {
    let count = || {
        let cell = Arc::new(Cell::new(1));
        cell.set(2);
        let shared = Arc::clone(&cell);
        let task = spawn(async move { shared.set(shared.get() + 1) });
        shuttle::thread::sleep(std::time::Duration::ZERO);
        block_on(task).unwrap();
        cell.get()
    };
    assert_eq!(outcomes(count), [3]);
}

#[test]
fn shuttles_unpark_orders_what_came_before_it_and_no_more() {
    let hand_over = |writes_first: bool| {
        let (cell, main) = (Cell::new(0), shuttle::thread::current());
        let write = || {
            if writes_first {
                cell.set(1);
            }
            main.unpark();
            if !writes_first {
                cell.set(1);
            }
        };
        let read = || {
            shuttle::thread::sleep(std::time::Duration::ZERO);
            shuttle::thread::park();
            cell.get()
        };
        beside(read, write);
    };
    check(move || hand_over(true));
    assert_fails("data race", move || hand_over(false));
}

#[test]
fn shuttles_types_order_nothing_when_one_thread_uses_them_alone() {
    let private_uses: [fn(); 3] = [
        || {
            _ = shuttle::sync::atomic::AtomicBool::new(false)
                .load(std::sync::atomic::Ordering::SeqCst)
        },
        || drop(shuttle::sync::Mutex::new(()).lock()),
        || {
            let (sender, receiver) = shuttle::sync::mpsc::channel();
            sender.send(()).unwrap();
            receiver.recv().unwrap();
        },
    ];
    for private_use in private_uses {
        assert_fails("data race", move || {
            let (data, flag) = (Cell::new(0), Volatile::new(false));
            let read = || flag.load_with(ReadMode::Opaque).then(|| (private_use(), data.get()));
            beside(read, || (data.set(1), private_use(), flag.store_with(true, WriteMode::Opaque)));
        });
    }
}

#[test]
fn a_race_is_found_while_any_thread_unwinds_to_a_catch() {
    struct Finally<'a>(&'a dyn Fn());
    impl Drop for Finally<'_> {
        fn drop(&mut self) {
            self.0();
        }
    }
    fn unwind(throw: fn(), finally: &dyn Fn()) {
        let result = catch_unwind(AssertUnwindSafe(|| {
            let _finally = Finally(finally);
            throw();
        }));
        assert!(result.is_err());
    }
    for throw in [(|| panic!("an exception")) as fn(), || resume_unwind(Box::new(()))] {
        assert_fails("data race", move || {
            let cell = Cell::new(0);
            beside(|| cell.set(1), || unwind(throw, &|| cell.set(2)));
        });
        // Here two other threads race, and only while the third is in its destructor.
        assert_fails("data race", move || {
            let (cell, stage) = (Cell::new(0), jmm::sync::CyclicBarrier::new(2));
            let meet = || stage.wait().unwrap();
            let race = || (meet(), beside(|| cell.set(1), || cell.set(2)), meet());
            beside(race, || unwind(throw, &|| _ = (meet(), meet())));
        });
    }
}

#[test]
fn a_write_may_land_after_any_number_of_later_ones() {
    let last = || {
        let (x, flag) = (Volatile::new(0), Volatile::new(false));
        let early =
            || (x.store_with(-1, WriteMode::Opaque), flag.store_with(true, WriteMode::Opaque));
        let later = || {
            let has_seen = flag.load_with(ReadMode::Opaque);
            if has_seen {
                (1..=80).for_each(|value| x.store_with(value, WriteMode::Opaque));
            }
            has_seen
        };
        (beside(later, early).0, x.load())
    };
    assert_eq!(outcomes(last), [(false, -1), (true, -1), (true, 80)]);
}

#[test]
fn a_plain_write_is_not_released_by_the_drop_before_it() {
    struct Object;
    impl Drop for Object {
        fn drop(&mut self) {}
    }
    assert_fails("data race", || {
        jmm::model::configure(|settings| settings.data_races = true);
        let (slot, field) = (VolatileArc::new(Some(Arc::new(Object))), Volatile::new(0));
        let (mine, theirs) = (slot.load(), slot.swap(None));
        let has_written = Volatile::new(false);
        let write = || {
            drop(mine);
            field.store_with(1, WriteMode::Plain);
            has_written.store_with(true, WriteMode::Opaque);
        };
        beside(write, || {
            if has_written.load_with(ReadMode::Opaque) {
                drop(theirs);
                _ = field.load_with(ReadMode::Plain);
            }
        });
    });
}
