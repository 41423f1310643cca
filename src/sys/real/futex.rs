//! A word that threads sleep on.

use std::ops::Deref;

use super::{AtomicU32, Deadline};

/// Whether a futex is made of a lock. Then no thread may fork while another is in [`Futex::wake`].
pub(crate) const fn futex_has_lock() -> bool {
    !cfg!(any(target_os = "linux", target_os = "android"))
}

/// Whether many threads may sleep on one futex. One of them could hold its lock at a `fork`.
pub(crate) const fn has_crowds() -> bool {
    !futex_has_lock()
}

/// A word that threads can sleep on, until another changes it.
pub(crate) struct Futex {
    word: AtomicU32,
    sleeper: Sleeper,
}

impl Futex {
    pub(crate) const fn new(value: u32) -> Self {
        Self { word: AtomicU32::new(value), sleeper: Sleeper::new() }
    }

    /// Sleeps if the word is `expected`, and may return for no reason. Returns whether `deadline`
    /// has passed. It orders no memory.
    pub(crate) fn wait(&self, expected: u32, deadline: Deadline) -> bool {
        let left = deadline.remaining();
        if left.is_some_and(|left| left.is_zero()) {
            return true;
        }
        self.sleeper.wait(&self.word, expected, left);
        deadline.has_passed()
    }

    /// Wakes every sleeper, for a thread that has just changed the word. On Linux it takes no lock.
    pub(crate) fn wake(&self) {
        self.sleeper.wake(&self.word);
    }

    /// The value, for a spin that goes on to read it properly.
    pub(crate) fn glance(&self) -> u32 {
        // Relaxed: it only ends the spin.
        self.word.load(crate::sys::Ordering::Relaxed)
    }
}

impl Deref for Futex {
    type Target = AtomicU32;

    #[inline(always)]
    fn deref(&self) -> &AtomicU32 {
        &self.word
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
use linux::Sleeper;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
use portable::Sleeper;

#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux {
    use std::time::Duration;

    use rustix::thread::futex::{self, Flags, Timespec};

    use super::AtomicU32;

    /// The kernel keeps all that is needed.
    pub(super) struct Sleeper {}

    #[allow(clippy::unused_self, reason = "other systems keep a lock")]
    impl Sleeper {
        pub(super) const fn new() -> Self {
            Self {}
        }

        pub(super) fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
            let timeout: Option<Timespec> = timeout.and_then(|it| it.try_into().ok());
            _ = futex::wait(word, Flags::PRIVATE, expected, timeout.as_ref());
        }

        pub(super) fn wake(&self, word: &AtomicU32) {
            _ = futex::wake(word, Flags::PRIVATE, i32::MAX.cast_unsigned());
        }
    }
}

#[cfg(any(test, not(any(target_os = "linux", target_os = "android"))))]
mod portable {
    use std::sync::Condvar;
    use std::time::Duration;

    use super::AtomicU32;
    use crate::sys::{BareMutex, Ordering};

    /// A `fork` can catch the sleeper with the lock held, so the child must never wake it.
    pub(super) struct Sleeper {
        lock: BareMutex<()>,
        changed: Condvar,
    }

    impl Sleeper {
        pub(super) const fn new() -> Self {
            Self { lock: BareMutex::new(()), changed: Condvar::new() }
        }

        pub(super) fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
            let guard = self.lock.lock();
            // Relaxed: `wake` takes the lock after the change.
            if word.load(Ordering::Relaxed) == expected {
                match timeout {
                    None => drop(self.changed.wait(guard)),
                    Some(timeout) => drop(self.changed.wait_timeout(guard, timeout)),
                }
            }
        }

        pub(super) fn wake(&self, _word: &AtomicU32) {
            drop(self.lock.lock());
            self.changed.notify_all();
        }
    }

    #[test]
    fn two_threads_take_turns_and_lose_no_wake_up() {
        let (turn, sleepers) = (AtomicU32::new(0), [Sleeper::new(), Sleeper::new()]);
        let play = |me: u32| {
            for _ in 0..2_000 {
                while turn.load(Ordering::SeqCst) != me {
                    sleepers[me as usize].wait(&turn, 1 - me, None);
                }
                turn.store(1 - me, Ordering::SeqCst);
                sleepers[1 - me as usize].wake(&turn);
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| play(1));
            play(0);
        });
        assert_eq!(turn.into_inner(), 0);
    }
}
