//! The gate, which lets one thread write header words with plain stores and others take them away.
//!
//! Each thread has one gate. The thread makes each plain store inside a *pass* of it. Any other
//! thread that must change such a word does so inside a *visit*.
//!
//! ```text
//! owner, in `pass`              visitor, in `visit`
//!   busy = true                   lock visits
//!   light fence                   if open: open = false
//!   if open: plain store                   heavy fence
//!   busy = false                           wait for !busy
//!                                 compare-and-swap
//! ```
//!
//! The light fence only restrains the compiler. The heavy one is a system call that makes every
//! running thread execute a full fence. So either the owner finds the gate closed and uses a
//! compare-and-swap too, or the visitor reads `busy` and waits for the store. The gate then stays
//! closed until its owner opens it, under the same lock, so one heavy fence serves for all of the
//! thread's words.
//!
//! A gate can be half open. The owner's only plain store to a *free* word is an enter, so a visitor
//! that changes a free word stops enters and leaves exits alone. Taking a bias away then does not
//! slow down the thread's thin locks.

use crossbeam_utils::CachePadded;

use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::hidden::{AtomicU32, AtomicU64, Mutex};
use crate::sys::{self, GateFence, Ghost, Snooze, SoleWriter, Untracked, global};

/// The lowest bit of [`Gate::busy_and_levels`].
pub(crate) const BUSY: u64 = 1;

/// The key of a pass that the owner knows to be closed. It fits no header word.
const NO_KEY: u32 = 1;

/// What a plain store does to a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    Enter,
    Exit,
}

/// Which passes a gate lets through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Opening {
    #[default]
    Closed,
    Exits,
    EntersAndExits,
}

impl Pass {
    /// The least opening that lets this pass through.
    #[inline(always)]
    pub(crate) const fn needs(self) -> Opening {
        match self {
            Self::Enter => Opening::EntersAndExits,
            Self::Exit => Opening::Exits,
        }
    }

    /// What this pass adds to the lock's depth.
    #[inline(always)]
    pub(crate) const fn depth_step(self) -> i64 {
        if matches!(self, Self::Enter) { 1 } else { -1 }
    }

    /// What it adds to [`Gate::busy_and_levels`].
    #[inline(always)]
    pub(crate) const fn levels_step(self) -> i64 {
        self.depth_step() << 1
    }
}

global! {
    /// Whether gates may open. Held while one does.
    static MAY_OPEN: Mutex<bool> = Mutex::new(true);
}

