//! The small types that every layer uses.

use std::panic::Location;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};
use std::time::Duration;

/// A timeout this long stands for none, as `Duration::MAX` and Java's `Long.MAX_VALUE` do.
pub(crate) const FOR_EVER: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// A line of the user's code.
pub type Line = &'static Location<'static>;

/// `line` after `words`, for a report. Empty if there is none, or if it is std's, as when a `Vec` clones its items.
pub(crate) fn describe_line(words: &str, line: Option<Line>) -> String {
    line.filter(|line| is_users(line)).map(|line| format!("{words}{line}")).unwrap_or_default()
}

pub(crate) fn is_users(line: Line) -> bool {
    let file = line.file().replace('\\', "/");
    !["core", "alloc", "std"].iter().any(|name| file.contains(&format!("library/{name}/src/")))
}

/// A variable, a lock or some hidden state. Objects are numbered as they are made, since addresses
/// differ from one execution to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Object(pub(crate) u32);

impl Object {
    /// The state of all locks and threads, as a dump sees it.
    pub(crate) const EVERYTHING: Self = Self(0);
    pub(crate) const CLOCK: Self = Self(1);
    /// Whatever the engine's own locks, channels and atomics act on.
    pub(crate) const FOREIGN: Self = Self(2);
    /// For a call that acts on no one object.
    pub(crate) const NONE: Self = Self(3);
    /// Whether there is a heavy fence.
    pub(crate) const FENCE: Self = Self(4);
    /// For the pause that ends a round of a loop.
    pub(crate) const PAUSE: Self = Self(5);
    /// Threads' names and blockers.
    pub(crate) const LABELS: Self = Self(6);
    /// Any plain field.
    pub(crate) const PLAIN: Self = Self(7);
    /// Which objects from `VolatileArc`s are alive.
    pub(crate) const LIVE_ARCS: Self = Self(8);
    pub(crate) const FIRST_MADE: Self = Self(9);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timeouts {
    #[default]
    AnyTime,
    WhenIdle,
    Never,
}

/// The fields of `jmm::model::Settings` that the machine obeys. They are documented there.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub timeouts: Timeouts,
    pub timeouts_in_a_row: u32,
    pub loop_limit: u32,
    pub notify_any: bool,
    pub data_races: bool,
    pub note_races: bool,
    pub c11: bool,
    pub step_by_step: bool,
    pub heavy_fence: bool,
    pub spurious_wakeups: u32,
    pub weak_cas_failures: u32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            timeouts: Timeouts::AnyTime,
            timeouts_in_a_row: 3,
            loop_limit: 10_000,
            notify_any: false,
            data_races: false,
            note_races: false,
            c11: false,
            step_by_step: false,
            heavy_fence: true,
            spurious_wakeups: 0,
            weak_cas_failures: 0,
        }
    }
}

/// What an access does to a variable.
#[derive(Clone, Copy)]
pub(crate) enum Effect<'a> {
    Load,
    Store(u64),
    /// A read-modify-write that cannot fail.
    Update(&'a dyn Fn(u64) -> u64),
    /// A compare-and-swap. One that fails is a load, with the ordering `failure`.
    Exchange {
        current: u64,
        new: u64,
        failure: Ordering,
    },
}

/// One access to a variable.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub(crate) effect: Effect<'a>,
    pub(crate) order: Ordering,
    /// Whether the user's code calls it plain. Its `order` is then `Relaxed`.
    #[cfg_attr(engine = "loom", allow(dead_code, reason = "loom has no such access"))]
    pub(crate) is_plain: bool,
    /// Whether it may act on an overwritten value, where the memory model allows that.
    pub(crate) may_be_stale: &'a dyn Fn(u64) -> bool,
    /// Whether `may_be_stale` is known to hold for every value.
    #[cfg_attr(engine = "loom", allow(dead_code, reason = "only a bound needs it"))]
    pub(crate) may_always_be_stale: bool,
    /// If there is one, the search calls this where it would try a stale access, and tries none.
    #[cfg_attr(engine = "loom", allow(dead_code, reason = "only the search calls it"))]
    pub(crate) instead_of_stale: Option<&'a dyn Fn()>,
}

impl<'a> Access<'a> {
    /// One that may be as stale as the memory model allows.
    pub(crate) fn new(effect: Effect<'a>, order: Ordering) -> Self {
        Self {
            effect,
            order,
            is_plain: false,
            may_be_stale: &|_| true,
            may_always_be_stale: true,
            instead_of_stale: None,
        }
    }

