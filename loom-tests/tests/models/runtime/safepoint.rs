//! No mutator touches the heap during a stop, and each side sees what the other did.

use std::sync::Arc;

use jmm::runtime::{Mutator, SafeRegion, World};
use loom_tests::{Data, Model, thread};

use super::race;
use loom_tests::executor::{cancel, poll_once, run};

/// A plain number. Each step appends a digit, so the number is the order of the steps.
#[derive(Default)]
struct Heap(Data<u32>);

const MUTATE: u32 = 1;
const COLLECT: u32 = 9;

impl Heap {
    fn step(&self, digit: u32) {
        self.0.set(self.0.get() * 10 + digit);
    }

    /// A task that is cancelled if it would have to wait.
    fn mutate_unless_stopped(&self, region: SafeRegion) {
        if let Some(_mutator) = cancel(region.leave_async()) {
            self.step(MUTATE);
        }
    }

    fn collect(&self, mut collector: SafeRegion) -> SafeRegion {
        let stopped = collector.stop_world();
        self.step(COLLECT);
        drop(stopped);
        collector
    }
}

/// Races one mutator, which starts out running, against one collector.
fn history(
    mutate: impl FnOnce(&Heap, Mutator),
    collect: impl FnOnce(&Heap, SafeRegion) -> SafeRegion + Send + 'static,
) -> u32 {
    let (world, heap) = (World::new(), Arc::default());
    let (mutator, collector) = (world.attach().leave(), world.attach());
    drop(race(&heap, |heap| mutate(heap, mutator), |heap| collect(heap, collector)));
    heap.0.get()
}

/// Two steps of a mutator, with `safepoint` between them. Then it ends.
fn round(safepoint: impl FnOnce(Mutator) -> Mutator) -> impl FnOnce(&Heap, Mutator) {
    |heap, mutator| {
        heap.step(MUTATE);
        let _mutator = safepoint(mutator);
        heap.step(MUTATE);
    }
}

fn poll(mut mutator: Mutator) -> Mutator {
    mutator.poll();
    mutator
}

fn pass_through_region(mut mutator: Mutator) -> Mutator {
    mutator.safe_region(|| ());
    mutator
}

fn without_heavy_fence() {
    jmm::model::configure(|settings| settings.heavy_fence = false);
}

