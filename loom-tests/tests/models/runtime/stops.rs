//! Owned stops, the members' data, and waiting for a collection. loom checks each use of the data.

use jmm::runtime::{Mutator, Stopped, World};
use loom_tests::{Model, thread};

const MUTATE: u32 = 1;
const OTHER_STOP: u32 = 5;
const COLLECT: u32 = 9;

/// A member's data is a number. Each step appends a digit, so the number is the order of the steps.
fn step_all(stopped: &mut Stopped<'_, u32>, digit: u32) {
    stopped.members().for_each(|steps| *steps = *steps * 10 + digit);
}

fn step(mutator: &mut Mutator<u32>) -> u32 {
    let steps = mutator.data_mut();
    *steps = *steps * 10 + MUTATE;
    *steps
}

fn world_and_mutator() -> (World<u32>, Mutator<u32>) {
    let world = World::with_member_data();
    let mutator = world.attach_with(0).leave();
    (world, mutator)
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn the_data_passes_between_its_thread_and_a_stop() {
    Model::threads(2).only_step_by_step().expect([191, 11], || {
        let (world, mut mutator) = world_and_mutator();
        let collector = thread::spawn(move || step_all(&mut world.stop(), COLLECT));
        step(&mut mutator);
        mutator.safe_region(|| ());
        let steps = step(&mut mutator);
        drop(mutator);
        collector.join().unwrap();
        steps
    });
}

#[test]
fn another_thread_resumes_the_world() {
    Model::threads(2).expect([91], || {
        let world = World::with_member_data();
        let (region, mut stopped) = (world.attach_with(0), world.stop());
        let resumer = thread::spawn(move || step_all(&mut stopped, COLLECT));
        let steps = step(&mut region.leave());
        resumer.join().unwrap();
        steps
    });
}

#[test]
fn a_wait_for_a_collection_outlasts_another_stop_and_misses_no_collection() {
    Model::threads(2).expect([1591], || {
        let (world, mut mutator) = world_and_mutator();
        let collector = thread::spawn(move || {
            step_all(&mut world.stop(), OTHER_STOP);
            step_all(&mut world.stop_to_collect(), COLLECT);
        });
        step(&mut mutator);
        mutator.wait_for_collection();
        let steps = step(&mut mutator);
        collector.join().unwrap();
        steps
    });
}

#[test]
fn two_threads_that_find_the_heap_full_collect_once() {
    Model::threads(2).expect([((true, 91), (false, 91)), ((false, 91), (true, 91))], || {
        let (world, mutator) = world_and_mutator();
        let other = world.attach_with(0).leave();
        let collect = |mut mutator: Mutator<u32>| {
            let collected = mutator.collect(|stopped| step_all(stopped, COLLECT)).is_some();
            (collected, step(&mut mutator))
        };
        let other = thread::spawn(move || collect(other));
        (collect(mutator), other.join().unwrap())
    });
}

/// Bounded, since two stops that compete have too many schedules.
#[cfg(shuttle)]
#[test]
fn a_thread_joins_the_collectors_request_or_makes_its_own() {
    Model::threads(2).beyond_loom().expect([(false, 91), (true, 21), (true, 291)], || {
        let (world, mut mutator) = world_and_mutator();
        let collector = thread::spawn(move || step_all(&mut world.stop_to_collect(), COLLECT));
        let collected = mutator.collect(|stopped| step_all(stopped, 2)).is_some();
        let steps = step(&mut mutator);
        drop(mutator);
        collector.join().unwrap();
        (collected, steps)
    });
}
