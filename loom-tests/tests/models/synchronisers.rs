//! `Semaphore`, `CountDownLatch` and `CyclicBarrier`. A lost wake-up is a deadlock.

use std::sync::Arc;
use std::time::Duration;

use jmm::sync::BarrierError::{Broken, Interrupted, TimedOut};
use jmm::sync::{CountDownLatch, CyclicBarrier, Permit, Semaphore};
use jmm::thread;
use loom_tests::{Data, Model, beside, race};

const MOMENT: Duration = Duration::from_millis(1);

/// Runs the first here, and each other on a thread of its own.
fn three<S: Send + Sync + 'static, A, B: Send + 'static, C: Send + 'static>(
    shared: &Arc<S>,
    first: impl FnOnce(&S) -> A,
    second: fn(&S) -> B,
    third: fn(&S) -> C,
) -> (A, B, C) {
    let (second, third) = (beside(shared, second), beside(shared, third));
    (first(shared), second.join().unwrap(), third.join().unwrap())
}

/// A synchroniser, and plain data for it to order.
struct With<S>(S, [Data<usize>; 3]);

impl<S> With<S> {
    fn new(synchroniser: S) -> Arc<Self> {
        Arc::new(Self(synchroniser, [0; 3].map(Data::new)))
    }

    fn write(&self, index: usize) -> &S {
        self.1[index].set(self.1[index].get() + 1);
        &self.0
    }

    fn sum(&self) -> usize {
        self.1.iter().map(Data::get).sum()
    }
}

fn take(semaphore: &Semaphore, count: usize) {
    semaphore.acquire_uninterruptibly(count).forget();
}

#[test]
fn one_permit_excludes_and_orders_its_holders() {
    fn add(it: &With<Semaphore>) {
        let _permit = it.0.acquire_uninterruptibly(1);
        it.write(0);
    }
    Model::threads(3).beyond_loom().expect([2], || {
        let shared = With::new(Semaphore::new(0));
        three(&shared, |it| it.0.release(1), add, add);
        shared.sum()
    });
}

#[test]
fn one_release_serves_two_requests_of_different_sizes() {
    Model::threads(3).beyond_loom().expect([(((), 1, 1), 0)], || {
        let shared = With::new(Semaphore::new(0));
        let seen = three(
            &shared,
            |it| it.write(0).release(3),
            |it| (take(&it.0, 1), it.sum()).1,
            |it| (take(&it.0, 2), it.sum()).1,
        );
        (seen, shared.0.available_permits())
    });
}

#[test]
fn two_releases_add_up_for_a_large_request() {
    Model::threads(3).beyond_loom().expect([(2, (), ())], || {
        three(
            &With::new(Semaphore::new(0)),
            |it| (take(&it.0, 2), it.sum()).1,
            |it| it.write(0).release(1),
            |it| it.write(1).release(1),
        )
    });
}

#[test]
fn a_large_request_that_times_out_takes_nothing_and_strands_nobody() {
    Model::threads(2).expect([(false, ())], || {
        let large = |it: &Semaphore| it.try_acquire_many_for(2, MOMENT).unwrap().is_some();
        race(Semaphore::new(1), large, |it| take(it, 1))
    });
}

#[test]
fn an_interrupted_waiter_passes_its_wake_up_on() {
    Model::threads(3).beyond_loom().expect([(false, false), (true, true)], || {
        let shared = Arc::new((Semaphore::new(0), thread::current()));
        let (acquired, ..) = three(
            &shared,
            |it| it.0.acquire().is_ok(),
            |it| take(&it.0, 1),
            |(semaphore, main)| (main.interrupt(), semaphore.release(1)),
        );
        assert_eq!((shared.0.available_permits(), shared.0.queue_length()), (0, 0));
        (acquired, thread::interrupted())
    });
}

#[test]
fn a_waiter_is_served_however_often_a_running_thread_goes_ahead() {
    Model::threads(2).beyond_loom().expect([0, 1, 2], || {
        let go_ahead = |semaphore: &Semaphore| {
            let takes_it_back = |_: &u32| {
                semaphore.release(1);
                semaphore.try_acquire().map(Permit::forget).is_some()
            };
            let times = (0..2).take_while(takes_it_back).count();
            if times == 2 {
                semaphore.release(1);
            }
            times
        };
        race(Semaphore::new(0), go_ahead, |it| take(it, 1)).0
    });
}

