//! An atomic `Option<Arc<T>>` that takes one step for each call, and has only a volatile's edges.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::variable::Variable;
use super::{here, live, owners, trace};
use crate::basics::{Access, Effect, Found};
use crate::execution::{Row, Value};

/// The variable holds the object's [number](owners::number_of). Every write is an update, so it acts
/// on the newest value, and no other thread runs before `value` has followed it. A read may be stale,
/// but not if its object has been dropped: no implementation could return that.
pub struct AtomicArc<T> {
    variable: Variable,
    /// std's mutex, which no engine sees. It is never held across a step.
    value: Mutex<Option<Arc<T>>>,
}

impl<T> AtomicArc<T> {
    pub fn new(value: Option<Arc<T>>) -> Self {
        let variable = Variable::new(owners::number_of(&here(), value.as_ref()));
        Self { variable, value: Mutex::new(value) }
    }

    pub fn into_inner(self) -> Option<Arc<T>> {
        let value = self.value().take();
        hand_over(value)
    }

    pub fn load(&self) -> Option<Arc<T>> {
        let found = self.access("load", Effect::Load);
        after_access(self.read(found))
    }

    /// As [`load`](Self::load), for a guard.
    pub fn lend(&self) -> Option<Arc<T>> {
        let value = self.read(self.access("load", Effect::Load));
        if let Some((object, here)) = value.as_ref().zip(live()) {
            owners::note_guard(&here, object);
        }
        after_access(value)
    }

    pub fn store(&self, value: Option<Arc<T>>) {
        self.replace("store", value);
    }

    pub fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        hand_over(self.replace("swap", value))
    }

    /// Stores `new` if the cell points to `current`. Returns what it held, either way.
    pub fn compare_and_swap(
        &self,
        current: Option<&Arc<T>>,
        new: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        let [current, number] = [current, new.as_ref()].map(|it| owners::number_of(&here(), it));
        let found = self
            .access("compare_exchange", Effect::Exchange { current, new: number, failure: SeqCst });
        let old = match found.wrote {
            Some(_) => std::mem::replace(&mut *self.value(), new),
            None => {
                // Rust would leak a result that is ready when a parameter's destructor panics.
                let found = after_access(self.read(found));
                drop(new);
                found
            }
        };
        after_access(old)
    }

    fn replace(&self, call: &'static str, value: Option<Arc<T>>) -> Option<Arc<T>> {
        let number = owners::number_of(&here(), value.as_ref());
        self.access(call, Effect::Update(&|_| number));
        let old = std::mem::replace(&mut *self.value(), value);
        after_access(old)
    }

    fn access(&self, call: &'static str, effect: Effect<'_>) -> Found {
        let here = live();
        let is_alive =
            |number: u64| here.as_ref().is_some_and(|here| owners::is_alive(here, number));
        let learn = || {
            if let Some(here) = &here {
                here.execution.learned.borrow_mut().has_stale_references = true;
            }
        };
        let mut access = Access { may_always_be_stale: false, ..Access::new(effect, SeqCst) };
        if cfg!(engine = "loom")
            || here.as_ref().is_some_and(|here| here.execution.facts.has_stale_references)
        {
            access.may_be_stale = &is_alive;
        } else {
            // The search does not yet vary when objects are dropped, so one that has gone counts too.
            access.instead_of_stale = Some(&learn);
        }
        let found = self.variable.access_in(here.as_ref(), &access);
        if let Some(here) = &here {
            owners::note_read(here);
            owners::notice_at_end(here);
            let show = |number: u64| {
                Some(if number == 0 { "null".to_owned() } else { format!("object {number}") })
            };
            let read = (call != "store").then_some(Value { bits: found.value, show });
            let written = found.wrote.map(|(_, bits)| Value { bits, show });
            let row = trace::row(here, call, Some(self.variable.object));
            trace::push(here, Row { read, written, found: Some(found), ..row });
        }
        found
    }

    fn read(&self, found: Found) -> Option<Arc<T>> {
        let value = match live().filter(|_| found.is_stale) {
            // SAFETY: the variable has held only numbers of `Arc<T>`s.
            Some(here) => unsafe { owners::upgrade(&here, found.value) },
            None => self.value().clone(),
        };
        if let Some(here) = &live() {
            owners::notice_drops(here);
        }
        value
    }

    fn value(&self) -> MutexGuard<'_, Option<Arc<T>>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Drop for AtomicArc<T> {
    fn drop(&mut self) {
        step_before_drop();
    }
}

/// Lets other threads run before the caller drops a reference.
pub fn step_before_drop() {
    if cfg!(engine = "search")
        && let Some(here) = &live()
    {
        owners::after_operation(here);
    }
}

/// Other threads may run before the caller drops what it has found.
fn after_access<T>(found: T) -> T {
    step_before_drop();
    found
}

/// For a reference that leaves a cell.
fn hand_over<T>(value: Option<Arc<T>>) -> Option<Arc<T>> {
    if let Some(object) = &value
        && let Some(here) = live()
    {
        owners::notice_drops(&here);
        owners::hand_over(&here, object);
    }
    value
}
