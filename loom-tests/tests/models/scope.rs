//! Scoped threads, and yielding.

use jmm::Volatile;
use jmm::thread::{self, scope};
use loom_tests::{Data, Model};

#[test]
fn a_thread_is_dead_and_its_writes_are_seen_after_the_scope() {
    Model::threads(2).expect([(2, false)], || {
        let data = Data::new(1);
        let child = scope(|scope| scope.spawn(|| data.set(data.get() + 1)).thread().clone());
        (data.get(), child.is_alive())
    });
}

#[test]
fn a_join_gives_the_result_and_keeps_an_interrupt() {
    Model::threads(2).expect([(7, 1, true)], || {
        let (data, me) = (Data::new(0), thread::current());
        scope(|scope| {
            let child = scope.spawn(|| {
                me.interrupt();
                data.set(1);
                7
            });
            (child.join().unwrap(), data.get(), thread::interrupted())
        })
    });
}

#[test]
fn the_scope_never_hides_a_pending_interrupt() {
    Model::threads(2).expect([true], || {
        let (seen, me) = (Data::new(false), thread::current());
        me.interrupt();
        scope(|scope| drop(scope.spawn(|| seen.set(me.is_interrupted()))));
        seen.get()
    });
}

#[test]
fn an_interrupt_does_not_end_the_scope() {
    Model::threads(2).expect([(1, true)], || {
        let (data, me) = (Data::new(0), thread::current());
        scope(|scope| {
            scope.spawn(|| {
                me.interrupt();
                data.set(1);
            });
        });
        (data.get(), thread::interrupted())
    });
}

#[test]
fn the_scope_waits_for_a_grandchild() {
    Model::threads(3).beyond_loom().expect([1], || {
        let data = Data::new(0);
        scope(|scope| {
            scope.spawn(|| drop(scope.spawn(|| data.set(1))));
        });
        data.get()
    });
}

#[test]
fn a_loop_that_yields_ends() {
    Model::threads(2).expect([1], || {
        let (data, ready) = (Data::new(0), Volatile::new(false));
        scope(|scope| {
            scope.spawn(|| {
                data.set(1);
                ready.store(true);
            });
            while !ready.load() {
                thread::yield_now();
            }
            data.get()
        })
    });
}

#[test]
#[should_panic(expected = "deadlock")]
fn a_deadlock_in_the_body_is_reported() {
    Model::threads(2).outcomes(|| {
        scope(|scope| {
            scope.spawn(thread::park);
            thread::park();
        });
    });
}

#[test]
#[should_panic(expected = "deadlock")]
fn a_thread_that_never_ends_is_reported() {
    Model::threads(2).outcomes(|| scope(|scope| drop(scope.spawn(thread::park))));
}

#[test]
#[should_panic(expected = "the child's own message")]
fn a_threads_panic_is_reported() {
    Model::threads(2)
        .outcomes(|| scope(|scope| drop(scope.spawn(|| panic!("the child's own message")))));
}

#[test]
#[should_panic(expected = "the body's own message")]
fn the_bodys_panic_is_reported() {
    Model::threads(2).outcomes(|| {
        scope(|scope| {
            scope.spawn(|| ());
            panic!("the body's own message");
        })
    });
}
