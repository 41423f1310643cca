//! The read-write lock.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use jmm::runtime::{Awaited, ThreadDump};
use jmm::sync::{Condition, CountDownLatch, RwLock, RwLockWriteGuard};
use jmm::thread::{self, JoinHandle, State};
use jmm::{Interrupted, Monitor};

use crate::support::{READS_TO_EACH_TIER, race, until, until_state};
use crate::thread_end::in_a_destructor;

const MOMENT: Duration = Duration::from_millis(5);

type Lock = Arc<RwLock<u32>>;

/// Runs `body` on a lock in each tier, and on one that the thread has no slot left for.
fn in_each_tier(body: impl Fn(&Lock)) {
    jmm::barrier::prepare_heavy();
    for reads in READS_TO_EACH_TIER {
        let lock = Lock::default();
        (0..reads).for_each(|_| drop(lock.read()));
        body(&lock);
    }
    let others = [(); 10].map(RwLock::new);
    let _guards = others.each_ref().map(RwLock::read);
    body(&Lock::default());
}

/// Returns once the new thread has blocked in `body`.
fn blocked<R: Send + 'static>(lock: &Lock, state: State, body: fn(&Lock) -> R) -> JoinHandle<R> {
    let lock = lock.clone();
    let handle = thread::spawn(move || body(&lock));
    until_state(handle.thread(), state);
    handle
}

/// Whether another thread gets a read lock, and after that the write lock.
fn tries_elsewhere(lock: &Lock) -> (bool, bool) {
    (race(1, |_| lock.try_read().is_some())[0], race(1, |_| lock.try_write().is_some())[0])
}

fn panic_of<R>(call: impl FnOnce() -> R) -> String {
    *catch_unwind(AssertUnwindSafe(call)).err().expect("it panics").downcast().unwrap()
}

#[test]
fn readers_share_and_a_writer_excludes() {
    in_each_tier(|lock| {
        let tries = || tries_elsewhere(lock);
        let guard = lock.read();
        assert_eq!(tries(), (true, false));
        drop(guard);
        let guard = lock.write();
        assert_eq!(tries(), (false, false));
        let guard = RwLockWriteGuard::downgrade(guard);
        assert_eq!(tries(), (true, false));
        drop(guard);
        assert_eq!(tries(), (true, true));
    });
}

#[test]
fn only_a_nested_read_passes_a_waiting_writer() {
    in_each_tier(|lock| {
        let outer = lock.read();
        let writer = blocked(lock, State::Waiting, |lock| *lock.write() = 1);
        let reader = blocked(lock, State::Blocked, |lock| *lock.read());
        let nested = Vec::from_iter((0..1000).map(|_| lock.read()));
        drop(outer);
        assert_eq!((*nested[0], *lock.try_read().unwrap()), (0, 0));
        drop(nested);
        assert_eq!((writer.join().unwrap(), reader.join().unwrap()), ((), 1));
    });
}

#[test]
fn downgrade_lets_no_writer_in() {
    in_each_tier(|lock| {
        let guard = lock.write();
        let writer = blocked(lock, State::Blocked, |lock| *lock.write() = 1);
        let guard = RwLockWriteGuard::downgrade(guard);
        until_state(writer.thread(), State::Waiting);
        assert_eq!(*guard, 0);
        drop(guard);
        writer.join().unwrap();
    });
}

#[test]
fn untimed_try_read_passes_a_waiting_writer_and_a_timed_one_does_not() {
    in_each_tier(|lock| {
        let guard = lock.read();
        let writer = blocked(lock, State::Waiting, |lock| *lock.write() = 1);
        let tries = |_| {
            (lock.try_read().map(|it| *it), lock.try_read_for(Duration::ZERO).unwrap().is_some())
        };
        assert_eq!(race(1, tries), [(Some(0), false)]);
        drop(guard);
        writer.join().unwrap();
    });
}

