//! The end of a constructor happens-before the finalizer, which runs once.

use std::sync::Arc;

use jmm::runtime::Finalization;
use loom_tests::{Data, Model};

use super::race;

#[derive(Default)]
struct Object {
    finalization: Finalization,
    field: Data<u32>,
}

impl Object {
    fn construct(&self) {
        self.field.set(1);
        self.finalization.end_constructor();
    }

    fn finalize(&self) -> Option<u32> {
        self.finalization.claim().then(|| self.field.get())
    }
}

#[test]
fn constructor_end_happens_before_the_finalizer() {
    Model::threads(2)
        .expect([None, Some(1)], || race(&Arc::default(), Object::finalize, Object::construct).0);
}

#[test]
fn of_two_finalizer_threads_one_gets_the_object() {
    Model::threads(2).expect([(None, Some(1)), (Some(1), None)], || {
        let object = Arc::new(Object::default());
        object.construct();
        race(&object, Object::finalize, Object::finalize)
    });
}
