//! `VolatileArc`: what it promises, both as it ships and as the stand-in of users' models.

use std::fmt::Debug;
use std::sync::Arc;

use jmm::model::configure;
use jmm::{Volatile, VolatileArc};
use loom_tests::{Data, Model, beside, race};

#[track_caller]
fn expect_of_both<O: Clone + Ord + Debug + Send + 'static, const N: usize>(
    expected: [O; N],
    body: fn() -> O,
) {
    for shipped in [false, true] {
        Model::threads(2).expect(expected.clone(), move || {
            configure(|settings| settings.shipped_volatile_arc = shipped);
            body()
        });
    }
}

fn built(value: u8) -> Option<Arc<Data<u8>>> {
    let object = Data::new(0);
    object.set(value);
    Some(Arc::new(object))
}

#[test]
fn a_stored_reference_shows_its_object_whole() {
    expect_of_both([None, Some(42)], || {
        let read = |cell: &VolatileArc<Data<u8>>| cell.load().map(|object| object.get());
        race(VolatileArc::null(), |cell| cell.store(built(42)), read).1
    });
}

#[test]
fn one_exchange_wins_and_the_loser_sees_the_winners_object() {
    fn offer(cell: &VolatileArc<Data<u8>>, value: u8) -> Option<u8> {
        cell.compare_exchange(None, built(value)).err().map(|winner| winner.unwrap().get())
    }
    expect_of_both([(None, Some(1)), (Some(2), None)], || {
        race(VolatileArc::null(), |cell| offer(cell, 1), |cell| offer(cell, 2))
    });
}

#[test]
fn swaps_hand_each_reference_to_exactly_one_thread() {
    expect_of_both([[0, 1, 2], [2, 0, 1]], || {
        let cell = Arc::new(VolatileArc::new(built(0)));
        let other = beside(&cell, |cell| cell.swap(built(2)));
        let taken = [cell.swap(built(1)), other.join().unwrap(), cell.swap(None)];
        taken.map(|object| Arc::into_inner(object.unwrap()).unwrap().get())
    });
}

#[test]
fn racing_updates_each_build_on_the_other() {
    fn append(cell: &VolatileArc<Data<u8>>, digit: u8) {
        cell.update(|old| built(old.map_or(0, |old| old.get()) * 10 + digit));
    }
    expect_of_both([12, 21], || {
        let cell = Arc::new(VolatileArc::null());
        let other = beside(&cell, |cell| append(cell, 2));
        append(&cell, 1);
        other.join().unwrap();
        cell.load().unwrap().get()
    });
}

#[test]
fn references_and_primitives_fall_in_one_order() {
    expect_of_both([(false, true), (true, false), (true, true)], || {
        race(
            (VolatileArc::null(), Volatile::new(false)),
            |(reference, flag)| {
                reference.store(built(1));
                flag.load()
            },
            |(reference, flag)| {
                flag.store(true);
                reference.load().is_some()
            },
        )
    });
}
