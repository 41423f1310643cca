//! Constructors that are `const`.
//!
//! Such a constructor can't call the model. So it only keeps its argument, the *seed*, and the value is *born* at
//! its first use.

use std::cell::UnsafeCell;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::fresh::Fresh;
use super::{blocking, live};
use crate::basics::Line;
use crate::execution::{self, Here};

pub trait Born {
    type Seed;

    /// It must reach no scheduling point.
    fn born(seed: Self::Seed) -> Self;
}

pub struct Late<T: Born>(Fresh<State<T>>);

struct State<T: Born> {
    /// The number of the OS thread on which it was born, which alone may look at `stage` from then on. Or else
    /// one of the constants below. Each access is relaxed, since no other thread gets past it.
    owner: AtomicU64,
    stage: UnsafeCell<Stage<T>>,
}

const UNBORN: u64 = u64::MAX;
const DROPPED: u64 = u64::MAX - 1;

/// Zeroed memory is `Gone`, with no owner.
#[repr(u8)]
enum Stage<T: Born> {
    Gone(Option<(usize, Option<Line>)>) = 0,
    Seed(T::Seed),
    Born(T),
}

// SAFETY: through a shared reference only one OS thread ever reaches the stage, and it is given the seed.
unsafe impl<T: Born<Seed: Send> + Send + Sync> Sync for Late<T> {}
impl<T: Born> std::panic::RefUnwindSafe for Late<T> {}

impl<T: Born> Late<T> {
    #[cfg(engine = "search")]
    pub const fn new(seed: T::Seed) -> Self {
        Self::later(seed)
    }

    /// loom demands that making an atomic happens-before each use of it.
    #[cfg(engine = "loom")]
    pub fn new(seed: T::Seed) -> Self {
        Self::now(T::born(seed))
    }

    pub const fn later(seed: T::Seed) -> Self {
        Self::at_stage(UNBORN, Stage::Seed(seed))
    }

    pub fn now(value: T) -> Self {
        // This refuses a thread that is no model's, and so has no number.
        super::here();
        Self::at_stage(execution::os_thread(), Stage::Born(value))
    }

    const fn at_stage(owner: u64, stage: Stage<T>) -> Self {
        Self(Fresh::new(State { owner: AtomicU64::new(owner), stage: UnsafeCell::new(stage) }))
    }

    /// The value, or else its seed.
    pub fn get_mut(&mut self) -> Result<&mut T, &mut T::Seed> {
        match self.0.stage.get_mut() {
            Stage::Born(value) => Ok(value),
            Stage::Seed(seed) => Err(seed),
            Stage::Gone(_) => refuse_stranger(),
        }
    }

    /// The same, by value.
    pub fn into_inner(self) -> Result<T, T::Seed> {
        match self.0.into_inner().stage.into_inner() {
            Stage::Born(value) => Ok(value),
            Stage::Seed(seed) => Err(seed),
            Stage::Gone(_) => refuse_stranger(),
        }
    }

    /// For the owner's `Drop`. It leaves word of the drop behind, so that a later use through a dangling pointer
    /// fails the model for as long as the memory is not reused.
    #[cfg(engine = "search")]
    pub(crate) fn bury(&mut self, here: &Here) {
        let State { owner, stage } = &mut *self.0;
        *stage.get_mut() = Stage::Gone(None);
        // SAFETY: both are exclusive references, and what they hold needs no drop. The writes are volatile, or the
        // compiler would leave out ones that nothing may read.
        unsafe {
            stage.get().write_volatile(Stage::Gone(Some((here.index(), here.thread.line.get()))));
            owner.as_ptr().write_volatile(DROPPED);
        }
    }
}

impl<T: Born> Deref for Late<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        let state = self.0.get_lasting();
        if state.owner.load(Relaxed) != execution::os_thread() {
            state.bear();
        }
        // SAFETY: this OS thread is the owner, and changes the stage only before it lends it.
        match unsafe { &*state.stage.get() } {
            Stage::Born(value) => value,
            _ => refuse_stranger(),
        }
    }
}

impl<T: Born> State<T> {
    #[cold]
    fn bear(&self) {
        let here = live()
            .or_else(|| execution::last().map(|_| Here::last()))
            .unwrap_or_else(|| refuse_stranger());
        match self.owner.compare_exchange(UNBORN, execution::os_thread(), Relaxed, Relaxed) {
            Ok(_) => {}
            // SAFETY: the user's pointer dangles already. With our allocator the memory is as the drop left it.
            Err(DROPPED) => refuse_dropped(&here, unsafe { &*self.stage.get() }),
            Err(_) => refuse_stranger(),
        }
        // SAFETY: this OS thread has become the owner, and has lent nothing. The seed is overwritten
        // as soon as it is read, with no drop.
        unsafe {
            if let Stage::Seed(seed) = &*self.stage.get() {
                let seed = std::ptr::read(seed);
                self.stage.get().write(Stage::Gone(None));
                self.stage.get().write(Stage::Born(T::born(seed)));
            }
        }
    }
}

fn refuse_dropped<T: Born>(here: &Here, stage: &Stage<T>) -> ! {
    let &Stage::Gone(Some((thread, line))) = stage else { refuse_stranger() };
    let (user, dropper) = (here.describe_call(), here.execution.describe_after(thread, line));
    blocking::fail(
        here,
        format!("use after free: {user} uses a value that was dropped by {dropper}"),
    )
}

#[cold]
fn refuse_stranger() -> ! {
    if let Some(here) = live() {
        here.execution.has_failed.set(true);
    }
    let mut message = super::state::NOT_OF_THIS_EXECUTION.to_owned();
    if execution::last().is_none() {
        message = super::state::NOT_OF_THIS_THREAD.to_owned();
    } else if cfg!(engine = "search") && !crate::heap::is_installed() {
        message += ". If its memory may have been freed, make `jmm::model::Allocator` or \
            `loom::alloc::Allocator` the test's `#[global_allocator]`, which tells";
    }
    if let Some(execution) = execution::last().filter(|_| std::thread::panicking()) {
        execution.note_failure(message.clone(), None);
        blocking::halt_if_failed();
    }
    panic!("{message}")
}

impl<T: Born + std::fmt::Debug> std::fmt::Debug for Late<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
