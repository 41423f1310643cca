use std::time::Duration;

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::sync::mpsc::{self, RecvTimeoutError, SendError, TryRecvError};
use loom::sync::{Barrier, LazyLock, Notify, Once, OnceLock};
use loom::thread;

use crate::{Plain, both, fails, outcomes, panic_with, passes};

static_assertions::assert_impl_all!(mpsc::Sender<std::cell::Cell<u8>>: Send, Sync);
static_assertions::assert_not_impl_any!(mpsc::Receiver<u8>: Sync);
static_assertions::assert_not_impl_any!(OnceLock<std::cell::Cell<u8>>: Sync);

#[test]
fn messages_come_in_each_order_that_keeps_each_senders() {
    let orders = outcomes(|| {
        let (first, receiver) = mpsc::channel();
        let second = first.clone();
        thread::spawn(move || (1..=2).for_each(|number| first.send(number).unwrap()));
        thread::spawn(move || second.send(3).unwrap());
        receiver.iter().collect::<Vec<u8>>()
    });
    assert_eq!(orders, [[1, 2, 3], [1, 3, 2], [3, 1, 2]]);
}

fn receive_after(writes_first: bool) {
    let ((sender, receiver), data) = (mpsc::channel(), Plain::default());
    let send = || {
        writes_first.then(|| data.set(1));
        sender.send(()).unwrap();
        (!writes_first).then(|| data.set(1));
    };
    both(send, || receiver.recv().map(|()| data.get()).unwrap());
}

#[test]
fn a_message_carries_only_what_came_before_it() {
    passes(|| receive_after(true));
    fails("data race", || receive_after(false));
}

#[test]
fn a_receiver_that_does_not_wait_sees_each_state() {
    let tried = outcomes(|| {
        let (sender, receiver) = mpsc::channel::<()>();
        thread::spawn(|| drop(sender));
        receiver.try_recv() == Err(TryRecvError::Empty)
    });
    assert_eq!(tried, [false, true]);
    let timed = outcomes(|| {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(1));
        let result = receiver.recv_timeout(Duration::from_secs(1));
        assert_ne!(result, Err(RecvTimeoutError::Disconnected));
        result.ok()
    });
    assert_eq!(timed, [None, Some(1)]);
}

#[test]
fn a_send_fails_once_the_receiver_has_gone() {
    let refused = outcomes(|| {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(|| drop(receiver));
        sender.send(loom::sync::Arc::new(1)).err().map(|SendError(message)| *message)
    });
    assert_eq!(refused, [None, Some(1)]);
}

#[test]
fn a_receiver_with_an_idle_sender_deadlocks() {
    fails("deadlock", || {
        let (_sender, receiver) = mpsc::channel::<()>();
        _ = receiver.recv();
    });
}

#[test]
fn a_barrier_orders_each_round_and_has_one_leader() {
    let leaders = outcomes(|| {
        let (barrier, data) = (Barrier::new(2), [Plain::default(), Plain::default()]);
        let side = |me: usize| {
            data[me].set(1);
            let is_leader = barrier.wait().is_leader();
            assert_eq!(data[1 - me].get(), 1);
            barrier.wait();
            data[me].set(2);
            is_leader
        };
        both(|| side(0), || side(1))
    });
    assert_eq!(leaders, [(false, true), (true, false)]);
    fails("deadlock", || _ = Barrier::new(2).wait());
}

#[test]
fn a_notify_may_wake_for_no_reason() {
    let seen = outcomes(|| {
        let (notify, flag) = (Notify::new(), AtomicBool::new(false));
        let give = || {
            flag.store(true, Relaxed);
            notify.notify();
        };
        let take = || {
            notify.wait();
            flag.load(Relaxed)
        };
        both(give, take).1
    });
    assert_eq!(seen, [false, true]);
}

#[test]
fn either_thread_may_initialise_and_both_see_it() {
    let seen = outcomes(|| {
        let (lock, data) = (OnceLock::new(), Plain::default());
        let side = |number| {
            lock.get_or_init(|| data.set(number));
            data.get()
        };
        both(|| side(1), || side(2))
    });
    assert_eq!(seen, [(1, 1), (2, 2)]);
}

#[test]
fn a_look_at_a_once_lock_may_be_stale() {
    let seen = outcomes(|| {
        let (lock, flag) = (OnceLock::new(), AtomicBool::new(false));
        let set = || {
            lock.set(1).unwrap();
            flag.store(true, Relaxed);
        };
        both(set, || (flag.load(Relaxed), lock.get().copied())).1
    });
    assert_eq!(seen, [(false, None), (false, Some(1)), (true, None), (true, Some(1))]);
}

#[test]
fn a_once_lock_can_be_tried_again_and_emptied() {
    passes(|| {
        let mut lock = OnceLock::new();
        std::panic::catch_unwind(|| lock.get_or_init(|| panic!("on purpose"))).unwrap_err();
        assert_eq!((lock.set(1), lock.set(2)), (Ok(()), Err(2)));
        assert_eq!((lock.take(), lock.get()), (Some(1), None));
        panic_with(lock);
    });
}

#[test]
fn once_and_lazy_lock_run_once() {
    passes(|| {
        let (once, runs) = (Once::new(), Plain::default());
        let run = || runs.set(runs.get() + 1);
        both(|| once.call_once(run), || once.call_once(run));
        let lazy = LazyLock::new(run);
        both(|| *lazy, || *lazy);
        assert_eq!((runs.get(), once.is_completed()), (2, true));
    });
}

#[test]
fn a_try_may_miss_a_disconnection_that_nothing_orders_before_it() {
    use loom::sync::atomic::{AtomicBool, Ordering};
    let is_empty_after = |store: Ordering| {
        outcomes(move || {
            let (sender, receiver) = mpsc::channel::<()>();
            let has_left = AtomicBool::new(false);
            let leave = || {
                drop(sender);
                has_left.store(true, store);
            };
            let look = || {
                has_left.load(Ordering::Acquire)
                    && receiver.try_recv() == Err(mpsc::TryRecvError::Empty)
            };
            both(leave, look).1
        })
    };
    assert_eq!(is_empty_after(Ordering::Relaxed), [false, true]);
    assert_eq!(is_empty_after(Ordering::Release), [false]);
}
