//! `Semaphore`, `CountDownLatch` and `CyclicBarrier`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use jmm::runtime::{Awaited, ThreadDump};
use jmm::sync::{BarrierError, CountDownLatch, CyclicBarrier, Semaphore};
use jmm::thread::{self, Scope, ScopedJoinHandle, State, scope};
use jmm::{Interrupted, Volatile};

use crate::support::{Plain, race, until, until_state};

const MOMENT: Duration = Duration::from_millis(5);

/// Starts a thread, and returns when it is asleep in `call`.
fn waiting<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    call: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let waiter = scope.spawn(call);
    until_state(waiter.thread(), State::Waiting);
    waiter
}

fn acquire_for_good(semaphore: &Semaphore, count: usize) -> Result<(), Interrupted> {
    semaphore.acquire_many(count).map(jmm::sync::Permit::forget)
}

fn panics<T>(call: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(call)).is_err()
}

#[test]
fn permits_are_taken_all_or_none_and_come_back() {
    let semaphore = Semaphore::new(3);
    let two = semaphore.acquire_many(2).unwrap();
    assert!(
        semaphore.try_acquire_many(2).is_none() && semaphore.try_acquire_many(usize::MAX).is_none()
    );
    assert_eq!(semaphore.available_permits(), 1);
    assert!(panics(|| assert!(Some(two).is_none())));
    semaphore.try_acquire().unwrap().forget();
    semaphore.release(5);
    assert_eq!((semaphore.drain_permits(), semaphore.available_permits()), (7, 0));
    assert!(semaphore.acquire_many(0).is_ok());
}

#[test]
fn a_count_past_its_limit_is_refused_and_changes_nothing() {
    let semaphore = Semaphore::new(Semaphore::MAX_PERMITS - 1);
    assert!(panics(|| semaphore.release(2)) && panics(|| semaphore.release(usize::MAX)));
    assert!(panics(|| semaphore.acquire_many(Semaphore::MAX_PERMITS + 1).is_ok()));
    semaphore.release(1);
    assert!(semaphore.try_acquire_many(Semaphore::MAX_PERMITS).is_some());
    assert!(panics(|| Semaphore::new(Semaphore::MAX_PERMITS + 1)));
    assert!(panics(|| CyclicBarrier::new(0)) && panics(|| CyclicBarrier::new(1 << 21)));
}

#[test]
fn a_pending_interrupt_fails_a_call_that_would_succeed_and_is_cleared() {
    let (semaphore, latch, barrier) =
        (Semaphore::new(1), CountDownLatch::new(0), CyclicBarrier::new(1));
    let calls: [&dyn Fn() -> bool; 5] = [
        &|| semaphore.acquire().is_err(),
        &|| semaphore.try_acquire_for(Duration::ZERO).is_err(),
        &|| latch.wait().is_err(),
        &|| latch.wait_timeout(Duration::ZERO).is_err(),
        &|| barrier.wait() == Err(BarrierError::Interrupted),
    ];
    for fails in calls {
        thread::current().interrupt();
        assert!(fails() && !thread::interrupted());
    }
    thread::current().interrupt();
    assert_eq!(barrier.wait(), Err(BarrierError::Broken));
    assert!(semaphore.try_acquire().is_some() && thread::interrupted());
}

#[test]
fn a_join_of_a_thread_that_is_not_alive_is_not_counted_as_a_wait() {
    let before = thread::current().waited_count();
    thread::join(&thread::Thread::unstarted("never started")).unwrap();
    assert_eq!(thread::current().waited_count(), before);
}

#[test]
fn a_call_that_an_interrupt_prevents_is_not_counted_as_a_wait() {
    let (me, cx) = (thread::current(), jmm::raw::Context::new());
    let calls: [&dyn Fn() -> bool; 4] = [
        &|| thread::sleep(MOMENT).is_err(),
        &|| cx.sleep(MOMENT).is_err(),
        &|| Semaphore::new(0).acquire().is_err(),
        &|| CountDownLatch::new(1).wait().is_err(),
    ];
    let counts = || [&me, cx.thread()].map(thread::Thread::waited_count);
    let before = counts();
    for fails in calls {
        me.interrupt();
        cx.thread().interrupt();
        assert_eq!((fails(), counts()), (true, before));
    }
}