    /// What it writes if it finds `old`.
    pub(crate) fn writes(&self, old: u64) -> Option<u64> {
        match self.effect {
            Effect::Load => None,
            Effect::Store(new) => Some(new),
            Effect::Update(change) => Some(change(old)),
            Effect::Exchange { current, new, .. } => (old == current).then_some(new),
        }
    }

    /// Its ordering if it finds `old`.
    #[cfg(engine = "search")]
    pub(crate) fn order_at(&self, old: u64) -> Ordering {
        match self.effect {
            Effect::Exchange { current, failure, .. } if old != current => failure,
            _ => self.order,
        }
    }
}

/// How an access came out. A variable's writes are numbered as they run, and its first value is 0.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Found {
    /// The value that it read or, for a store, replaced.
    pub(crate) value: u64,
    /// The number of the write that gave that value.
    pub(crate) source: u32,
    /// Whether that write had been overwritten already.
    pub(crate) is_stale: bool,
    /// The number and the value of its own write.
    pub(crate) wrote: Option<(u32, u64)>,
}

pub(crate) fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

pub(crate) fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}

/// The entry at `index`, after growing the table with defaults to reach it.
#[inline]
pub(crate) fn entry<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(table: &mut Vec<T>, index: usize) {
        table.resize_with(index + 1, T::default);
    }
    if table.len() <= index {
        grow(table, index);
    }
    &mut table[index]
}

/// A vector clock: a number for each thread, which is 0 until it is set.
#[cfg(engine = "search")]
#[derive(Clone, Debug, Default)]
pub(crate) struct VectorClock {
    first: [u32; Self::FIRST],
    /// Few models have these threads.
    rest: Option<Box<[u32]>>,
}

#[cfg(engine = "search")]
impl VectorClock {
    const FIRST: usize = 8;

    #[inline]
    pub(crate) fn get(&self, thread: usize) -> u32 {
        match thread.checked_sub(Self::FIRST) {
            None => self.first[thread],
            Some(index) => {
                self.rest.as_deref().and_then(|rest| rest.get(index)).map_or(0, |&it| it)
            }
        }
    }

    #[inline]
    pub(crate) fn set(&mut self, thread: usize, time: u32) {
        match thread.checked_sub(Self::FIRST) {
            None => self.first[thread] = time,
            Some(index) => self.rest_of_length(index + 1)[index] = time,
        }
    }

    #[inline]
    pub(crate) fn join(&mut self, other: &Self) {
        fn raise(mine: &mut [u32], theirs: &[u32]) {
            for (mine, &theirs) in mine.iter_mut().zip(theirs) {
                *mine = theirs.max(*mine);
            }
        }
        raise(&mut self.first, &other.first);
        if let Some(theirs) = &other.rest {
            raise(self.rest_of_length(theirs.len()), theirs);
        }
    }

    /// It may end with threads that there are not.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, u32)> {
        self.first.iter().chain(self.rest.as_deref().unwrap_or_default()).copied().enumerate()
    }

    #[cold]
    fn rest_of_length(&mut self, length: usize) -> &mut [u32] {
        let mut rest = Vec::from(self.rest.take().unwrap_or_default());
        rest.resize(length.max(rest.len()), 0);
        self.rest.insert(rest.into())
    }
}

/// As [`LocalKey::with`](std::thread::LocalKey::with), which is not inlined round a large `body`.
#[inline(always)]
pub(crate) fn with_local<T, R>(
    key: &'static std::thread::LocalKey<T>,
    body: impl FnOnce(&T) -> R,
) -> R {
    const { assert!(!std::mem::needs_drop::<T>()) };
    let value = key.with(std::ptr::from_ref);
    // SAFETY: a value with no destructor lasts as long as its thread, and `body` cannot keep the reference.
    body(unsafe { &*value })
}

/// Lets types that hold std's cells be fields of those that threads share.
macro_rules! shared_by_threads {
    ($($type:ty),*) => {$(
        // SAFETY: an engine runs all of a model's threads on one OS thread.
        unsafe impl Send for $type {}
        // SAFETY: as above.
        unsafe impl Sync for $type {}
        impl std::panic::RefUnwindSafe for $type {}
        impl std::panic::UnwindSafe for $type {}
    )*};
}
pub(crate) use shared_by_threads;
