//! Owned stops, the members' data, and waiting for a collection.

use std::cell::Cell;
use std::sync::{Arc, Barrier};
use std::thread::scope;

use jmm::Volatile;
use jmm::runtime::{Mutator, Stopped, World};
use static_assertions::{assert_impl_all, assert_not_impl_any};

use crate::support::{race, until};

assert_impl_all!(Stopped<'static, Cell<u8>>: Send);
assert_impl_all!(World<Cell<u8>>: Send, Sync);
assert_impl_all!(Mutator<Cell<u8>>: Send);
assert_not_impl_any!(Mutator<Cell<u8>>: Sync);

#[test]
fn another_thread_resumes_a_stop_that_outlives_its_world_handle() {
    let world = World::new();
    let (region, stopped) = (world.attach(), world.stop());
    drop(world);
    let resumed = Arc::new(Volatile::new(false));
    let theirs = Arc::clone(&resumed);
    std::thread::spawn(move || {
        theirs.store(true);
        drop(stopped);
    });
    let _mutator = region.leave();
    assert!(resumed.load());
}

#[test]
fn a_stop_lists_attached_threads_and_keeps_the_data_of_one_that_detaches() {
    let (world, shared) = (World::with_member_data(), Arc::new(()));
    let [first, second, _third] = [1, 2, 3].map(|id| world.attach_with((id, Arc::clone(&shared))));
    drop(second);
    let mut stopped = world.stop();
    let members: Vec<_> = stopped.members().collect();
    drop(first);
    assert_eq!(members.iter().map(|data| data.0).collect::<Vec<_>>(), [1, 3]);
    assert_eq!(Arc::strong_count(&shared), 3);
    drop(stopped);
    assert_eq!(Arc::strong_count(&shared), 2);
}

#[test]
fn mutators_and_collectors_share_the_data_and_lose_no_update() {
    const ADDS: u64 = 20_000;
    let world = World::with_member_data();
    let totals = race(4, |_| {
        let (mut mutator, mut taken) = (world.attach_with(0).leave(), 0);
        for round in 0..ADDS {
            *mutator.data_mut() += 1;
            mutator.poll();
            if round % 200 == 0 {
                let take = |all: &mut Stopped<u64>| all.members().map(std::mem::take).sum();
                taken += mutator.collect(take).unwrap_or(0);
            }
        }
        taken + mutator.data()
    });
    assert_eq!(totals.iter().sum::<u64>(), 4 * ADDS);
}

#[test]
fn a_thousand_threads_that_find_the_heap_full_cause_one_stop() {
    // A 32-bit process has no room for that many stacks of the default size.
    let builder = || std::thread::Builder::new().stack_size(256 << 10);
    let (world, all_running, stops) = (World::new(), Barrier::new(1000), Volatile::new(0));
    scope(|scope| {
        for _ in 0..1000 {
            let allocate = || {
                let mut mutator = world.attach().leave();
                all_running.wait();
                mutator.collect(|_| stops.fetch_add(1));
                assert_eq!(stops.load(), 1);
            };
            builder().spawn_scoped(scope, allocate).unwrap();
        }
    });
}

#[test]
fn only_a_collection_ends_the_wait_for_one() {
    let (world, collected) = (World::new(), Volatile::new(false));
    let mut mutator = world.attach().leave();
    scope(|scope| {
        scope.spawn(|| {
            mutator.wait_for_collection();
            assert!(collected.load());
            drop(mutator);
        });
        // The second would wait for the mutator to end, had the first released it.
        drop(world.stop());
        drop(world.stop());
        let _stopped = world.stop_to_collect();
        collected.store(true);
    });
}

#[test]
fn a_stop_that_is_no_collection_does_not_stand_in_for_one() {
    let world = World::new();
    let mut mutator = world.attach().leave();
    scope(|scope| {
        scope.spawn(|| drop(world.stop()));
        until("the stop is requested", || mutator.is_stop_requested());
        assert_eq!(mutator.collect(|_| "collected"), Some("collected"));
    });
}

#[test]
fn a_collection_that_panics_resumes_the_world() {
    let mut mutator = World::new().attach().leave();
    let collect = std::panic::AssertUnwindSafe(|| mutator.collect(|_| panic!("on purpose")));
    assert!(std::panic::catch_unwind(collect).is_err());
    assert_eq!(mutator.collect(|_| 1), Some(1));
}

#[test]
fn a_call_that_would_wait_for_its_own_stop_panics_and_changes_nothing() {
    let (world, other) = (World::new(), World::new());
    let mut mutator = world.attach().leave();
    let calls: [&dyn Fn(); 5] = [
        &|| drop(world.stop()),
        &|| drop(world.stop_to_collect()),
        &|| drop(world.attach().stop_world()),
        &|| drop(world.attach().leave()),
        &|| other.attach().leave().stop_world(|| drop(world.stop())),
    ];
    for call in calls {
        let refused = || {
            let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).unwrap_err();
            assert!(panic.downcast_ref::<&str>().unwrap().contains("its own stop"));
        };
        mutator.stop_world(refused);
        mutator.collect(|_| refused()).unwrap();
        assert!(!mutator.is_stop_requested());
        mutator.safe_region(call);
    }
}