#[test]
fn a_timeout_never_fires_early_and_a_huge_one_is_no_error() {
    let (semaphore, latch, barrier) =
        (Semaphore::new(1), CountDownLatch::new(1), CyclicBarrier::new(2));
    let calls: [&dyn Fn(Duration) -> bool; 3] = [
        &|timeout| semaphore.try_acquire_many_for(2, timeout).unwrap().is_some(),
        &|timeout| latch.wait_timeout(timeout).unwrap(),
        &|timeout| barrier.wait_timeout(timeout).inspect_err(|_| barrier.reset()).is_ok(),
    ];
    let ends: [&(dyn Fn() + Sync); 3] =
        [&|| semaphore.release(1), &|| latch.count_down(), &|| _ = barrier.wait()];
    for (succeeds, end) in calls.into_iter().zip(ends) {
        let (start, me) = (Instant::now(), thread::current());
        assert!(!succeeds(Duration::ZERO) && !succeeds(MOMENT) && start.elapsed() >= MOMENT);
        scope(|scope| {
            scope.spawn(|| (until_state(&me, State::TimedWaiting), end()));
            assert!(succeeds(Duration::MAX));
        });
    }
}

#[test]
fn an_uninterruptible_acquire_leaves_the_flag_and_the_park_permit() {
    let semaphore = Semaphore::new(0);
    scope(|scope| {
        let waiter = waiting(scope, || {
            semaphore.acquire_uninterruptibly(1).forget();
            let was_interrupted = thread::interrupted();
            thread::park();
            was_interrupted
        });
        waiter.thread().interrupt();
        waiter.thread().unpark();
        assert!(waiter.thread().is_interrupted() && semaphore.queue_length() == 1);
        semaphore.release(1);
        assert!(waiter.join().unwrap());
    });
}

#[test]
fn waiters_are_served_in_order_and_one_release_can_serve_several() {
    let semaphore = &Semaphore::new(0);
    scope(|scope| {
        let [first, second, third] =
            [2, 1, 1].map(|count| waiting(scope, move || acquire_for_good(semaphore, count)));
        semaphore.release(1);
        let timed = semaphore.try_acquire_for(Duration::ZERO).unwrap();
        assert!(timed.is_none(), "the permit is kept for the first");
        assert!(semaphore.try_acquire().is_some(), "but not from an untimed try");
        semaphore.release(2);
        assert_eq!((first.join().unwrap(), second.join().unwrap()), (Ok(()), Ok(())));
        assert_eq!((semaphore.available_permits(), semaphore.queue_length()), (0, 1));
        semaphore.release(1);
        assert_eq!(third.join().unwrap(), Ok(()));
    });
}

#[test]
fn no_call_is_refused_a_permit_that_the_waiters_do_not_need() {
    let calls: [fn(&Semaphore) -> bool; 3] = [
        |it| it.try_acquire().is_some(),
        |it| it.try_acquire_for(Duration::ZERO).unwrap().is_some(),
        |it| it.try_acquire_for(Duration::from_nanos(1)).unwrap().is_some(),
    ];
    for succeeds in calls.into_iter().cycle().take(30) {
        let semaphore = Semaphore::new(0);
        scope(|scope| {
            waiting(scope, || acquire_for_good(&semaphore, 2));
            semaphore.release(3);
            assert!(succeeds(&semaphore));
        });
    }
}

#[test]
fn a_large_request_that_gives_up_lets_those_behind_it_through() {
    let semaphore = &Semaphore::new(2);
    scope(|scope| {
        let [large, small] =
            [3, 1].map(|count| waiting(scope, move || acquire_for_good(semaphore, count)));
        large.thread().interrupt();
        assert_eq!((large.join().unwrap(), small.join().unwrap()), (Err(Interrupted), Ok(())));
    });
    assert!(semaphore.try_acquire().is_some());
}

