//! The drop of an atomic, a cell or a lock, which each access to it must happen-before.
//!
//! Many tests keep their variables in std's own `Arc` or `Rc`. Those order a drop after the other owners, and the
//! model can't see that. So a drop that seems to race is let off if the stack shows that one of them is making it.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::execution::Here;
use crate::heap;
use crate::machine::races::AccessHistory;
use crate::machine::{blocking, here};

/// How many of the model's own `Arc`s the thread is dropping the values of. Each has one of std's inside.
fn models_arcs(here: &Here) -> &Cell<usize> {
    static KEY: u8 = 0;
    here.thread.locals.get_or_insert(&KEY, Cell::default)
}

pub(super) fn by_models_arc<R>(drop_value: impl FnOnce() -> R) -> R {
    struct Leave(Here);
    impl Drop for Leave {
        fn drop(&mut self) {
            models_arcs(&self.0).update(|count| count - 1);
        }
    }
    let leave = Leave(here());
    models_arcs(&leave.0).update(|count| count + 1);
    drop_value()
}

/// `is_in_use` says that another thread is in the middle of an access.
pub(super) fn check(here: &Here, accesses: &AccessHistory, is_in_use: bool) {
    let Some(access) = accesses.describe_unordered(here) else { return };
    if is_in_use || !is_by_stds_arc(here) {
        // If a withheld edge may order the two, this has the search discard the failure below and start again.
        here.execution.may_lack_edge();
        let dropper = here.execution.describe_after(here.index(), here.thread.line.get());
        let mut message =
            format!("use after free: nothing orders {access} before the drop by {dropper}");
        if !is_in_use && !stack().contains("jmm_model") {
            message += ". If std's `Arc` or `Rc` is dropping it, this is no fault: build with `strip = false`, \
                so that the model can tell";
        }
        here.execution.note_further_failure(message.clone(), here.index());
        blocking::fail(here, message);
    }
}

fn stack() -> String {
    heap::outside_execution(|| Backtrace::force_capture().to_string())
}

/// Reading the stack is slow, so the answer is kept for each last call and depth of the stack.
fn is_by_stds_arc(here: &Here) -> bool {
    std::thread_local!(static KNOWN: RefCell<BTreeMap<(usize, usize), usize>> = RefCell::default());
    let line = here.thread.line.get().map_or(0, |line| std::ptr::from_ref(line).addr());
    let depth = std::ptr::from_ref(&line).addr();
    let count = || stack().matches("::drop_slow").count();
    let arcs = heap::outside_execution(|| {
        KNOWN.with_borrow_mut(|known| *known.entry((line, depth)).or_insert_with(count))
    });
    arcs > models_arcs(here).get()
}
