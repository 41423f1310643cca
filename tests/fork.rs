//! The child of a `fork`, beside threads that are busy with everything.
//!
//! `JMM_TEST_BARE_FORK=1` leaves the three calls out, to see these tests fail.

#![cfg(target_os = "linux")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;

use jmm::raw::{Context, Header, MonitorTable, Starting};
use jmm::runtime::{
    Buffer, ClassInit, ErroneousClass, Fork, Mutator, Region, Survivors, ThreadDump, World,
};
use jmm::thread::{self, State, Thread};
use jmm::{LockState, LongAdder, Monitor, Volatile};
use support::{alone, pin, until, until_state};
use tokio_test::task;

#[path = "behaviour/support.rs"]
mod support;

/// Seconds after which a child counts as hung. It only matters to a test that is failing.
const PATIENCE: u32 = 120;

/// An allocator with a lock that each fork must hold, in the order that `Fork::before` gives.
struct Locking(Mutex<()>);

#[global_allocator]
static ALLOCATOR: Locking = Locking(Mutex::new(()));

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _guard = self.0.lock();
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let _guard = self.0.lock();
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Runs `child` in a new process, and returns whether it neither hung nor panicked.
fn in_a_child(survivors: &Survivors, child: impl FnOnce()) -> bool {
    let fork = std::env::var_os("JMM_TEST_BARE_FORK").is_none().then(Fork::before);
    in_a_child_of(fork, survivors, child)
}

fn in_a_child_of(fork: Option<Fork>, survivors: &Survivors, child: impl FnOnce()) -> bool {
    // SAFETY: the child uses only the allocator, threads and this crate, and leaves by `_exit`. The
    // tests list what they go on using.
    unsafe {
        let allocator = ALLOCATOR.0.lock();
        let pid = libc::fork();
        drop(allocator);
        assert!(pid >= 0);
        if pid == 0 {
            libc::alarm(if fork.is_some() { PATIENCE } else { 1 });
            let result = catch_unwind(AssertUnwindSafe(|| {
                fork.into_iter().for_each(|fork| fork.in_child(survivors));
                child();
            }));
            libc::_exit(result.is_err().into());
        }
        fork.into_iter().for_each(Fork::in_parent);
        let mut status = 0;
        assert_eq!(libc::waitpid(pid, &raw mut status, 0), pid);
        status == 0
    }
}

/// Runs `body` while each of `jobs` is repeated on a thread of its own.
fn beside(jobs: &[&(dyn Fn(&mut Context) + Sync)], body: impl FnOnce(&[Thread])) {
    let (done, started) = (&Volatile::new(false), &std::sync::Barrier::new(jobs.len() + 1));
    let contexts: Vec<_> = jobs.iter().map(|_| Context::new()).collect();
    let threads: Vec<_> = contexts.iter().map(|cx| cx.thread().clone()).collect();
    std::thread::scope(|scope| {
        for (core, (job, mut cx)) in jobs.iter().zip(contexts).enumerate() {
            scope.spawn(move || {
                pin(core);
                started.wait();
                while !done.load() {
                    job(&mut cx);
                }
            });
        }
        started.wait();
        let result = catch_unwind(AssertUnwindSafe(|| body(&threads)));
        done.store(true);
        result.unwrap();
    });
}

#[test]
fn child_can_disable_bias_though_a_vanished_thread_was_fencing() {
    let _alone = alone();
    beside(&[&|_| jmm::barrier::heavy()], |_| {
        assert!((0..50).all(|_| in_a_child(&Survivors::new(), jmm::disable_bias)));
    });
}