/// Each reader stays until all are in, so the later writer can't come between them.
#[test]
fn queued_readers_get_in_together_before_any_later_writer() {
    const READERS: usize = 8;
    for downgrades in [false, true] {
        in_each_tier(|lock| {
            let all_are_in = CountDownLatch::new(READERS);
            let read = || {
                let guard = lock.read();
                all_are_in.count_down();
                all_are_in.wait().unwrap();
                *guard
            };
            thread::scope(|scope| {
                let guard = lock.write();
                let writer = blocked(lock, State::Blocked, |lock| *lock.write() = 1);
                let readers = [(); READERS].map(|()| scope.spawn(read));
                readers.iter().for_each(|reader| until_state(reader.thread(), State::Blocked));
                if downgrades {
                    let _guard = RwLockWriteGuard::downgrade(guard);
                    all_are_in.wait().unwrap();
                } else {
                    drop(guard);
                    *lock.write() = 2;
                }
                assert_eq!(readers.map(|reader| reader.join().unwrap()), [0; READERS]);
                writer.join().unwrap();
            });
        });
    }
}

#[test]
fn writer_that_gives_up_admits_only_the_readers_ahead_of_the_next() {
    let lock = Lock::default();
    let guard = lock.read();
    let quitter = blocked(&lock, State::Waiting, |lock| lock.write_interruptibly().is_err());
    let early = blocked(&lock, State::Blocked, |lock| *lock.read());
    let writer = blocked(&lock, State::Blocked, |lock| *lock.write() = 1);
    let late = blocked(&lock, State::Blocked, |lock| *lock.read());
    quitter.thread().interrupt();
    assert_eq!((quitter.join().unwrap(), early.join().unwrap()), (true, 0));
    until_state(writer.thread(), State::Waiting);
    drop(guard);
    assert_eq!((writer.join().unwrap(), late.join().unwrap()), ((), 1));
}

#[test]
fn wait_on_a_condition_lets_others_in_and_ends_with_the_write_lock() {
    static CHANGED: Condition = Condition::new();
    in_each_tier(|lock| {
        let waiter = blocked(lock, State::Waiting, |lock| {
            let mut guard = lock.write();
            CHANGED.wait_while(&mut guard, |&value| value == 0).unwrap();
            (*guard, tries_elsewhere(lock))
        });
        assert_eq!(tries_elsewhere(lock), (true, true));
        assert_eq!(waiter.thread().waited_count(), 1);
        let mut guard = lock.write();
        CHANGED.notify(&guard);
        until_state(waiter.thread(), State::Blocked);
        *guard = 7;
        drop(guard);
        assert_eq!(waiter.join().unwrap(), (7, (false, false)));
    });
}

#[test]
fn wait_on_a_condition_that_fails_has_the_write_lock() {
    static CHANGED: Condition = Condition::new();
    let lock = Lock::default();
    let waiter = blocked(&lock, State::Waiting, |lock| {
        let mut guard = lock.write();
        (CHANGED.wait(&mut guard), thread::interrupted(), tries_elsewhere(lock))
    });

    // Neither misuse nor a pending interrupt releases the lock, so the queued writer stays out.
    let other = Lock::default();
    let mut guard = other.write();
    let writer = blocked(&other, State::Blocked, |lock| *lock.write() = 1);
    let reader = blocked(&other, State::Blocked, |lock| *lock.read());
    let misuse = catch_unwind(AssertUnwindSafe(|| CHANGED.wait(&mut guard)));
    thread::current().interrupt();
    assert!(misuse.is_err() && Condition::new().wait(&mut guard).is_err());
    *guard = 2;
    assert!(Condition::new().wait_timeout(&mut guard, MOMENT).unwrap().timed_out());
    assert_eq!((reader.join().unwrap(), tries_elsewhere(&other)), (2, (false, false)));
    drop(guard);
    writer.join().unwrap();

    waiter.thread().interrupt();
    assert_eq!(waiter.join().unwrap(), (Err(Interrupted), false, (false, false)));
}

