//! The objects that have been in a `VolatileArc`.
//!
//! Each drop of an `Arc` happens-before the object's own drop, but no engine sees std's counts. So
//! each object is watched through a `Weak`, at every operation. If its count has fallen, the running
//! thread has dropped a reference, and releases. If it is zero, that thread is dropping the object,
//! or has, and acquires.
//!
//! Which thread is the last owner depends on the order of the drops, so the search must be able to switch
//! threads before each. It learns of a drop only afterwards. So each operation is followed by a step, in
//! which the thread runs up to its next. One step may drop several references, so any may be the last but one, and all conflict.
//!
//! That multiplies the executions by the owners of each object. So it is done only where it can be seen:
//!
//! - For an object that has been read through a guard.
//! - Once a destructor has used the model.
//! - Once a read could be stale. It finds only an object that is still alive, so each read then also conflicts with each drop.
//! - Once the last owner's acquire could matter. Until then that is *withheld*, since on another schedule the thread would
//!   not be the last. An edge only rules out races and stale accesses, so if there is none even without it, it changes
//!   nothing. At the first that there is, the search starts again. Meanwhile a race stops its thread, and no access is stale.

use std::cell::RefCell;
use std::mem::{ManuallyDrop, offset_of};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::looping;
use crate::basics::Object;
use crate::engine::{self, ConflictPoint, Snapshot};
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
    is_being_dropped: unsafe fn(*const ()) -> bool,
    forget: unsafe fn(*const ()),
    /// Whether the search tries each order of its drops.
    is_ordered: bool,
    last_count: usize,
    /// `None` for a type with no destructor. Otherwise each thread's last release.
    releases: Option<Vec<(usize, Snapshot)>>,
}

