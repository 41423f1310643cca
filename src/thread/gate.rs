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

use crate::internal::hidden::Mutex;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::hidden::{AtomicU32, AtomicU64};
use crate::sys::{self, GateFence, Ghost, Snooze, SoleWriter, Untracked, global};

/// The lowest bit of each of [`Gate::passes`].
pub(crate) const BUSY: u64 = 1;
/// What a pass that has stored adds to it.
pub(crate) const ONE_PASS: u64 = 2;

/// A key that fits no header word.
pub(crate) const NO_KEY: u32 = 1;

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

impl Opening {
    fn shuts_out(self) -> impl Iterator<Item = Pass> {
        Pass::ALL.into_iter().filter(move |pass| pass.needs() > self)
    }
}

impl Pass {
    const ALL: [Self; 2] = [Self::Enter, Self::Exit];

    /// The least opening that lets this pass through.
    #[inline(always)]
    pub(crate) const fn needs(self) -> Opening {
        match self {
            Self::Enter => Opening::EntersAndExits,
            Self::Exit => Opening::Exits,
        }
    }

    /// What this pass adds to the lock's depth.
    #[cfg(not(model))]
    pub(crate) const fn depth_step(self) -> i64 {
        if matches!(self, Self::Enter) { 1 } else { -1 }
    }
}

global! {
    /// Whether gates may open. Held while one does.
    static MAY_OPEN: Mutex<bool> = Mutex::new(true);
}

#[repr(C)]
pub(crate) struct Gate {
    /// For each [`Pass`]: [`BUSY`], and above it how many have stored. Stores limit the speed of a pass,
    /// and this way counting lock levels needs no extra one. With a word each, an exit does not wait for
    /// its enter's store. Only the owner writes them.
    passes: [AtomicU64; 2],
    /// For each [`Pass`], the bits by which the owner knows a word that it may store to. They depend only on
    /// the record's id, and are [`NO_KEY`] until its first enter, or for good if the id is too large.
    keys: [Untracked; 2],
    /// The opening, for the owner to read in a pass. Written only under `visits`.
    opening: AtomicU32,
    fence: GateFence,
    /// When a visitor last narrowed the gate, by [`sys::nanoseconds`].
    closed_at: Untracked,
    /// For loom, which reports a race unless each kind of [`Pass`] is ordered with the visits that
    /// shut it out. Empty in a real build.
    ghosts: [Ghost; 2],
    /// The opening, for whoever changes it. Visitors write this, so it is kept off the owner's
    /// cache line. No other lock is taken while it is held.
    visits: CachePadded<Mutex<Opening>>,
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            passes: [AtomicU64::new(0), AtomicU64::new(0)],
            keys: [Untracked::new(NO_KEY.into()), Untracked::new(NO_KEY.into())],
            opening: AtomicU32::new(Opening::Closed as u32),
            fence: GateFence::new(),
            closed_at: Untracked::new(0),
            ghosts: [Ghost::new(), Ghost::new()],
            visits: CachePadded::new(Mutex::new(Opening::Closed)),
        }
    }

    /// For the owner.
    #[inline(always)]
    pub(crate) fn key(&self, pass: Pass) -> u32 {
        self.keys[pass as usize].get() as u32
    }

    /// For the owner.
    pub(crate) fn set_keys(&self, key: impl Fn(Pass) -> u32) {
        for pass in Pass::ALL {
            self.keys[pass as usize].set(key(pass).into());
        }
    }

    /// For the owner: whether such a pass would probably succeed.
    #[inline(always)]
    pub(crate) fn looks_open(&self, pass: Pass) -> bool {
        // Relaxed: this only guides a choice.
        self.opening.load(Relaxed) >= pass.needs() as u32
    }

    /// For the owner: runs `store` if the gate is still open for it. Then no visitor has changed a
    /// word of that kind since the gate opened, so what the owner read before this call is still there.
    #[inline(always)]
    pub(crate) fn pass(&self, pass: Pass, store: impl FnOnce()) -> bool {
        let _serial = self.fence.serialize();
        let count = &self.passes[pass as usize];
        let idle = count.last_stored();
        // Relaxed: the light fence keeps this before the read of the opening.
        count.store(idle + BUSY, Relaxed);
        self.fence.light();
        // Relaxed: the heavy fence makes a closing visible here.
        let is_open = self.opening.load(Relaxed) >= pass.needs() as u32;
        let done = if is_open {
            store();
            self.ghosts[pass as usize].touch();
            idle.wrapping_add(ONE_PASS)
        } else {
            sys::unlikely();
            idle
        };
        // Release: pairs with the acquire in `close`.
        count.store(done, Release);
        is_open
    }

    /// Plain enters less plain exits. For the owner, or after its last pass that has stored. It may
    /// still make one that finds the gate closed, which changes only [`BUSY`], so that is left out.
    pub(super) fn levels(&self) -> i64 {
        let [enters, exits] = self.passes.each_ref().map(|count| count.last_stored() & !BUSY);
        enters.wrapping_sub(exits).cast_signed() / ONE_PASS.cast_signed()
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
        for pass in at_most.shuts_out() {
            self.ghosts[pass as usize].touch();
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
        for pass in to.shuts_out() {
            // Acquire: pairs with the release in `pass`.
            while self.passes[pass as usize].load(Acquire) & BUSY != 0 {
                snooze.snooze();
            }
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
    pub(crate) fn open(&self, to: Opening) -> bool {
        let may_open = MAY_OPEN.lock();
        if *may_open {
            self.set_as_owner(to);
        }
        *may_open
    }

    /// For the owner, when it ends. It is in no pass, so closing takes no fence.
    pub(super) fn reset(&self) {
        self.set_as_owner(Opening::Closed);
    }

    /// In the child of a `fork`, for an owner that has vanished, perhaps in a pass.
    pub(super) fn abandon(&self) {
        for count in &self.passes {
            // Relaxed: the child has one thread.
            count.store(count.last_stored() & !BUSY, Relaxed);
        }
        self.reset();
    }

    fn set_as_owner(&self, to: Opening) {
        let mut opening = self.visits.lock();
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
    pub(crate) const OPENING_OFFSET: usize = std::mem::offset_of!(Self, opening);

    pub(crate) const fn count_offset(pass: Pass) -> usize {
        std::mem::offset_of!(Self, passes) + pass as usize * size_of::<AtomicU64>()
    }

    pub(crate) const fn key_offset(pass: Pass) -> usize {
        std::mem::offset_of!(Self, keys) + pass as usize * size_of::<Untracked>()
    }
}

/// Keeps every gate that is closed from opening again.
pub(crate) fn forbid_opening() {
    *MAY_OPEN.lock() = false;
}