#[test]
fn requests_of_all_sizes_with_timeouts_share_the_permits_and_lose_none() {
    const PERMITS: usize = 4;
    let (semaphore, in_use, exclusive) =
        (Semaphore::new(PERMITS), Volatile::new(0), Plain::default());
    let counts = race(8, |me| {
        let (mut random, mut alone) = (fastrand::Rng::with_seed(me as u64), 0);
        for _ in 0..3000 {
            let count = random.usize(1..=PERMITS);
            let permit = match random.u8(0..3) {
                0 => semaphore
                    .try_acquire_many_for(count, Duration::from_micros(random.u64(0..80)))
                    .unwrap(),
                1 => semaphore.try_acquire_many(count),
                _ => semaphore.acquire_many(count).ok(),
            };
            if permit.is_some() {
                assert!(in_use.fetch_add(count) + count <= PERMITS);
                if count == PERMITS {
                    // SAFETY: this thread has every permit.
                    unsafe { exclusive.add(1) };
                    alone += 1;
                }
                in_use.fetch_sub(count);
            }
        }
        alone
    });
    // SAFETY: the threads have been joined.
    assert_eq!(unsafe { exclusive.add(0) }, counts.iter().sum());
    assert_eq!((semaphore.available_permits(), semaphore.queue_length()), (PERMITS, 0));
}

#[test]
fn a_latch_opens_at_zero_for_all_and_stays_open() {
    let latch = CountDownLatch::new(2);
    scope(|scope| {
        let waiters = [(); 4].map(|()| waiting(scope, || latch.wait().map(|()| latch.count())));
        waiters[0].thread().interrupt();
        until_state(waiters[0].thread(), State::Terminated);
        latch.count_down();
        assert_eq!((latch.count(), latch.wait_timeout(MOMENT)), (1, Ok(false)));
        latch.count_down();
        assert_eq!(waiters.map(|it| it.join().unwrap()), [Err(Interrupted), Ok(0), Ok(0), Ok(0)]);
    });
    latch.count_down();
    assert_eq!((latch.count(), latch.wait()), (0, Ok(())));
}

#[test]
fn each_round_gives_each_party_its_own_index_after_one_action() {
    const ROUNDS: u64 = 2000;
    for parties in [1, 2, 5] {
        let (actions, indices) = (Plain::default(), Volatile::new(0_u32));
        let barrier = CyclicBarrier::with_action(parties, || {
            // SAFETY: the barrier orders its actions.
            let is_first = unsafe { actions.add(1) } == 1;
            assert_eq!(indices.swap(0), if is_first { 0 } else { (1 << parties) - 1 });
        });
        race(parties, |_| {
            (0..ROUNDS).for_each(|_| _ = indices.fetch_add(1 << barrier.wait().unwrap()))
        });
        // SAFETY: the threads have been joined.
        assert_eq!(unsafe { actions.add(0) }, ROUNDS);
    }
}

#[test]
fn the_first_party_gets_the_highest_index() {
    let barrier = CyclicBarrier::new(3);
    scope(|scope| {
        let early = [(); 2].map(|()| waiting(scope, || barrier.wait()));
        assert_eq!((barrier.parties(), barrier.number_waiting(), barrier.wait()), (3, 2, Ok(0)));
        assert_eq!(early.map(|it| it.join().unwrap()), [Ok(2), Ok(1)]);
    });
}

#[test]
fn an_interrupt_a_timeout_or_a_panic_breaks_a_barrier_until_it_is_reset() {
    let must_panic = Volatile::new(false);
    let barrier = CyclicBarrier::with_action(3, || assert!(!must_panic.swap(false)));
    for cause in 0..3 {
        scope(|scope| {
            let bystander = waiting(scope, || barrier.wait());
            if cause == 0 {
                assert_eq!(barrier.wait_timeout(MOMENT), Err(BarrierError::TimedOut));
            } else if cause == 1 {
                let party = waiting(scope, || (barrier.wait(), thread::interrupted()));
                party.thread().interrupt();
                assert_eq!(party.join().unwrap(), (Err(BarrierError::Interrupted), false));
            } else {
                waiting(scope, || assert_eq!(barrier.wait(), Err(BarrierError::Broken)));
                must_panic.store(true);
                assert!(panics(|| barrier.wait()));
            }
            assert_eq!((barrier.is_broken(), barrier.wait()), (true, Err(BarrierError::Broken)));
            barrier.reset();
            assert!(race(3, |_| barrier.wait()).iter().all(Result::is_ok));
            assert_eq!(bystander.join().unwrap(), Err(BarrierError::Broken));
        });
    }
}