#[test]
fn a_stop_comes_at_the_poll_or_after_the_end() {
    Model::threads(2).expect([191, 119], || history(round(poll), Heap::collect));
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_stop_comes_in_the_safe_region_or_after_the_end() {
    Model::threads(2).expect([191, 119], || history(round(pass_through_region), Heap::collect));
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn safe_regions_work_without_a_heavy_fence() {
    Model::threads(2).expect([191, 119], || {
        without_heavy_fence();
        history(round(pass_through_region), Heap::collect)
    });
}

/// The mutator stays in its region until the collector is done, so a missed report is a deadlock.
fn blocked_in_a_region() -> u32 {
    let (world, heap) = (World::new(), Arc::new(Heap::default()));
    let (mut mutator, collector, theirs) = (world.attach().leave(), world.attach(), heap.clone());
    let collector = thread::spawn(move || theirs.collect(collector));
    heap.step(MUTATE);
    let _collector = mutator.safe_region(|| collector.join().unwrap());
    heap.0.get()
}

#[test]
fn a_blocked_thread_does_not_hold_up_a_stop() {
    Model::threads(2).expect([19], blocked_in_a_region);
}

#[test]
fn a_blocked_thread_does_not_hold_up_a_stop_without_a_heavy_fence() {
    Model::threads(2).expect([19], || {
        without_heavy_fence();
        blocked_in_a_region()
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_thread_that_starts_and_ends_runs_wholly_outside_a_stop() {
    Model::threads(2).expect([19, 91], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let collector = world.attach();
        let live = |heap: &Heap| {
            let _mutator = world.attach().leave();
            heap.step(MUTATE);
        };
        drop(race(&heap, live, |heap| heap.collect(collector)));
        heap.0.get()
    });
}

#[test]
fn competing_requesters_take_turns() {
    Model::threads(2).beyond_loom().expect([99], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let (one, two) = (world.attach(), world.attach());
        drop(race(&heap, |heap| heap.collect(one), |heap| heap.collect(two)));
        heap.0.get()
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_mutator_that_requests_a_stop_does_not_hold_up_another() {
    Model::threads(2).expect([19, 91], || {
        without_heavy_fence();
        history(|heap, mut mutator| mutator.stop_world(|| heap.step(MUTATE)), Heap::collect)
    });
}

/// 1991 is missing: a mutator that was held at its poll runs before the next stop.
#[test]
fn a_mutator_gets_on_between_two_stops() {
    Model::threads(2).expect([1919, 1199], || {
        history(round(poll), |heap, collector| heap.collect(heap.collect(collector)))
    });
}

/// A second request that is made during the first stop takes no fence and no look of its own.
fn collect_twice_in_one_queue(world: World) -> impl FnOnce(&Heap, SafeRegion) -> SafeRegion {
    let mut second = world.attach();
    move |heap, mut first| {
        let stopped = first.stop_world();
        let mut queued = Box::pin(second.stop_world_async(|_| heap.step(COLLECT)));
        assert!(poll_once(queued.as_mut()).is_none());
        heap.step(COLLECT);
        drop(stopped);
        run(queued);
        first
    }
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_queued_stop_waits_for_the_mutator_that_the_last_one_let_go() {
    Model::threads(2).expect([1919, 1199], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let (mutator, first) = (world.attach().leave(), world.attach());
        let collect = collect_twice_in_one_queue(world);
        drop(race(&heap, |heap| round(poll)(heap, mutator), |heap| collect(heap, first)));
        heap.0.get()
    });
}

/// loom does not finish this in two million executions.
#[cfg(shuttle)]
#[test]
fn a_queued_stop_does_not_wait_for_a_held_task_that_was_cancelled() {
    Model::threads(2).only_step_by_step().expect([199, 919, 991, 99], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let (region, first) = (world.attach(), world.attach());
        let collect = collect_twice_in_one_queue(world);
        drop(race(&heap, |heap| heap.mutate_unless_stopped(region), |heap| collect(heap, first)));
        heap.0.get()
    });
}

#[test]
fn a_task_awaits_the_end_of_a_stop() {
    Model::threads(2).expect([91], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let (region, mut collector) = (world.attach(), world.attach());
        let (stopped, theirs) = (collector.stop_world(), Arc::clone(&heap));
        let task = thread::spawn(move || {
            let mutator = run(region.leave_async());
            theirs.step(MUTATE);
            mutator
        });
        heap.step(COLLECT);
        drop(stopped);
        let _mutator = task.join().unwrap();
        heap.0.get()
    });
}

#[test]
fn a_task_awaits_its_own_stop() {
    Model::threads(2).expect([191, 119], || {
        history(round(poll), |heap, mut collector| {
            run(collector.stop_world_async(|_| heap.step(COLLECT)));
            collector
        })
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_task_cancelled_on_its_way_out_of_a_region_holds_up_no_stop() {
    Model::threads(2).expect([19, 91, 9], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let (region, collector) = (world.attach(), world.attach());
        drop(race(
            &heap,
            |heap| heap.mutate_unless_stopped(region),
            |heap| heap.collect(collector),
        ));
        drop(world.attach().stop_world());
        heap.0.get()
    });
}

#[test]
fn a_cancelled_request_lets_the_mutator_go() {
    Model::threads(2).expect([11, 191, 119], || {
        history(round(poll), |heap, mut collector| {
            cancel(collector.stop_world_async(|_| heap.step(COLLECT)));
            collector
        })
    });
}

#[test]
fn a_cancelled_request_passes_on_its_turn() {
    Model::threads(2).expect([9], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let (mutator, mut first, second) = (world.attach().leave(), world.attach(), world.attach());
        let mut request = Box::pin(first.stop_world_async(|_| ()));
        assert!(poll_once(request.as_mut()).is_none());
        drop(mutator);
        drop(race(&heap, |_| drop(request), |heap| heap.collect(second)));
        heap.0.get()
    });
}

#[cfg(shuttle)]
#[test]
fn two_collectors_and_a_mutator_never_overlap() {
    Model::threads(3).beyond_loom().expect([1199, 1919, 1991], || {
        let (world, heap) = (World::new(), Arc::<Heap>::default());
        let mutator = world.attach().leave();
        let collectors = [world.attach(), world.attach()].map(|collector| {
            let heap = Arc::clone(&heap);
            thread::spawn(move || heap.collect(collector))
        });
        round(pass_through_region)(&heap, mutator);
        drop(collectors.map(|collector| collector.join().unwrap()));
        heap.0.get()
    });
}
