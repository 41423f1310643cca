//! The asymmetric fence: free on one side, a system call on the other.
//!
//! [`heavy`] makes every running thread of the process execute a full fence, which turns each
//! [`light`] into one after the fact. The two pair only once the process has registered for the
//! heavy fence, by [`prepare`] or [`prepare_in_background`].

mod os;
mod platform;
mod registration;
#[cfg(test)]
mod tests;

use std::sync::atomic::{Ordering::SeqCst, compiler_fence, fence};

use os::Os;
use registration::Registration;

use crate::sys::Untracked;

/// Set to anything but `0` or nothing, this keeps the process from ever using the heavy fence.
const SWITCH: &str = "JMM_NO_BIAS";

static REGISTRATION: Registration<Os> = Registration::new(Os);
static ISSUED: Untracked = Untracked::new(0);

/// Whether this process has a heavy fence. The first call registers for it, which can take milliseconds.
pub(crate) fn prepare() -> bool {
    REGISTRATION.prepare()
}

/// Whether the heavy fence is ready now. If that is undecided, this gets registration done without
/// waiting for it. It may allocate and spawn a thread, so call it with no internal lock held.
pub(crate) fn prepare_in_background() -> bool {
    REGISTRATION.prepare_in_background()
}

/// What [`prepare`] would return, if that is decided. Never blocks.
#[inline]
pub(crate) fn prepared() -> Option<bool> {
    REGISTRATION.prepared()
}

/// Makes [`prepare`] return false from now on, and returns whether the fence was ready until now.
/// It waits for a registration that is under way, so none makes a system call afterwards.
///
/// [`heavy`] still works, so the caller can issue a last one for threads that have relied on it.
pub(crate) fn forgo() -> bool {
    REGISTRATION.forgo()
}

#[inline(always)]
pub(crate) fn light() {
    compiler_fence(SeqCst);
}

/// Aborts if the system refuses: other threads have already relied on this fence.
pub(crate) fn heavy() {
    ISSUED.add(1);
    fence(SeqCst);
    if let Err(error) = platform::fence_all_threads(&Os) {
        // Not `eprintln!`: it can panic, and a test harness would swallow it.
        let message = format!(
            "jmm: the system refused a process-wide memory barrier after granting it ({error}). \
             Set {SWITCH}=1, or call jmm::disable_bias() before restricting system calls.\n"
        );
        let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
        std::process::abort();
    }
    fence(SeqCst);
}

/// How many heavy fences the process has issued.
pub(crate) fn issued() -> u64 {
    ISSUED.get()
}

fn is_switched_off() -> bool {
    std::env::var_os(SWITCH).is_some_and(|value| !value.is_empty() && value != "0")
}
