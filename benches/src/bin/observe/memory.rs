//! What things take from the allocator.

use std::alloc::System;
use std::hint::black_box;

use jmm::raw::{Context, Header};
use jmm::thread::{self, State};
use jmm::{LongAdder, Monitor};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

use crate::{Rows, row};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// This many fill the pools' chunks exactly.
const MANY: usize = 4088;

/// What `make` returns, and the bytes by which the heap grew meanwhile.
fn weigh<R>(make: impl FnOnce() -> R) -> (R, usize) {
    let region = Region::new(ALLOCATOR);
    let made = black_box(make());
    (made, region.change().bytes_allocated - region.change().bytes_deallocated)
}

pub fn sizes() -> Rows {
    let (mut contexts, threads) = weigh(|| [(); MANY].map(|()| Context::new()));

    let headers = [const { Header::new() }; MANY];
    let mut tickets = Vec::with_capacity(MANY);
    let ((), monitors) = weigh(|| {
        for (header, cx) in headers.iter().zip(&mut contexts) {
            header.enter(cx);
            tickets.push(header.begin_wait(cx).expect("it was entered"));
        }
    });
    drop(tickets);

    let objects: Vec<Header> = (0..10_000_000).map(|_| Header::new()).collect();
    let region = Region::new(ALLOCATOR);
    for header in &objects {
        header.enter(&contexts[0]);
        black_box(header.identity_hash(&contexts[0]));
        header.exit(&contexts[0]).expect("it was entered");
    }
    let locking = region.change().bytes_allocated;

    vec![
        row!["Memory", "Bytes"],
        row!["A header, or what a Monitor adds to its value", size_of::<Monitor<()>>()],
        row!["Allocated to lock and hash 10 million objects", locking],
        row!["A thread", threads / MANY + size_of::<Context>()],
        row!["A fat monitor with one waiter", monitors / MANY],
        row!["A LongAdder, without its cells", size_of::<LongAdder>()],
    ]
}

pub fn fat_monitors() -> Rows {
    let mut rows = vec![row!["Objects", "Waiting threads", "Fat monitors", "Once they have left"]];
    for (objects, threads) in [(1_000_000, 100), (10_000_000, 100), (10_000_000, 1000)] {
        let monitors: std::sync::Arc<[Monitor<()>]> =
            (0..objects).map(|_| Monitor::new(())).collect();
        let spawn = |me: usize| {
            let monitors = monitors.clone();
            thread::spawn(move || {
                let mine = &monitors[me * (objects / threads)..][..objects / threads];
                mine.iter().for_each(|monitor| drop(monitor.lock()));
                mine[0].lock().wait()
            })
        };
        let waiters: Vec<_> = (0..threads).map(spawn).collect();
        while waiters.iter().any(|waiter| waiter.thread().state() != State::Waiting) {
            std::thread::yield_now();
        }
        let fat = jmm::stats().live_monitors;
        for waiter in waiters {
            waiter.thread().interrupt();
            waiter.join().expect("no panic").expect_err("it was interrupted");
        }
        rows.push(row![objects, threads, fat, jmm::stats().live_monitors]);
    }
    rows
}
