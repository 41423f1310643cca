//! Keeping loom from unwinding the threads of an execution that has failed.
//!
//! loom runs each thread in a coroutine from the crate `generator`, and drops them all, oldest
//! first, as the failure's panic goes by. Version 0.8.11 of that crate then only frees their stacks.
//! Version 0.8.17 first *cancels* each: it resumes it with a panic, and does so again if it
//! suspends. So a scoped thread's destructors would read its parent's freed stack, and a thread that
//! was suspended in the middle of a panic would abort the process.
//!
//! - A thread that jmm starts runs in a second coroutine, which loom cannot reach: see [`shielded`].
//! - Any other thread is stopped if it is cancelled inside one of jmm's calls: see [`switching`].

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};

use corosensei::{Coroutine, Yielder};
use generator::{DEFAULT_STACK_SIZE, Generator, Gn};

use crate::{execution, panics, report};

type Payload = Box<dyn Any + Send>;

std::thread_local! {
    /// Coroutines that have ended, each with its size. Making one takes system calls.
    static SPARES: RefCell<Vec<(usize, Generator<'static, (), ()>)>> = RefCell::default();
}

/// Runs `body` on a stack of its own, whose size is in words, as loom has it. If loom cancels the
/// thread, that stack is leaked, and nothing on it runs again.
pub(super) fn shielded(stack_size: Option<usize>, body: Box<dyn FnOnce() + Send>) {
    let size = stack_size.unwrap_or(DEFAULT_STACK_SIZE);
    let spare = SPARES.with_borrow_mut(|spares| {
        let index = spares.iter().position(|spare| spare.0 == size)?;
        Some(spares.swap_remove(index).1)
    });
    let mut inner = ManuallyDrop::new(spare.unwrap_or_else(|| Gn::new_opt(size, || ())));
    inner.init_code(body);
    inner.resume();
    while !inner.is_done() {
        // loom's switch has suspended only the innermost coroutine, so this passes it on.
        suspend();
        inner.resume();
    }
    SPARES.with_borrow_mut(|spares| spares.push((size, ManuallyDrop::into_inner(inner))));
}

/// Runs `call`, in which loom may switch threads or add one. It may also panic there: at a deadlock,
/// at one of its limits, or to cancel the thread. That ends the execution without unwinding the
/// caller, whose destructors would find jmm's call half done, and loom refusing their own.
pub(super) fn switching<R>(call: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| stop(explained(payload)))
}

/// In place of loom's panic for a deadlock, one that says what has led to that.
pub(super) fn explained(payload: Payload) -> Payload {
    let is_deadlock = payload.downcast_ref::<String>().is_some_and(|it| panics::is_deadlock(it));
    let cause =
        execution::last().filter(|_| is_deadlock).and_then(|it| report::cause_of_standstill(&it));
    cause.map_or(payload, |cause| Box::new(cause))
}

/// Fails the model with `cause`, unless it has failed already. The calling thread is not unwound,
/// and no thread runs again.
pub(crate) fn halt(cause: String) -> ! {
    stop(Box::new(cause))
}

fn stop(payload: Payload) -> ! {
    assert!(generator::is_generator(), "jmm: a destructor has blocked after the model had ended");
    // This call needs no running thread, so it panics only once loom is dropping the coroutines.
    let is_cancelled = panics::probe(loom::skip_branch).is_none();
    leave((!is_cancelled).then_some(payload))
}

/// Ends the running coroutine without unwinding it, as if it had returned or else panicked with `payload`.
///
/// `generator` has no call for that. But when the function of any of its coroutines ends, it marks
/// the *current* one as ended and switches to whoever resumed that. So this starts a helper, and
/// gets back to the helper's stack behind `generator`'s back, through a *bridge* of another kind.
fn leave(payload: Option<Payload>) -> ! {
    std::thread_local!(static WAY_BACK: Cell<*const Yielder<(), ()>> = Cell::default());
    let mut helper = ManuallyDrop::new(Gn::<()>::new_opt(DEFAULT_STACK_SIZE, move || {
        let mut bridge = ManuallyDrop::new(Coroutine::<(), (), ()>::new(|yielder, ()| {
            WAY_BACK.set(yielder);
            suspend();
        }));
        bridge.resume(());
        if let Some(payload) = payload {
            panic::resume_unwind(payload);
        }
    }));
    helper.resume();
    // SAFETY: neither the bridge nor the helper is ever dropped, so the yielder and both stacks are
    // still there. For `corosensei` the bridge is still running, and has only changed its stack.
    // It switches to the helper's call of `resume`, and nothing switches back.
    unsafe { &*WAY_BACK.get() }.suspend(());
    unreachable!("nothing resumes the bridge")
}

fn suspend() {
    #[allow(deprecated, reason = "loom's coroutines are of this kind")]
    generator::yield_with(());
}
