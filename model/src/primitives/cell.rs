//! Plain memory. It is here, and not in jmm-loom, so that jmm can let a `Monitor` hold it.

use std::cell::Cell as StdCell;
use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use super::{drops, note_caller};
use crate::basics::Line;
use crate::execution::Here;
use crate::heap::BlockCache;
use crate::machine::races::{self, AccessHistory, Kind};
use crate::machine::{Fresh, Home, Lazy, LazyInit, blocking, live, looping, trace};

struct CellState {
    uses: Rc<Uses>,
    block_cache: BlockCache,
}

/// A pointer into the cell has a share in this.
struct Uses {
    home: Home,
    accesses: AccessHistory,
    pointers: StdCell<Pointers>,
}

/// The pointers into a cell that have not been dropped.
#[derive(Clone, Copy, Default)]
struct Pointers {
    count: usize,
    /// Where the last was made.
    line: Option<Line>,
    may_write: bool,
}

crate::basics::shared_by_threads!(CellState);

impl LazyInit for CellState {
    type Args = ();

    fn init((): ()) -> Self {
        let uses = Uses {
            home: Home::new(),
            accesses: AccessHistory::default(),
            pointers: StdCell::default(),
        };
        Self { uses: Rc::new(uses), block_cache: BlockCache::default() }
    }
}

struct Watch(Lazy<CellState>);

/// An access that lasts until this is dropped.
struct Borrow {
    uses: Rc<Uses>,
    kind: Kind,
    line: Option<Line>,
}

impl Watch {
    fn borrow(&self, kind: Kind) -> Borrow {
        let (cell, writes) = (&*self.0, kind == Kind::PlainWrite);
        let others = cell.uses.pointers.get();
        let mut line = None;
        if let Some(here) = &live() {
            line = here.thread.line.get();
            cell.uses.home.check_in(here);
            looping::note_plain_access(here, line);
            trace::push(
                here,
                trace::row(here, if writes { "writes a cell" } else { "reads a cell" }, None),
            );
            races::check_block(here, &cell.block_cache, kind);
            cell.uses.accesses.check(here, races::RecordedAccess::begin(here, line, kind), true);
            if others.count > 0 && (writes || others.may_write) {
                let (user, since) =
                    (here.describe_call(), crate::basics::describe_line(" since ", others.line));
                let state = if others.may_write { "writing to" } else { "reading from" };
                blocking::fail(
                    here,
                    format!("{user} uses a cell, and a pointer is currently {state} cell{since}"),
                );
            }
        }
        cell.uses.pointers.set(Pointers { count: others.count + 1, line, may_write: writes });
        Borrow { uses: Rc::clone(&cell.uses), kind, line }
    }
}

impl Borrow {
    fn here(&self) -> Option<Here> {
        live().filter(|here| self.uses.home.is_of(here))
    }

