//! What the heavy fence needs from a system, and the ways in which systems fall short.

use std::io::{self, ErrorKind};

use crate::sys::Snooze;

/// The system's side of the heavy fence. Tests put a stand-in in its place.
pub(super) trait Platform: Sync {
    /// Announces that the process will call [`fence`](Self::fence). Repeating it is harmless.
    fn register(&self) -> io::Result<()>;

    /// One try at making every running thread of the process execute a full fence.
    fn fence(&self) -> io::Result<()>;

    fn release(&self) -> Release {
        Release::Other
    }

    /// Whether [`register`](Self::register) may sleep, if it is called now.
    fn registers_slowly(&self) -> bool {
        false
    }

    /// A number that differs in the child of a `fork`.
    fn process_id(&self) -> u32 {
        0
    }

    /// Runs `job` on a new thread. Only a system that registers slowly needs it.
    fn spawn(&self, _job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

/// A system's version, where some versions have a fence that must not even be tried.
#[derive(Clone)]
pub(super) enum Release {
    /// With its API level. Before 29, an app's sandbox kills the process for calling `membarrier`.
    #[cfg(any(test, target_os = "android"))]
    Android(String),
    /// In any version, `FlushProcessWriteBuffers` may do nothing, and has no way to say so.
    #[cfg(any(test, windows))]
    Wine,
    #[cfg_attr(target_os = "android", allow(dead_code))]
    Other,
}

impl Release {
    /// A version that can't be read counts as too old.
    pub(super) fn has_sound_fence(&self) -> bool {
        match self {
            #[cfg(any(test, target_os = "android"))]
            Self::Android(level) => level.parse().is_ok_and(|level: u32| level >= 29),
            #[cfg(any(test, windows))]
            Self::Wine => false,
            Self::Other => true,
        }
    }
}

/// [`Platform::fence`], with a new try after each error that can pass.
pub(super) fn fence_all_threads(platform: &impl Platform) -> io::Result<()> {
    let mut snooze = Snooze::new();
    let mut registered_again = false;
    loop {
        match platform.fence() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => snooze.snooze(),
            // A fork under gVisor, or a restore by an older CRIU, loses the registration.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !registered_again => {
                platform.register()?;
                registered_again = true;
            }
            result => return result,
        }
    }
}