#[test]
fn a_reset_fails_the_waiting_parties_and_leaves_the_barrier_whole() {
    let barrier = CyclicBarrier::new(2);
    scope(|scope| {
        let party = waiting(scope, || barrier.wait());
        barrier.reset();
        assert_eq!((barrier.is_broken(), barrier.number_waiting()), (false, 0));
        assert_eq!(party.join().unwrap(), Err(BarrierError::Broken));
    });
}

#[test]
fn nothing_breaks_a_round_whose_action_has_begun_and_newcomers_wait_for_the_next() {
    let may_end = CountDownLatch::new(1);
    let barrier = CyclicBarrier::with_action(2, || may_end.wait().unwrap());
    scope(|scope| {
        let first = waiting(scope, || (barrier.wait(), thread::interrupted()));
        let (last, newcomer) =
            (waiting(scope, || barrier.wait()), waiting(scope, || barrier.wait()));
        first.thread().interrupt();
        may_end.count_down();
        assert_eq!((first.join().unwrap(), last.join().unwrap()), ((Ok(1), true), Ok(0)));
        until("the newcomer has arrived", || barrier.number_waiting() == 1);
        assert_eq!((barrier.wait(), newcomer.join().unwrap()), (Ok(0), Ok(1)));
    });
}

#[test]
fn a_reset_inside_the_action_fails_the_other_parties_of_that_round() {
    static BARRIER: CyclicBarrier = CyclicBarrier::with_action(2, || {
        assert_eq!(BARRIER.number_waiting(), 2);
        BARRIER.reset();
        assert_eq!(BARRIER.number_waiting(), 0);
    });
    for _ in 0..2 {
        scope(|scope| {
            let party = waiting(scope, || BARRIER.wait());
            assert_eq!((BARRIER.wait(), BARRIER.is_broken()), (Ok(0), false));
            assert_eq!(party.join().unwrap(), Err(BarrierError::Broken));
        });
    }
}

#[test]
fn a_reset_by_another_thread_takes_effect_after_the_action() {
    for action_fails in [false, true] {
        let may_end = CountDownLatch::new(1);
        let action = || assert!(may_end.wait().is_ok() && !action_fails);
        let barrier = CyclicBarrier::with_action(2, action);
        scope(|scope| {
            let first = waiting(scope, || barrier.wait());
            let last = waiting(scope, || panics(|| barrier.wait()));
            let resetter = scope.spawn(|| barrier.reset());
            until("the reset has begun", || resetter.thread().state() != State::Runnable);
            may_end.count_down();
            let expected = if action_fails { Err(BarrierError::Broken) } else { Ok(1) };
            assert_eq!((first.join().unwrap(), last.join().unwrap()), (expected, action_fails));
        });
        assert!(!barrier.is_broken());
    }
}

#[test]
fn an_action_that_waits_at_its_own_barrier_panics() {
    static BARRIER: CyclicBarrier = CyclicBarrier::with_action(1, || _ = BARRIER.wait());
    assert!(panics(|| BARRIER.wait()) && BARRIER.is_broken());
}

#[test]
fn a_dump_says_what_each_thread_awaits() {
    let (semaphore, latch, barrier) =
        (Semaphore::new(0), CountDownLatch::new(1), CyclicBarrier::new(2));
    scope(|scope| {
        let waiters = [
            (waiting(scope, || semaphore.acquire().is_ok()), Awaited::Permits, "semaphore"),
            (waiting(scope, || latch.wait().is_ok()), Awaited::Latch, "latch"),
            (waiting(scope, || barrier.wait().is_ok()), Awaited::Barrier, "barrier"),
        ];
        let dump = ThreadDump::capture();
        let statuses = waiters.each_ref().map(|it| it.0.thread().status());
        waiters.iter().for_each(|it| it.0.thread().interrupt());
        assert_eq!(statuses, [0x291; 3], "parked, as in HotSpot");
        for (waiter, awaited, word) in waiters {
            assert_eq!(dump.get(waiter.thread()).unwrap().awaits, Some(awaited));
            let line = format!("#{} WAITING\n    - waiting at a {word}\n", waiter.thread().id());
            assert!(dump.to_string().contains(&line), "{dump}");
        }
    });
}
