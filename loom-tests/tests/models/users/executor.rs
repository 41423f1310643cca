//! A worked example: Java's `ThreadPoolExecutor`, cut down and ported, with seven bugs to plant.
//!
//! It has a bounded queue and futures, and shuts down by interrupt. Each test runs it with no bound.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jmm::model::{Timeouts, configure};
use jmm::thread::{self, JoinHandle};
use jmm::volatile::WriteMode;
use jmm::{Interrupted, Monitor, Volatile};

use super::model;
use super::wrong::assert_reported;

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    None,
    IfForWhile,
    NotifyForNotifyAll,
    LockOrderInversion,
    CheckThenAct,
    SwallowedInterrupt,
    LazySetUnlock,
    MissingNotify,
}

const CAPACITY: usize = 1;

/// A `FutureTask`, whose work is to double a number.
struct Task {
    input: u32,
    result: Monitor<RefCell<Option<u32>>>,
}

struct Executor {
    bug: Bug,
    queue: Monitor<RefCell<VecDeque<Arc<Task>>>>,
    /// Java's `mainLock`, around the count of finished tasks. It is taken before the queue's lock.
    completed: Monitor<RefCell<usize>>,
}

impl Executor {
    fn start(bug: Bug, workers: usize) -> (Arc<Self>, Vec<JoinHandle<()>>) {
        let pool = Arc::new(Self { bug, queue: Monitor::default(), completed: Monitor::default() });
        let start = |number| {
            let pool = Arc::clone(&pool);
            let builder = thread::Builder::new().name(format!("worker-{number}"));
            builder.spawn(move || pool.work()).unwrap()
        };
        let workers = (1..=workers).map(start).collect();
        (pool, workers)
    }

    fn submit(&self, input: u32) -> Result<Arc<Task>, Interrupted> {
        let task = Arc::new(Task { input, result: Monitor::default() });
        let mut queue = self.queue.lock_mut();
        queue.wait_while(|queue| queue.len() == CAPACITY)?;
        if self.bug == Bug::CheckThenAct {
            drop(queue);
            queue = self.queue.lock_mut();
        }
        queue.push_back(Arc::clone(&task));
        assert!(queue.len() <= CAPACITY, "the queue overflowed");
        if self.bug == Bug::NotifyForNotifyAll {
            queue.notify()
        } else {
            queue.notify_all()
        }
        Ok(task)
    }

    fn take(&self) -> Result<Arc<Task>, Interrupted> {
        let mut queue = self.queue.lock_mut();
        if self.bug != Bug::IfForWhile {
            queue.wait_while(|queue| queue.is_empty())?;
        } else if queue.is_empty() {
            queue.wait()?;
        }
        if self.bug == Bug::LockOrderInversion {
            drop(self.completed.lock_mut());
        }
        if self.bug == Bug::NotifyForNotifyAll {
            queue.notify()
        } else {
            queue.notify_all()
        }
        Ok(queue.pop_front().expect("the queue was empty"))
    }

    fn work(&self) {
        loop {
            match self.take() {
                Ok(task) => self.run(&task),
                Err(Interrupted) if self.bug == Bug::SwallowedInterrupt => {}
                Err(Interrupted) => return,
            }
        }
    }

    fn run(&self, task: &Task) {
        let mut result = task.result.lock_mut();
        *result = Some(2 * task.input);
        if self.bug != Bug::MissingNotify {
            result.notify_all();
        }
    }

    fn get(&self, task: &Task) -> Result<u32, Interrupted> {
        let mut result = task.result.lock_mut();
        while result.is_none() {
            result.wait_timeout(Duration::from_secs(1))?;
        }
        let value = result.unwrap();
        drop(result);
        *self.completed.lock_mut() += 1;
        Ok(value)
    }

    /// Java's `getTaskCount`.
    fn task_count(&self) -> usize {
        let completed = self.completed.lock_mut();
        *completed + self.queue.lock_mut().len()
    }

    fn shut_down(workers: Vec<JoinHandle<()>>) {
        workers.iter().for_each(|worker| worker.thread().interrupt());
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    }
}

/// The lock that Java's `Worker` is, made of a volatile and `park`. One thread at most waits for it.
struct WorkerLock {
    bug: Bug,
    locked: Volatile<bool>,
    wanted: Volatile<bool>,
}

