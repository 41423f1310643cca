//! Stopping the world.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::channel;
use std::thread::scope;

use jmm::Volatile;
use jmm::raw::{Context, Header};
use jmm::runtime::{Mutator, World};

use crate::support::{pin, until};

/// Counts who is in the heap: a mutator adds 1, and a collector far more.
#[derive(Default)]
struct Occupancy(Volatile<i64>);

impl Occupancy {
    const COLLECTOR: i64 = 1 << 32;

    fn mutate(&self, _running: &Mutator) {
        assert!(self.0.fetch_add(1) < Self::COLLECTOR, "a mutator ran during a stop");
        assert!(self.0.fetch_add(-1) < Self::COLLECTOR, "a stop began under a mutator");
    }

    fn collect(&self) {
        assert_eq!(self.0.fetch_add(Self::COLLECTOR), 0, "a stop was not alone");
        std::thread::yield_now();
        assert_eq!(self.0.fetch_add(-Self::COLLECTOR), Self::COLLECTOR);
    }
}

#[test]
fn stops_exclude_mutators_that_poll_block_request_start_and_end() {
    let (world, heap, stops) = (World::new(), Occupancy::default(), Volatile::new(0));
    let live = |seed: usize| {
        pin(seed);
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut mutator = world.attach().leave();
        while stops.load() < 200 {
            heap.mutate(&mutator);
            match random.u32(..100) {
                0 => drop(mutator.stop_world(|| (heap.collect(), stops.fetch_add(1)))),
                1 => {
                    drop(mutator);
                    mutator = world.attach().leave();
                }
                2..20 => mutator.safe_region(|| ()),
                20..30 => mutator = mutator.enter_safe_region().leave(),
                _ => mutator.poll(),
            }
        }
    };
    scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || live(seed)))));
}

#[test]
fn a_stop_waits_for_a_mutator_until_it_polls() {
    let (world, stopped) = (World::new(), Volatile::new(false));
    let mut mutator = world.attach().leave();
    // SAFETY: the address is that of an atomic flag, which lives as long as the world.
    let flag = unsafe { std::sync::atomic::AtomicU8::from_ptr(world.poll_address().cast_mut()) };
    let polled = || flag.load(std::sync::atomic::Ordering::Relaxed) != 0;
    assert!(!polled());
    scope(|scope| {
        scope.spawn(|| {
            let mut collector = world.attach();
            let _stopped = collector.stop_world();
            stopped.store(true);
        });
        until("the stop is requested", || mutator.is_stop_requested());
        assert!(polled() && !stopped.load());
        mutator.poll();
        assert!(stopped.load());
    });
    // A member may run on just before the flag is cleared.
    assert!(!polled());
}

#[test]
fn a_thread_blocked_in_a_safe_region_is_not_waited_for() {
    let (world, (sender, receiver)) = (World::new(), channel());
    let (mut mutator, mut collector) = (world.attach().leave(), world.attach());
    let collected = &Volatile::new(false);
    scope(|scope| {
        scope.spawn(move || {
            let _stopped = collector.stop_world();
            sender.send(()).unwrap();
            (0..100).for_each(|_| std::thread::yield_now());
            collected.store(true);
        });
        mutator.safe_region(|| receiver.recv().unwrap());
        assert!(collected.load());
    });
}

#[test]
fn requesters_that_never_pause_do_not_starve_a_mutator() {
    let (world, done, stops) = (World::new(), Volatile::new(false), Volatile::new(0));
    let mut mutator = world.attach().leave();
    let request = || {
        let mut collector = world.attach();
        while !done.load() {
            let _stopped = collector.stop_world();
            stops.fetch_add(1);
        }
    };
    scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(request)));
        let mut most_stops_in_one_poll = 0;
        while stops.load() < 200 {
            let before = stops.load();
            mutator.poll();
            most_stops_in_one_poll = most_stops_in_one_poll.max(stops.load() - before);
        }
        done.store(true);
        drop(mutator);
        assert_eq!(most_stops_in_one_poll, 1);
    });
}

#[test]
fn a_panic_during_a_stop_resumes_the_world() {
    let mut mutator = World::new().attach().leave();
    assert!(
        catch_unwind(AssertUnwindSafe(|| mutator.stop_world(|| panic!("on purpose")))).is_err()
    );
    assert!(!mutator.is_stop_requested());
}

#[test]
fn a_panic_in_a_safe_region_leaves_it() {
    let world = World::new();
    let (mut mutator, mut collector) = (world.attach().leave(), world.attach());
    let panicking = AssertUnwindSafe(|| mutator.safe_region(|| panic!("on purpose")));
    assert!(catch_unwind(panicking).is_err());
    assert!(crate::tasks::cancel(collector.stop_world_async(|_| ())).is_none());
}

#[test]
fn one_worlds_stop_leaves_another_running() {
    let mutator = World::new().attach().leave();
    let mut collector = World::new().attach();
    let _stopped = collector.stop_world();
    assert!(!mutator.is_stop_requested());
}

/// The mutators never poll with the lock, but a stop finds them queued, woken or handed it.
#[test]
fn collector_can_enter_a_lock_that_stopped_mutators_were_fighting_over() {
    let (world, header) = (World::new(), Header::new());
    let (turns, stops) = (Volatile::new(0u64), Volatile::new(0));
    let mutate = |index| {
        pin(index);
        let (mut mutator, mut cx) = (world.attach().leave(), Context::new());
        while stops.load() < 200 {
            let mut queued = header.begin_enter(&mut cx);
            while let Some(mut ticket) = queued {
                mutator.safe_region(|| ticket.block_until_ready());
                queued = ticket.try_enter().err();
            }
            drop(queued);
            turns.fetch_add(1);
            std::thread::sleep(std::time::Duration::from_micros(100));
            header.exit(&cx).unwrap();
            mutator.poll();
        }
    };
    scope(|scope| {
        (0..3).for_each(|index| _ = scope.spawn(move || mutate(index)));
        let (mut collector, cx) = (world.attach(), Context::new());
        while stops.load() < 200 {
            let before = turns.load();
            until("the mutators have run", || turns.load() > before + 3);
            let _stopped = collector.stop_world();
            let entered =
                header.enter_interruptibly(&cx, Some(std::time::Duration::from_secs(100)));
            stops.store(if entered == Ok(true) { stops.load() + 1 } else { 200 });
            header.exit(&cx).expect("the collector slept behind a free lock");
        }
    });
}
