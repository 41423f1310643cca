//! Each program takes at most three times as many executions through jmm as on loom's own types.
//!
//! `--nocapture` prints the table of `docs/model-checking.md`.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jmm::{Monitor, MonitorGuardMut};
use loom::sync::{Condvar, Mutex, MutexGuard};

/// A number behind a lock with one condition.
trait Lock: Default + Send + Sync + 'static {
    type Guard<'a>: std::ops::DerefMut<Target = u8>;
    fn lock(&self) -> Self::Guard<'_>;
    fn wait<'a>(&self, guard: Self::Guard<'a>) -> Self::Guard<'a>;
    fn notify_all(&self, guard: &Self::Guard<'_>);

    /// Waits for the number to be `from`, and makes it `to`.
    fn change(&self, from: u8, to: u8) {
        let mut guard = self.lock();
        while *guard != from {
            guard = self.wait(guard);
        }
        *guard = to;
        self.notify_all(&guard);
    }
}

type Looms = (Mutex<u8>, Condvar);
type Jmms = Monitor<RefCell<u8>>;

impl Lock for Looms {
    type Guard<'a> = MutexGuard<'a, u8>;

    fn lock(&self) -> Self::Guard<'_> {
        self.0.lock().unwrap()
    }

    fn wait<'a>(&self, guard: Self::Guard<'a>) -> Self::Guard<'a> {
        self.1.wait(guard).unwrap()
    }

    fn notify_all(&self, _: &Self::Guard<'_>) {
        self.1.notify_all();
    }
}

impl Lock for Jmms {
    type Guard<'a> = MonitorGuardMut<'a, u8>;

    fn lock(&self) -> Self::Guard<'_> {
        self.lock_mut()
    }

    fn wait<'a>(&self, mut guard: Self::Guard<'a>) -> Self::Guard<'a> {
        guard.wait().unwrap();
        guard
    }

    fn notify_all(&self, guard: &Self::Guard<'_>) {
        guard.notify_all();
    }
}

/// Starts a thread, and returns the call that joins it.
type Spawn = fn(Box<dyn FnOnce() + Send>) -> Box<dyn FnOnce()>;

const LOOMS_SPAWN: Spawn = |body| {
    let thread = loom::thread::spawn(body);
    Box::new(|| thread.join().unwrap())
};
const JMMS_SPAWN: Spawn = |body| {
    let thread = jmm::thread::spawn(body);
    Box::new(|| thread.join().unwrap())
};

/// Runs `body` on the main thread, as number 0, and on the others.
fn executions<L: Lock>(spawn: Spawn, threads: usize, body: fn(&[L; 3], usize)) -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&count);
    loom::model(move || {
        counter.fetch_add(1, Relaxed);
        let locks = Arc::new(<[L; 3]>::default());
        let start = |number| {
            let locks = Arc::clone(&locks);
            spawn(Box::new(move || body(&locks, number)))
        };
        let joins: Vec<_> = (1..threads).map(start).collect();
        body(&locks, 0);
        joins.into_iter().for_each(|join| join());
    });
    count.load(Relaxed)
}

macro_rules! programs {
    ($($name:ident: $threads:literal, |$locks:pat_param, $me:pat_param| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            fn body<L: Lock>($locks: &[L; 3], $me: usize) {
                $body
            }
            let own = executions::<Looms>(LOOMS_SPAWN, $threads, body);
            let ours = [LOOMS_SPAWN, JMMS_SPAWN].map(|spawn| executions::<Jmms>(spawn, $threads, body));
            println!("| {} | {} | {own} | {} | {} |", stringify!($name), $threads, ours[0], ours[1]);
            assert!(ours.iter().all(|&count| count <= 3 * own), "{ours:?} against {own}");
        }
    )*};
}

programs! {
    two_threads_lock_once: 2, |[lock, ..], _| *lock.lock() += 1;
    four_threads_lock_once: 4, |[lock, ..], _| *lock.lock() += 1;
    three_threads_lock_twice: 3, |[lock, ..], _| (0..2).for_each(|_| *lock.lock() += 1);
    three_threads_have_a_lock_each: 3, |locks, me| *locks[me].lock() += 1;
    a_wait_and_its_notification: 2, |[lock, ..], me| lock.change(1 - me as u8, 2 - me as u8);
    three_threads_take_turns: 3, |[lock, ..], me| lock.change(2 - me as u8, 3 - me as u8);
    philosophers_with_ordered_locks: 3, |forks, me| {
        let (left, right) = (me, (me + 1) % 3);
        let _first = forks[left.min(right)].lock();
        let _second = forks[left.max(right)].lock();
    };
    one_slot_buffer_with_two_consumers: 3, |[slot, ..], me| match me {
        0 => (0..2).for_each(|_| slot.change(0, 1)),
        _ => slot.change(1, 0),
    };
}
