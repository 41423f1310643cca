//! A task that is a mutator only while it is polled. loom does not finish these.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;

use jmm::runtime::{SharedMutator, World};
use loom_tests::executor::{poll_once, run, timer};
use loom_tests::{Model, thread};

/// A member's data is a number. Each step appends a digit, so the number is the order of the steps.
fn step(mutator: &SharedMutator<u32>) {
    mutator.with_data(|steps| *steps = *steps * 10 + 1);
}

/// Takes a step when it is dropped.
struct Guard<'a>(&'a SharedMutator<u32>);
impl Drop for Guard<'_> {
    fn drop(&mut self) {
        step(self.0);
    }
}

fn beside_a_stop(task: fn(&SharedMutator<u32>)) -> u32 {
    let world = World::with_member_data();
    let (mutator, theirs) = (SharedMutator::new(world.attach_with(0)), world.clone());
    let collector =
        thread::spawn(move || theirs.stop().members().for_each(|it| *it = *it * 10 + 9));
    task(&mutator);
    collector.join().unwrap();
    *world.stop().members().next().unwrap()
}

#[test]
fn a_stop_comes_only_where_a_task_is_pending() {
    Model::threads(2).expect([9111, 1191, 1119], || {
        beside_a_stop(|mutator| {
            run(mutator.run(async {
                step(mutator);
                step(mutator);
                timer().await;
                step(mutator);
            }));
        })
    });
}

#[test]
fn a_cancelled_task_runs_its_destructors_outside_the_stop() {
    Model::threads(2).expect([9, 91, 19], || {
        beside_a_stop(|mutator| {
            poll_once(pin!(mutator.run(async {
                let _guard = Guard(mutator);
                pending::<()>().await;
            })));
        })
    });
}

/// A model's timeout can fire at any time, so the cancel may give up on a stop that would have ended.
#[test]
fn a_cancel_on_the_thread_that_made_the_stop_runs_after_it_or_not_at_all() {
    Model::threads(2).expect([(false, 91), (true, 9)], || {
        let world = World::with_member_data();
        let mutator = SharedMutator::new(world.attach_with(0));
        let mut task = Box::pin(mutator.run(async {
            let _guard = Guard(&mutator);
            pending::<()>().await;
        }));
        poll_once(task.as_mut());
        let mut stopped = world.stop();
        let collector = thread::spawn(move || stopped.members().for_each(|it| *it = *it * 10 + 9));
        let gave_up = catch_unwind(AssertUnwindSafe(|| drop(task))).is_err();
        collector.join().unwrap();
        (gave_up, *world.stop().members().next().unwrap())
    });
}

#[test]
fn a_task_runs_on_after_its_own_stop_before_the_next() {
    Model::threads(2).expect([921, 219], || {
        beside_a_stop(|mutator| {
            run(mutator.run(async {
                mutator.stop_world(|all| all.members().for_each(|it| *it = *it * 10 + 2)).await;
                step(mutator);
            }));
        })
    });
}

#[test]
fn runs_on_two_threads_overlap_and_panic_or_are_ordered() {
    Model::threads(2).expect([1, 2], || {
        let shared = (SharedMutator::new(World::new().attach()), loom_tests::Data::new(0));
        let count = |(mutator, runs): &(SharedMutator, loom_tests::Data<u32>)| {
            let body = async { (runs.set(runs.get() + 1), runs.get()).1 };
            catch_unwind(AssertUnwindSafe(|| run(mutator.run(body)))).unwrap_or(0)
        };
        let (here, there) = loom_tests::race(shared, count, count);
        here.max(there)
    });
}