    /// The pointer is being followed.
    fn note_use(&self) {
        if let Some(here) = &self.here() {
            self.uses.accesses.check(
                here,
                races::RecordedAccess::begin(here, self.line, self.kind),
                true,
            );
        }
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        self.uses.pointers.update(|pointers| Pointers { count: pointers.count - 1, ..pointers });
        if let Some(here) = &self.here() {
            self.uses.accesses.end(here, self.line, self.kind);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Some(here) = &live() else { return };
        if let Ok(CellState { uses, .. }) = self.0.get_mut()
            && uses.home.is_of(here)
        {
            drops::check(here, &uses.accesses, false);
        }
        self.0.mark_dropped(here);
    }
}

/// As [`std::cell::UnsafeCell`], but each access says whether it writes.
///
/// The model fails unless happens-before orders each write with every other access, and all of them before the drop.
pub struct UnsafeCell<T: ?Sized> {
    watch: Watch,
    value: Fresh<std::cell::UnsafeCell<T>>,
}

/// A pointer for reading an [`UnsafeCell`]. The read lasts until it is dropped.
pub struct ConstPtr<T: ?Sized> {
    pointer: *const T,
    borrow: Borrow,
}

/// A pointer for writing an [`UnsafeCell`]. The write lasts until it is dropped.
pub struct MutPtr<T: ?Sized> {
    pointer: *mut T,
    borrow: Borrow,
}

impl<T> UnsafeCell<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self { watch: Watch(Lazy::later(())), value: Fresh::new(std::cell::UnsafeCell::new(value)) }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner().into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Reads the cell for as long as `read` runs.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, read: F) -> R {
        let borrowed = self.get();
        read(borrowed.pointer)
    }

    /// Writes the cell for as long as `write` runs.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, write: F) -> R {
        let borrowed = self.get_mut();
        write(borrowed.pointer)
    }

    /// Begins a read.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        note_caller();
        ConstPtr { borrow: self.watch.borrow(Kind::PlainRead), pointer: self.value.get() }
    }

    /// Begins a write.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        note_caller();
        MutPtr { borrow: self.watch.borrow(Kind::PlainWrite), pointer: self.value.get() }
    }
}

impl<T: ?Sized> ConstPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for following a `*const T`.
    #[allow(clippy::should_implement_trait, reason = "it is unsafe")]
    pub unsafe fn deref(&self) -> &T {
        self.borrow.note_use();
        // SAFETY: the caller's promise.
        unsafe { &*self.pointer }
    }

    /// Lends the raw pointer, which must not be kept.
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, read: F) -> R {
        self.borrow.note_use();
        read(self.pointer)
    }
}

impl<T: ?Sized> MutPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for making a `&mut T` from a `*mut T`.
    #[allow(clippy::should_implement_trait, clippy::mut_from_ref, reason = "it is unsafe")]
    pub unsafe fn deref(&self) -> &mut T {
        self.borrow.note_use();
        // SAFETY: the caller's promise.
        unsafe { &mut *self.pointer }
    }

    /// Lends the raw pointer, which must not be kept.
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, write: F) -> R {
        self.borrow.note_use();
        write(self.pointer)
    }
}

/// As [`std::cell::Cell`], with the checks of an [`UnsafeCell`].
pub struct Cell<T>(UnsafeCell<T>);

impl<T> Cell<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// A read.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        // SAFETY: no reference into the cell outlasts a call.
        self.0.with(|value| unsafe { *value })
    }

    /// A write.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    /// A write that returns the old value.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        // SAFETY: as in `get`.
        self.0.with_mut(|old| unsafe { old.replace(value) })
    }

    /// A write of the default that returns the old value.
    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    /// A write to both cells.
    #[track_caller]
    pub fn swap(&self, other: &Self) {
        if !std::ptr::eq(self, other) {
            let (mine, theirs) = (self.0.get_mut(), other.0.get_mut());
            // SAFETY: as in `get`.
            unsafe { mine.pointer.swap(theirs.pointer) };
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: Copy> Clone for Cell<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<T: Copy + PartialEq> PartialEq for Cell<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Copy + Eq> Eq for Cell<T> {}

impl<T: Copy + PartialOrd> PartialOrd for Cell<T> {
    #[track_caller]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl<T: Copy + Ord> Ord for Cell<T> {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}

macro_rules! made_from_value {
    ($($cell:ident),*) => {$(
        impl<T: Default> Default for $cell<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $cell<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }
    )*};
}
made_from_value!(UnsafeCell, Cell);

/// To show the value would be an access.
macro_rules! opaque_debug {
    ($($type:ident $(: ?$unsized:ident)?),*) => {$(
        impl<T $(: ?$unsized)?> fmt::Debug for $type<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($type)).finish_non_exhaustive()
            }
        }
    )*};
}
opaque_debug!(UnsafeCell: ?Sized, ConstPtr: ?Sized, MutPtr: ?Sized, Cell);
