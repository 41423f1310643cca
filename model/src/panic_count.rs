//! How many panics are unwinding on this OS thread.
//!
//! A model's threads share one OS thread, and so share std's count of its panics. Raising a panic adds one to that
//! count, and catching it takes one away. No hook sees a catch or a `resume_unwind`. So only the count itself can say
//! whether a thread has begun or finished unwinding while another is suspended in a destructor.
//!
//! std tells only whether the count is zero. To read it, we catch *spare* panics until it is, and then raise
//! them again. A spare is a coroutine that is suspended in the middle of unwinding. Its first panic is raised on
//! another OS thread, so that it adds nothing to the count here.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use corosensei::{Coroutine, Yielder};

use crate::heap;

/// Each takes a spare, with a stack of its own.
const MAX_PANICS: usize = 10_000;

std::thread_local!(static SPARES: RefCell<Vec<Spare>> = const { RefCell::new(Vec::new()) });

/// Not for a panic hook, in which no panic may be raised.
pub(crate) fn panics_unwinding() -> usize {
    // Whether a spare is made depends on earlier executions, and the model's addresses must not.
    heap::outside_execution(|| SPARES.with_borrow_mut(count_with))
}

fn count_with(spares: &mut Vec<Spare>) -> usize {
    let mut count = 0;
    while std::thread::panicking() {
        assert!(count < MAX_PANICS, "jmm: over {MAX_PANICS} panics are unwinding at once");
        if count == spares.len() {
            spares.push(Spare::new());
        }
        spares[count].go_on();
        count += 1;
    }
    for spare in &mut spares[..count] {
        spare.go_on();
    }
    count
}

/// It raises a panic and stops, then catches that and stops, and so on.
struct Spare(Coroutine<(), (), ()>);

impl Spare {
    /// Returns one whose panic is unwinding.
    fn new() -> Self {
        struct Lent<'a>(&'a mut Spare);
        // SAFETY: the other thread only returns from the first `suspend`, and runs `raise` up to its stop. Those
        // frames keep nothing of their thread's, and we trust the system's unwinder to keep nothing either. The
        // `catch_unwind` below them begins and ends on this thread.
        unsafe impl Send for Lent<'_> {}

        let mut spare = Self(Coroutine::new(|yielder, ()| {
            loop {
                _ = catch_unwind(AssertUnwindSafe(|| {
                    yielder.suspend(());
                    raise(yielder);
                }));
            }
        }));
        spare.go_on();
        let lent = Lent(&mut spare);
        std::thread::scope(|scope| _ = scope.spawn(move || { lent }.0.go_on()));
        spare
    }

    fn go_on(&mut self) {
        self.0.resume(());
    }
}

impl Drop for Spare {
    /// To finish its panic would take one too many from this thread's count.
    fn drop(&mut self) {
        // SAFETY: nothing points into its stack, and nothing there needs its destructor to run.
        unsafe { self.0.force_reset() };
    }
}

/// Never inlined, so that the compiler can't keep the address of one thread's count for use on the other.
#[inline(never)]
fn raise(yielder: &Yielder<(), ()>) {
    struct Stop<'a>(&'a Yielder<(), ()>);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.suspend(());
        }
    }
    let _stop = Stop(yielder);
    resume_unwind(Box::new(()));
}
