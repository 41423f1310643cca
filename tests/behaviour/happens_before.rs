//! The happens-before rules (JLS 17.4.5) on real threads.
//!
//! Each test passes a plain field along one edge and nothing else, so ThreadSanitizer reports an
//! edge that is missing even where the processor hides it.

use std::sync::Arc;
use std::time::Duration;

use jmm::thread::{self, State, Thread};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, VolatileArc};

use crate::every_lock::{Actor, Lock, on_every_lock};
use crate::support::{Plain, until};

/// A field that one thread writes and another then reads.
#[derive(Clone, Default)]
struct Message(Arc<Plain>);

impl Message {
    fn write(&self) {
        // SAFETY: every test writes before its edge and reads after it.
        unsafe { self.0.add(42) };
    }

    #[track_caller]
    fn read(&self) {
        // SAFETY: as in `write`.
        assert_eq!(unsafe { self.0.add(0) }, 42);
    }
}

/// Writes a message and calls `send`, while a thread that runs already calls `receive` and reads.
fn pass(send: impl FnOnce(&Thread), receive: impl FnOnce() + Send + 'static) {
    let message = Message::default();
    let copy = message.clone();
    let reader = thread::spawn(move || {
        receive();
        copy.read();
    });
    message.write();
    send(reader.thread());
    reader.join().unwrap();
}

/// Has a thread write a message and end, and reads it after `await_end`.
fn pass_by_ending(await_end: impl FnOnce(&Thread)) {
    let message = Message::default();
    let copy = message.clone();
    let writer = thread::spawn(move || copy.write());
    await_end(writer.thread());
    message.read();
}

#[test]
fn thread_sees_its_own_writes_in_program_order() {
    let field = Volatile::new(0);
    for value in 1..100 {
        field.store_with(value, WriteMode::Plain);
        assert_eq!(field.load_with(ReadMode::Plain), value);
    }
}

#[test]
fn unlock_happens_before_the_next_lock() {
    fn check(lock: Lock, owner: &mut Actor, take: fn(&mut Actor)) {
        let receive = move || {
            let mut reader = lock.actor();
            take(&mut reader);
            reader.exit().unwrap();
        };
        pass(|_| owner.exit().unwrap(), receive);
    }
    on_every_lock(|lock, owner| check(lock, owner, Actor::enter));
    on_every_lock(|lock, owner| check(lock, owner, |me| until("it is free", || me.try_enter())));
}

#[test]
fn notifiers_unlock_happens_before_the_return_from_wait() {
    on_every_lock(|lock, waiter| {
        let message = Message::default();
        let copy = message.clone();
        let notifier = lock.spawn(move |notifier| {
            notifier.enter();
            notifier.notify().unwrap();
            copy.write();
        });
        waiter.wait().unwrap();
        message.read();
        notifier.join();
    });
}

#[test]
fn volatile_write_happens_before_a_later_read() {
    static FLAG: Volatile<bool> = Volatile::new(false);
    static REFERENCE: VolatileArc<u8> = VolatileArc::null();
    pass(|_| FLAG.store(true), || until("the flag is set", || FLAG.load()));
    pass(
        |_| REFERENCE.store(Some(Arc::new(1))),
        || until("the reference is set", || REFERENCE.load().is_some()),
    );
}

#[test]
fn start_happens_before_the_threads_first_action() {
    let message = Message::default();
    message.write();
    thread::spawn(move || message.read()).join().unwrap();
}

#[test]
fn interrupt_happens_before_each_way_of_detecting_it() {
    let detections: [fn(); 5] = [
        || until("the flag is set", thread::interrupted),
        || until("the flag is set", || thread::current().is_interrupted()),
        || assert!(thread::sleep(Duration::MAX).is_err()),
        || assert!(thread::join(&thread::current()).is_err()),
        || assert!(Monitor::new(()).lock().wait().is_err()),
    ];
    for detect in detections {
        pass(Thread::interrupt, detect);
    }
}

#[test]
fn unpark_happens_before_the_return_from_park() {
    pass(Thread::unpark, thread::park);
}

#[test]
fn termination_happens_before_each_way_of_detecting_it() {
    pass_by_ending(|writer| thread::join(writer).unwrap());
    pass_by_ending(|writer| until("it has ended", || !writer.is_alive()));
    pass_by_ending(|writer| until("it has ended", || writer.state() == State::Terminated));
}

#[test]
fn happens_before_is_transitive_across_kinds_of_edge() {
    static FLAG: Volatile<bool> = Volatile::new(false);
    let relay = thread::spawn(|| {
        until("the flag is set", thread::interrupted);
        FLAG.store(true);
    });
    let last_relay = thread::spawn(|| until("the flag is set", || FLAG.load()));
    pass(|_| relay.thread().interrupt(), || last_relay.join().unwrap());
}
