//! A value for each execution, for a static that has no room to hold one.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::rc::Rc;

use crate::execution::Execution;
use crate::heap;
use crate::machine::here;

/// This execution's value for the static `key`. `new` must reach no scheduling point.
pub fn per_execution_value<T: 'static>(key: &'static impl Sized, new: fn() -> T) -> NonNull<T> {
    let execution = here().execution;
    let slot = slot(&execution, key);
    slot.get().unwrap_or_else(|| {
        let value = NonNull::from(Box::leak(heap::unowned(|| Box::new(new()))));
        slot.set(Some(value));
        value
    })
}

/// Has that value dropped when all threads have ended, before any that have been given to this earlier.
pub fn drop_at_end<T: 'static>(key: &'static impl Sized) {
    let execution = here().execution;
    let slot = Rc::clone(slot::<T>(&execution, key));
    execution.at_end.borrow_mut().push(ManuallyDrop::new(Box::new(move || {
        // SAFETY: it is from a box, and has been taken.
        drop(slot.take().map(|value| unsafe { Box::from_raw(value.as_ptr()) }));
    })));
}

fn slot<'a, T: 'static>(
    execution: &'a Execution,
    key: &'static impl Sized,
) -> &'a Rc<Cell<Option<NonNull<T>>>> {
    execution.statics.get_or_insert(key, Rc::default)
}