/// Each sleep lasts until the waiter has looked. It never loses a third time.
#[test]
fn a_thread_that_takes_its_permit_straight_back_starves_nobody() {
    let (outcomes, _) = loom_tests::tally(false, || {
        jmm::model::configure(|settings| settings.timeouts = jmm::model::Timeouts::WhenIdle);
        let go_ahead = |semaphore: &Semaphore| {
            let takes_it_back = |_: &u32| {
                thread::sleep(MOMENT).unwrap();
                semaphore.release(1);
                semaphore.try_acquire_for(Duration::ZERO).unwrap().map(Permit::forget).is_some()
            };
            let times = (0..5).take_while(takes_it_back).count();
            semaphore.release(1);
            times
        };
        race(Semaphore::new(0), go_ahead, |it| take(it, 1)).0
    });
    assert_eq!(outcomes, [0, 1, 2].into());
}

#[test]
fn a_permit_that_the_waiter_does_not_need_is_never_refused() {
    Model::threads(2).beyond_loom().expect([(true, ())], || {
        let spare = |it: &Semaphore| {
            it.release(3);
            it.try_acquire_for(Duration::ZERO).unwrap().is_some()
        };
        race(Semaphore::new(0), spare, |it| take(it, 2))
    });
}

#[test]
fn an_untimed_try_takes_a_permit_that_is_kept_and_strands_nobody() {
    Model::threads(2).expect([(true, ())], || {
        let go_ahead = |it: &Semaphore| {
            let permit = it.try_acquire();
            it.release(1);
            permit.is_some()
        };
        race(Semaphore::new(1), go_ahead, |it| take(it, 2))
    });
}

#[test]
fn each_count_down_happens_before_the_wait_returns() {
    Model::threads(3).expect([(2, (), ())], || {
        three(
            &With::new(CountDownLatch::new(2)),
            |it| it.0.wait().map(|()| it.sum()).unwrap(),
            |it| it.write(0).count_down(),
            |it| it.write(1).count_down(),
        )
    });
}

#[test]
fn a_latch_wakes_one_waiter_whether_or_not_another_times_out() {
    Model::threads(3).beyond_loom().expect([false, true], || {
        let (timed, ..) = three(
            &Arc::new(CountDownLatch::new(1)),
            |it| it.wait_timeout(MOMENT).unwrap(),
            |it| it.wait().unwrap(),
            CountDownLatch::count_down,
        );
        timed
    });
}

#[test]
fn an_interrupt_alone_ends_each_wait() {
    let waits: [fn() -> bool; 3] = [
        || Semaphore::new(0).acquire().is_err(),
        || CountDownLatch::new(1).wait().is_err(),
        || CyclicBarrier::new(2).wait() == Err(Interrupted),
    ];
    for wait in waits {
        Model::threads(2).expect([(true, false)], move || {
            (
                race(thread::current(), |_| wait(), thread::Thread::interrupt).0,
                thread::interrupted(),
            )
        });
    }
}

#[test]
fn each_of_three_parties_gets_its_own_index_and_sees_every_arrival() {
    fn party<const ME: usize>(it: &With<CyclicBarrier>) -> usize {
        let index = it.write(ME).wait().unwrap();
        assert_eq!(it.sum(), 3);
        index
    }
    let orders = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)];
    Model::threads(3).beyond_loom().expect(orders, || {
        three(&With::new(CyclicBarrier::new(3)), party::<0>, party::<1>, party::<2>)
    });
}

#[test]
fn arrivals_happen_before_the_action_and_that_before_each_return() {
    Model::threads(2).beyond_loom().expect([(3, 3)], || {
        let data = With::new(());
        let (first, second, its) = (Arc::clone(&data), Arc::clone(&data), data);
        let barrier = CyclicBarrier::with_action(2, move || its.1[2].set(its.sum() - 1));
        race(
            barrier,
            |it| (first.write(0), it.wait().unwrap(), first.sum()).2,
            move |it| (second.write(1), it.wait().unwrap(), second.sum()).2,
        )
    });
}

#[test]
fn a_party_that_is_a_round_ahead_is_not_lost() {
    Model::threads(2).beyond_loom().expect([(0, 0), (0, 1), (1, 0), (1, 1)], || {
        let twice = |it: &CyclicBarrier| (it.wait().unwrap(), it.wait().unwrap());
        race(CyclicBarrier::new(2), twice, twice).0
    });
}

