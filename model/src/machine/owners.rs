//! The objects that have been in a `VolatileArc`.
//!
//! Each drop of an `Arc` happens-before the object's own drop, but no engine sees std's counts. So
//! each object is watched through a `Weak`, at every operation. If its count has fallen, the running
//! thread has dropped a reference, and releases. If it is zero, that thread is dropping the object,
//! or has, and acquires.
//!
//! Which thread is the last owner depends on the order of the drops, so the search must be able to switch
//! threads before each. It learns of a drop only afterwards. So each operation is followed by a step, in
//! which the thread runs up to its next. The last two drops conflict with all others.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use super::looping;
use crate::basics::Object;
use crate::engine::{self, Point, Snapshot};
use crate::execution::Here;

const UNSEEN_DROP: &str = "the last `Arc` of an object from a `VolatileArc` was dropped, and loom's \
    own cells can't see that this follows the other owners. If its `Drop` uses one, use \
    `jmm::model::Cell`, or the search: `jmm::model::check` under `--cfg shuttle`.";

struct Watched {
    /// From 1 up. Null is 0.
    number: u64,
    /// What its drops conflict on.
    object: Object,
    /// From `Weak::into_raw`.
    pointer: *const (),
    strong_count: unsafe fn(*const ()) -> usize,
    forget: unsafe fn(*const ()),
    last_count: usize,
    /// `None` for a type with no destructor. Otherwise each thread's last release.
    releases: Option<Vec<(usize, Snapshot)>>,
}

impl Drop for Watched {
    fn drop(&mut self) {
        // SAFETY: the function is for the pointer's type, and the pointer is not used again.
        unsafe { (self.forget)(self.pointer) }
    }
}

#[derive(Default)]
struct Owners {
    watched: RefCell<Vec<Watched>>,
    numbered: std::cell::Cell<u64>,
}

fn owners(here: &Here) -> &Owners {
    here.execution.objects_of_arcs.get(Owners::default)
}

/// # Safety
/// `pointer` is from `Weak::<T>::into_raw`, and has not been given back.
unsafe fn borrow<T>(pointer: *const ()) -> ManuallyDrop<Weak<T>> {
    // SAFETY: the caller's promise.
    ManuallyDrop::new(unsafe { Weak::from_raw(pointer.cast()) })
}

/// The object's number, which it keeps while it is alive and shared.
pub(super) fn number_of<T>(here: &Here, object: Option<&Arc<T>>) -> u64 {
    let Some(object) = object else { return 0 };
    let Owners { watched, numbered } = owners(here);
    let known = watched
        .borrow()
        .iter()
        .find(|it| it.pointer == Arc::as_ptr(object).cast())
        .map(|it| it.number);
    known.unwrap_or_else(|| {
        numbered.set(numbered.get() + 1);
        here.execution.at_foreign_stop.set(Some(notice_drops));
        watched.borrow_mut().push(Watched {
            number: numbered.get(),
            object: here.execution.new_object(),
            pointer: Arc::downgrade(object).into_raw().cast(),
            // SAFETY: both get only `pointer`. Dropping a `Weak` runs none of `T`'s code.
            strong_count: |pointer| unsafe { borrow::<T>(pointer) }.strong_count(),
            // SAFETY: as above.
            forget: |pointer| drop(ManuallyDrop::into_inner(unsafe { borrow::<T>(pointer) })),
            last_count: Arc::strong_count(object),
            releases: std::mem::needs_drop::<T>().then(Vec::new),
        });
        numbered.get()
    })
}

pub(super) fn is_alive(here: &Here, number: u64) -> bool {
    // SAFETY: the function is for the pointer's type.
    let is_it = |it: &Watched| it.number == number && unsafe { (it.strong_count)(it.pointer) } > 0;
    number == 0 || owners(here).watched.borrow().iter().any(is_it)
}

/// # Safety
/// `number` is that of an `Arc<T>`.
pub(super) unsafe fn upgrade<T>(here: &Here, number: u64) -> Option<Arc<T>> {
    let watched = owners(here).watched.borrow();
    // SAFETY: the caller's promise.
    unsafe { borrow::<T>(watched.iter().find(|it| it.number == number)?.pointer) }.upgrade()
}

/// Stops watching an object of which the caller has the only reference, so that `Arc::get_mut` works.
/// If it is not about to be dropped, that must lose no edge.
pub(super) fn hand_over<T>(here: &Here, object: &Arc<T>, is_dropped: bool) {
    if Arc::strong_count(object) > 1 {
        return;
    }
    let is_own = |it: &Watched| it.releases.iter().flatten().all(|it| it.0 == here.index());
    let is_alone =
        || here.execution.threads.borrow().iter().filter(|it| !it.has_ended.get()).count() == 1;
    let mut watched = owners(here).watched.borrow_mut();
    let is_it = |it: &mut Watched| {
        it.pointer == Arc::as_ptr(object).cast() && (is_dropped || is_own(it) || is_alone())
    };
    watched.extract_if(.., is_it).for_each(|it| acquire(here, &it));
}

/// For the last owner.
fn acquire(here: &Here, object: &Watched) {
    if object.releases.is_some() {
        Point::new(object.object).write_for_search(here);
    }
    let others = object.releases.iter().flatten().filter(|it| it.0 != here.index());
    others.for_each(|(_, release)| engine::same_step(|| release.acquire(here)));
}

/// Takes each fall of a count since the last call for the running thread's doing.
pub(super) fn notice_drops(here: &Here) {
    let Some(owners) = here.execution.objects_of_arcs.get_if_made::<Owners>() else { return };
    owners.watched.borrow_mut().retain_mut(|object| {
        // SAFETY: the function is for the pointer's type.
        let count: usize = unsafe { (object.strong_count)(object.pointer) };
        let has_fallen: bool = count < std::mem::replace(&mut object.last_count, count);
        if count == 0 {
            acquire(here, object);
        } else if let Some(releases) = object.releases.as_mut().filter(|_| has_fallen) {
            let point = Point::new(object.object);
            if count == 1 {
                point.write_for_search(here)
            } else {
                point.read_for_search(here)
            }
            // A round of a loop that only repeats has nothing new to release, and loom has few steps.
            if here.thread.is_merged.get() && releases.iter().any(|it| it.0 == here.index()) {
                return true;
            }
            releases.retain(|it| it.0 != here.index());
            releases.push((here.index(), engine::same_step(|| Snapshot::take(here))));
            if cfg!(loom) {
                here.execution.advise_if("Causality violation", UNSEEN_DROP);
            }
        }
        count > 0
    });
}

/// Starts a step for whatever the thread drops before its next operation.
pub(crate) fn after_operation(here: &Here) {
    let Some(owners) = here.execution.objects_of_arcs.get_if_made::<Owners>() else { return };
    if cfg!(shuttle) && owners.watched.borrow().iter().any(|object| object.releases.is_some()) {
        looping::paced(here, || engine::step_for_search(here));
    }
}

/// Has the thread's end notice its last drops.
pub(super) fn notice_at_end(here: &Here) {
    static KEY: u8 = 0;
    here.thread.locals.get_or_insert(&KEY, || {
        let notice = || super::live().iter().for_each(notice_drops);
        here.thread.destructors.borrow_mut().insert(0, ManuallyDrop::new(Box::new(notice)));
    });
}
