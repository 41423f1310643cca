//! The machine as loom or shuttle plays it. Most of it is the package `jmm-model`.

use std::num::NonZero;
use std::ops::Deref;
use std::panic::Location;
use std::time::Duration;

use crossbeam_utils::CachePadded;
pub(crate) use jmm_model::calls::{hidden, time};
pub(crate) use jmm_model::const_fn;
pub use jmm_model::machine::LocalKey;
use jmm_model::machine::{self, Storage};
pub(crate) use jmm_model::machine::{
    Atomic, AtomicArc as StandInArc, AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Deadline, Fresh,
    Ghost, JoinHandle, Lazy, LazyInit, LocalCell, Mutex, Mutex as BareMutex, MutexGuard,
    MutexGuard as BareGuard, Once, Operator, Place, PtrPlace, ThreadBuilder, abandoned, asymmetric,
    fence, step_before_drop, thread_name as os_thread_name, without_unwinding, yield_now,
};

use super::settings::settings;
use super::{Exclusive, SoleWriter, Tuning};

pub(crate) mod heap {
    //! The global allocator, through which the search checks that making a value happens-before its use.
    pub(crate) use std::alloc::{alloc, dealloc};
}

pub(crate) mod hooks {
    //! What makes each call one step of a user's model, and puts it in a trace.
    pub(crate) use jmm_model::calls::*;
    pub(crate) use jmm_model::machine::{Home, name_thread, note, note_result};
}

/// Notes the user's line, for reports. A public call does this first, or passes its caller on to one
/// that does.
#[track_caller]
pub(crate) fn note_caller() {
    note_line(Location::caller());
}

fn note_line(line: &'static Location<'static>) {
    // One public call may be made of others.
    const OWN_SOURCE: &str = file!().split_at(file!().len() - "sys/model.rs".len()).0;
    if !line.file().starts_with(OWN_SOURCE) {
        machine::note_line(line);
    }
}

/// For a public call that returns `future`: each poll goes by the user's line, and its end is a row
/// of the trace. An `async fn` can't know its caller.
#[track_caller]
pub(crate) fn traced<F: Future>(call: &'static str, future: F) -> impl Future<Output = F::Output> {
    let line = Location::caller();
    async move {
        let mut future = std::pin::pin!(future);
        let poll = |task: &mut std::task::Context<'_>| {
            note_line(line);
            future.as_mut().poll(task)
        };
        let output = std::future::poll_fn(poll).await;
        hooks::note(call);
        output
    }
}

/// Ends a round of a loop that waits for another thread.
#[track_caller]
pub fn spin_loop() {
    note_caller();
    yield_now();
}

/// A value for the whole execution. Declare one with [`global!`].
pub(crate) struct Global<T>(pub(crate) fn() -> T, pub(crate) &'static u8);

impl<T: 'static> Global<T> {
    const_fn! {
        /// Under loom, builds this execution's value now. Building it happens-before every use, so a constructor
        /// calls this to get it done before threads are spawned, where that edge hides nothing.
        pub(crate) fn prepare(&self) {
            #[cfg(engine = "loom")]
            let _built = Deref::deref(self);
        }
    }
}

impl<T: 'static> Deref for Global<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the execution keeps the value until the next one starts. As with the checkers' own
        // `lazy_static`, nothing that a model makes may be used after its execution.
        unsafe { &*machine::global(self.1, self.0) }
    }
}

/// Declares a static that a model checker builds anew for each execution.
macro_rules! global {
    ($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr;) => {
        $(#[$meta])* $vis static $name: $crate::sys::Global<$type> = {
            static KEY: u8 = 0;
            $crate::sys::Global(|| $value, &KEY)
        };
    };
}
pub(crate) use global;

/// Declares a thread-local `Cell` of a `Copy` value, with `get` and `set`, which works inside
/// thread-local destructors too.
macro_rules! local_cell {
    ($(#[$meta:meta])* static $name:ident: $type:ty = $value:expr;) => {
        $(#[$meta])* static $name: $crate::sys::LocalCell<$type> = $crate::sys::LocalCell($value);
    };
}
pub(crate) use local_cell;

/// Hands a value to a function when its thread ends.
pub(crate) struct EndHook<T>(pub(crate) std::cell::OnceCell<T>, pub(crate) fn(T));

impl<T> Drop for EndHook<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            (self.1)(value);
        }
    }
}

/// Declares a function that gives the calling thread one value, made on first use, which goes to
/// `$hook` when the thread ends. The function returns `None` if it is too late for that.
macro_rules! thread_end_hook {
    (fn $name:ident($type:ty) => $hook:path) => {
        fn $name(make: impl FnOnce() -> $type) -> Option<$type> {
            use $crate::sys::{EndHook, LocalKey};
            static HOOK: LocalKey<EndHook<$type>> = LocalKey(|| EndHook(Default::default(), $hook));
            HOOK.try_with(|hook| hook.0.get_or_init(make).clone()).ok()
        }
    };
}
pub(crate) use thread_end_hook;

