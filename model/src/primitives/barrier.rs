//! A barrier. Each arrival happens-before each departure of its generation.

use std::cell::RefCell;
use std::rc::Rc;

use super::primitive::{Edge, Primitive, PrimitiveCall, PrimitiveState};
use crate::basics::Object;
use crate::execution::Here;
use crate::machine::{Deadline, blocking};

pub struct Barrier(Primitive<Generation>);

/// The arrivals of the generation that is filling.
struct Generation(RefCell<Rc<RefCell<Vec<Edge>>>>);

impl PrimitiveState for Generation {
    fn new(_here: &Here, _object: Object) -> Self {
        Self(RefCell::default())
    }

    fn awaited(&self) -> String {
        "the other parties of a barrier".to_owned()
    }
}

impl Barrier {
    #[allow(clippy::new_without_default, reason = "only jmm-loom makes one")]
    pub const fn new() -> Self {
        Self(Primitive::new())
    }

    /// Returns whether the caller was the last to arrive.
    pub fn wait(&self, parties: usize) -> bool {
        let is_last = self.0.call(|call| {
            call.step();
            call.write();
            call.note_change("arrives at");
            let arrivals = Rc::clone(&call.0.borrow());
            arrivals.borrow_mut().push(call.edge());
            let is_full = || arrivals.borrow().len() >= parties;
            let is_last = is_full();
            if is_last {
                call.0.take();
                call.wake_all();
            }
            call.retry(PrimitiveCall::touch_nothing, Deadline::NEVER, is_full);
            for arrival in &*arrivals.borrow() {
                call.acquire(arrival);
            }
            is_last
        });
        is_last.unwrap_or_else(|| blocking::give_up(&blocking::about_to_block()))
    }
}
