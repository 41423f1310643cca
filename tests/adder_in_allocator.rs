//! A global allocator that counts with adders, and threads that add while they start and end.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use jmm::{DoubleAdder, LongAccumulator, LongAdder};

/// No allocation but the tests' own has this size.
const MARKED: usize = 1237;
/// Enough for a thread to get a cell of its own.
const MANY: i64 = 5000;

static LIVE_BYTES: LongAdder = LongAdder::new();
static MARKED_CALLS: LongAdder = LongAdder::new();
static MARKED_BYTES: DoubleAdder = DoubleAdder::new();
static PEAK: LongAccumulator = LongAccumulator::new(i64::max, 0);

/// Counts under its own lock, so an adder that allocated through it would never return.
struct Counting(AtomicBool);

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicBool::new(false));

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
        if INSIDE.replace(true) {
            std::process::abort();
        }
        while self.0.swap(true, SeqCst) {
            std::thread::yield_now();
        }
        LIVE_BYTES.add(layout.size() as i64);
        PEAK.accumulate(LIVE_BYTES.sum());
        self.0.store(false, SeqCst);
        if layout.size() == MARKED {
            MARKED_CALLS.add(1);
            MARKED_BYTES.add(MARKED as f64);
        }
        INSIDE.set(false);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.add(-(layout.size() as i64));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn allocate_many() {
    (0..MANY).for_each(|_| drop(black_box(Vec::<u8>::with_capacity(MARKED))));
}

#[test]
fn allocator_counts_in_threads_and_their_destructors() {
    struct AllocatesOnDrop;
    impl Drop for AllocatesOnDrop {
        fn drop(&mut self) {
            allocate_many();
        }
    }
    thread_local!(static LAST: AllocatesOnDrop = const { AllocatesOnDrop });

    let threads = [0, 1, 0, 1].map(|rounds| {
        std::thread::spawn(move || LAST.with(|_| (0..rounds).for_each(|_| allocate_many())))
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!(MARKED_CALLS.sum(), 6 * MANY);
    assert_eq!(MARKED_BYTES.sum(), (6 * MANY * MARKED as i64) as f64);

    let large = black_box(vec![1_u8; 8 << 20]);
    assert!(LIVE_BYTES.sum() >= 8 << 20);
    drop(large);
    assert!(LIVE_BYTES.sum() < 1 << 20 && PEAK.get() >= 8 << 20);
}
