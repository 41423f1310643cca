//! Final fields (JLS 17.5).

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use jmm::volatile::WriteMode;
use jmm::{Published, VolatilePtr, final_field};

use crate::support::{race, until};

const OBJECTS: usize = 2000;

#[test]
fn reference_published_by_a_race_shows_final_fields_and_all_that_they_reach() {
    let fields: Vec<VolatilePtr<Vec<usize>>> =
        (0..OBJECTS).map(|_| VolatilePtr::default()).collect();
    race(2, |racer| {
        for (number, field) in fields.iter().enumerate() {
            if racer == 0 {
                let object = Box::into_raw(Box::new(vec![number; 4]));
                final_field::freeze();
                field.store_with(object, WriteMode::Plain);
            } else {
                until("it is published", || !field.load_dependent().is_null());
                // SAFETY: the pointer is a frozen box that its builder has given up.
                let object = unsafe { Box::from_raw(field.load_dependent()) };
                assert_eq!(*object, [number; 4]);
            }
        }
    });
}

#[test]
fn racing_publishers_all_get_the_same_whole_value() {
    let cells: Vec<Published<Vec<usize>>> = (0..OBJECTS).map(|_| Published::new()).collect();
    let seen = race(2, |racer| {
        cells.iter().map(|cell| cell.get_or_publish(|| vec![racer; 4]).clone()).collect::<Vec<_>>()
    });
    assert_eq!(seen[0], seen[1]);
    assert!(seen[0].iter().all(|value| *value == [0; 4] || *value == [1; 4]));
}

#[test]
fn second_value_is_given_back() {
    let cell = Published::default();
    assert_eq!(cell.get(), None);
    assert_eq!((cell.publish(1), cell.publish(2)), (Ok(&1), Err(2)));
    assert_eq!(cell.get_or_publish(|| unreachable!()), &1);
    assert_eq!(cell.into_inner(), Some(1));
}

#[test]
fn winner_is_dropped_with_the_cell_and_a_loser_at_once() {
    let (winner, loser, cell) = (Arc::new(1), Arc::new(2), Published::new());
    let published = cell.get_or_publish(|| {
        cell.publish(winner.clone()).unwrap();
        loser.clone()
    });
    assert_eq!((**published, Arc::strong_count(&loser)), (1, 1));
    drop(cell);
    assert_eq!(Arc::strong_count(&winner), 1);
}

#[test]
fn constructor_that_panics_publishes_nothing() {
    let cell = Published::<u8>::new();
    let build = AssertUnwindSafe(|| *cell.get_or_publish(|| resume_unwind(Box::new(()))));
    assert!(catch_unwind(build).is_err());
    assert_eq!(cell.into_inner(), None);
}
