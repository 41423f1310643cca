//! A context that is current, and a start that is undone.

use jmm::raw::{Context, Header, Starting};
use jmm::thread::Thread;
use jmm::{Interrupted, Monitor};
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
