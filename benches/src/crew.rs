//! Pinned threads that start together.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use core_affinity::CoreId;
use crossbeam_utils::CachePadded;

/// The cores that this process may use. Left alone, a kernel may run all its threads on one.
pub static CORES: LazyLock<Vec<CoreId>> =
    LazyLock::new(|| core_affinity::get_core_ids().expect("the system lists its cores"));

/// Runs `body` on new threads, which take the first `cores` cores in turn. Returns their results,
/// and the time from the first start to the last end.
pub fn run_on<R: Send>(
    cores: usize,
    threads: usize,
    body: impl Fn(usize) -> R + Sync,
) -> (Vec<R>, Duration) {
    let (cores, barrier) = (&CORES[..cores.min(CORES.len())], Barrier::new(threads));
    let member = |index: usize| {
        core_affinity::set_for_current(cores[index % cores.len()]);
        barrier.wait();
        let timed = (Instant::now(), body(index), Instant::now());
        // Ending a thread takes time from those that are still at work.
        barrier.wait();
        timed
    };
    let timed: Vec<(Instant, R, Instant)> = thread::scope(|scope| {
        let members: Vec<_> =
            (0..threads).map(|index| scope.spawn(move || member(index))).collect();
        members.into_iter().map(|member| member.join().expect("no workload panics")).collect()
    });
    let start = timed.iter().map(|member| member.0).min().expect("a thread ran");
    let end = timed.iter().map(|member| member.2).max().expect("a thread ran");
    (timed.into_iter().map(|member| member.1).collect(), end - start)
}

/// [`run_on`] every core.
pub fn run<R: Send>(threads: usize, body: impl Fn(usize) -> R + Sync) -> (Vec<R>, Duration) {
    run_on(usize::MAX, threads, body)
}

/// Runs `body` on one pinned thread.
pub fn alone<R: Send>(body: impl Fn() -> R + Sync) -> R {
    run(1, |_| body()).0.remove(0)
}

/// The time that `count` calls of `operation` take.
#[inline(always)]
pub fn time(count: u64, mut operation: impl FnMut()) -> Duration {
    let start = Instant::now();
    for _ in 0..count {
        operation();
    }
    start.elapsed()
}

/// Operations that threads draw from as they go, so that all of them contend until the end.
pub struct Quota(CachePadded<AtomicI64>);

impl Quota {
    const DRAW: i64 = 1024;

    pub fn new(operations: u64) -> Self {
        Self(AtomicI64::new(operations.cast_signed()).into())
    }

    #[inline(always)]
    pub fn spend(&self, mut operation: impl FnMut()) {
        while let left @ 1.. = self.0.fetch_sub(Self::DRAW, Relaxed) {
            for _ in 0..left.min(Self::DRAW) {
                operation();
            }
        }
    }
}
