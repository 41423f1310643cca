//! Locks and the end of a thread.

use std::cell::{Cell, RefCell};
use std::sync::mpsc;
use std::time::Duration;

use jmm::raw::{Context, Header, NotOwner};
use jmm::thread::{self, State};
use jmm::{LockState, Monitor, MonitorGuard};

use crate::support::{bias, has_bias, held_in, held_states, relock_until_biased};

#[test]
fn locks_of_an_ended_context_stay_held_and_nobody_inherits_them() {
    for state in held_states() {
        let header = held_in(state, &Context::new());
        for later in [(); 64].map(|()| Context::new()) {
            assert!(!header.is_held_by(&later) && !header.try_enter(&later));
            assert_eq!(header.exit(&later), Err(NotOwner));
        }
    }
}

#[test]
fn forgotten_guard_of_an_ended_thread_is_inherited_by_nobody() {
    static MONITOR: Monitor<()> = Monitor::new(());
    thread::spawn(|| std::mem::forget(MONITOR.lock())).join().unwrap();
    for _ in 0..8 {
        let later = thread::spawn(|| MONITOR.is_held() || MONITOR.try_lock().is_some());
        assert!(!later.join().unwrap());
    }
}

#[test]
fn lock_that_is_biased_to_an_ended_thread_is_free() {
    if !has_bias() {
        return;
    }
    let header = Header::new();
    bias(&header, &Context::new());
    let later = [(); 8].map(|()| Context::new());
    assert!(later.iter().all(|cx| !header.is_held_by(cx)));
    assert_eq!(later.iter().filter(|cx| header.try_enter(cx)).count(), 1);
}

struct OnDrop(Option<Box<dyn FnOnce()>>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|action| action());
    }
}

/// Runs `body` on a new thread, and what it returns in a thread-local destructor there. Does so
/// with the destructor registered before the crate's own and after, since either may run first.
fn in_a_destructor<T: Send + 'static>(body: fn() -> Box<dyn FnOnce() -> T>) -> [T; 2] {
    thread_local!(static AT_END: RefCell<OnDrop> = const { RefCell::new(OnDrop(None)) });
    [true, false].map(|register_first| {
        let (send, receive) = mpsc::channel();
        let os = std::thread::spawn(move || {
            if register_first {
                AT_END.with(|_| ());
            }
            let action = body();
            AT_END
                .with_borrow_mut(|it| it.0 = Some(Box::new(move || send.send(action()).unwrap())));
        });
        os.join().unwrap();
        receive.recv().unwrap()
    })
}

/// Uses every call of `monitor`, and returns whether all did as they should.
fn works(monitor: &Monitor<Cell<u32>>) -> bool {
    let (outer, inner) = (monitor.lock(), monitor.try_lock().unwrap());
    inner.notify_all();
    let timed_out = inner.wait_timeout(Duration::ZERO).unwrap().timed_out();
    drop(inner);
    outer.set(outer.get() + 1);
    timed_out && thread::sleep(Duration::ZERO).is_ok() && monitor.is_held()
}

#[test]
fn destructor_can_lock_on_a_thread_that_has_locked_before() {
    static MONITOR: Monitor<Cell<u32>> = Monitor::new(Cell::new(0));
    let worked = in_a_destructor(|| {
        drop(MONITOR.lock());
        Box::new(|| works(&MONITOR) && works(&MONITOR) && !MONITOR.is_held())
    });
    assert_eq!(worked, [true; 2]);
    assert_eq!(MONITOR.try_lock().unwrap().get(), 4);
}

#[test]
fn destructor_can_be_the_first_to_lock_on_its_thread() {
    let ends = in_a_destructor(|| Box::new(|| (works(&Monitor::default()), thread::current())));
    assert!(ends.iter().all(|(worked, thread)| *worked && thread.state() == State::Terminated));
}

#[test]
fn guard_kept_until_a_destructor_still_holds_its_lock_and_then_releases_it() {
    static MONITOR: Monitor<Cell<u32>> = Monitor::new(Cell::new(0));
    let worked = in_a_destructor(|| {
        if has_bias() {
            relock_until_biased(|| {
                drop(MONITOR.lock());
                MONITOR.state()
            });
        }
        let kept: MonitorGuard<'static, _> = MONITOR.lock();
        Box::new(move || {
            let inherited = thread::spawn(|| MONITOR.try_lock().is_some()).join().unwrap();
            let worked = MONITOR.is_held() && works(&MONITOR);
            drop(kept);
            worked && !inherited && !MONITOR.is_held()
        })
    });
    assert_eq!(worked, [true; 2]);
    assert_eq!(MONITOR.state(), LockState::Unlocked);
}
