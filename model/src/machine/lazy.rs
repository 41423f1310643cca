//! Constructors that are `const`.
//!
//! Such a constructor can't call the model. So it only keeps its arguments, and the value is made at its
//! first use.

use std::cell::UnsafeCell;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::fresh::Fresh;
use super::{blocking, live};
use crate::basics::Line;
use crate::execution::{self, Here};

/// A value that a [`Lazy`] can make.
pub trait LazyInit {
    type Args;

    /// It must reach no scheduling point.
    fn init(args: Self::Args) -> Self;
}

/// A `T` that is made at its first use, and once in each execution if it is a static.
pub struct Lazy<T: LazyInit>(Fresh<State<T>>);

struct State<T: LazyInit> {
    /// The number of the OS thread on which it was made, which alone may look at `content` from then on. Or else
    /// one of the constants below. Each access is relaxed, since no other thread gets past it.
    owner: AtomicU64,
    content: UnsafeCell<Content<T>>,
}

const UNUSED: u64 = u64::MAX;
const DROPPED: u64 = u64::MAX - 1;

/// Zeroed memory is `Dropped`, with no owner.
#[repr(u8)]
enum Content<T: LazyInit> {
    /// With the thread that has dropped it and that thread's last line, if they are known.
    Dropped(Option<(usize, Option<Line>)>) = 0,
    Args(T::Args),
    Ready(T),
}

// SAFETY: through a shared reference only one OS thread ever reaches the content, and it is given the arguments.
unsafe impl<T: LazyInit<Args: Send> + Send + Sync> Sync for Lazy<T> {}
impl<T: LazyInit> std::panic::RefUnwindSafe for Lazy<T> {}

impl<T: LazyInit> Lazy<T> {
    #[cfg(engine = "search")]
    pub const fn new(args: T::Args) -> Self {
        Self::later(args)
    }

    /// loom demands that making an atomic happens-before each use of it.
    #[cfg(engine = "loom")]
    pub fn new(args: T::Args) -> Self {
        Self::now(T::init(args))
    }

    pub const fn later(args: T::Args) -> Self {
        Self::with_content(UNUSED, Content::Args(args))
    }

    pub fn now(value: T) -> Self {
        // This refuses a thread that is no model's, and so has no number.
        super::here();
        Self::with_content(execution::os_thread(), Content::Ready(value))
    }

    const fn with_content(owner: u64, content: Content<T>) -> Self {
        Self(Fresh::new(State { owner: AtomicU64::new(owner), content: UnsafeCell::new(content) }))
    }

    /// The value, or its arguments if it has not been made yet.
    pub fn get_mut(&mut self) -> Result<&mut T, &mut T::Args> {
        match self.0.content.get_mut() {
            Content::Ready(value) => Ok(value),
            Content::Args(args) => Err(args),
            Content::Dropped(_) => refuse_outside_value(),
        }
    }

    /// The same, by value.
    pub fn into_inner(self) -> Result<T, T::Args> {
        match self.0.into_inner().content.into_inner() {
            Content::Ready(value) => Ok(value),
            Content::Args(args) => Err(args),
            Content::Dropped(_) => refuse_outside_value(),
        }
    }

    /// For the owner's `Drop`. It leaves word of the drop behind, so that a later use through a dangling pointer
    /// fails the model for as long as the memory is not reused.
    #[cfg(engine = "search")]
    pub(crate) fn mark_dropped(&mut self, here: &Here) {
        let State { owner, content } = &mut *self.0;
        *content.get_mut() = Content::Dropped(None);
        // SAFETY: both are exclusive references, and what they hold needs no drop. The writes are volatile, or the
        // compiler would leave out ones that nothing may read.
        unsafe {
            content
                .get()
                .write_volatile(Content::Dropped(Some((here.index(), here.thread.line.get()))));
            owner.as_ptr().write_volatile(DROPPED);
        }
    }
}

impl<T: LazyInit> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        let state = self.0.get_lasting();
        if state.owner.load(Relaxed) != execution::os_thread() {
            state.init_on_this_thread();
        }
        // SAFETY: this OS thread is the owner, and changes the content only before it lends it.
        match unsafe { &*state.content.get() } {
            Content::Ready(value) => value,
            _ => refuse_outside_value(),
        }
    }
}

impl<T: LazyInit> State<T> {
    /// Makes the value, with this OS thread as its owner. It refuses one that has an owner or has been dropped.
    #[cold]
    fn init_on_this_thread(&self) {
        let here = live()
            .or_else(|| execution::last().map(|_| Here::last()))
            .unwrap_or_else(|| refuse_outside_value());
        match self.owner.compare_exchange(UNUSED, execution::os_thread(), Relaxed, Relaxed) {
            Ok(_) => {}
            // SAFETY: the user's pointer dangles already. With our allocator the memory is as the drop left it.
            Err(DROPPED) => refuse_dropped(&here, unsafe { &*self.content.get() }),
            Err(_) => refuse_outside_value(),
        }
        // SAFETY: this OS thread has become the owner, and has lent nothing. The arguments are overwritten
        // as soon as they are read, with no drop.
        unsafe {
            if let Content::Args(args) = &*self.content.get() {
                let args = std::ptr::read(args);
                self.content.get().write(Content::Dropped(None));
                self.content.get().write(Content::Ready(T::init(args)));
            }
        }
    }
}

fn refuse_dropped<T: LazyInit>(here: &Here, content: &Content<T>) -> ! {
    let &Content::Dropped(Some((thread, line))) = content else { refuse_outside_value() };
    let (user, dropper) = (here.describe_call(), here.execution.describe_after(thread, line));
    blocking::fail(
        here,
        format!("use after free: {user} uses a value that was dropped by {dropper}"),
    )
}

#[cold]
fn refuse_outside_value() -> ! {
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

impl<T: LazyInit + std::fmt::Debug> std::fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
