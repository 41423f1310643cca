//! The deprecated trait for an interrupt field. `every_way` has the field of a `Context`.

#![allow(deprecated)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use jmm::raw::{Context, Header, WaitError};
use jmm::runtime::{InterruptField, Mutator, World};
use jmm::thread::State;
use jmm::{Interrupted, Volatile};

use crate::support::until_state;

/// The field is in an object that only a root reaches, so a collector can move it.
struct JavaThread {
    cx: Context,
    mutator: Mutator<Arc<Volatile<bool>>>,
}

impl JavaThread {
    fn new(world: &World<Arc<Volatile<bool>>>) -> Self {
        Self { cx: Context::new(), mutator: world.attach_with(Arc::default()).leave() }
    }
}

impl InterruptField for JavaThread {
    fn context(&self) -> &Context {
        &self.cx
    }

    fn is_field_set(&self) -> bool {
        self.mutator.data().load()
    }

    fn take_field(&self) -> bool {
        self.mutator.data().swap(false)
    }
}

#[test]
fn the_field_decides_and_not_the_threads_own_flag() {
    let (mut thread, header) = (JavaThread::new(&World::with_member_data()), Header::new());
    thread.cx.thread().interrupt();
    assert_eq!(thread.sleep_with(Duration::ZERO, |it, left| it.cx.sleep(left)), Ok(()));

    thread.mutator.data().store(true);
    thread.before_blocking();
    thread.cx.park(None);
    assert_eq!(thread.wait_with(|it| header.wait(&it.cx, None)), Err(WaitError::NotOwner));
    header.enter(&thread.cx);
    assert_eq!(thread.wait_with(|it| header.wait(&it.cx, None)), Err(WaitError::Interrupted));
    assert!(!thread.is_field_set());
}

#[test]
fn a_field_that_moves_during_a_wait_interrupts_it() {
    let (world, header) = (World::with_member_data(), Header::new());
    let mut thread = JavaThread::new(&world);
    let handle = thread.cx.thread().clone();
    let interrupter = std::thread::spawn(move || {
        until_state(&handle, State::Waiting);
        world.stop().members().for_each(|root| *root = Arc::new(Volatile::new(true)));
        handle.interrupt();
    });
    header.enter(&thread.cx);
    let waited = thread.wait_with(|it| it.mutator.wait(&mut it.cx, &header, None));
    assert_eq!((waited, thread.is_field_set()), (Err(WaitError::Interrupted), false));
    interrupter.join().unwrap();
}

#[test]
fn a_stale_wake_up_is_no_interrupt_and_a_sleep_goes_on_for_what_is_left() {
    const TIME: Duration = Duration::from_millis(20);
    let (mut thread, header) = (JavaThread::new(&World::with_member_data()), Header::new());
    header.enter(&thread.cx);
    let waited = thread.wait_with(|it| {
        it.cx.thread().interrupt();
        header.wait(&it.cx, None)
    });
    assert_eq!(waited, Ok(()));

    let (start, mut asked) = (Instant::now(), Vec::new());
    let slept: Result<(), Interrupted> = thread.sleep_with(TIME, |it, left| {
        if asked.is_empty() {
            it.cx.sleep(TIME / 4)?;
            it.cx.thread().interrupt();
        }
        asked.push(left);
        it.cx.sleep(left)
    });
    assert!(slept.is_ok() && start.elapsed() >= TIME);
    assert!(matches!(asked[..], [TIME, left] if left <= TIME * 3 / 4), "{asked:?}");
}
