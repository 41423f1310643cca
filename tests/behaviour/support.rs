//! Helpers that every test binary shares.

// Each binary uses a different part.
#![allow(dead_code)]

use std::cell::UnsafeCell;
use std::sync::{Barrier, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jmm::LockState;
use jmm::raw::{Context, Header};
use jmm::thread::{State, Thread};

/// Blocks until `condition` holds, and returns false if it has not after 100 seconds or more.
///
/// Patience is a number of naps, not a time, so a process that was stopped loses none of it.
#[must_use]
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    const NAP: Duration = Duration::from_micros(200);
    const NAPS: u32 = 500_000;
    for _ in 0..NAPS {
        if condition() {
            return true;
        }
        std::thread::sleep(NAP);
    }
    false
}

/// Blocks until `condition` holds, and panics if it never does.
#[track_caller]
pub fn until(what: &str, condition: impl FnMut() -> bool) {
    assert!(eventually(condition), "gave up waiting until {what}");
}

/// Keeps out every other test of this binary that calls it, until the result is dropped.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Blocks until `thread` is in `state`.
#[track_caller]
pub fn until_state(thread: &Thread, state: State) {
    until(&format!("{} is {state}", thread.name()), || thread.state() == state);
}

/// Pins the calling thread to the `index`th core, round and round. Unpinned, a kernel may run all
/// of a test's threads on one core, where they never race.
pub fn pin(index: usize) {
    // Read once: a pinned thread's children see only its core.
    static CORES: LazyLock<Vec<core_affinity::CoreId>> =
        LazyLock::new(|| core_affinity::get_core_ids().unwrap_or_default());
    if !CORES.is_empty() {
        core_affinity::set_for_current(CORES[index % CORES.len()]);
    }
}

/// Whether locks must become biased in this process. It asks the system and not the crate, so a
/// crate that never biases fails the tests instead of skipping them.
pub fn has_bias() -> bool {
    let switch = std::env::var_os("JMM_NO_BIAS");
    switch.is_none_or(|value| value.is_empty() || value == "0") && has_heavy_fence()
}

/// Whether the system offers this process a heavy fence.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub fn has_heavy_fence() -> bool {
    use rustix::thread::{MembarrierCommand, membarrier_query};
    membarrier_query().contains_command(MembarrierCommand::PrivateExpedited)
}

/// Whether the system offers this process a heavy fence.
#[cfg(not(any(target_os = "linux", target_os = "android", windows)))]
pub fn has_heavy_fence() -> bool {
    false
}

/// Whether the system offers this process a heavy fence. Windows does, and Wine does not.
#[cfg(windows)]
pub fn has_heavy_fence() -> bool {
    use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
    // SAFETY: both names end in a zero, and ntdll is loaded for the life of every process.
    let only_in_wine = unsafe {
        let ntdll = GetModuleHandleA(c"ntdll.dll".as_ptr().cast());
        GetProcAddress(ntdll, c"wine_get_build_id".as_ptr().cast())
    };
    only_in_wine.is_none()
}

/// The states in which a lock can be held in this process.
pub fn held_states() -> impl Iterator<Item = LockState> {
    [LockState::Thin, LockState::Biased, LockState::Fat]
        .into_iter()
        .filter(|&state| state != LockState::Biased || has_bias())
}

/// Repeats `lock_once` until the state that it returns is biased, and returns how often that was.
/// Needs [`has_bias`].
#[track_caller]
pub fn relock_until_biased(mut lock_once: impl FnMut() -> LockState) -> u32 {
    // Calls that must not block leave this to another thread, which would make the count vary.
    jmm::barrier::prepare_heavy();
    (1..=3_000_000).find(|_| lock_once() == LockState::Biased).expect("the lock never biased")
}

/// Biases a free `header` to `cx`, and returns how many locks that took. Needs [`has_bias`].
#[track_caller]
pub fn bias(header: &Header, cx: &Context) -> u32 {
    relock_until_biased(|| {
        assert!(header.try_enter(cx));
        header.exit(cx).unwrap();
        header.state()
    })
}

/// A free header that `cx` was the last to hold. It is biased to `cx` if this process has bias.
#[track_caller]
pub fn left_by(cx: &Context) -> Header {
    let header = held_in(if has_bias() { LockState::Biased } else { LockState::Thin }, cx);
    header.exit(cx).unwrap();
    header
}

/// Makes a `header` that `cx` holds fat, until its last exit.
pub fn inflate(header: &Header, cx: &Context) {
    assert!(header.wait(cx, Some(Duration::from_nanos(1))).unwrap().timed_out());
}

/// A new header that `cx` holds once, in one of the [`held_states`].
#[track_caller]
pub fn held_in(state: LockState, cx: &Context) -> Header {
    let header = Header::new();
    if state == LockState::Biased {
        bias(&header, cx);
    }
    header.enter(cx);
    if state == LockState::Fat {
        inflate(&header, cx);
    }
    assert_eq!(header.state(), state);
    header
}

/// An ordinary field: nothing orders accesses to it but the rule under test. If that fails, updates
/// are lost and ThreadSanitizer reports a race.
#[derive(Default)]
pub struct Plain(UnsafeCell<u64>);

// SAFETY: the callers of `add` order their accesses.
unsafe impl Sync for Plain {}

impl Plain {
    /// Adds `amount` and returns the sum.
    ///
    /// # Safety
    /// Happens-before must order this call with every other.
    pub unsafe fn add(&self, amount: u64) -> u64 {
        // SAFETY: the caller's promise.
        let value = unsafe { &mut *self.0.get() };
        *value += amount;
        *value
    }
}

/// Runs `racer` on `count` pinned threads that start together, and returns what each returns.
pub fn race<T: Send>(count: usize, racer: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(count);
    let run = |index| {
        pin(index);
        start.wait();
        racer(index)
    };
    std::thread::scope(|scope| {
        let racers: Vec<_> = (0..count).map(|index| scope.spawn(move || run(index))).collect();
        racers.into_iter().map(|racer| racer.join().expect("a racer panicked")).collect()
    })
}

/// Reads by one thread that leave a new `VolatileArc` or `RwLock` in each of its tiers.
pub const READS_TO_EACH_TIER: [usize; 3] = [0, 16_382, 40_000];