#[test]
fn call_that_would_wait_for_its_own_thread_panics_or_fails() {
    in_each_tier(|lock| {
        let guard = lock.read();
        assert!(panic_of(|| lock.write()).contains("holds the read lock"));
        assert!(panic_of(|| lock.write_interruptibly()).contains("holds the read lock"));
        assert!(lock.try_write().is_none() && lock.try_write_for(Duration::MAX).unwrap().is_none());
        drop(guard);
        let guard = lock.write();
        assert!(panic_of(|| lock.write()).contains("holds the write lock"));
        assert!(panic_of(|| lock.read()).contains("holds the write lock"));
        assert!(lock.try_write().is_none() && lock.try_write_for(Duration::MAX).unwrap().is_none());
        assert!(lock.try_read().is_none() && lock.try_read_for(Duration::MAX).unwrap().is_none());
        assert_eq!(race(1, |_| lock.try_read().is_none()), [true]);
        drop(guard);
        assert_eq!(race(1, |_| lock.try_write().is_some()), [true]);
    });
}

#[test]
fn interrupted_writer_lets_the_reader_behind_it_in() {
    in_each_tier(|lock| {
        let _guard = lock.read();
        let writer = blocked(lock, State::Waiting, |lock| lock.write_interruptibly().map(drop));
        let quitter = blocked(lock, State::Blocked, |lock| lock.read_interruptibly().map(drop));
        let reader = blocked(lock, State::Blocked, |lock| *lock.read());
        for handle in [quitter, writer] {
            handle.thread().interrupt();
            assert_eq!(handle.join().unwrap(), Err(Interrupted));
        }
        assert_eq!(reader.join().unwrap(), 0);
    });
}

#[test]
fn pending_interrupt_ends_only_an_interruptible_call() {
    let lock = Lock::default();
    let calls: [fn(&Lock) -> bool; 4] = [
        |lock| lock.read_interruptibly().is_err(),
        |lock| lock.write_interruptibly().is_err(),
        |lock| lock.try_read_for(Duration::ZERO).is_err(),
        |lock| lock.try_write_for(Duration::ZERO).is_err(),
    ];
    for call in calls {
        thread::current().interrupt();
        assert_eq!((call(&lock), call(&lock)), (true, false));
    }
    let guard = lock.read();
    let writer = blocked(&lock, State::Waiting, |lock| {
        thread::current().interrupt();
        drop(lock.write());
        thread::interrupted()
    });
    drop(guard);
    assert!(writer.join().unwrap());
}

#[test]
fn timeouts_are_never_early_and_leave_the_lock_as_it_was() {
    in_each_tier(|lock| {
        let times_out = |call: &(dyn Fn() -> bool + Sync)| {
            let start = Instant::now();
            race(1, |_| call())[0] && start.elapsed() >= MOMENT
        };
        let guard = lock.read();
        assert!(times_out(&|| lock.try_write_for(MOMENT).unwrap().is_none()));
        assert_eq!(tries_elsewhere(lock), (true, false));
        drop(guard);
        let _guard = lock.write();
        assert!(times_out(&|| lock.try_write_for(MOMENT).unwrap().is_none()));
        assert!(times_out(&|| lock.try_read_for(MOMENT).unwrap().is_none()));
    });
}

#[test]
fn panic_releases_the_lock_and_poisons_nothing() {
    let lock = RwLock::new(0);
    panic_of(|| panic!("{}", lock.write()));
    panic_of(|| panic!("{}", lock.read()));
    assert_eq!(format!("{:?}", lock.try_write()), "Some(0)");
}

#[test]
fn forgotten_guard_holds_its_own_lock_and_no_later_one() {
    race(1, |_| {
        let mut lock = RwLock::new(());
        // More than the thread has slots for.
        for _ in 0..20 {
            std::mem::forget(lock.read());
            assert_eq!(race(1, |_| lock.try_write().is_none()), [true]);
            lock = RwLock::new(());
            drop(lock.read());
            let _writing = lock.write();
            assert!(lock.try_read().is_none());
        }
    });
}

#[test]
fn read_lock_of_an_ended_thread_is_inherited_by_nobody() {
    let lock = Lock::default();
    let theirs = lock.clone();
    std::thread::spawn(move || std::mem::forget(theirs.read())).join().unwrap();
    let writer = blocked(&lock, State::Waiting, |lock| lock.write_interruptibly().is_err());
    assert_eq!(race(8, |_| lock.try_read_for(Duration::ZERO).unwrap().is_none()), [true; 8]);
    writer.thread().interrupt();
    assert!(writer.join().unwrap());
}

