//! The protocol of a read-write lock.
//!
//! A reader [announces](crate::announce) the lock's id in a slot or, with no slot to spare, adds one
//! to a count. It then checks the state: it withdraws if that is `HELD`, and clears `SCANNING`. A writer
//! makes a *scan*: it sets `SCANNING` and a new number, fences, and searches the slots and the count. If it
//! finds no reader, and that scan is still going on, it sets `HELD`.
//!
//! Either the writer finds the reader, or the reader finds the scan. Then the two race to change the
//! state, and one compare-and-swap decides. So neither waits for the other to make up its mind, and no
//! `try_` call ever sleeps. Writers share a scan that is in progress, and one that fails leaves it for
//! the next reader to end. If no reader has come for a while, the state shows that, and no scan is needed.
//!
//! A call that fails here and may block spins for a moment, and then joins the [queue](super::queue).
//! In a user's model each attempt, and each use of the queue, is one step.

use std::time::Duration;

use super::conditions::WaitingRoom;
use super::queue::WaitQueue;
use super::state::State;
use crate::announce::{self, Audience, Checked};
use crate::internal::hidden::Mutex;
use crate::sys::Ordering::{Relaxed, SeqCst};
use crate::sys::hidden::AtomicU64;
use crate::sys::{self, Deadline, Untracked, const_fn, global, hooks};
use crate::thread::{self, Interrupted, current};

/// A call looks this often, a pause apart, for a short section to end.
pub(super) const GLANCES: u32 = 16;

/// How long it then spins before it queues. It looks only at this interval, so that a thread which
/// takes the lock again and again runs on undisturbed.
const SPIN: Duration = Duration::from_micros(30);
const GAP: Duration = Duration::from_micros(4);

global! {
    static IDS: Untracked = Untracked::new(0);
}

pub(super) struct RawRwLock {
    /// A [`State`].
    state: AtomicU64,
    /// Zero until it is first needed. No other lock ever has the same, so a forgotten guard can't pass
    /// for one of a later lock at this address. It is odd, unlike an object's address.
    id: AtomicU64,
    /// The readers that are in no slot.
    count: AtomicU64,
    /// The id of the OS thread that has the write lock, or zero.
    pub(super) writer: Untracked,
    /// `None` while no thread is queued.
    pub(super) queue: Mutex<Option<Box<WaitQueue>>>,
    /// Has the wait sets of the write lock's conditions.
    pub(super) waiting_room: WaitingRoom,
    pub(super) hooks: hooks::SharedLock,
}

/// How long a call may block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockLimit {
    Endless,
    UntilInterrupted,
    /// An interrupt ends this too.
    For(Duration),
}

impl BlockLimit {
    fn timeout(self) -> Option<Duration> {
        if let Self::For(timeout) = self { Some(timeout) } else { None }
    }

    pub(super) fn deadline(self) -> Deadline {
        Deadline::after(self.timeout())
    }

    #[inline(always)]
    pub(super) fn heed_interrupt(self) -> Result<(), Interrupted> {
        if self != Self::Endless && thread::interrupted() { Err(Interrupted) } else { Ok(()) }
    }

    /// Repeats `attempt` for some microseconds at most, and returns whether it has succeeded.
    pub(super) fn spin(self, attempt: impl FnMut() -> bool) -> bool {
        let budget = self.timeout().map_or(SPIN, |timeout| timeout.min(SPIN));
        sys::may_spin() && sys::spin(budget, GAP, attempt)
    }

    /// For a call that the thread's own guard would block.
    #[cold]
    #[track_caller]
    pub(super) fn refuse<R>(self, wanted: &str, held: &str) -> Result<Option<R>, Interrupted> {
        assert!(
            self.timeout().is_some(),
            "jmm: this thread holds the {held} lock of this RwLock, so it would wait for ever for the {wanted} lock"
        );
        Ok(None)
    }
}

impl Checked for RawRwLock {
    #[inline(always)]
    fn load_bits(&self) -> u64 {
        self.state.load(SeqCst)
    }

    #[inline(always)]
    fn replace_bits(&self, seen: u64, next: u64) -> Result<(), u64> {
        self.state.compare_exchange(seen, next, SeqCst, SeqCst).map(drop)
    }
}

impl RawRwLock {
    const_fn! {
        pub(super) fn new() -> Self {
            announce::prepare();
            IDS.prepare();
            Self {
                state: AtomicU64::new(0),
                id: AtomicU64::new(0),
                count: AtomicU64::new(0),
                writer: Untracked::new(0),
                queue: Mutex::new(None),
                waiting_room: WaitingRoom::new(0),
                hooks: hooks::SharedLock::new(),
            }
        }
    }

    #[inline(always)]
    pub(super) fn id(&self) -> u64 {
        // Relaxed: it is written once, before a reader's first update of the state.
        self.id.load(Relaxed)
    }

    pub(super) fn take_id(&self) -> u64 {
        if self.id() == 0 {
            // Relaxed: as in `id`.
            _ = self.id.compare_exchange(0, IDS.add(1) << 2 | 1, Relaxed, Relaxed);
        }
        self.id()
    }

    #[inline(always)]
    pub(super) fn load(&self) -> State {
        State(self.load_bits())
    }

    /// Makes the state `next` if it is still `seen`. Otherwise it returns what it has found.
    #[inline(always)]
    pub(super) fn replace(&self, seen: State, next: State) -> Result<(), State> {
        self.replace_bits(seen.0, next.0).map_err(State)
    }

    /// Replaces the state by what `change` gives, unless that refuses. Either way it returns the old one.
    /// If there is no change, this is only a load.
    #[inline(always)]
    pub(super) fn update(&self, change: impl Fn(State) -> Option<State>) -> Result<State, State> {
        self.update_from(self.load(), change)
    }

    /// As [`update`](Self::update), for a caller that has seen the state.
    #[inline(always)]
    pub(super) fn update_from(
        &self,
        mut seen: State,
        change: impl Fn(State) -> Option<State>,
    ) -> Result<State, State> {
        loop {
            let next = change(seen).ok_or(seen)?;
            match if next == seen { Ok(()) } else { self.replace(seen, next) } {
                Ok(()) => return Ok(seen),
                Err(found) => seen = found,
            }
        }
    }

    pub(super) fn add_to_count(&self, readers: i64) {
        self.count.fetch_add(readers.cast_unsigned(), SeqCst);
    }

    /// Whether a reader that `audience` covers has the lock, or is about to find out if it has.
    #[inline]
    pub(super) fn has_readers(&self, audience: Audience) -> bool {
        let id = self.id();
        self.counted_readers() != 0 || (id != 0 && audience.is_reading(id))
    }

    #[inline]
    pub(super) fn counted_readers(&self) -> u64 {
        self.count.load(SeqCst)
    }

    /// For a heuristic: about how many threads are reading by a slot.
    pub(super) fn announced_readers(&self) -> usize {
        let (audience, id) = (self.load().audience(), self.id());
        if id == 0 { 0 } else { audience.readers_of(id).count() }
    }

    pub(super) fn is_written_here(&self) -> bool {
        self.writer.get() == current::os_thread_id()
    }
}
