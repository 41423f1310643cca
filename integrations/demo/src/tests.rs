//! Rare cases that a binding must still get right. A process has one heap, so they are one test.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jmm::LockState;
use jmm::thread::Thread;
use mmtk::AllocationSemantics::{self, Los};
use mmtk::util::options::PlanSelector;

use crate::census::CENSUS;
use crate::scenes::lock_for_good;
use crate::thread::{JavaThread, Root};
use crate::vm;

const ROOT: Root = Root::Local(1);

#[test]
fn rare_cases() {
    vm::start(PlanSelector::GenImmix);
    let main = &mut JavaThread::run(&Thread::unstarted("main"));
    for space in [AllocationSemantics::Default, Los] {
        nursery_collections_lose_no_lock(main, space);
    }
    swapped_members_are_refused(main);
}

/// One new object lives through a nursery collection locked, and another is dead by then.
fn nursery_collections_lose_no_lock(main: &mut JavaThread, space: AllocationSemantics) {
    let lock_new = |main: &mut JavaThread| {
        main.alloc_in(space, ROOT, 0);
        lock_for_good(main, ROOT, true);
    };
    main.collect_garbage();
    let (died, monitors) = (CENSUS.died_locked.load(), jmm::stats().live_monitors);

    lock_new(main);
    main.collect(false);
    assert_eq!(main.get(ROOT).header.state(), LockState::Fat, "a live lock in {space:?}");
    main.exit(ROOT);
    main.collect_garbage();

    lock_new(main);
    main.set(ROOT, None);
    main.collect(false);
    // This takes the dead object's memory, if that is free.
    main.alloc_in(space, ROOT, 0);
    main.collect_garbage();
    let now = (CENSUS.died_locked.load(), jmm::stats().live_monitors);
    assert_eq!(now, (died + 1, monitors), "deaths and monitors, after one died in {space:?}");
}

fn swapped_members_are_refused(main: &mut JavaThread) {
    let mut other = JavaThread::run(&Thread::unstarted("other"));
    mem::swap(main.mutator.data_mut(), other.mutator.data_mut());
    let allocated = catch_unwind(AssertUnwindSafe(|| main.alloc(ROOT, 7)));
    mem::swap(main.mutator.data_mut(), other.mutator.data_mut());
    assert!(allocated.is_err(), "a thread used another's allocator");
    main.alloc(ROOT, 7);
    assert_eq!(main.get(ROOT).value(), 7);
}
