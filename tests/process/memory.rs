//! What locks allocate, and give back.

use jmm::raw::{Context, Header, MonitorTable};
use jmm::runtime::ThreadDump;
use jmm::{LockState, Volatile};
use peak_alloc::PeakAlloc;

use crate::support::{alone, held_in};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The test harness allocates a little on its own threads meanwhile.
const NOISE: usize = 32 << 10;

fn growth_since(before: usize) -> usize {
    HEAP.current_usage().saturating_sub(before)
}

#[track_caller]
fn assert_keeps_no_memory(action: impl FnOnce()) {
    let before = HEAP.current_usage();
    action();
    let kept = growth_since(before);
    assert!(kept < NOISE, "{kept} bytes were kept");
}

#[test]
fn fat_monitors_are_reused() {
    let (_alone, cx) = (alone(), Context::new());
    assert_keeps_no_memory(|| {
        (0..5_000).for_each(|_| held_in(LockState::Fat, &cx).exit(&cx).unwrap());
    });
}

#[test]
fn monitor_gives_back_the_memory_of_a_crowd() {
    let _alone = alone();
    let (header, mut crowd) = (Header::new(), Vec::from_iter((0..5_000).map(|_| Context::new())));
    // What a thread needs for its slow paths is allocated on first use.
    crowd.iter().for_each(|cx| held_in(LockState::Fat, cx).exit(cx).unwrap());
    assert_keeps_no_memory(|| {
        let mut tickets = Vec::new();
        for cx in &mut crowd {
            header.enter(cx);
            tickets.push(header.begin_wait(cx).unwrap());
        }
        tickets.into_iter().for_each(|ticket| ticket.cancel(&header));
    });
}

#[test]
fn table_gives_back_the_memory_of_a_burst_of_keys() {
    let (_alone, cx, table) = (alone(), Context::new(), MonitorTable::new());
    // Enough for every stripe, whose number follows the cores. One key in a hundred stays held.
    let keys = 0..10_000 * std::thread::available_parallelism().unwrap().get();
    let before = HEAP.current_usage();
    keys.clone().for_each(|key| table.enter(key, &cx));
    let full = growth_since(before);
    keys.filter(|key| key % 100 != 0).for_each(|key| table.exit(key, &cx).unwrap());
    assert!(growth_since(before) < full / 4);
}

/// Makes `count` threads wait, each on a monitor of its own, and runs `meanwhile`.
fn with_waiters(count: usize, meanwhile: impl FnOnce()) {
    let mut waiters = Vec::from_iter((0..count).map(|_| (Header::new(), Context::new())));
    let tickets = Vec::from_iter(waiters.iter_mut().map(|(header, cx)| {
        header.enter(cx);
        header.begin_wait(cx).unwrap()
    }));
    meanwhile();
    drop(tickets);
}

#[test]
fn dump_after_a_burst_needs_no_memory_for_the_burst() {
    let _alone = alone();
    with_waiters(20_000, || ());
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    drop(ThreadDump::capture());
    assert!(HEAP.peak_usage() - before < NOISE);
}

#[test]
fn dump_makes_one_pass_while_more_threads_begin_to_wait() {
    let (_alone, is_done) = (alone(), Volatile::new(false));
    with_waiters(20_000, || {
        std::thread::scope(|scope| {
            let newcomers = scope.spawn(|| {
                let mut waiting = Vec::new();
                while !is_done.load() && waiting.len() < 100_000 {
                    let (header, mut cx) = (Header::new(), Context::new());
                    header.enter(&cx);
                    // That leaves the monitor fat.
                    drop(header.begin_wait(&mut cx));
                    waiting.push(header);
                    std::thread::sleep(std::time::Duration::from_micros(50));
                }
                waiting.len()
            });
            let dump = ThreadDump::capture();
            is_done.store(true);
            assert!(newcomers.join().unwrap() < 100_000, "the dump outlasted the newcomers");
            assert!(dump.threads().iter().filter(|it| it.monitor.is_some()).count() >= 20_000);
        });
    });
}
