//! A context that is current, a start that is undone, and an interrupt flag that is a field.

use std::sync::Arc;
use std::time::Duration;

use jmm::raw::{Context, Header, Starting, WaitError};
use jmm::runtime::InterruptField;
use jmm::thread::Thread;
use jmm::{Interrupted, Monitor, Volatile};
use loom_tests::{Model, race, thread};

#[test]
fn an_interrupt_beside_make_current_ends_the_monitors_wait() {
    Model::threads(2).expect([true], || {
        let (cx, monitor) = (Context::new(), Monitor::new(()));
        let wait = |_: &Thread| {
            let _current = cx.make_current().unwrap();
            monitor.lock().wait() == Err(Interrupted)
        };
        race(cx.thread().clone(), wait, Thread::interrupt).0
    });
}

/// The guest's seat is made on first use, which no checker races. So here the interrupter starts first.
#[test]
fn make_current_beside_an_interrupt_ends_the_monitors_wait() {
    Model::threads(2).expect([true], || {
        let (cx, monitor) = (Context::new(), Monitor::new(()));
        let handle = cx.thread().clone();
        let wait = move |_: &Thread| {
            let _current = cx.make_current().unwrap();
            monitor.lock().wait() == Err(Interrupted)
        };
        race(handle, Thread::interrupt, wait).1
    });
}

#[test]
fn a_context_stays_current_on_a_thread_that_keeps_no_record() {
    Model::threads(2).expect([true], || {
        jmm::model::configure(|settings| settings.tuning.kept_ids = 0);
        let (cx, monitor) = (Context::new(), Monitor::new(()));
        let _current = cx.make_current().unwrap();
        let wait = |_: &Thread| monitor.lock().wait() == Err(Interrupted);
        race(cx.thread().clone(), wait, Thread::interrupt).0
    });
}

/// With one signal, either sleeper could take the wake-up that was meant for both.
#[test]
fn one_interrupt_wakes_a_context_and_the_os_thread_that_it_has_left() {
    Model::threads(3).beyond_loom().expect([()], || {
        let cx = Context::new();
        let (_current, handle) = (cx.make_current().unwrap(), cx.thread().clone());
        let moved = thread::spawn(move || (cx.park(None), cx));
        race(handle, |_| jmm::thread::park(), Thread::interrupt);
        moved.join().unwrap();
    });
}

/// The calling OS thread makes a context current, interrupts it and tests its flag, while `call` uses
/// that context on another thread. `owner` holds the lock until then, and notifies as it lets go.
fn beside_a_guest<R: Send + 'static>(call: fn(&Header, &Context) -> R, waits: bool) -> (bool, R) {
    let (cx, owner, header) = (Context::new(), Context::new(), Header::new());
    let _current = cx.make_current().unwrap();
    header.enter(if waits { &cx } else { &owner });
    let guest = |header: &Header| {
        if waits {
            header.enter(&owner);
        }
        jmm::thread::current().interrupt();
        let took = jmm::thread::interrupted();
        if took {
            header.notify(&owner).unwrap();
        }
        header.exit(&owner).unwrap();
        took
    };
    race(header, guest, move |header| call(header, &cx))
}

#[test]
fn an_enter_whose_interrupt_the_other_seat_takes_goes_on() {
    Model::threads(2).beyond_loom().expect([(false, Some(false)), (true, Some(true))], || {
        let enter = |header: &Header, cx: &Context| match header.enter_interruptibly(cx, None) {
            Ok(entered) => entered.then_some(true),
            Err(Interrupted) => Some(false),
        };
        beside_a_guest(enter, false)
    });
}

#[test]
fn a_wait_whose_interrupt_the_other_seat_takes_goes_on() {
    Model::threads(2).beyond_loom().expect([(false, None), (true, Some(false))], || {
        beside_a_guest(|header, cx| header.wait(cx, None).ok().map(|it| it.timed_out()), true)
    });
}

#[test]
fn a_join_ends_beside_a_start_that_is_undone_and_made_again() {
    Model::threads(2).expect([true], || {
        let (cx, thread) = (Context::new(), Thread::unstarted("twice"));
        let starting = Starting::new(&thread).unwrap();
        let again = move |thread: &Thread| {
            drop(starting);
            drop(Starting::new(thread).unwrap().run());
        };
        race(thread, |thread| cx.join(thread, None).unwrap(), again).0
    });
}

struct JavaThread(Context, Arc<Volatile<bool>>);

impl InterruptField for JavaThread {
    fn context(&self) -> &Context {
        &self.0
    }

    fn is_field_set(&self) -> bool {
        self.1.load()
    }

    fn take_field(&self) -> bool {
        self.1.swap(false)
    }
}

/// Races `body` against one interrupt, and returns its result and the field.
fn beside_an_interrupt<R>(body: impl FnOnce(&mut JavaThread) -> R) -> (R, bool) {
    let mut me = JavaThread(Context::new(), Arc::new(Volatile::new(false)));
    let interrupt = |(thread, field): &(Thread, Arc<Volatile<bool>>)| {
        field.store(true);
        thread.interrupt();
    };
    let (result, ()) = race((me.0.thread().clone(), me.1.clone()), |_| body(&mut me), interrupt);
    (result, me.is_field_set())
}

#[test]
fn an_interrupt_through_a_field_is_never_lost() {
    Model::threads(2).expect([(true, false)], || {
        let header = Header::new();
        beside_an_interrupt(|me| {
            header.enter(&me.0);
            me.wait_with(|it| header.wait(&it.0, None)) == Err(WaitError::Interrupted)
        })
    });
}

#[test]
fn an_interrupt_through_a_field_is_seen_once() {
    Model::threads(2).expect([(0, true), (1, false)], || {
        beside_an_interrupt(|me| {
            let taken = me.take_field();
            let slept = me.sleep_with(Duration::from_secs(1), |it, left| it.0.sleep(left));
            u8::from(taken) + u8::from(slept.is_err())
        })
    });
}
