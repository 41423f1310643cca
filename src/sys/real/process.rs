//! Statics, thread-locals and threads, and the hooks that only a model needs.

use std::io::Write;
use std::ops::Deref;
pub(crate) use std::thread::{Builder as ThreadBuilder, JoinHandle, yield_now};
use std::time::{Duration, Instant};

use super::{AtomicU64, BareGuard, BareMutex, cores};
use crate::sys::{Exclusive, Ordering, SoleWriter, Tuning};

/// A process-wide value. Declare one with [`global!`].
pub(crate) struct Global<T>(pub(crate) T);

impl<T> Global<T> {
    /// Under a model checker, builds this execution's value now.
    pub(crate) const fn prepare(&self) {}
}

impl<T> Deref for Global<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// Declares a static that a model checker builds anew for each execution.
macro_rules! global {
    ($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr;) => {
        $(#[$meta])* $vis static $name: $crate::sys::Global<$type> = $crate::sys::Global($value);
    };
}
pub(crate) use global;

/// Declares a thread-local `Cell` of a `Copy` value, with `get` and `set`, which works inside
/// thread-local destructors too.
macro_rules! local_cell {
    ($(#[$meta:meta])* static $name:ident: $type:ty = $value:expr;) => {
        std::thread_local! {
            $(#[$meta])* static $name: std::cell::Cell<$type> = const { std::cell::Cell::new($value) };
        }
    };
}
pub(crate) use local_cell;

/// The name that std has for the calling thread.
///
/// `current` panics in a pthread key's destructor that runs after std's own, and nothing tells that
/// beforehand. So where a panic would end the process, this does without the name.
pub(crate) fn os_thread_name() -> Option<String> {
    let name = || std::thread::current().name().map(str::to_owned);
    if cfg!(panic = "unwind") { std::panic::catch_unwind(name).ok()? } else { None }
}

/// One thread's turn to fork. A fork holds up all other threads, and no lock that they wait for is
/// fair. So a turn begins only once they have had as long to run as the last turn took.
pub(crate) struct ForkTurn {
    /// When the next turn may begin.
    next: BareGuard<'static, Option<Instant>>,
    start: Instant,
}

impl ForkTurn {
    /// A turn may also be long because the process was suspended in it.
    const LONGEST_PAUSE: Duration = Duration::from_millis(100);

    pub(crate) fn take() -> Self {
        static NEXT: BareMutex<Option<Instant>> = BareMutex::new(None);
        // The clock's first reading takes a lock, which the fork must not catch held.
        super::nanoseconds();
        let next = NEXT.lock();
        if let Some(next) = *next {
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
        Self { next, start: Instant::now() }
    }
}

impl Drop for ForkTurn {
    fn drop(&mut self) {
        let now = Instant::now();
        *self.next = Some(now + Self::LONGEST_PAUSE.min(now - self.start));
    }
}

/// Ends the process with a message, and without allocating.
#[cold]
pub(crate) fn abort_with(message: &str) -> ! {
    let _ = writeln!(std::io::stderr(), "{message}");
    std::process::abort()
}

#[inline(always)]
pub(crate) const fn tuning() -> Tuning {
    Tuning::REAL
}

/// Whether a model checker has given up this execution, so that destructors must do nothing.
#[inline(always)]
pub(crate) const fn abandoned() -> bool {
    false
}

/// How many ways to split a structure so that threads seldom meet in it. A power of two. It is capped,
/// since a container may have few of a large machine's cores.
pub(crate) fn stripes() -> usize {
    (32 * cores().min(64)).next_power_of_two()
}

/// Runs `body`, and aborts the process if it panics.
pub(crate) fn without_unwinding<R>(body: impl FnOnce() -> R) -> R {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body))
        .unwrap_or_else(|_| std::process::abort())
}

/// Under loom, reports any two touches that happens-before leaves unordered. Nothing here.
pub(crate) struct Ghost;

impl Ghost {
    pub(crate) const fn new() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn touch(&self) {}
}

impl Exclusive<u64> for AtomicU64 {
    #[inline]
    fn read(&mut self) -> u64 {
        *self.get_mut()
    }

    #[inline]
    fn write(&mut self, value: u64) {
        *self.get_mut() = value;
    }
}

impl SoleWriter for AtomicU64 {
    #[inline(always)]
    fn last_stored(&self) -> u64 {
        // Relaxed: the last store happens-before this.
        self.load(Ordering::Relaxed)
    }
}
