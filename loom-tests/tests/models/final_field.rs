//! Final fields: what a constructor wrote is seen through a reference that was published by a race.

use std::ptr;
use std::sync::Arc;

use jmm::volatile::WriteMode;
use jmm::{Published, VolatilePtr, final_field};
use loom_tests::{Data, Model, beside, race};

/// An object whose final field refers to a second object.
#[derive(Default)]
struct Heap {
    root: VolatilePtr<Data<usize>>,
    field: Data<usize>,
    objects: [Data<u8>; 2],
}

impl Heap {
    fn construct(&self) {
        self.objects[1].set(42);
        self.field.set(1);
    }

    fn publish(&self) {
        self.root.store_with(ptr::from_ref(&self.field).cast_mut(), WriteMode::Plain);
    }

    fn read(&self, root: &VolatilePtr<Data<usize>>) -> Option<u8> {
        // SAFETY: the pointer is null, or points into this heap.
        unsafe { root.load_dependent().as_ref() }.map(|field| self.objects[field.get()].get())
    }
}

fn read_beside(steps: [fn(&Heap); 3]) {
    Model::threads(2).expect([None, Some(42)], move || {
        let write = |heap: &Heap| steps.iter().for_each(|step| step(heap));
        race(Heap::default(), write, |heap| heap.read(&heap.root)).1
    });
}

#[test]
fn a_frozen_object_shows_its_fields_and_what_they_reach() {
    read_beside([Heap::construct, |_| final_field::freeze(), Heap::publish]);
}

#[test]
#[should_panic(expected = "data race")]
fn a_reference_that_escapes_before_the_freeze_promises_nothing() {
    read_beside([Heap::construct, Heap::publish, |_| final_field::freeze()]);
}

#[test]
fn a_reader_that_freezes_can_pass_the_reference_on() {
    Model::threads(3).expect([None, Some(42)], || {
        let shared = Arc::new((Heap::default(), VolatilePtr::default()));
        let relay = beside(&shared, |(heap, copy)| {
            let seen = heap.root.load_dependent();
            final_field::freeze();
            copy.store_with(seen, WriteMode::Plain);
        });
        let reader = beside(&shared, |(heap, copy)| heap.read(copy));
        shared.0.construct();
        final_field::freeze();
        shared.0.publish();
        relay.join().unwrap();
        reader.join().unwrap()
    });
}

/// JLS 17.4.5: an array with no final field, in memory that held something else.
fn allocate_and_publish(barrier: fn()) {
    struct Array {
        length: Data<usize>,
        elements: [Data<u8>; 2],
    }
    Model::threads(2).expect([None, Some((1, 0))], move || {
        let garbage = Array { length: Data::new(2), elements: [9, 9].map(Data::new) };
        let allocate = |(array, root): &(Array, VolatilePtr<Array>)| {
            array.length.set(1);
            array.elements[0].set(0);
            barrier();
            root.store_with(ptr::from_ref(array).cast_mut(), WriteMode::Plain);
        };
        let read = |(_, root): &(Array, VolatilePtr<Array>)| {
            // SAFETY: the pointer is null, or points to the array beside it.
            let array = unsafe { root.load_dependent().as_ref() }?;
            Some((array.length.get(), array.elements[0].get()))
        };
        race((garbage, VolatilePtr::default()), allocate, read).1
    });
}

#[test]
fn an_allocation_that_freezes_shows_its_length_and_default_values() {
    allocate_and_publish(final_field::freeze);
}

#[test]
#[should_panic(expected = "data race")]
fn an_allocation_that_does_not_freeze_can_show_garbage() {
    allocate_and_publish(|| ());
}

fn built(value: u8) -> Data<u8> {
    let data = Data::new(0);
    data.set(value);
    data
}

#[test]
fn a_published_value_is_seen_whole_or_not_at_all() {
    Model::threads(2).expect([None, Some(42)], || {
        let publish = |cell: &Published<_>| assert!(cell.publish(built(42)).is_ok());
        race(Published::new(), publish, |cell| cell.get().map(Data::get)).1
    });
}

#[test]
fn racing_builders_all_get_the_winners_value() {
    fn get(cell: &Published<Data<u8>>, mine: u8) -> u8 {
        cell.get_or_publish(|| built(mine)).get()
    }
    Model::threads(2).expect([(1, 1), (2, 2)], || {
        race(Published::new(), |cell| get(cell, 1), |cell| get(cell, 2))
    });
}

#[test]
fn the_loser_gets_its_value_back_and_the_cell_drops_the_winners() {
    fn offer((cell, token): &(Published<Arc<()>>, Arc<()>)) -> bool {
        cell.publish(Arc::clone(token)).is_ok()
    }
    Model::threads(2).expect([((true, false), 1), ((false, true), 1)], || {
        let token = Arc::new(());
        let won = race((Published::new(), Arc::clone(&token)), offer, offer);
        (won, Arc::strong_count(&token))
    });
}