#[test]
fn it_works_in_thread_local_destructors() {
    static LOCK: RwLock<u32> = RwLock::new(0);
    let seen = in_a_destructor(|| {
        let early = LOCK.read();
        Box::new(move || {
            assert!(LOCK.try_write().is_none());
            drop(early);
            *LOCK.write() += 1;
            let late = LOCK.read();
            assert!(LOCK.try_write().is_none());
            *late
        })
    });
    assert_eq!(seen, [1, 2]);
}

#[test]
fn neither_kind_starves_the_other_or_sees_half_a_write() {
    jmm::barrier::prepare_heavy();
    for busy_kind_writes in [false, true] {
        let (lock, is_done) = (RwLock::new([0_u64; 2]), AtomicBool::new(false));
        let access = |writes: bool| match writes {
            true => {
                lock.write().iter_mut().for_each(|half| *half = std::hint::black_box(*half + 1))
            }
            false => assert!(matches!(*lock.read(), [one, other] if one == other)),
        };
        race(4, |index| {
            if index == 0 {
                (0..200).for_each(|_| access(!busy_kind_writes));
                is_done.store(true, SeqCst);
            }
            while !is_done.load(SeqCst) {
                access(busy_kind_writes);
            }
        });
        assert!(busy_kind_writes || lock.into_inner() == [200; 2]);
    }
}

#[test]
fn dump_says_what_each_thread_awaits() {
    let (lock, me) = (Lock::default(), thread::current());
    let guard = lock.read();
    let writer = blocked(&lock, State::Waiting, |lock| drop(lock.write()));
    let reader = blocked(&lock, State::Blocked, |lock| drop(lock.read()));
    let dump = ThreadDump::capture();
    let [writes, reads] = [&writer, &reader].map(|it| dump.get(it.thread()).unwrap());
    assert_eq!((writes.awaits, writes.state), (Some(Awaited::Readers), State::Waiting));
    assert_eq!((reads.monitor, reads.needs.as_ref()), (lock.monitor_id(), Some(writer.thread())));
    assert_eq!((writes.monitor, &writes.readers), (lock.monitor_id(), &vec![me.clone()]));
    let id = lock.monitor_id().unwrap();
    assert!(dump.get(&me).unwrap().holds.contains(&id));
    let line =
        format!("- waiting for readers to leave <{id}>, held by {:?} #{}\n", me.name(), me.id());
    assert!(dump.to_string().contains(&line), "{dump}");
    drop(guard);
    [writer, reader].into_iter().for_each(|it| it.join().unwrap());
}

#[test]
fn dump_finds_a_deadlock_through_a_write_lock() {
    let (lock, monitor, both_hold) = (RwLock::new(()), Monitor::new(()), Barrier::new(2));
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let _guard = (lock.write(), both_hold.wait());
            drop(monitor.lock());
        });
        let reader = scope.spawn(|| {
            let _guard = (monitor.lock(), both_hold.wait());
            assert!(lock.read_interruptibly().is_err());
        });
        let cycle = vec![writer.thread().clone(), reader.thread().clone()];
        until("a dump has the cycle", || ThreadDump::capture().deadlocks().contains(&cycle));
        reader.thread().interrupt();
    });
}

/// The writer waits for two readers, and the one that it is deadlocked with has had to queue.
#[test]
fn dump_finds_a_deadlock_through_a_read_lock() {
    let (lock, monitor) = (RwLock::new(()), Monitor::new(()));
    thread::scope(|scope| {
        let guard = lock.write();
        let reader = scope.spawn(|| {
            let _guard = lock.read();
            assert!(monitor.lock_interruptibly().is_err());
        });
        until_state(reader.thread(), State::Blocked);
        let writer = scope.spawn(|| drop((monitor.lock(), lock.write())));
        until_state(writer.thread(), State::Blocked);
        let _bystander = RwLockWriteGuard::downgrade(guard);
        let cycle = vec![reader.thread().clone(), writer.thread().clone()];
        until("a dump has the cycle", || ThreadDump::capture().deadlocks().contains(&cycle));
        let readers = ThreadDump::capture().get(writer.thread()).unwrap().readers.clone();
        assert!(readers.len() == 2 && readers.contains(&thread::current()));
        reader.thread().interrupt();
    });
}
