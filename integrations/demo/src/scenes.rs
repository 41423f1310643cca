//! Collections and samples that are staged, so that what they meet is not up to the scheduler.

use std::thread::scope;
use std::time::Duration;

use jmm::runtime::MemberHandle;
use jmm::thread::{State, Thread};
use jmm::{Volatile, barrier};
use jmm_mmtk::{Member, Runtime};
use mmtk::memory_manager;

use crate::census::{CENSUS, Moved};
use crate::methods::{Methods, SCRATCH};
use crate::object::Object;
use crate::thread::{JavaThread, Root};
use crate::vm::Demo;

/// Collects while one object is in each lock state, and then uses each lock.
pub fn collect_in_every_lock_state(main: &mut JavaThread, methods: &Methods) {
    let objects @ [biased, thin, contended, bell] = [0, 1, 2, 3].map(Root::Static);
    // A compacting plan moves an object only if there is garbage below it.
    main.alloc(SCRATCH, 0);
    main.set(SCRATCH, None);
    objects.into_iter().for_each(|root| main.alloc(root, 0));
    let hashes = objects.map(|root| methods.hash(main, root));
    let has_bias = barrier::prepare_heavy();
    methods.count(main, biased, 50_000);
    [biased, thin, contended].into_iter().for_each(|root| main.enter(root));

    let (blocked, waiter) = (&Thread::unstarted("blocked"), &Thread::unstarted("waiter"));
    scope(|scope| {
        scope.spawn(|| methods.count(&mut JavaThread::run(blocked), contended, 1));
        scope.spawn(|| assert!(methods.await_ring(&mut JavaThread::run(waiter), bell)));
        while (blocked.state(), waiter.state()) != (State::Blocked, State::Waiting) {
            std::thread::yield_now();
        }
        main.collect_garbage();
        [biased, thin, contended].into_iter().for_each(|root| main.exit(root));
        methods.ring(main, bell);
    });

    assert_eq!(objects.map(|root| main.get(root).value()), [50_000, 0, 1, 0]);
    assert_eq!(objects.map(|root| methods.hash(main, root)), hashes, "an identity hash changed");
    let states = [Moved::Thin, Moved::Fat, Moved::WaitedOn];
    let moves = Demo::binding().mmtk().get_plan().constraints().moves_objects;
    for state in states.into_iter().chain(has_bias.then_some(Moved::Biased)) {
        assert_eq!(CENSUS.moved(state) > 0, moves, "moves of an object that is {state:?}");
    }
}

/// Has MMTk clear one weak reference, keep another, and hand back an object to finalize.
pub fn clear_and_finalize(main: &mut JavaThread) {
    let mmtk = Demo::binding().mmtk();
    let [kept, dying, to_kept, to_dying] = [1, 2, 3, 4].map(Root::Local);
    for (target, weak, value) in [(kept, to_kept, 1), (dying, to_dying, 2)] {
        main.alloc(target, value);
        main.alloc(weak, 0);
        main.get(weak).is_weak.store(true);
        main.set_link(weak, target);
        memory_manager::add_weak_candidate(mmtk, main.get(weak).reference());
    }
    main.get(dying).finalization.end_constructor();
    memory_manager::add_finalizer(mmtk, main.get(dying).reference());
    main.set(dying, None);
    main.collect_garbage();

    assert_eq!(main.link(to_kept).map(Object::reference), Some(main.get(kept).reference()));
    assert!(main.link(to_dying).is_none(), "a weak reference kept its object alive");
    assert_eq!(CENSUS.weak_cleared.load(), 1);
    let found = memory_manager::get_finalized_object(mmtk).expect("an object to finalize");
    // SAFETY: MMTk has kept it alive, and it is a root again before the next safepoint.
    main.set(dying, Some(unsafe { Object::at(found) }));
    assert!(main.get(dying).finalization.claim());
    assert_eq!(main.synchronized(dying, |main| main.get(dying).value()), 2);
    assert!(memory_manager::get_finalized_object(mmtk).is_none());
}

/// Enters the object in `root` as native code might, with no exit to follow.
pub fn lock_for_good(thread: &mut JavaThread, root: Root, fat: bool) {
    thread.enter(root);
    // SAFETY: the thread is running, and has just read the address from a root.
    unsafe { Demo::binding().track_lock(thread.get(root).reference()) };
    if fat {
        thread.wait(root, Some(Duration::from_nanos(1))).expect("nothing interrupts it");
    }
}

/// A profiler samples threads that run a compiled loop, and a debugger suspends one through a collection.
/// The loop's poll is their only safepoint, and it comes between two `synchronized` blocks.
pub fn sample_compiled_code(main: &mut JavaThread, methods: &Methods) -> usize {
    const TALLY: usize = 1;
    const ROUNDS: usize = 100;
    let (world, done) = (Demo::binding().world(), Volatile::new(false));
    let counters = [Thread::unstarted("counter"), Thread::unstarted("counter")];
    let tally_of = |member: &mut Member<Demo>| {
        // SAFETY: a root is null or points to an object, which stays put during a handshake.
        let tally = unsafe { member.data[TALLY].load().as_ref() }?;
        assert!(tally.header.owner().is_none(), "a sample was taken away from a poll");
        Some(tally.value())
    };
    let count = |counter: &Thread| {
        let thread = &mut JavaThread::run(counter);
        thread.alloc(Root::Local(TALLY), 0);
        while !done.load() {
            methods.count(thread, Root::Local(TALLY), 1000);
        }
    };
    let is_counter =
        |it: &MemberHandle<_>| it.info().thread.is_some_and(|it| counters.contains(&it));
    scope(|scope| {
        counters.iter().for_each(|counter| _ = scope.spawn(|| count(counter)));
        let mut samples: Vec<i64> = Vec::new();
        while samples.len() < ROUNDS {
            main.mutator.safe_region(|| {
                world.handshake_each(|it, data| {
                    samples.extend(is_counter(it).then(|| tally_of(data)).flatten())
                });
            });
        }

        let counter = world.members().into_iter().find(is_counter).expect("it is counting");
        let sample =
            |main: &mut JavaThread| main.mutator.safe_region(|| counter.handshake(tally_of));
        let suspended = main.mutator.safe_region(|| counter.suspend());
        let before = sample(main);
        main.collect_garbage();
        assert_eq!(sample(main), before, "a suspended thread ran, or its root was lost");
        drop(suspended);
        while sample(main) == before {}
        done.store(true);
        samples.len()
    })
}
