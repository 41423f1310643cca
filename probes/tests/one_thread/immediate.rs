//! The calls that return at once.

use std::alloc::Layout;
use std::cell::Cell;
use std::sync::Arc;

use jmm::raw::{Context, Forward, Header, MonitorTable, NotOwner};
use jmm::runtime::{Buffer, Region};
use jmm::volatile::AccessMode;
use jmm::{DoubleAdder, Interrupted, LockState, LongAdder, Monitor, Published, Volatile};
use jmm::{VolatileArc, barrier, thread};

pub fn run() {
    crate::run!(
        volatiles_have_every_mode,
        references_are_published,
        adders_count,
        monitor_relocks_past_the_point_of_bias,
        deep_recursion_inflates_and_deflates,
        table_keeps_contexts_apart,
        pending_permit_and_interrupt_need_no_blocking,
        locked_object_moves_with_its_hash,
    );
}

fn volatiles_have_every_mode() {
    let long = Volatile::new(i64::MAX);
    assert_eq!((long.fetch_add(1), long.load()), (i64::MAX, i64::MIN));
    for mode in AccessMode::ALL {
        assert!(long.access(mode, &[1, 2][..mode.operands()]).is_ok());
    }
    barrier::light();
    barrier::heavy();
    assert!(Volatile::new(f64::NAN).compare_exchange(f64::NAN, 0.0).is_ok());
}

fn references_are_published() {
    let (cell, value) = (VolatileArc::null(), Arc::new(7));
    assert_eq!(cell.compare_exchange(None, Some(value.clone())), Ok(None));
    assert_eq!(cell.load(), Some(value));
    let published = Published::new();
    assert_eq!((published.publish(1), published.publish(2)), (Ok(&1), Err(2)));
}

fn adders_count() {
    let (long, double) = (LongAdder::new(), DoubleAdder::new());
    long.add(1 << 40);
    double.add(0.5);
    assert_eq!((long.sum_then_reset(), long.sum(), double.sum()), (1 << 40, 0, 0.5));
}

fn monitor_relocks_past_the_point_of_bias() {
    let monitor = Monitor::new(Cell::new(0));
    for _ in 0..200_000 {
        monitor.lock().update(|count| count + 1);
    }
    assert_eq!(monitor.state() == LockState::Biased, barrier::prepare_heavy());
    assert_eq!(monitor.into_inner().get(), 200_000);
}

fn deep_recursion_inflates_and_deflates() {
    let (header, cx) = (Header::new(), Context::new());
    (0..100).for_each(|_| header.enter(&cx));
    assert_eq!(header.state(), LockState::Fat);
    (0..100).for_each(|_| header.exit(&cx).unwrap());
    assert_eq!((header.exit(&cx), jmm::stats().live_monitors), (Err(NotOwner), 0));
}

fn table_keeps_contexts_apart() {
    let (table, owner, other) = (MonitorTable::new(), Context::new(), Context::new());
    table.enter(7, &owner);
    assert!(!table.try_enter(7, &other));
    assert_eq!((table.exit(7, &other), table.exit(7, &owner)), (Err(NotOwner), Ok(())));
    assert!(table.is_empty());
}

fn pending_permit_and_interrupt_need_no_blocking() {
    thread::current().unpark();
    thread::park();
    thread::current().interrupt();
    assert_eq!(Monitor::new(()).lock().wait(), Err(Interrupted));
}

fn locked_object_moves_with_its_hash() {
    let (old, cx) = (Header::new(), Context::new());
    let hash = old.identity_hash(&cx);
    old.enter(&cx);
    let region = Region::new(4096).unwrap();
    let address = Buffer::new(&region, 1024).alloc(Layout::new::<Header>()).unwrap().addr().get();
    // SAFETY: there is no other thread.
    let Ok(Forward::Won(new)) = (unsafe { old.forward(address) }) else { panic!("nobody raced") };
    assert_eq!((old.forwarded(), new.identity_hash(&cx)), (Some(address), hash));
    assert_eq!(new.exit(&cx), Ok(()));
}