#[test]
fn lock_fork_unlock_lock() {
    let (_alone, monitor, table) = (alone(), Monitor::new(()), MonitorTable::new());
    let contend = |_: &mut Context| {
        let _guard = monitor.lock();
        thread::yield_now();
    };
    let contend_in_table = |cx: &mut Context| {
        table.enter(0, cx);
        table.exit(0, cx).unwrap();
    };
    beside(&[&contend, &contend, &contend_in_table, &contend_in_table], |_| {
        let cx = Context::new();
        for round in 0..200 {
            let guard = monitor.lock();
            table.enter(0, &cx);
            let ok = in_a_child(&Survivors::new().context(&cx), || {
                // SAFETY: the child never drops the original.
                drop(unsafe { std::ptr::read(&raw const guard) });
                drop(monitor.lock());
                table.exit(0, &cx).unwrap();
                table.enter(0, &cx);
                table.exit(0, &cx).unwrap();
                assert!(monitor.state() != LockState::Fat && table.is_empty());
            });
            table.exit(0, &cx).unwrap();
            assert!(ok, "child {round} failed");
        }
    });
}

#[test]
fn the_child_locks_contends_and_stops_the_world_whatever_others_were_doing() {
    let (_alone, world, adder) = (alone(), World::new(), LongAdder::new());
    let (shared, private, table) = (Header::new(), Header::new(), MonitorTable::new());
    let region = Region::new(64).unwrap();
    let contend = |mutator: &mut Mutator, cx: &mut Context| {
        mutator.enter(cx, &shared);
        shared.notify(cx).unwrap();
        _ = mutator.wait(cx, &shared, Some(Duration::from_micros(20)));
        shared.exit(cx).unwrap();
    };
    let member = |cx: &mut Context| contend(&mut world.attach().leave(), cx);
    let passes = |cx: &mut Context| {
        for _ in 0..1000 {
            private.enter(cx);
            private.exit(cx).unwrap();
        }
    };
    let internal_locks = |cx: &mut Context| {
        for key in 0..100 {
            table.enter(key, cx);
            table.exit(key, cx).unwrap();
            (0..20).for_each(|_| adder.add(1));
            adder.sum_then_reset();
            drop(Buffer::new(&region, 8));
        }
        jmm::barrier::heavy();
        drop((Context::new(), ThreadDump::capture()));
    };
    let stops = |cx: &mut Context| {
        drop(world.stop_to_collect());
        cx.park(Some(Duration::from_micros(50)));
    };
    beside(&[&member, &passes, &internal_locks, &stops, &member], |others| {
        let (mut cx, mut mutator) = (Context::new(), world.attach().leave());
        let survivors = Survivors::new().context(&cx).mutator(&mutator);
        for round in 0..300 {
            mutator.enter(&mut cx, &shared);
            let ok = in_a_child(&survivors, || {
                shared.exit(&cx).unwrap();
                // Changing the header visits its gatekeeper, which may have been in a pass.
                private.set_age(1, &cx).unwrap();
                for thread in others {
                    thread.interrupt();
                    assert_eq!(cx.join(thread, None), Ok(true));
                }
                (100..400).for_each(|key| assert!(table.try_enter(key, &cx)));
                adder.sum_then_reset();
                drop((Buffer::new(&region, 8), ThreadDump::capture()));
                let helper = std::thread::scope(|scope| {
                    let helper = scope.spawn(|| member(&mut Context::new()));
                    contend(&mut mutator, &mut cx);
                    assert_eq!(mutator.collect(|_| ()), Some(()));
                    mutator.safe_region(|| helper.join())
                });
                helper.unwrap();
                assert_eq!(mutator.collect(|stopped| stopped.members().len()), Some(1));
                assert_ne!(shared.state(), LockState::Fat);
            });
            shared.exit(&cx).unwrap();
            assert!(ok, "child {round} failed");
            mutator.safe_region(thread::yield_now);
        }
    });
}

