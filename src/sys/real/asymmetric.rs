//! The asymmetric fence: free on one side, a system call on the other.
//!
//! [`heavy`] makes every running thread of the process execute a full fence, which turns each
//! [`light`] into one after the fact. The two pair only once [`prepare`] has returned true.

use std::sync::OnceLock;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence, fence};

use crate::sys::Untracked;

/// Set to anything but `0` or nothing, this keeps the process from ever using the heavy fence.
const SWITCH: &str = "JMM_NO_BIAS";

static AVAILABLE: OnceLock<bool> = OnceLock::new();
static ISSUED: Untracked = Untracked::new(0);

/// Whether this process has a heavy fence. The first call registers for it, which can take milliseconds.
pub(crate) fn prepare() -> bool {
    *AVAILABLE.get_or_init(|| {
        let off = std::env::var_os(SWITCH).is_some_and(|value| !value.is_empty() && value != "0");
        !off && os::register()
    })
}

/// What [`prepare`] returns, if it has run. Never blocks.
#[inline]
pub(crate) fn prepared() -> Option<bool> {
    AVAILABLE.get().copied()
}

/// Makes [`prepare`] return false, unless it has already run.
pub(crate) fn forgo() {
    AVAILABLE.get_or_init(|| false);
}

#[inline(always)]
pub(crate) fn light() {
    compiler_fence(SeqCst);
}

/// Aborts if the system refuses: other threads have already relied on this fence.
pub(crate) fn heavy() {
    ISSUED.add(1);
    fence(SeqCst);
    if let Err(error) = os::fence_all_threads() {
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

#[cfg(any(target_os = "linux", target_os = "android"))]
mod os {
    use rustix::io::Errno;
    use rustix::thread::{MembarrierCommand, membarrier};

    use crate::sys::Snooze;

    pub(super) fn register() -> bool {
        // A filter may allow the one command and refuse the other.
        membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
            && fence_all_threads().is_ok()
    }

    pub(super) fn fence_all_threads() -> std::io::Result<()> {
        let mut snooze = Snooze::new();
        loop {
            match membarrier(MembarrierCommand::PrivateExpedited) {
                Err(Errno::NOMEM) => snooze.snooze(),
                result => return Ok(result?),
            }
        }
    }
}

#[cfg(windows)]
mod os {
    pub(super) fn register() -> bool {
        true
    }

    pub(super) fn fence_all_threads() -> std::io::Result<()> {
        // SAFETY: the call takes no arguments and has no preconditions.
        unsafe { windows_sys::Win32::System::Threading::FlushProcessWriteBuffers() };
        Ok(())
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android", windows)))]
mod os {
    pub(super) fn register() -> bool {
        false
    }

    pub(super) fn fence_all_threads() -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
