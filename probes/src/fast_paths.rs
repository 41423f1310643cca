//! The paths that run no locked instruction, and two controls that the check must refuse.

use jmm::raw::{Context, Header, NotOwner};
use jmm::runtime::{ClassInit, ErroneousClass, Mutator};
use jmm::sync::RwLock;
use jmm::{LongAdder, Monitor, MonitorGuard, Volatile, VolatileArc};

#[unsafe(no_mangle)]
fn monitor_lock(monitor: &Monitor<()>) -> MonitorGuard<'_, ()> {
    monitor.lock()
}

#[unsafe(no_mangle)]
fn guard_drop(guard: MonitorGuard<'_, ()>) {
    drop(guard);
}

#[unsafe(no_mangle)]
fn monitor_lock_and_unlock(monitor: &Monitor<()>) {
    drop(monitor.lock());
}

#[unsafe(no_mangle)]
fn rw_lock_read(lock: &RwLock<u64>) -> u64 {
    *lock.read()
}

#[unsafe(no_mangle)]
fn volatile_arc_read(cell: &VolatileArc<u64>) -> u64 {
    cell.read().map_or(0, |object| *object)
}

#[unsafe(no_mangle)]
fn header_enter(header: &Header, cx: &Context) {
    header.enter(cx);
}

#[unsafe(no_mangle)]
fn header_exit(header: &Header, cx: &Context) -> Result<(), NotOwner> {
    header.exit(cx)
}

#[unsafe(no_mangle)]
fn long_adder_add(adder: &LongAdder, amount: i64) {
    adder.add(amount);
}

#[unsafe(no_mangle)]
fn safepoint_poll(mutator: &mut Mutator) {
    mutator.poll();
}

#[unsafe(no_mangle)]
fn safe_region(mutator: &mut Mutator) {
    mutator.safe_region(|| ());
}

#[unsafe(no_mangle)]
fn class_is_initialized(class: &ClassInit) -> bool {
    class.is_initialized()
}

#[unsafe(no_mangle)]
fn class_initialize(class: &ClassInit, cx: &Context) -> Result<(), ErroneousClass> {
    class.initialize(cx, || Ok(()))
}

#[unsafe(no_mangle)]
fn control_locked(counter: &Volatile<i64>) {
    counter.fetch_add(1);
}

#[unsafe(no_mangle)]
fn control_outlined(header: &Header, cx: &Context) {
    #[inline(never)]
    fn enter(header: &Header, cx: &Context) {
        header.enter(cx);
    }
    enter(header, cx);
}
