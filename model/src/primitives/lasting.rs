//! A value for each execution, for a static that has no room to hold one.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::rc::Rc;

use crate::heap;
use crate::machine::here;

/// This execution's value for the static `key`. It is dropped when all threads have ended, before leaks are looked for.
///
/// `new` must reach no scheduling point.
pub fn lasting<T: 'static>(key: &'static impl Sized, new: fn() -> T) -> NonNull<T> {
    let execution = here().execution;
    let slot: &Rc<Cell<Option<NonNull<T>>>> = execution.statics.get_or_insert(key, Rc::default);
    slot.get().unwrap_or_else(|| {
        let value = NonNull::from(Box::leak(heap::unowned(|| Box::new(new()))));
        slot.set(Some(value));
        let slot = Rc::clone(slot);
        execution.at_end.borrow_mut().push(ManuallyDrop::new(Box::new(move || {
            slot.set(None);
            // SAFETY: it is from a box, and this runs once.
            drop(unsafe { Box::from_raw(value.as_ptr()) });
        })));
        value
    })
}
