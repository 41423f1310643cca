//! A runtime in a DLL, for `main.rs` to load.

#![cfg(windows)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, OnceCell};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use jmm::raw::{Context, Current};
use jmm::runtime::{SafeRegion, ThreadDump, World};
use jmm::{Monitor, VolatileArc};

static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ALLOCATIONS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
    static KEPT: OnceCell<(Current, Context, SafeRegion)> = const { OnceCell::new() };
}

/// Stops a thread for good once it has used up its allocations. jmm makes some under its locks.
struct Stopping;

// SAFETY: every call that returns is `System`'s.
unsafe impl GlobalAlloc for Stopping {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        while ALLOCATIONS_LEFT.get() == 0 {
            HAS_STOPPED.store(true, SeqCst);
            std::thread::sleep(Duration::MAX);
        }
        ALLOCATIONS_LEFT.set(ALLOCATIONS_LEFT.get() - 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Stopping = Stopping;

/// Gives the calling thread destructors to run, both jmm's own and a runtime's. Then has another
/// thread use jmm until it stops at allocation `stop_at`. Returns whether it finished first.
#[unsafe(no_mangle)]
pub extern "C" fn stop_a_thread(stop_at: usize) -> bool {
    drop(Monitor::new(()).lock());
    drop(VolatileArc::<()>::null().read());
    let (cx, world) = (Context::new(), World::new());
    KEPT.with(|kept| _ = kept.set((cx.make_current().unwrap(), cx, world.attach())));

    let other = std::thread::spawn(move || {
        ALLOCATIONS_LEFT.set(stop_at);
        drop(Monitor::new(()).lock());
        drop(ThreadDump::capture());
        // Enough members that the world's list of them grows.
        drop([(); 8].map(|()| world.attach()));
        ALLOCATIONS_LEFT.set(usize::MAX);
    });
    while !other.is_finished() && !HAS_STOPPED.load(SeqCst) {
        std::thread::yield_now();
    }
    !HAS_STOPPED.load(SeqCst)
}
