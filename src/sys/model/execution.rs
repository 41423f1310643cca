//! The state that belongs to one execution of a model.
//!
//! Neither checker says when an execution starts, so each access compares the execution's
//! identity with the one that the state was built for. Tests on other OS threads have their own.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::time::Duration;

use super::checker::{self, Execution, Spares};
use crate::sys::settings::Settings;

/// The clock starts here, so that a program can subtract from the time.
const START: Duration = Duration::from_secs(1 << 32);

pub(super) struct State {
    pub(super) execution: Execution,
    pub(super) settings: Cell<Settings>,
    /// Whether anything has relied on [`Settings::step_by_step`].
    pub(super) is_mode_fixed: Cell<bool>,
    pub(super) heavy_fences: Cell<u64>,
    pub(super) now: Cell<Duration>,
    /// Whether jmm has reported a deadlock, or has been left unfit for use by a panic.
    pub(super) failed: Cell<bool>,
    pub(super) spares: Spares,
    /// The value of each static that this execution has used, under the static's address.
    entries: RefCell<Vec<(usize, Rc<dyn Any>)>>,
}

impl State {
    /// This execution's value for the static `key`.
    pub(super) fn entry<T: 'static>(&self, key: &impl Sized, new: fn() -> T) -> Rc<T> {
        self.existing(key).unwrap_or_else(|| {
            let value = Rc::new(new());
            self.entries.borrow_mut().push((std::ptr::from_ref(key).addr(), value.clone()));
            value
        })
    }

    pub(super) fn existing<T: 'static>(&self, key: &impl Sized) -> Option<Rc<T>> {
        let entries = self.entries.borrow();
        let (_, value) = entries.iter().find(|entry| entry.0 == std::ptr::from_ref(key).addr())?;
        Some(Rc::clone(value).downcast().expect("one type for each static"))
    }
}

std::thread_local! {
    /// The last state is leaked: its destructors could not run outside an execution.
    static LAST: RefCell<Option<ManuallyDrop<Rc<State>>>> = const { RefCell::new(None) };
}

/// The state that was last used on this OS thread. This does not call the checker.
pub(super) fn last() -> Option<Rc<State>> {
    LAST.with_borrow(|last| last.as_deref().cloned())
}

pub(super) fn current() -> Rc<State> {
    let execution = checker::execution();
    if let Some(state) = last().filter(|state| execution.is_none_or(|now| now == state.execution)) {
        return state;
    }
    let state = Rc::new(State {
        execution: execution.unwrap_or_default(),
        settings: Cell::default(),
        is_mode_fixed: Cell::new(false),
        heavy_fences: Cell::new(0),
        now: Cell::new(START),
        failed: Cell::new(false),
        spares: Spares::new(),
        entries: RefCell::default(),
    });
    let old = LAST.replace(Some(ManuallyDrop::new(Rc::clone(&state))));
    super::probe::install_hook();
    drop(old.map(ManuallyDrop::into_inner));
    state
}
