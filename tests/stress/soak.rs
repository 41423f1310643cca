//! Round after round, watching memory. `cargo xtask soak` runs it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use peak_alloc::PeakAlloc;

use crate::round;
use crate::support::alone;
use crate::worker::Tally;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Rounds that fill the pools and the allocator's caches before memory is first measured.
const WARM_UP: u64 = 20;
/// A pool of threads or monitors may still double once or twice after that.
const HEAP_SLACK_KIB: usize = 256;
const RESIDENT_SLACK_KIB: usize = 8 << 10;
/// A round that took longer than this was stopped from outside, and the rest is not counted.
const LONGEST_ROUND: Duration = Duration::from_secs(5);
const REPORT_EVERY: Duration = Duration::from_secs(20);

/// In KiB, between rounds.
#[derive(Clone, Copy)]
struct Memory {
    heap: usize,
    resident: usize,
}

impl Memory {
    fn now() -> Self {
        let usage = memory_stats::memory_stats().expect("the system reports memory use");
        Self { heap: HEAP.current_usage() >> 10, resident: usage.physical_mem >> 10 }
    }
}

#[test]
#[ignore = "long: run it with `cargo xtask soak`"]
fn soak_loses_nothing_never_sticks_and_keeps_memory_flat() {
    let _alone = alone();
    let minutes = std::env::var("JMM_SOAK_MINUTES").map_or(1, |it| it.parse().unwrap());
    let (table, mut tally) = (Arc::default(), Tally::default());
    (0..WARM_UP).for_each(|seed| tally.merge(&round::run(seed, &table)));
    let first = Memory::now();
    let (mut rounds, mut run, mut reported) = (WARM_UP, Duration::ZERO, Duration::ZERO);
    while run < Duration::from_mins(minutes) {
        let start = Instant::now();
        tally.merge(&round::run(rounds, &table));
        (rounds, run) = (rounds + 1, run + start.elapsed().min(LONGEST_ROUND));

        let Memory { heap, resident } = Memory::now();
        let progress = format!("{rounds} rounds, heap {heap} KiB, resident {resident} KiB");
        assert!(heap <= first.heap + HEAP_SLACK_KIB, "the heap grew: {progress}");
        assert!(resident <= first.resident + RESIDENT_SLACK_KIB, "the process grew: {progress}");
        if run >= reported + REPORT_EVERY {
            reported += REPORT_EVERY;
            println!("{:5.1} of {minutes} min: {progress}", run.as_secs_f64() / 60.0);
        }
    }
    summarise(rounds, &tally, first, Memory::now());
}

fn summarise(rounds: u64, tally: &Tally, first: Memory, last: Memory) {
    let stats = jmm::stats();
    println!("\nNothing was lost or stuck in {rounds} rounds.");
    for (what, count) in [
        ("locked updates", tally.updates.iter().sum::<u64>() + tally.typed_updates),
        ("timed waits", tally.waits),
        ("ends with locks", tally.ends_with_locks),
        ("interrupts", tally.interrupts),
        ("stops", tally.stops),
        ("dumps", tally.dumps),
        ("threads", tally.threads),
        ("revocations", stats.revocations),
        ("heavy fences", stats.heavy_fences),
        ("inflations", stats.inflations),
        ("deflations", stats.deflations),
        ("fat monitors left", stats.live_monitors),
    ] {
        println!("{what:>18} {count}");
    }
    println!("{:>18} {} KiB after warm-up, {} KiB at the end", "heap", first.heap, last.heap);
    println!("{:>18} {} KiB, then {} KiB", "resident", first.resident, last.resident);
}
