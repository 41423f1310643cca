//! Each barrier orders plain data as it says. Every flag here is opaque, and so orders nothing.

use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Volatile, barrier};
use loom_tests::{Data, Model, race};

type Barrier = fn();

/// One thread writes data and raises a flag. The other reads the data if it sees the flag.
fn pass_message(after_write: Barrier, before_read: Barrier) {
    Model::threads(2).expect([None, Some(42)], move || {
        let write = |(data, flag): &(Data<u8>, Volatile<bool>)| {
            data.set(42);
            after_write();
            flag.store_with(true, WriteMode::Opaque);
        };
        let read = move |(data, flag): &(Data<u8>, Volatile<bool>)| {
            flag.load_with(ReadMode::Opaque).then(before_read).map(|()| data.get())
        };
        race(Default::default(), write, read).1
    });
}

/// Each thread raises its flag, and writes the data unless it sees the other's.
fn exclude(here: Barrier, there: Barrier, heavy_fence: bool) {
    fn enter(
        (data, flags): &(Data<usize>, [Volatile<bool>; 2]),
        me: usize,
        fence: Barrier,
    ) -> bool {
        flags[me].store_with(true, WriteMode::Opaque);
        fence();
        let alone = !flags[1 - me].load_with(ReadMode::Opaque);
        alone.then(|| data.set(me)).is_some()
    }
    Model::threads(2).expect([(false, false), (false, true), (true, false)], move || {
        jmm::model::configure(|settings| settings.heavy_fence = heavy_fence);
        race(Default::default(), |both| enter(both, 0, here), move |both| enter(both, 1, there))
    });
}

#[test]
fn store_store_pairs_with_load_load() {
    pass_message(barrier::store_store, barrier::load_load);
}

#[test]
fn release_pairs_with_acquire() {
    pass_message(barrier::release, barrier::acquire);
}

#[test]
fn load_store_keeps_a_read_before_another_threads_overwrite() {
    Model::threads(2).expect([(0, false), (0, true)], || {
        let read = |(data, done): &(Data<u8>, Volatile<bool>)| {
            let seen = data.get();
            barrier::load_store();
            done.store_with(true, WriteMode::Opaque);
            seen
        };
        race(Default::default(), read, |(data, done)| {
            let may_overwrite = done.load_with(ReadMode::Opaque);
            barrier::load_store();
            may_overwrite.then(|| data.set(1)).is_some()
        })
    });
}

#[test]
fn store_load_keeps_two_threads_apart() {
    exclude(barrier::store_load, barrier::store_load, true);
}

#[test]
fn full_keeps_two_threads_apart() {
    exclude(barrier::full, barrier::full, true);
}

#[test]
fn light_and_heavy_keep_two_threads_apart() {
    exclude(barrier::light, barrier::heavy, true);
}

#[test]
fn light_and_heavy_keep_two_threads_apart_with_no_help_from_the_system() {
    exclude(barrier::light, barrier::heavy, false);
}

#[test]
fn light_and_heavy_keep_two_threads_apart_while_the_fence_is_retired() {
    let retire_then_heavy = || {
        jmm::disable_bias();
        barrier::heavy();
    };
    exclude(barrier::light, retire_then_heavy, true);
}

/// As `exclude`, but a third thread retires the fence. It also counts the fences after that.
#[cfg(shuttle)]
#[test]
fn a_third_thread_retires_the_fence_and_none_follows() {
    Model::threads(3).expect([(false, true, 0), (true, false, 0), (true, true, 0)], || {
        let flags = <[Volatile<bool>; 2]>::default();
        let sees_other = |me: usize, fence: Barrier| {
            move |flags: &[Volatile<bool>; 2]| {
                flags[me].store_with(true, WriteMode::Opaque);
                fence();
                flags[1 - me].load_with(ReadMode::Opaque)
            }
        };
        let retiring = loom_tests::thread::spawn(|| {
            jmm::disable_bias();
            jmm::stats().heavy_fences
        });
        let seen = race(flags, sees_other(0, barrier::light), sees_other(1, barrier::heavy));
        let by_then = retiring.join().unwrap();
        (seen.0, seen.1, jmm::stats().heavy_fences - by_then)
    });
}

#[test]
fn heavy_is_also_a_full_barrier() {
    exclude(barrier::heavy, barrier::full, true);
}

#[test]
fn light_passes_a_message_to_heavy() {
    pass_message(barrier::light, barrier::heavy);
}

#[test]
fn heavy_passes_a_message_to_light() {
    pass_message(barrier::heavy, barrier::light);
}

#[test]
#[should_panic(expected = "data race")]
fn two_light_barriers_pass_no_message() {
    pass_message(barrier::light, barrier::light);
}

#[test]
#[should_panic(expected = "data race")]
fn a_barrier_in_one_thread_alone_passes_no_message() {
    pass_message(barrier::full, || ());
}
