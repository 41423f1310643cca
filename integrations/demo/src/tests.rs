//! Rare cases that a binding must still get right. A process has one heap, so they are one test.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jmm::LockState;
use jmm::raw::{Context, Header};
use jmm::thread::Thread;
use jmm_mmtk::Runtime;
use mmtk::AllocationSemantics::{self, Los};
use mmtk::util::options::PlanSelector;
use mmtk::vm::Collection;

use crate::census::CENSUS;
use crate::scenes::lock_for_good;
use crate::thread::{JavaThread, Root};
use crate::vm::{self, Demo};

const ROOT: Root = Root::Local(1);

#[test]
fn rare_cases() {
    vm::start(PlanSelector::GenImmix);
    let main = &mut JavaThread::run(&Thread::unstarted("main"));
    for space in [AllocationSemantics::Default, Los] {
        nursery_collections_lose_no_lock(main, space);
    }
    a_lock_whose_owner_has_ended_keeps_no_id(main);
    swapped_members_are_refused(main);
    a_full_space_with_collection_disabled_is_out_of_memory(main);
    no_worker_is_left_at_a_fork(main);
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

/// The object outlives its owner, so a collection finds it unlocked and stops tracking it.
fn a_lock_whose_owner_has_ended_keeps_no_id(main: &mut JavaThread) {
    let word_of_a_new_thread = || {
        let (header, cx) = (Header::new(), Context::new());
        header.enter(&cx);
        header.to_bits()
    };
    let (before, object) = (word_of_a_new_thread(), Root::Static(0));
    main.alloc(object, 0);
    lock_for_good(&mut JavaThread::run(&Thread::unstarted("owner")), object, false);
    assert_ne!(word_of_a_new_thread(), before);
    main.collect_garbage();
    assert_eq!(word_of_a_new_thread(), before);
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

/// It makes the call that MMTk makes then, since a space has room for terabytes.
fn a_full_space_with_collection_disabled_is_out_of_memory(main: &mut JavaThread) {
    let mmtk = Demo::binding().mmtk();
    let mut block = || main.mutator.with_mmtk(|me| Demo::block_for_gc(me.mutator_tls));
    mmtk.disable_collection().unwrap();
    let panic = catch_unwind(AssertUnwindSafe(&mut block)).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("Out of memory"));
    mmtk.enable_collection();
    block();
}

/// MMTk can start its workers again only once all have ended.
fn no_worker_is_left_at_a_fork(main: &mut JavaThread) {
    for _ in 0..100 {
        main.mutator.safe_region(|| Demo::binding().prepare_to_fork());
        Demo::binding().after_fork();
    }
    let pauses = CENSUS.pauses.load();
    main.collect(true);
    assert_eq!(CENSUS.pauses.load(), pauses + 1);
}