#[test]
fn the_child_wakes_a_crowd_where_the_parent_had_one() {
    const CROWD: usize = 24;
    let (_alone, lock, cx) = (alone(), Header::new(), Context::new());
    let wait = |cx: &mut Context| {
        lock.enter(cx);
        _ = lock.wait(cx, Some(Duration::from_millis(1)));
        lock.exit(cx).unwrap();
    };
    beside(&[&wait as &(dyn Fn(&mut Context) + Sync); CROWD], |_| {
        for round in 0..50 {
            lock.enter(&cx);
            lock.notify_all(&cx).unwrap();
            let ok = in_a_child(&Survivors::new().context(&cx), || {
                // A ticket keeps the monitor in its slot.
                let mut keeper = Context::new();
                let _queued = lock.begin_enter(&mut keeper).unwrap();
                lock.exit(&cx).unwrap();
                support::race(CROWD, |_| wait(&mut Context::new()));
            });
            lock.exit(&cx).unwrap();
            assert!(ok, "child {round} failed");
        }
    });
}

#[test]
fn a_reservation_and_a_notification_pass_to_survivors() {
    let (_alone, lock, cx) = (alone(), Header::new(), Context::new());
    let [mut notified, mut heir, mut survivor] = [(); 3].map(|()| Context::new());
    let survivors = Survivors::new().context(&cx).context(&survivor);
    lock.enter(&notified);
    let _notified = lock.begin_wait(&mut notified).unwrap();
    lock.enter(&survivor);
    let mut waiting = task::spawn(lock.begin_wait(&mut survivor).unwrap());
    assert!(waiting.poll().is_pending());
    lock.enter(&cx);
    let mut losing = task::spawn(lock.begin_enter(&mut heir).unwrap());
    lock.notify(&cx).unwrap();
    // A ticket that keeps losing is handed the lock, which is then reserved for it.
    while {
        assert!(losing.poll().is_pending());
        lock.exit(&cx).unwrap();
        lock.try_enter(&cx)
    } {}
    assert!(in_a_child(&survivors, || {
        assert!(lock.try_enter(&cx));
        lock.exit(&cx).unwrap();
        assert!(waiting.is_woken() && waiting.poll().is_ready());
    }));
}

#[test]
fn vanished_threads_end_keep_their_locks_and_fail_their_classes() {
    let (_alone, lock, class) = (alone(), Header::new(), ClassInit::new());
    let (me, other) = (Context::new(), Context::new());
    let (_current, vanished) = (me.make_current().unwrap(), other.thread().clone());
    lock.enter(&other);
    let _initializer = class.begin(&other).unwrap();
    let mut sleeper = Context::new();
    let asleep = sleeper.thread().clone();
    let mut parking = task::spawn(sleeper.park_async());
    assert!(parking.poll().is_pending());
    assert!(in_a_child(&Survivors::new(), || {
        asleep.interrupt();
        assert!(!parking.is_woken(), "a waker ran for an executor that has vanished");
        assert_eq!((me.thread().state(), vanished.state()), (State::Runnable, State::Terminated));
        assert_eq!(class.begin(&me).unwrap_err(), ErroneousClass);
        drop(other);
        assert!(!lock.try_enter(&Context::new()));
        assert_eq!(lock.owner().unwrap().thread, vanished);
        assert_eq!(ThreadDump::capture().threads().len(), 1);
    }));
}

#[test]
fn a_stop_of_the_forking_thread_lasts_into_the_child_and_those_behind_it_do_not() {
    let (_alone, world) = (alone(), World::new());
    let stopped = world.stop();
    let mut other = world.attach();
    let mut queued = task::spawn(other.stop_world_async(|_| ()));
    assert!(queued.poll().is_pending());
    let parked = thread::spawn(thread::park);
    until_state(parked.thread(), State::Waiting);
    assert!(in_a_child(&Survivors::new().stop(&stopped), || {
        let mut leaving = task::spawn(world.attach().leave_async());
        assert!(leaving.poll().is_pending());
        drop(stopped);
        let std::task::Poll::Ready(mutator) = leaving.poll() else { panic!("still stopped") };
        assert!(!mutator.is_stop_requested() && !parked.is_alive());
    }));
    parked.thread().unpark();
    parked.join().unwrap();
}