impl Watched {
    /// What threads other than the caller have released by their drops.
    fn releases_of_others(&self, here: &Here) -> impl Iterator<Item = &Snapshot> {
        let me = here.index();
        let releases = self.releases.as_deref().unwrap_or_default();
        releases.iter().filter(move |(thread, _)| *thread != me).map(|(_, release)| release)
    }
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

/// For an object with no strong reference left: whether its destructor may still be running.
///
/// The strong references share one weak one, which goes after the destructor. std has no call that counts it by
/// then, so this reads the word before the value.
///
/// # Safety
/// As for [`borrow`].
unsafe fn is_being_dropped<T>(pointer: *const ()) -> bool {
    /// std's `ArcInner`, which is `repr(C)`. The test `a_reader_may_be_the_last_owner_until_it_lets_go` fails if
    /// that changes.
    #[repr(C)]
    struct Allocation<T> {
        strong: AtomicUsize,
        weak: AtomicUsize,
        value: T,
    }
    let distance = offset_of!(Allocation<T>, value) - offset_of!(Allocation<T>, weak);
    // SAFETY: our `Weak` keeps the allocation, to all of which its pointer gives access.
    let weak = unsafe { &*pointer.byte_sub(distance).cast::<AtomicUsize>() };
    // Relaxed: all of a model's threads are one OS thread.
    weak.load(Relaxed) > 1
}

/// The object has been read through a guard, whose purpose is to decide when it is dropped.
pub(super) fn note_guard<T>(here: &Here, object: &Arc<T>) {
    for it in owners(here).watched.borrow_mut().iter_mut() {
        if it.pointer == Arc::as_ptr(object).cast() && it.releases.is_some() {
            it.is_ordered = true;
        }
    }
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
    if let Some(number) = known {
        return number;
    }
    let facts = &here.execution.facts;
    numbered.set(numbered.get() + 1);
    here.execution.at_foreign_stop.set(Some(notice_drops));
    watched.borrow_mut().push(Watched {
        number: numbered.get(),
        object: here.execution.new_object(),
        pointer: Arc::downgrade(object).into_raw().cast(),
        // SAFETY: both get only `pointer`. Dropping a `Weak` runs none of `T`'s code.
        strong_count: |pointer| unsafe { borrow::<T>(pointer) }.strong_count(),
        is_being_dropped: is_being_dropped::<T>,
        is_ordered: facts.has_stale_references
            || (std::mem::needs_drop::<T>() && facts.last_owner_matters),
        // SAFETY: as above.
        forget: |pointer| drop(ManuallyDrop::into_inner(unsafe { borrow::<T>(pointer) })),
        last_count: Arc::strong_count(object),
        releases: std::mem::needs_drop::<T>().then(Vec::new),
    });
    numbered.get()
}

/// For a read, which can be stale only while the older object is alive. To run it before the write instead may be
/// impossible, or take more preemptions than a bound allows.
pub(super) fn note_read(here: &Here) {
    if here.execution.facts.has_stale_references {
        ConflictPoint::new(Object::LIVE_ARCS).read_for_search(here);
    }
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
/// That must lose no edge.
pub(super) fn hand_over<T>(here: &Here, object: &Arc<T>) {
    if Arc::strong_count(object) > 1 {
        return;
    }
    let is_own = |it: &Watched| it.releases_of_others(here).next().is_none();
    let is_alone =
        || here.execution.threads.borrow().iter().filter(|it| !it.has_ended.get()).count() == 1;
    let mut watched = owners(here).watched.borrow_mut();
    let is_it =
        |it: &mut Watched| it.pointer == Arc::as_ptr(object).cast() && (is_own(it) || is_alone());
    for it in watched.extract_if(.., is_it) {
        // Nothing will tell whether its destructor uses the model, and another thread might have run that.
        if cfg!(engine = "search") && !is_own(&it) {
            here.execution.learned.borrow_mut().last_owner_matters = true;
        }
        acquire(here, &it);
    }
}

/// Every drop has the same conflicts, since in another order any of them may be the last.
fn note_drop(here: &Here, object: &Watched) {
    if here.execution.facts.has_stale_references {
        ConflictPoint::new(Object::LIVE_ARCS).write_for_search(here);
    }
    if object.is_ordered {
        ConflictPoint::new(object.object).write_for_search(here);
    }
}

/// For the last owner.
fn acquire(here: &Here, object: &Watched) {
    note_drop(here, object);
    for release in object.releases_of_others(here) {
        if cfg!(engine = "search") && !here.execution.facts.last_owner_matters {
            here.execution.has_withheld_edge.set(true);
        } else {
            engine::same_step(|| release.acquire(here));
        }
    }
}

/// For any use of the model, even one that only asks which thread this is.
#[inline]
pub(super) fn notice_destructors(here: &Here) {
    if let Some(owners) = here.execution.objects_of_arcs.get_if_made() {
        look_for_destructors(here, owners);
    }
}

fn look_for_destructors(here: &Here, owners: &Owners) {
    // SAFETY: the functions are for the pointer's type.
    let is_being_dropped = |it: &Watched| unsafe {
        (it.strong_count)(it.pointer) == 0 && (it.is_being_dropped)(it.pointer)
    };
    if cfg!(engine = "search")
        && owners.watched.try_borrow().is_ok_and(|it| it.iter().any(is_being_dropped))
    {
        here.execution.learned.borrow_mut().last_owner_matters = true;
    }
}

/// Takes each fall of a count since the last call for the running thread's doing.
#[inline]
pub(crate) fn notice_drops(here: &Here) {
    if let Some(owners) = here.execution.objects_of_arcs.get_if_made() {
        look_for_drops(here, owners);
    }
}

fn look_for_drops(here: &Here, owners: &Owners) {
    look_for_destructors(here, owners);
    owners.watched.borrow_mut().retain_mut(|object| {
        // SAFETY: the function is for the pointer's type.
        let count = unsafe { (object.strong_count)(object.pointer) };
        let last_count = std::mem::replace(&mut object.last_count, count);
        if count == 0 {
            acquire(here, object);
        } else if count < last_count {
            release(here, object);
        }
        count > 0
    });
}

/// For an owner that has dropped a reference, and was not the last.
fn release(here: &Here, object: &mut Watched) {
    note_drop(here, object);
    let Some(releases) = &mut object.releases else { return };
    let me = here.index();
    // A round of a loop that only repeats has nothing new to release, and loom has few steps.
    if here.thread.is_merged.get() && releases.iter().any(|(thread, _)| *thread == me) {
        return;
    }
    releases.retain(|(thread, _)| *thread != me);
    releases.push((me, engine::same_step(|| Snapshot::take(here))));
    if cfg!(engine = "loom") {
        here.execution.advise_if("Causality violation", UNSEEN_DROP);
    }
}

/// Starts a step for whatever the thread drops before its next operation.
pub(crate) fn after_operation(here: &Here) {
    let Some(owners) = here.execution.objects_of_arcs.get_if_made::<Owners>() else { return };
    if cfg!(engine = "search") && owners.watched.borrow().iter().any(|object| object.is_ordered) {
        looping::step_if_due(here, || engine::step_for_search(here));
    }
}

/// Has the thread's end notice its last drops.
pub(super) fn notice_at_end(here: &Here) {
    static KEY: u8 = 0;
    here.thread.locals.get_or_insert(&KEY, || {
        let notice = || {
            if let Some(here) = &super::live() {
                notice_drops(here);
            }
        };
        here.thread.destructors.borrow_mut().insert(0, ManuallyDrop::new(Box::new(notice)));
    });
}