#[test]
fn an_interrupt_breaks_a_round_for_all_or_for_none() {
    let outcomes =
        [(Err(Interrupted), Err(Broken), false), (Ok(0), Ok(1), true), (Ok(1), Ok(0), true)];
    Model::threads(3).beyond_loom().expect(outcomes, || {
        let shared = Arc::new((CyclicBarrier::new(2), thread::current()));
        let (mine, theirs, ()) =
            three(&shared, |it| it.0.wait(), |it| it.0.wait(), |it| it.1.interrupt());
        (mine, theirs, thread::interrupted())
    });
}

#[test]
fn a_timeout_breaks_a_round_for_all_or_for_none() {
    let outcomes = [(Err(TimedOut), Err(Broken)), (Ok(0), Ok(1)), (Ok(1), Ok(0))];
    Model::threads(2).beyond_loom().expect(outcomes, || {
        race(CyclicBarrier::with_action(2, || ()), |it| it.wait_timeout(MOMENT), |it| it.wait())
    });
}

#[test]
fn a_party_learns_that_its_round_was_complete_though_the_next_has_broken() {
    Model::threads(2).beyond_loom().expect([(Err(TimedOut), true)], || {
        let twice = |it: &CyclicBarrier| it.wait().and_then(|_| it.wait_timeout(Duration::ZERO));
        race(CyclicBarrier::new(2), twice, |it| it.wait().is_ok())
    });
}

#[test]
fn a_party_learns_that_its_round_was_reset_though_the_next_has_begun() {
    Model::threads(2).beyond_loom().expect([0, 1], || {
        let failures = |it: &CyclicBarrier| (0..).take_while(|_| it.wait() == Err(Broken)).count();
        race(CyclicBarrier::new(2), |it| (it.reset(), it.wait().unwrap()), failures).1
    });
}

#[test]
fn a_reset_inside_the_action_fails_the_other_party() {
    type Barrier = CyclicBarrier<Box<dyn Fn() + Send + Sync>>;
    let outcomes = [(Ok(0), Err(Broken), false), (Err(Broken), Ok(0), false)];
    Model::threads(2).beyond_loom().expect(outcomes, || {
        let barrier = Arc::new_cyclic(|own: &std::sync::Weak<Barrier>| {
            let own = own.clone();
            Barrier::with_action(2, Box::new(move || own.upgrade().unwrap().reset()))
        });
        let (mine, theirs) = race(barrier.clone(), |it| it.wait(), |it| it.wait());
        (mine, theirs, barrier.is_broken())
    });
}

/// The action has begun if its first write shows, and the reset must then wait for its second.
#[test]
fn a_reset_by_another_thread_follows_the_action() {
    Model::threads(2).beyond_loom().expect([None, Some(1)], || {
        let shared = Arc::new((jmm::Volatile::new(false), Data::new(0)));
        let its = Arc::clone(&shared);
        let barrier = CyclicBarrier::with_action(1, move || (its.0.store(true), its.1.set(1)).1);
        let reset = |it: &CyclicBarrier<_>| shared.0.load().then(|| (it.reset(), shared.1.get()).1);
        race(barrier, reset, |it| it.wait().unwrap()).0
    });
}

/// As in Java, `write` and `sees` fall in one order with volatile accesses, so they can't both miss.
fn is_volatile<S: Send + Sync + 'static>(new: fn() -> S, write: fn(&S), sees: fn(&S) -> bool) {
    Model::threads(2).expect([(false, true), (true, false), (true, true)], move || {
        race(
            (new(), jmm::Volatile::new(false)),
            |(it, flag)| (flag.store(true), sees(it)).1,
            move |(it, flag)| (write(it), flag.load()).1,
        )
    });
}

#[test]
fn each_state_is_volatile() {
    let (empty, full) = (|| Semaphore::new(0), || Semaphore::new(1));
    is_volatile(|| CountDownLatch::new(1), CountDownLatch::count_down, |it| it.count() == 0);
    is_volatile(empty, |it| it.release(1), |it| it.try_acquire().is_some());
    is_volatile(full, |it| take(it, 1), |it| it.available_permits() == 0);
    is_volatile(full, |it| _ = it.drain_permits(), |it| it.available_permits() == 0);
    is_volatile(
        || CyclicBarrier::new(2),
        |it| _ = it.wait_timeout(Duration::ZERO),
        |it| it.is_broken(),
    );
}
