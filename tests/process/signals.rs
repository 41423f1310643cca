//! `unpark` in a signal handler.

use std::sync::OnceLock;

use jmm::Volatile;
use jmm::raw::Context;
use jmm::thread::{self, Thread};

use crate::support::{alone, until};

static TARGET: OnceLock<Thread> = OnceLock::new();
static HANDLED: Volatile<u32> = Volatile::new(0);
static DONE: Volatile<bool> = Volatile::new(false);

extern "C" fn unpark_target(_signal: libc::c_int) {
    TARGET.get().into_iter().for_each(Thread::unpark);
    HANDLED.fetch_add(1);
}

/// The signals land anywhere in the target's own parks and unparks.
#[test]
fn a_handler_can_unpark_the_thread_that_it_has_stopped() {
    use std::os::unix::thread::JoinHandleExt;

    let _alone = alone();
    // SAFETY: the handler makes only calls that are safe in one.
    unsafe { libc::signal(libc::SIGUSR2, unpark_target as *const () as libc::sighandler_t) };
    let target = std::thread::spawn(|| {
        let cx = Context::new();
        let _current = cx.make_current().unwrap();
        let me = TARGET.get_or_init(thread::current);
        while !DONE.load() {
            me.unpark();
            thread::park();
            thread::park_timeout(std::time::Duration::from_nanos(1));
            _ = me.state();
        }
    });
    until("the target runs", || TARGET.get().is_some());
    for sent in 1..=1_000 {
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(target.as_pthread_t(), libc::SIGUSR2) };
        until("the handler has returned", || HANDLED.load() == sent);
    }
    DONE.store(true);
    target.join().unwrap();
}
