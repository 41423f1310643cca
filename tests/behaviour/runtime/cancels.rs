//! Tasks that are cancelled beside a stop.

use std::future::pending;
use std::sync::Arc;

use jmm::Volatile;
use jmm::runtime::{SharedMutator, World};
use tokio_test::task::spawn;

use crate::support::{pin, until};

/// The cancel races with the other thread's `collect`, at a distance that varies.
#[test]
fn collect_returns_when_the_collection_that_it_found_is_cancelled() {
    const ROUNDS: u64 = 3000;
    let (world, rounds) = (World::new(), Arc::new((Volatile::new(0), Volatile::new(0))));
    let (mut mutator, other) = (world.attach().leave(), SharedMutator::new(world.attach()));
    let theirs = Arc::clone(&rounds);
    let spin_until = |counter: &Volatile<u64>, round| {
        if !(0..10_000).any(|_| counter.load() == round) {
            until("the other thread has had its turn", || counter.load() == round);
        }
    };
    let collector = std::thread::spawn(move || {
        pin(1);
        for round in 1..=ROUNDS {
            spin_until(&theirs.0, round);
            mutator.collect(|_| ());
            theirs.1.store(round);
        }
    });
    let mut random = fastrand::Rng::with_seed(1);
    pin(0);
    for round in 1..=ROUNDS {
        let mut task = spawn(other.run(other.collect(|_| ())));
        assert!(task.poll().is_pending(), "it waits for the running mutator");
        rounds.0.store(round);
        (0..random.u32(..32)).for_each(|_| std::hint::spin_loop());
        drop(task);
        spin_until(&rounds.1, round);
    }
    collector.join().unwrap();
}

/// Each worker blocks in a cancel, so none is left to poll the task that would end the stop.
#[test]
fn a_stop_that_is_kept_across_an_await_panics_where_it_would_deadlock() {
    let (world, destructors) = (World::new(), Arc::new(Volatile::new(0)));
    struct Counted(Arc<Volatile<u32>>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.fetch_add(1);
        }
    }
    let start = |_| {
        let (mutator, guard) = (SharedMutator::new(world.attach()), Counted(destructors.clone()));
        tokio::spawn(async move { mutator.run(async { (guard, pending::<()>().await) }).await })
    };
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let tasks: Vec<_> = (0..100).map(start).collect();
        for _ in 0..4 {
            tokio::task::yield_now().await;
        }
        let stopped = world.stop();
        tasks.iter().for_each(|task| task.abort());
        for task in tasks {
            let panic = task.await.err().unwrap().into_panic();
            assert!(panic.downcast_ref::<&str>().unwrap().contains("across an await"));
        }
        assert_eq!(destructors.load(), 0, "a task ran in the stop");
        drop(stopped);
    });
    drop(world.stop());
}

#[test]
fn a_thread_that_has_handed_its_stop_on_can_cancel_a_task() {
    let (world, is_cancelling) = (World::new(), Volatile::new(false));
    let mutator = SharedMutator::new(world.attach());
    let mut task = spawn(mutator.run(pending::<()>()));
    assert!(task.poll().is_pending());
    let stopped = world.stop();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until("the task is cancelled", || is_cancelling.load());
            drop(stopped);
        });
        is_cancelling.store(true);
        drop(task);
    });
}
