//! The calling thread, in its execution.

use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;

use super::{Execution, Thread, last};
use crate::basics::{Rules, describe_line};

/// Each call of jmm's finds this many times over, so it counts no references. It is good until the next execution
/// begins on its OS thread. Only a call in progress keeps one, and a call that is left over from an execution never goes on.
#[derive(Clone)]
pub(crate) struct Here {
    pub(crate) execution: Lent<Execution>,
    pub(crate) thread: Lent<Thread>,
}

pub(crate) struct Lent<T>(NonNull<T>);

impl<T> Clone for Lent<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Lent<T> {}

impl<T> std::ops::Deref for Lent<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the last execution is kept, with its threads, for as long as a `Here` is good.
        unsafe { self.0.as_ref() }
    }
}

type Parts = (Lent<Execution>, Lent<Thread>);

std::thread_local!(static CURRENT: Cell<Option<Parts>> = const { Cell::new(None) });

/// Says which thread is running, for as long as that is known with no need to ask the engine. Returns what was known.
#[inline]
pub(crate) fn set_current(here: Option<Here>) -> Option<Here> {
    let (execution, thread) = CURRENT.replace(here.map(|here| (here.execution, here.thread)))?;
    Some(Here { execution, thread })
}

/// That thread, if it is known and nothing has gone wrong.
#[inline(always)]
pub(crate) fn current() -> Option<Here> {
    let (execution, thread) = CURRENT.get()?;
    (!execution.has_failed.get() && execution.panic.borrow().is_none())
        .then_some(Here { execution, thread })
}

impl Here {
    pub(crate) fn new(execution: &Rc<Execution>, index: usize) -> Self {
        execution.running.set(index);
        let here = Self::of(execution, &execution.thread(index));
        here.follow_panic();
        here
    }

    /// `execution` is the [last], and `thread` one of its own.
    #[inline]
    pub(crate) fn of(execution: &Rc<Execution>, thread: &Rc<Thread>) -> Self {
        Self {
            execution: Lent(NonNull::from(&**execution)),
            thread: Lent(NonNull::from(&**thread)),
        }
    }

    /// A panic is the running thread's, unless it is known to be another's, and is forgotten once it is caught.
    fn follow_panic(&self) {
        let execution = &self.execution;
        let owner = match &mut *execution.panic.borrow_mut() {
            Some(known) => *known.thread.get_or_insert(self.index()),
            None => return,
        };
        // One that jmm has raised, or has caught at the end of a thread, stands all the same.
        if execution.has_failed.get()
            || execution.threads.borrow().iter().any(|it| it.has_caught_panic.get())
        {
            return;
        }
        if !std::thread::panicking() || (owner == self.index() && !self.owns_a_panic()) {
            execution.panic.take();
        }
    }

    /// For destructors that run after the engine has given up.
    pub(crate) fn last() -> Self {
        let execution = last().expect(
            "jmm: under `--cfg loom` or `--cfg shuttle`, use jmm only inside a model, such as \
             that of `jmm::model::check`",
        );
        Self::of(&execution, &execution.thread(execution.running.get()))
    }

    pub(crate) fn index(&self) -> usize {
        self.thread.index
    }

    pub(crate) fn describe_call(&self) -> String {
        self.thread.label() + &describe_line(" at ", self.thread.line.get())
    }

    pub(crate) fn rules(&self) -> Rules {
        self.execution.rules.get()
    }

    /// Whether a panic is on its way out of the thread.
    pub(crate) fn is_panicking(&self) -> bool {
        self.thread.has_caught_panic.get() || (std::thread::panicking() && self.owns_a_panic())
    }

    /// For when some thread is unwinding.
    fn owns_a_panic(&self) -> bool {
        #[cfg(engine = "search")]
        if let Some(others) = self.execution.panics_of_others.get() {
            return others == 0 || crate::panic_count::panics_unwinding() > others;
        }
        let noted = self.execution.panic.borrow().as_ref().and_then(|panic| panic.thread);
        noted.is_none_or(|owner| owner == self.index())
    }
}
