//! The rules of JLS 17.4.5 that need no monitor or thread call.

use std::sync::Arc;

use jmm::Volatile;
use jmm::volatile::{ReadMode, WriteMode};
use loom_tests::{Data, Model, beside, race};

#[test]
fn program_order_shows_a_thread_its_own_writes() {
    Model::threads(2).expect([(2, 2), (2, 9)], || {
        let own = |(data, shared): &(Data<u8>, Volatile<u8>)| {
            for value in [1, 2] {
                data.set(value);
                shared.store_with(value, WriteMode::Plain);
            }
            (data.get(), shared.load_with(ReadMode::Plain))
        };
        race((Data::new(0), Volatile::new(0)), own, |(_, shared)| {
            shared.store_with(9, WriteMode::Plain);
        })
        .0
    });
}

#[test]
fn a_volatile_write_happens_before_a_read_that_sees_it() {
    Model::threads(2).expect([None, Some(42)], || {
        let write = |(data, ready): &(Data<u8>, Volatile<bool>)| {
            data.set(42);
            ready.store(true);
        };
        race(Default::default(), write, |(data, ready)| ready.load().then(|| data.get())).1
    });
}

#[test]
fn a_read_before_a_volatile_write_does_not_see_what_follows_it() {
    Model::threads(2).expect([(0, false), (0, true)], || {
        let read = |(data, done): &(Data<u8>, Volatile<bool>)| {
            let seen = data.get();
            done.store(true);
            seen
        };
        race(Default::default(), read, |(data, done)| done.load().then(|| data.set(1)).is_some())
    });
}

/// The second writer learns of the first without acquiring, so only its write can carry the edge.
#[test]
fn a_volatile_write_happens_before_a_read_that_sees_a_later_write() {
    Model::threads(3).expect([None, Some(42)], || {
        let shared = Arc::new((Data::new(0), Volatile::new(0)));
        let second = beside(&shared, |(_, turn)| {
            if turn.load_with(ReadMode::Opaque) == 1 {
                turn.store(2);
            }
        });
        let reader = beside(&shared, |(data, turn)| (turn.load() == 2).then(|| data.get()));
        shared.0.set(42);
        shared.1.store(1);
        second.join().unwrap();
        reader.join().unwrap()
    });
}

#[test]
fn happens_before_is_transitive() {
    Model::threads(3).expect([None, Some(42)], || {
        let shared = Arc::new((Data::new(0), Volatile::new(false), Volatile::new(false)));
        let relay = beside(&shared, |(_, first, second)| second.store(first.load()));
        let reader = beside(&shared, |(data, _, second)| second.load().then(|| data.get()));
        shared.0.set(42);
        shared.1.store(true);
        relay.join().unwrap();
        reader.join().unwrap()
    });
}

#[test]
#[should_panic(expected = "data race")]
fn volatile_accesses_to_different_variables_make_no_edge() {
    Model::threads(2).outcomes(|| {
        let write = |(data, [mine, _]): &(Data<u8>, [Volatile<bool>; 2])| {
            data.set(42);
            mine.store(true);
        };
        race(Default::default(), write, |(data, [_, other])| (other.load(), data.get()))
    });
}

#[test]
#[should_panic(expected = "data race")]
fn two_volatile_reads_make_no_edge() {
    Model::threads(2).outcomes(|| {
        let write = |(data, cell): &(Data<u8>, Volatile<bool>)| (data.set(42), cell.load());
        race(Default::default(), write, |(data, cell)| (cell.load(), data.get()))
    });
}
