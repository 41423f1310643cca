//! What a model costs. The search takes at most twice as many executions as there are distinct
//! orders, and loom at most three times as many through jmm as on its own types.
//!
//! `--nocapture` prints the table of `docs/model-checking.md`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use jmm::{Monitor, MonitorGuardMut};

use super::sync::{Condvar, Mutex, MutexGuard};

/// A lock with one condition, round a number and the names of its holders so far.
trait Lock: Default + Send + Sync + 'static {
    type Guard<'a>: std::ops::DerefMut<Target = (u8, Vec<usize>)>;
    fn raw_lock(&self) -> Self::Guard<'_>;
    fn wait<'a>(&self, guard: Self::Guard<'a>) -> Self::Guard<'a>;
    fn notify_all(&self, guard: &Self::Guard<'_>);

    fn lock(&self, me: usize) -> Self::Guard<'_> {
        let mut guard = self.raw_lock();
        guard.1.push(me);
        guard
    }

    /// Waits for the number to be `from`, and makes it `to`.
    fn change(&self, me: usize, from: u8, to: u8) {
        let mut guard = self.lock(me);
        while guard.0 != from {
            guard = self.wait(guard);
            guard.1.push(me);
        }
        guard.0 = to;
        self.notify_all(&guard);
    }
}

type Checkers = (Mutex<(u8, Vec<usize>)>, Condvar);
type Jmms = Monitor<RefCell<(u8, Vec<usize>)>>;

impl Lock for Checkers {
    type Guard<'a> = MutexGuard<'a, (u8, Vec<usize>)>;

    fn raw_lock(&self) -> Self::Guard<'_> {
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
    type Guard<'a> = MonitorGuardMut<'a, (u8, Vec<usize>)>;

    fn raw_lock(&self) -> Self::Guard<'_> {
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

const CHECKERS_SPAWN: Spawn = |body| {
    let thread = super::thread::spawn(body);
    Box::new(|| thread.join().unwrap())
};
const JMMS_SPAWN: Spawn = |body| {
    let thread = jmm::thread::spawn(body);
    Box::new(|| thread.join().unwrap())
};

/// Runs `body` on the main thread, as number 0, and on the others. Returns how often it ran,
/// repeats included, and in how many distinct orders the locks were held.
fn cost<L: Lock>(spawn: Spawn, threads: usize, body: fn(&[L], usize)) -> (usize, usize) {
    let (seen, start) = (Arc::new(std::sync::Mutex::new(Vec::new())), Instant::now());
    let record = Arc::clone(&seen);
    super::model(move || {
        let locks = Arc::new(Vec::from_iter((0..threads).map(|_| L::default())));
        let start = |number| {
            let locks = Arc::clone(&locks);
            spawn(Box::new(move || body(&locks, number)))
        };
        let joins: Vec<_> = (1..threads).map(start).collect();
        body(&locks, 0);
        joins.into_iter().for_each(|join| join());
        let order = Vec::from_iter(locks.iter().map(|lock| lock.raw_lock().1.clone()));
        record.lock().unwrap().push(order);
    });
    let seen = seen.lock().unwrap();
    let orders = BTreeSet::from_iter(seen.iter()).len();
    print!(" {} in {:.3} s, {orders} orders |", seen.len(), start.elapsed().as_secs_f64());
    (seen.len(), orders)
}

macro_rules! programs {
    ($($(#[$meta:meta])* $name:ident: $threads:literal, $orders:literal, |$locks:pat_param, $me:pat_param| $body:expr;)*) => {$(
        #[test]
        $(#[$meta])*
        fn $name() {
            fn body<L: Lock>($locks: &[L], $me: usize) {
                $body
            }
            print!("| {} | {} |", stringify!($name), $threads);
            let limit = match cfg!(loom) {
                true => 3 * cost::<Checkers>(CHECKERS_SPAWN, $threads, body).0,
                false => 2 * $orders,
            };
            for spawn in [CHECKERS_SPAWN, JMMS_SPAWN] {
                let (executions, orders) = cost::<Jmms>(spawn, $threads, body);
                assert_eq!(orders, $orders);
                assert!(executions <= limit, "{executions} executions, against {limit}");
            }
            println!();
        }
    )*};
}

programs! {
    two_threads_lock_once: 2, 2, |locks, me| drop(locks[0].lock(me));
    four_threads_lock_once: 4, 24, |locks, me| drop(locks[0].lock(me));
    three_threads_lock_twice: 3, 90, |locks, me| (0..2).for_each(|_| drop(locks[0].lock(me)));
    three_threads_have_a_lock_each: 3, 1, |locks, me| drop(locks[me].lock(me));
    #[cfg(shuttle)]
    eight_threads_have_a_lock_each: 8, 1, |locks, me| drop(locks[me].lock(me));
    a_wait_and_its_notification: 2, 2, |locks, me| locks[0].change(me, 1 - me as u8, 2 - me as u8);
    three_threads_take_turns: 3, 10, |locks, me| locks[0].change(me, 2 - me as u8, 3 - me as u8);
    philosophers_with_ordered_locks: 3, 6, |forks, me| {
        let (left, right) = (me, (me + 1) % 3);
        let _first = forks[left.min(right)].lock(me);
        let _second = forks[left.max(right)].lock(me);
    };
    one_slot_buffer_with_two_consumers: 3, 40, |locks, me| match me {
        0 => (0..2).for_each(|_| locks[0].change(me, 0, 1)),
        _ => locks[0].change(me, 1, 0),
    };
}