#[test]
fn suspensions_and_handshakes_end_in_the_child_but_for_one_that_the_fork_is_inside() {
    let (_alone, world) = (alone(), World::new());
    let region = world.attach();
    let (handle, survivors) = (region.handle(), Survivors::new().safe_region(&region));
    let _suspended = handle.suspend();
    let mut leaving = task::spawn(region.leave_async());
    let mut behind = task::spawn(handle.handshake_async(|()| ()));
    let stopped = world.stop();
    assert!(behind.poll().is_pending());
    assert!(in_a_child(&survivors, || {
        assert!(leaving.poll().is_ready());
        drop(world.stop());
    }));
    drop((stopped, behind));

    let in_a_handshake = handle.handshake(|()| {
        in_a_child(&survivors, || {
            std::thread::scope(|scope| {
                let gives_up = || world.stop_timeout(Duration::from_millis(1)).is_err();
                assert!(scope.spawn(gives_up).join().unwrap(), "a stop overlapped the handshake");
            })
        })
    });
    assert_eq!(in_a_handshake, Some(true));
}

#[test]
fn a_start_that_races_a_fork_leaves_no_live_thread_in_the_child() {
    let _alone = alone();
    let starts: [fn(&Thread); 2] = [|it| drop(Context::start(it)), |it| drop(Starting::new(it))];
    for start in starts {
        let (thread, (sender, receiver)) = (Thread::unstarted("late"), std::sync::mpsc::channel());
        let fork = Fork::before();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                sender.send(std::fs::canonicalize("/proc/thread-self/stat").unwrap()).unwrap();
                start(&thread);
            });
            let stat = receiver.recv().unwrap();
            until("it is held up", || std::fs::read_to_string(&stat).unwrap().contains(") S "));
            assert!(in_a_child_of(Some(fork), &Survivors::new(), || assert!(!thread.is_alive())));
        });
    }
}

#[test]
fn a_start_that_is_dropped_in_the_child_leaves_its_thread_terminated() {
    let (_alone, thread) = (alone(), Thread::unstarted("starting"));
    let starting = Starting::new(&thread).unwrap();
    assert!(in_a_child(&Survivors::new(), || {
        drop(starting);
        assert_eq!(thread.state(), State::Terminated);
    }));
}

#[test]
#[should_panic = "has called Fork::before already"]
fn a_second_before_is_refused() {
    let _alone = alone();
    let _forks = (Fork::before(), Fork::before());
}

/// It counts forks and not time. Each round of a job needs the crate's locks several times.
#[test]
fn a_loop_of_forks_starves_no_other_thread() {
    const FORKS: u32 = 200;
    let (_alone, table) = (alone(), MonitorTable::new());
    let rounds = [Volatile::new(0_u32), Volatile::new(0)];
    let sleeps = |cx: &mut Context| {
        cx.sleep(Duration::from_micros(100)).unwrap();
        rounds[0].fetch_add(1);
    };
    let locks_a_table = |cx: &mut Context| {
        table.enter(0, cx);
        table.exit(0, cx).unwrap();
        std::thread::sleep(Duration::from_micros(100));
        rounds[1].fetch_add(1);
    };
    beside(&[&sleeps, &locks_a_table], |_| {
        let mut progress = [0; 2];
        let mut last = rounds.each_ref().map(Volatile::load);
        for _ in 0..FORKS {
            let fork = Fork::before();
            // As long as the system call takes for a large process.
            std::thread::sleep(Duration::from_millis(2));
            let now = rounds.each_ref().map(Volatile::load);
            fork.in_parent();
            (0..2).for_each(|job| progress[job] += u32::from(now[job] != last[job]));
            last = now;
        }
        assert!(progress.iter().all(|&forks| forks > FORKS / 2), "{progress:?} of {FORKS}");
    });
}

