//! Code that uses shuttle's own locks, channels, atomics and tasks beside jmm's is judged rightly.

use shuttle::sync::atomic::{AtomicBool, Ordering::SeqCst};
use shuttle::sync::{Condvar, Mutex, RwLock, mpsc};
use shuttle::thread;

use jmm::{Monitor, Volatile};
use loom_tests::{Data, race};

use super::wrong::assert_reported;
use super::{Arc, outcomes, sample};

/// What `receive` reads of plain data that is written before `send`.
fn pass<S: Send + Sync + 'static>(shared: S, send: fn(&S), receive: fn(&S) -> bool) -> Option<u8> {
    let write = move |(shared, data): &(S, Data<u8>)| (data.set(42), send(shared));
    race((shared, Data::new(0)), |(shared, data)| receive(shared).then(|| data.get()), write).0
}

#[track_caller]
fn assert_passes(expected: &[Option<u8>], body: fn() -> Option<u8>) {
    assert_eq!(outcomes(body), expected);
    sample(move || assert_ne!(body(), Some(0)));
}

#[test]
fn its_locks_and_atomics_give_their_edges_in_each_order() {
    const EITHER: &[Option<u8>] = &[None, Some(42)];
    assert_passes(EITHER, || {
        pass(Mutex::new(false), |it| *it.lock().unwrap() = true, |it| *it.lock().unwrap())
    });
    assert_passes(EITHER, || {
        pass(RwLock::new(false), |it| *it.write().unwrap() = true, |it| *it.read().unwrap())
    });
    assert_passes(EITHER, || {
        pass(AtomicBool::new(false), |it| it.store(true, SeqCst), |it| it.load(SeqCst))
    });
}

#[test]
fn its_blocking_calls_give_their_edges() {
    assert_passes(&[Some(42)], || {
        let (sender, receiver) = mpsc::sync_channel(1);
        let shared = (sender, std::sync::Mutex::new(receiver));
        pass(shared, |it| it.0.send(true).unwrap(), |it| it.1.lock().unwrap().recv().unwrap())
    });
    assert_passes(&[Some(42)], || {
        pass(
            (Mutex::new(false), Condvar::new()),
            |it| (*it.0.lock().unwrap() = true, it.1.notify_one()).1,
            |it| *it.1.wait_while(it.0.lock().unwrap(), |is_sent| !*is_sent).unwrap(),
        )
    });
    assert_passes(&[Some(42)], || {
        let wait = |it: &AtomicBool| {
            while !it.load(SeqCst) {
                thread::yield_now();
            }
            true
        };
        pass(AtomicBool::new(false), |it| it.store(true, SeqCst), wait)
    });
}

#[test]
fn two_of_its_locks_order_nothing() {
    assert_reported("data race", || {
        let locks = [Mutex::new(()), Mutex::new(())];
        pass(locks, |it| drop(it[0].lock()), |it| it[1].lock().is_ok());
    });
}

#[test]
fn its_atomics_and_volatiles_fall_in_one_order() {
    let store_buffering = || {
        race(
            (Volatile::new(false), AtomicBool::new(false)),
            |(ours, theirs)| (ours.store(true), theirs.load(SeqCst)).1,
            |(ours, theirs)| (theirs.store(true, SeqCst), ours.load()).1,
        )
    };
    assert_eq!(outcomes(store_buffering), [(false, true), (true, false), (true, true)]);
}

#[test]
fn a_deadlock_between_its_lock_and_a_monitor_is_found() {
    assert_reported("deadlock", || {
        race(
            (Monitor::new(()), Mutex::new(())),
            |(ours, theirs)| drop((ours.lock(), theirs.lock())),
            |(ours, theirs)| drop((theirs.lock(), ours.lock())),
        );
    });
}

#[test]
fn its_tasks_race_as_threads_do() {
    let count = || {
        let count = Arc::new(Volatile::new(0));
        let add = |count: Arc<Volatile<u8>>| async move {
            let seen = count.load();
            shuttle::future::yield_now().await;
            count.store(seen + 1);
        };
        let tasks = [(); 2].map(|()| shuttle::future::spawn(add(Arc::clone(&count))));
        tasks.into_iter().for_each(|task| shuttle::future::block_on(task).unwrap());
        count.load()
    };
    assert_eq!(outcomes(count), [1, 2]);
}
