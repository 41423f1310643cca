use std::cell::Cell;
use std::time::Duration;

use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use loom::thread;

use crate::{Plain, both, fails, outcomes, passes};

static_assertions::assert_impl_all!(thread::JoinHandle<()>: Send, Sync);
static_assertions::assert_not_impl_any!(thread::JoinHandle<std::rc::Rc<()>>: Send);
static_assertions::assert_impl_all!(thread::Thread: Send, Sync, std::panic::RefUnwindSafe);

#[test]
fn threads_have_their_own_names_and_ids() {
    passes(|| {
        let named = thread::Builder::new().name("worker".into()).stack_size(1 << 20);
        let handle = named.spawn(thread::current).unwrap();
        let id = handle.thread().id();
        let inside = handle.join().unwrap();
        assert_eq!((inside.id(), inside.name()), (id, Some("worker")));
        assert_ne!(id, thread::current().id());
        assert_eq!(thread::spawn(thread::current).join().unwrap().name(), None);
    });
}

#[test]
fn there_may_be_more_threads_than_looms_limit() {
    passes(|| {
        let handles: Vec<_> = (0..20).map(|number| thread::spawn(move || number)).collect();
        assert_eq!(handles.into_iter().map(|handle| handle.join().unwrap()).sum::<u32>(), 190);
    });
}

#[test]
fn a_panic_in_any_thread_fails_the_model() {
    fails("on purpose", || _ = thread::spawn(|| panic!("on purpose")));
    fails("on purpose", || _ = both(|| panic!("on purpose"), || ()));
    fails("on purpose", || _ = both(|| (), || panic!("on purpose")));
}

#[test]
fn a_scope_joins_its_threads_and_theirs() {
    passes(|| {
        let data = Plain::default();
        thread::scope(|scope| _ = scope.spawn(|| _ = scope.spawn(|| data.set(1))));
        assert_eq!(data.get(), 1);
    });
}

#[test]
fn is_finished_may_say_either_and_gives_no_edge() {
    assert_eq!(outcomes(|| thread::spawn(|| ()).is_finished()), [false, true]);
    fails("data race", || {
        let data = Plain::default();
        thread::scope(|scope| scope.spawn(|| data.set(1)).is_finished().then(|| data.get()));
    });
}

#[test]
fn an_unpark_is_kept_and_gives_an_edge() {
    passes(|| {
        let (data, main) = (Plain::default(), thread::current());
        let give = || {
            data.set(1);
            main.unpark();
        };
        both(give, || {
            thread::park();
            assert_eq!(data.get(), 1);
        });
    });
}

#[test]
fn two_unparks_are_one() {
    fails("deadlock", || {
        let main = thread::current();
        both(|| (main.unpark(), main.unpark()), || (thread::park(), thread::park()));
    });
}

#[test]
fn time_orders_nothing() {
    for wait in [thread::sleep, thread::park_timeout] {
        let seen = outcomes(move || {
            let flag = AtomicBool::new(false);
            let look = || {
                wait(Duration::from_secs(3600));
                flag.load(Relaxed)
            };
            both(|| flag.store(true, Relaxed), look).1
        });
        assert_eq!(seen, [false, true]);
    }
}

#[test]
fn thread_locals_are_dropped_before_a_join_returns() {
    struct Counted(Arc<AtomicUsize>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    loom::thread_local! {
        static NUMBER: Cell<u8> = const { Cell::new(1) };
        static HELD: Cell<Option<Counted>> = Cell::new(None)
    }
    passes(|| {
        assert_eq!(NUMBER.replace(2), 1);
        let drops = Arc::new(AtomicUsize::new(0));
        let counted = Counted(drops.clone());
        let other = thread::spawn(|| {
            HELD.set(Some(counted));
            NUMBER.with(Cell::get)
        });
        assert_eq!((other.join().unwrap(), drops.load(Relaxed)), (1, 1));
    });
}

#[test]
fn each_choice_is_tried() {
    assert_eq!(outcomes(|| loom::choose(3) * 2 + loom::choose(2)), [0, 1, 2, 3, 4, 5]);
    fails("no number below 0", || _ = loom::choose(0));
}