impl WorkerLock {
    fn lock(&self) {
        self.wanted.store(true);
        while self.locked.compare_exchange(false, true).is_err() {
            thread::park();
        }
    }

    fn unlock(&self, waiter: &thread::Thread) {
        let lazy = self.bug == Bug::LazySetUnlock;
        self.locked.store_with(false, if lazy { WriteMode::Release } else { WriteMode::Volatile });
        if self.wanted.load() {
            waiter.unpark();
        }
    }
}

/// A client submits a task, asks for the count, and gets the result.
fn one_of_each(bug: Bug) {
    configure(|settings| settings.timeouts = Timeouts::Never);
    let (pool, workers) = Executor::start(bug, 1);
    let task = pool.submit(21).unwrap();
    assert!(pool.task_count() <= 1);
    assert_eq!(pool.get(&task), Ok(42));
    Executor::shut_down(workers);
}

/// Two workers compete for a task, and with the shutdown.
fn two_workers(bug: Bug) {
    let (pool, workers) = Executor::start(bug, 2);
    pool.submit(21).unwrap();
    Executor::shut_down(workers);
}

/// Two clients share a worker, and its queue fills.
fn two_clients(bug: Bug) {
    configure(|settings| (settings.timeouts, settings.notify_any) = (Timeouts::Never, true));
    let (pool, workers) = Executor::start(bug, 1);
    thread::scope(|scope| {
        scope.spawn(|| pool.submit(1).unwrap());
        pool.submit(2).unwrap();
        pool.submit(3).unwrap();
    });
    Executor::shut_down(workers);
}

/// A shutdown waits for a busy worker's lock.
fn busy_worker(bug: Bug) {
    let lock = WorkerLock { bug, locked: Volatile::new(true), wanted: Volatile::new(false) };
    let main = thread::current();
    thread::scope(|scope| {
        scope.spawn(|| lock.unlock(&main));
        lock.lock();
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn the_right_version_passes() {
    model(|| one_of_each(Bug::None));
    model(|| two_workers(Bug::None));
    model(|| two_clients(Bug::None));
    model(|| busy_worker(Bug::None));
}

/// Two clients share two workers, through every call.
#[cfg(shuttle)]
fn everything(bug: Bug) {
    configure(|settings| (settings.timeouts, settings.notify_any) = (Timeouts::Never, true));
    let (pool, workers) = Executor::start(bug, 2);
    thread::scope(|scope| {
        scope.spawn(|| pool.submit(1).unwrap());
        let task = pool.submit(21).unwrap();
        assert!(pool.task_count() <= 2);
        assert_eq!(pool.get(&task), Ok(42));
    });
    Executor::shut_down(workers);
}

#[cfg(shuttle)]
#[test]
fn the_right_version_passes_as_one_scenario() {
    println!("{} executions", jmm::model::check(|| everything(Bug::None)));
}

#[cfg(shuttle)]
#[test]
fn that_scenario_shows_each_bug_of_the_pool() {
    assert_reported("the queue was empty", || everything(Bug::IfForWhile));
    assert_reported("deadlock", || everything(Bug::NotifyForNotifyAll));
    assert_reported("deadlock", || everything(Bug::LockOrderInversion));
    assert_reported("the queue overflowed", || everything(Bug::CheckThenAct));
    assert_reported("deadlock", || everything(Bug::SwallowedInterrupt));
    assert_reported("deadlock", || everything(Bug::MissingNotify));
}

#[test]
fn if_for_while_is_found() {
    assert_reported("the queue was empty", || two_workers(Bug::IfForWhile));
}

#[test]
fn notify_for_notify_all_is_found() {
    assert_reported("deadlock", || two_clients(Bug::NotifyForNotifyAll));
}

#[test]
fn a_lock_order_inversion_is_found() {
    assert_reported("deadlock", || one_of_each(Bug::LockOrderInversion));
}

#[test]
fn check_then_act_is_found() {
    assert_reported("the queue overflowed", || two_clients(Bug::CheckThenAct));
}

#[test]
fn a_swallowed_interrupt_is_found() {
    assert_reported("deadlock", || one_of_each(Bug::SwallowedInterrupt));
}

#[test]
fn a_lazy_set_unlock_is_found() {
    assert_reported("deadlock", || busy_worker(Bug::LazySetUnlock));
}

#[test]
fn a_missing_notify_behind_a_timed_wait_is_found() {
    assert_reported("deadlock", || one_of_each(Bug::MissingNotify));
}
