//! Whether a `VolatileArc` or an adder costs more once many threads have used it.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use jmm::{LongAdder, VolatileArc};
use jmm_benches::crew;

use crate::{Rows, row};

/// Has `threads` threads run `work`, and keeps them all alive until `meanwhile` has returned.
fn beside<R>(threads: usize, work: impl Fn() + Sync, meanwhile: impl FnOnce() -> R) -> R {
    let barrier: Barrier = Barrier::new(threads + 1);
    std::thread::scope(|scope| {
        let member = || (work(), barrier.wait(), barrier.wait());
        let members: Vec<_> = (0..threads).map(|_| scope.spawn(member)).collect();
        barrier.wait();
        let result: R = meanwhile();
        barrier.wait();
        members.into_iter().for_each(|member| _ = member.join().expect("no panic"));
        result
    })
}

/// Nanoseconds for one `operation` on each of `threads` pinned threads: the median of five runs.
#[inline(always)]
fn nanoseconds(threads: usize, operation: impl Fn() + Sync) -> String {
    const RUN: Duration = Duration::from_millis(10);
    let run = |count: u64| -> Duration {
        let (times, _) = crew::run(threads, |_| crew::time(count, &operation));
        times.into_iter().max().expect("a thread ran")
    };
    let mut count: u64 = 16;
    while run(count) < RUN {
        count *= 2;
    }
    let mut times: [Duration; 5] = [count; 5].map(run);
    times.sort();
    format!("{:.2}", times[2].as_secs_f64() * 1e9 / count as f64)
}

pub fn references() -> Rows {
    let object: Arc<u64> = Arc::new(0);
    let cell: VolatileArc<u64> = object.clone().into();
    let load = || drop(black_box(cell.load()));
    let read = || _ = black_box(cell.read().map(|object| *object));
    let store = || cell.store(Some(object.clone()));
    let measure = |label: String| -> Vec<String> {
        row![
            label,
            nanoseconds(2, read),
            nanoseconds(1, load),
            nanoseconds(1, store),
            nanoseconds(1, || _ = (read(), store())),
            nanoseconds(1, || drop(cell.compare_exchange(Some(&object), Some(object.clone())))),
            nanoseconds(1, || drop(black_box(VolatileArc::from(object.clone()))))
        ]
    };
    let mut rows: Rows = vec![
        row![
            "Other users of a VolatileArc",
            "read on 2 cores, ns",
            "load",
            "store",
            "read, store",
            "CAS",
            "new, drop"
        ],
        measure("None".to_owned()),
    ];
    for threads in [40, 400, 5000] {
        rows.push(beside(threads, load, || measure(format!("{threads} alive"))));
    }
    for threads in [400, 4000] {
        beside(threads, load, || ());
        rows.push(measure(format!("{threads} ended")));
    }
    rows
}

pub fn adders() -> Rows {
    let mut rows: Rows = vec![row![
        "Threads",
        "LongAdders",
        "Adds to each",
        "Heap bytes for each",
        "sum, ns",
        "A newcomer's add, ns"
    ]];
    for (threads, count, adds) in
        [(100, 1000, 1), (1000, 1000, 1), (100, 10, 10_000), (1000, 10, 10_000)]
    {
        let adders: Vec<LongAdder> = (0..count).map(|_| LongAdder::new()).collect();
        let work = || adders.iter().for_each(|adder| (0..adds).for_each(|_| adder.add(1)));
        beside(threads, work, || ());
        let adder: &LongAdder = black_box(&adders[0]);
        let sum: String = nanoseconds(1, || _ = black_box(adder.sum()));
        let add: String = nanoseconds(1, move || adder.add(1));
        let inline: usize = size_of_val(&*adders);
        let bytes: String = freed_by(|| drop(adders))
            .map_or("?".to_owned(), |freed| (freed.saturating_sub(inline) / count).to_string());
        rows.push(row![threads, count, adds, bytes, sum, add]);
    }
    rows
}

/// Adders bypass the global allocator, so this asks the system's.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn freed_by(free: impl FnOnce()) -> Option<usize> {
    let in_use = || -> usize {
        // SAFETY: the call has no preconditions.
        let heap: libc::mallinfo2 = unsafe { libc::mallinfo2() };
        heap.uordblks + heap.hblkhd
    };
    let before: usize = in_use();
    free();
    before.checked_sub(in_use())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn freed_by(_free: impl FnOnce()) -> Option<usize> {
    None
}
