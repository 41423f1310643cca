//! Views of memory that a runtime owns. Each access makes its own view, as an interpreter would.

use std::cell::UnsafeCell;
use std::sync::Arc;

use jmm::volatile::{PtrView, ReadMode, View, WriteMode};
use jmm::{Volatile, final_field};
use loom_tests::{Data, Model, beside, race};

/// An object in a runtime's heap.
struct Object {
    bytes: UnsafeCell<[u8; 2]>,
    reference: UnsafeCell<*mut Data<u8>>,
    data: Data<u8>,
}

// SAFETY: the cells are reached only through views, and the pointer only ever points to `data`.
unsafe impl Sync for Object {}
// SAFETY: as above.
unsafe impl Send for Object {}

impl Object {
    fn new() -> Arc<Self> {
        let (bytes, reference, data) = Default::default();
        // Any call into jmm, before the threads start, lets them race to a variable's first view.
        let _ = Volatile::new(0);
        Arc::new(Self { bytes, reference, data })
    }

    fn byte(&self, index: usize) -> View<'_, u8> {
        // SAFETY: the view borrows the object, whose bytes are reached only through such views.
        unsafe { View::element(self.bytes.get(), index) }.unwrap()
    }

    fn reference(&self) -> PtrView<'_, Data<u8>> {
        // SAFETY: as in `byte`.
        unsafe { PtrView::at(self.reference.get()) }.unwrap()
    }
}

fn pass_message(write: WriteMode, read: ReadMode) -> Option<u8> {
    let writer = |object: &Arc<Object>| {
        object.data.set(42);
        object.byte(1).store_with(1, write);
    };
    race(Object::new(), writer, move |object| {
        (object.byte(1).load_with(read) == 1).then(|| object.data.get())
    })
    .1
}

#[test]
fn a_volatile_write_through_one_view_happens_before_a_read_through_another() {
    Model::threads(2)
        .expect([None, Some(42)], || pass_message(WriteMode::Volatile, ReadMode::Volatile));
}

#[test]
#[should_panic(expected = "data race")]
fn making_a_view_orders_nothing() {
    Model::threads(2).outcomes(|| pass_message(WriteMode::Opaque, ReadMode::Opaque));
}

#[cfg(loom)]
#[test]
#[should_panic(expected = "View it before sharing it")]
fn racing_first_views_are_refused_if_no_call_came_before_the_threads() {
    use std::sync::atomic::AtomicU8;
    // With no harness, which would make such a call.
    loom::model(|| {
        // SAFETY: the byte outlives the view, and is reached only through views.
        let read = |byte: &AtomicU8| unsafe { View::at(byte.as_ptr()) }.unwrap().load();
        race(AtomicU8::new(0), read, read);
    });
}

#[test]
fn updates_through_views_reach_the_memory_and_spare_their_neighbours() {
    Model::threads(2).expect([[3, 7]], || {
        let object = Object::new();
        let other = beside(&object, |object| {
            object.byte(1).store_with(7, WriteMode::Plain);
            object.byte(0).fetch_add(2);
        });
        object.byte(0).fetch_add(1);
        other.join().unwrap();
        // SAFETY: no view is in use any more.
        unsafe { *object.bytes.get() }
    });
}

#[test]
fn views_and_cells_fall_in_one_order() {
    Model::threads(2).expect([(0, 1), (1, 0), (1, 1)], || {
        race(
            (Object::new(), Volatile::new(0)),
            |(object, cell)| {
                object.byte(0).store(1);
                cell.load()
            },
            |(object, cell)| {
                cell.store(1);
                object.byte(0).load()
            },
        )
    });
}

#[test]
fn a_dependent_load_through_a_view_shows_frozen_fields() {
    Model::threads(2).expect([None, Some(42)], || {
        let construct = |object: &Arc<Object>| {
            object.data.set(42);
            final_field::freeze();
            object.reference().store_with((&raw const object.data).cast_mut(), WriteMode::Plain);
        };
        let read = |object: &Arc<Object>| {
            // SAFETY: the pointer is null, or points into the object.
            unsafe { object.reference().load_dependent().as_ref() }.map(Data::get)
        };
        race(Object::new(), construct, read).1
    });
}