#[test]
fn the_child_skips_the_threads_that_waited_at_a_semaphore_a_latch_or_a_barrier() {
    use jmm::sync::{CountDownLatch, CyclicBarrier, Semaphore};
    let (_alone, latch) = (alone(), CountDownLatch::new(1));
    let (semaphores, barrier) = ([1; 2].map(Semaphore::new), CyclicBarrier::new(2));
    let acting = CyclicBarrier::with_action(1, || latch.wait().unwrap());
    thread::scope(|scope| {
        let waiters = [
            scope.spawn(|| drop(semaphores[0].acquire_many(2))),
            scope.spawn(|| drop(semaphores[1].acquire_many(2))),
            scope.spawn(|| _ = barrier.wait()),
            scope.spawn(|| _ = acting.wait()),
        ];
        waiters.iter().for_each(|waiter| until_state(waiter.thread(), State::Waiting));
        let ok = in_a_child(&Survivors::new(), || {
            assert!(semaphores[0].try_acquire().is_some() && semaphores[1].acquire().is_ok());
            assert_eq!((barrier.number_waiting(), acting.is_broken()), (0, true));
            latch.count_down();
            acting.reset();
            assert_eq!(acting.wait(), Ok(0));
        });
        semaphores.iter().for_each(|semaphore| semaphore.release(1));
        latch.count_down();
        assert!(barrier.wait().is_ok() && ok);
    });
}

/// The other thread is caught at each point of its try.
#[test]
fn child_tries_a_read_write_lock_that_another_thread_was_trying() {
    let (_alone, lock) = (alone(), jmm::sync::RwLock::new(0));
    beside(&[&|_: &mut Context| drop(lock.try_write())], |_| {
        for _ in 0..30 {
            assert!(in_a_child(&Survivors::new(), || {
                let could_read = lock.try_read().is_some();
                assert!(lock.try_write().is_none() || could_read);
            }));
        }
    });
}

#[test]
fn child_uses_a_read_write_lock_that_other_threads_had_queued_for() {
    let (_alone, lock) = (alone(), jmm::sync::RwLock::new(0));
    jmm::thread::scope(|scope| {
        let guard = lock.write();
        let queued = [scope.spawn(|| drop(lock.write())), scope.spawn(|| drop(lock.read()))];
        queued.iter().for_each(|it| until_state(it.thread(), State::Blocked));
        assert!(in_a_child(&Survivors::new(), || {
            drop(guard);
            *lock.write() += 1;
            assert_eq!((*lock.read(), lock.monitor_id()), (1, None));
        }));
    });
}

/// Readers are caught between announcing themselves and finding the writer.
#[test]
fn child_writes_what_other_threads_were_reading() {
    let (_alone, lock) = (alone(), jmm::sync::RwLock::new(0));
    let cell = jmm::VolatileArc::from(std::sync::Arc::new(0));
    let read_lock = |_: &mut Context| drop(lock.try_read());
    let hold_guard = |_: &mut Context| {
        let _guard = cell.read();
        thread::yield_now();
    };
    beside(&[&read_lock, &hold_guard, &hold_guard], |_| {
        for _ in 0..20 {
            let guard = lock.write();
            assert!(in_a_child(&Survivors::new(), || {
                drop(guard);
                *lock.write() += 1;
                assert_eq!(std::sync::Arc::strong_count(&cell.swap(None).unwrap()), 1);
            }));
        }
    });
}

/// The waiter is caught as it begins or ends a wait, when it does not have the write lock.
#[test]
fn child_uses_a_condition_of_a_write_lock_that_another_thread_was_waiting_on() {
    let (_alone, lock, condition) =
        (alone(), jmm::sync::RwLock::new(0), jmm::sync::Condition::new());
    let wait = |_: &mut Context| {
        _ = condition.wait_timeout(&mut lock.write(), Duration::from_micros(20));
    };
    beside(&[&wait, &wait], |_| {
        for round in 0..200 {
            let mut guard = lock.write();
            condition.notify_all(&guard);
            let ok = in_a_child(&Survivors::new(), || {
                condition.notify_all(&guard);
                let outcome = condition.wait_timeout(&mut guard, Duration::from_micros(1));
                assert!(outcome.unwrap().timed_out());
            });
            assert!(ok, "child {round} failed");
        }
    });
}