#[repr(C)]
pub(crate) struct Gate {
    /// The opening, for whoever changes it. Visitors write this, so it is kept off the owner's
    /// cache line. No other lock is taken while it is held.
    visits: CachePadded<Mutex<Opening>>,
    /// [`BUSY`], and above it the lock levels that plain stores have added, net. Stores limit the
    /// speed of a pass, and this way counting needs no extra one. Only the owner writes it.
    busy_and_levels: AtomicU64,
    /// For each [`Pass`], the bits by which the owner knows a word that it may store to, or
    /// [`NO_KEY`]. Only the owner uses them, so they lag behind a closing until its next pass.
    keys: [Untracked; 2],
    /// The opening, for the owner to read in a pass. Written only under `visits`.
    opening: AtomicU32,
    fence: GateFence,
    /// When a visitor last narrowed the gate, by [`sys::nanoseconds`].
    closed_at: Untracked,
    /// For loom, which reports a race unless each kind of [`Pass`] is ordered with the visits that
    /// shut it out. Empty in a real build.
    ghosts: [Ghost; 2],
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            visits: CachePadded::new(Mutex::new(Opening::Closed)),
            busy_and_levels: AtomicU64::new(0),
            keys: [Untracked::new(NO_KEY.into()), Untracked::new(NO_KEY.into())],
            opening: AtomicU32::new(Opening::Closed as u32),
            fence: GateFence::new(),
            closed_at: Untracked::new(0),
            ghosts: [Ghost::new(), Ghost::new()],
        }
    }

    /// For the owner: the key that it opened the gate with, or [`NO_KEY`]. A visitor may have closed
    /// the gate since.
    #[inline(always)]
    pub(crate) fn key(&self, pass: Pass) -> u32 {
        self.keys[pass as usize].get() as u32
    }

    /// For the owner: whether such a pass would probably succeed.
    #[inline(always)]
    pub(crate) fn looks_open(&self, pass: Pass) -> bool {
        // Relaxed: this only guides a choice.
        self.key(pass) != NO_KEY && self.opening.load(Relaxed) >= pass.needs() as u32
    }

    /// For the owner: runs `store` if the gate is still open for it. Then no visitor has changed a
    /// word of that kind since the gate opened, so what the owner read before this call is still there.
    #[inline(always)]
    pub(crate) fn pass(&self, pass: Pass, store: impl FnOnce()) -> bool {
        let _serial = self.fence.serialize();
        let idle = self.busy_and_levels.last_stored();
        // Relaxed: the light fence keeps this before the read of the opening.
        self.busy_and_levels.store(idle + BUSY, Relaxed);
        self.fence.light();
        // Relaxed: the heavy fence makes a closing visible here.
        let open = self.opening.load(Relaxed) >= pass.needs() as u32;
        let done = if open {
            store();
            self.ghosts[pass as usize].touch();
            idle.wrapping_add_signed(pass.levels_step())
        } else {
            self.forget_key(pass);
            idle
        };
        // Release: pairs with the acquire in `close`.
        self.busy_and_levels.store(done, Release);
        open
    }

    #[cold]
    #[inline(always)]
    fn forget_key(&self, pass: Pass) {
        self.keys[pass as usize].set(NO_KEY.into());
    }

    /// Plain enters less plain exits. For the owner, or after its last pass.
    pub(super) fn levels(&self) -> i64 {
        self.busy_and_levels.last_stored().cast_signed() >> 1
    }

    /// For any other thread: narrows the gate to `at_most`, and runs `change` after the owner's last
    /// plain store of a kind that this shuts out, and before its next.
    pub(crate) fn visit<R>(&self, at_most: Opening, change: impl FnOnce() -> R) -> R {
        let mut opening = self.visits.lock();
        if *opening > at_most {
            *opening = at_most;
            self.close(at_most);
            self.closed_at.set(sys::nanoseconds());
        }
        for pass in [Pass::Enter, Pass::Exit] {
            if pass.needs() > at_most {
                self.ghosts[pass as usize].touch();
            }
        }
        change()
    }

    #[cold]
    fn close(&self, to: Opening) {
        let _serial = self.fence.serialize();
        // Relaxed: the heavy fence keeps this before the read of the busy bit.
        self.opening.store(to as u32, Relaxed);
        self.fence.heavy();
        let mut snooze = Snooze::new();
        // Acquire: pairs with the release in `pass`.
        while self.busy_and_levels.load(Acquire) & BUSY != 0 {
            snooze.snooze();
        }
    }

    /// How far the gate is open now, and when a visitor last narrowed it.
    pub(crate) fn opening(&self) -> (Opening, u64) {
        let opening = self.visits.lock();
        (*opening, self.closed_at.get())
    }

    /// For the owner, once the process has a heavy fence: opens the gate as far as `to`, unless
    /// [`forbid_opening`] came first. Returns whether it did.
    #[cold]
    pub(crate) fn open(&self, to: Opening, key: impl Fn(Pass) -> u32) -> bool {
        let may_open = MAY_OPEN.lock();
        if *may_open {
            self.set_as_owner(to, key);
        }
        *may_open
    }

    /// For the owner, when it ends. It is in no pass, so closing takes no fence.
    pub(super) fn reset(&self) {
        self.set_as_owner(Opening::Closed, |_| NO_KEY);
    }

    /// In the child of a `fork`, for an owner that has vanished, perhaps in a pass.
    pub(super) fn abandon(&self) {
        // Relaxed: the child has one thread.
        self.busy_and_levels.store(self.busy_and_levels.last_stored() & !BUSY, Relaxed);
        self.reset();
    }

    fn set_as_owner(&self, to: Opening, key: impl Fn(Pass) -> u32) {
        let mut opening = self.visits.lock();
        for pass in [Pass::Enter, Pass::Exit] {
            self.keys[pass as usize]
                .set(if pass.needs() <= to { key(pass) } else { NO_KEY }.into());
        }
        if std::mem::replace(&mut *opening, to) != to {
            // Relaxed: only the owner reads it, or a later one that got the record under a lock.
            self.opening.store(to as u32, Relaxed);
        }
    }
}

/// Compiled code makes passes too. A change to what [`Gate::pass`] does needs a new version of
/// [`jit`](crate::raw::jit), while fields may move freely.
#[cfg(not(model))]
impl Gate {
    pub(crate) const BUSY_AND_LEVELS_OFFSET: usize = std::mem::offset_of!(Self, busy_and_levels);
    pub(crate) const OPENING_OFFSET: usize = std::mem::offset_of!(Self, opening);

    pub(crate) const fn key_offset(pass: Pass) -> usize {
        std::mem::offset_of!(Self, keys) + pass as usize * size_of::<Untracked>()
    }
}

/// Keeps every gate that is closed from opening again.
pub(crate) fn forbid_opening() {
    *MAY_OPEN.lock() = false;
}
