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
pub struct Quota {
    left: CachePadded<AtomicI64>,
    /// Smaller where operations are slow, so that every thread gets some.
    draw: i64,
}

impl Quota {
    pub fn new(operations: u64) -> Self {
        let operations: i64 = operations.cast_signed();
        Self { left: AtomicI64::new(operations).into(), draw: (operations / 256).clamp(1, 1024) }
    }

    #[inline(always)]
    pub fn spend(&self, mut operation: impl FnMut()) {
        while let left @ 1.. = self.left.fetch_sub(self.draw, Relaxed) {
            for _ in 0..left.min(self.draw) {
                operation();
            }
        }
    }
}
