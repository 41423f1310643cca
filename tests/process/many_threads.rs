//! That adders and `VolatileArc` keep nothing for each thread that has used them.
//!
//! Whatever they kept, a `sum` or a `store` would also have to walk.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::{Arc, Barrier, OnceLock};

use jmm::{DoubleAdder, LongAccumulator, LongAdder, VolatileArc};

use crate::support::alone;

/// The test harness allocates a little on its own threads meanwhile.
const NOISE: usize = 32 << 10;

/// The bytes that stay allocated after `threads` threads, all alive at once, have run `work`.
/// Adders bypass the global allocator, so this asks the system's.
fn kept_after(threads: usize, work: impl Fn() + Sync) -> usize {
    let run = |work: &(dyn Fn() + Sync)| {
        let all_done = Barrier::new(threads);
        std::thread::scope(|scope| {
            let spawn = |_| scope.spawn(|| (work(), all_done.wait()));
            for thread in Vec::from_iter((0..threads).map(spawn)) {
                thread.join().unwrap();
            }
        });
        // SAFETY: the call has no preconditions.
        let heap = unsafe { libc::mallinfo2() };
        heap.uordblks + heap.hblkhd
    };
    // The first round leaves the C library's own caches full.
    let before = run(&|| ());
    run(&work).saturating_sub(before)
}

/// A cell with its padding and the allocator's, for each core.
fn cell_for_each_core() -> usize {
    // SAFETY: the call has no preconditions.
    512 * unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as usize
}

#[test]
fn volatile_arc_keeps_nothing_for_a_thread() {
    let (_alone, cell) = (alone(), VolatileArc::null());
    let kept = kept_after(1000, || cell.store(cell.load().or(Some(Arc::new(0)))));
    assert!(kept < NOISE, "{kept} bytes were kept");
}

#[test]
fn adders_keep_at_most_a_cell_for_each_core_after_many_threads_add_once() {
    let _alone = alone();
    let new = |_| (LongAdder::new(), DoubleAdder::new(), LongAccumulator::new(|a, b| a + b, 0));
    let adders = Vec::from_iter((0..10).map(new));
    let kept = kept_after(1000, || {
        for (long, double, fold) in &adders {
            long.add(1);
            double.add(1.0);
            fold.accumulate(1);
        }
    });
    assert!(kept < NOISE + 30 * cell_for_each_core(), "{kept} bytes were kept");
    for (long, double, fold) in &adders {
        assert_eq!((long.sum(), double.sum(), fold.get()), (1000, 1000.0, 1000));
    }
}

#[test]
fn long_adder_keeps_a_few_cells_for_each_core_after_many_busy_threads() {
    let (_alone, adder) = (alone(), LongAdder::new());
    let kept = kept_after(1000, || (0..3000).for_each(|_| adder.add(1)));
    assert!(kept < NOISE + 9 * cell_for_each_core(), "{kept} bytes were kept");
    assert_eq!(adder.sum(), 3_000_000);
}

#[test]
fn first_add_in_any_round_of_key_destructors_is_counted_and_keeps_nothing() {
    static SUM: LongAdder = LongAdder::new();
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

    fn add_after(rounds: usize) {
        // SAFETY: the key exists, and its value is only ever read as a number.
        unsafe { libc::pthread_setspecific(KEY.get().copied().unwrap(), rounds as *const _) };
    }
    extern "C" fn destructor(rounds: *mut libc::c_void) {
        match rounds.addr() {
            1 => (0..1500).for_each(|_| SUM.add(1)),
            rounds => add_after(rounds - 1),
        }
    }

    let (_alone, mut key) = (alone(), 0);
    // SAFETY: `key` may be written.
    assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(destructor)) }, 0);
    KEY.set(key).unwrap();
    // glibc runs four rounds.
    for round in 1..=4 {
        let kept = kept_after(1, || {
            (0..500).for_each(|_| std::thread::spawn(move || add_after(round)).join().unwrap());
        });
        assert!(kept < NOISE + 9 * cell_for_each_core(), "round {round} kept {kept} bytes");
        assert_eq!(SUM.sum_then_reset(), 500 * 1500);
    }
}
