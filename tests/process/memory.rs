//! What locks allocate, and give back.

use jmm::LockState;
use jmm::raw::{Context, Header, MonitorTable};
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