/// Declares thread-locals, as std's macro of that name does. In a model each thread has its own
/// value, where std's would give all of them the same.
#[macro_export]
macro_rules! thread_local {
    () => {};
    ($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = const $value:block $(; $($rest:tt)*)?) => {
        $crate::thread_local!($(#[$meta])* $vis static $name: $type = $value $(; $($rest)*)?);
    };
    ($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr $(; $($rest:tt)*)?) => {
        $(#[$meta])* #[allow(unused_braces)]
        $vis static $name: $crate::thread::LocalKey<$type> = $crate::thread::LocalKey(|| $value);
        $($crate::thread_local!($($rest)*);)?
    };
}

pub(crate) fn abort_with(message: &str) -> ! {
    panic!("{message}")
}

pub(crate) fn tuning() -> Tuning {
    let settings = settings();
    let turn = if settings.time_flies { Duration::ZERO } else { settings.tuning.turn };
    Tuning { turn, ..settings.tuning }
}

impl<S: Storage> Exclusive<u64> for Lazy<machine::InnerU64<S>> {
    fn read(&mut self) -> u64 {
        self.get_mut().map_or_else(|seed| *seed, |word| word.latest())
    }

    fn write(&mut self, value: u64) {
        *self = Self::new(value);
    }
}

impl<S: Storage> SoleWriter for Lazy<machine::InnerU64<S>> {
    fn last_stored(&self) -> u64 {
        self.latest()
    }
}

pub(crate) fn cores() -> usize {
    NonZero::get(settings().cores)
}

local_cell! {
    static NUMBER: usize = usize::MAX;
}

/// The calling thread's number if it has [taken](take_thread_number) one, or else a number that no
/// thread takes.
pub(crate) fn thread_number() -> usize {
    NUMBER.get()
}

/// Gives the calling thread a number, unless it has one. No number is used twice in an execution.
pub(crate) fn take_thread_number() -> usize {
    NUMBER.set(machine::thread_index());
    NUMBER.get()
}

pub(crate) fn futex_has_lock() -> bool {
    false
}

pub(crate) fn has_crowds() -> bool {
    settings().step_by_step
}

pub(crate) fn may_spin() -> bool {
    settings().spins > 0
}

/// The attempts are a spin's over again, so a model makes none.
pub(crate) fn glance(_times: u32, _attempt: impl FnMut() -> bool) -> bool {
    false
}

/// The same goes for these.
pub(crate) fn back_off(_attempt: impl FnMut() -> bool) -> bool {
    false
}

pub(crate) fn prefetch_to_write<T>(_value: &T) {}

pub(crate) fn spin(_budget: Duration, _gap: Duration, mut attempt: impl FnMut() -> bool) -> bool {
    (0..settings().spins).any(|_| attempt())
}

/// A nap is bounded, so nothing depends on who runs during it.
pub(crate) fn nap() {}

pub(crate) const NAP: Duration = Duration::from_micros(1);

pub(crate) fn nanoseconds() -> u64 {
    0
}

pub(crate) struct Snooze;

impl Snooze {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn snooze(&mut self) {
        machine::snooze();
    }
}

/// The fences of a gate's handshake or, under `Tuning::gate_stand_in`, a lock in their place.
///
/// The lock keeps each pass apart from each closing and orders the two, which is all that the
/// handshake promises. The gate's own models show that it keeps that promise.
pub(crate) struct GateFence(hidden::Mutex<()>);

#[allow(clippy::unused_self, reason = "the three calls go together")]
impl GateFence {
    pub(crate) fn new() -> Self {
        Self(hidden::Mutex::new(()))
    }

    /// Held through a pass of the gate, and through its closing.
    pub(crate) fn serialize(&self) -> Option<hidden::MutexGuard<'_, ()>> {
        tuning().gate_stand_in.then(|| self.0.lock())
    }

    pub(crate) fn light(&self) {
        if !tuning().gate_stand_in {
            asymmetric::light();
        }
    }

    pub(crate) fn heavy(&self) {
        if !tuning().gate_stand_in {
            asymmetric::heavy();
        }
    }
}

// A model can't fork, so its tables need no list.
pub(crate) type StripeLock<T> = hidden::Mutex<T>;
pub(crate) type StripeGuard<'a, T> = hidden::MutexGuard<'a, T>;
pub(crate) type Stripes<T> = Box<[CachePadded<StripeLock<T>>]>;

pub(crate) struct AllStripes;

impl AllStripes {
    pub(crate) fn lock() -> Self {
        Self
    }
}

pub(crate) struct ForkTurn;

impl ForkTurn {
    pub(crate) fn take() -> Self {
        Self
    }
}

/// One stripe, since a randomly seeded hash would pick among more differently in each execution.
pub(crate) fn stripes() -> usize {
    1
}
