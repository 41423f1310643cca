//! A place for one announcement.

use super::{Audience, mine, table};
use crate::barrier;
use crate::sys::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sys::{AtomicU64, SoleWriter, Untracked, const_fn};

/// The parts of [`Slot::duties`]: the reader has promised a full fence as it leaves.
const MUST_FENCE: u64 = 1;
/// Its thread has ended, and has kept its block for a guard that a later destructor may drop.
const HAS_ENDED: u64 = 2;
/// The rest counts nested reads, which share the announcement.
const ONE_NESTED: u64 = 4;

/// The *name* of what is being read, and whether the reader will leave with a full fence.
///
/// An object's name is its address, which is a multiple of four, and a lock's is one more than such a
/// multiple.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Subject(u64);

impl Subject {
    const WILL_FENCE: u64 = 0b10;

    /// `name` must not be zero.
    #[inline(always)]
    pub(crate) fn names(self, name: u64) -> bool {
        self.0 & !Self::WILL_FENCE == name
    }

    #[inline(always)]
    pub(crate) fn leaves_lightly(self) -> bool {
        self.0 & Self::WILL_FENCE == 0
    }
}

/// A place for one announcement.
pub(crate) struct Slot {
    /// A [`Subject`], or zero. Every store is a release, so a writer that finds an announcement gone
    /// comes after that read.
    subject: AtomicU64,
    /// What the reader must do as it leaves, beyond emptying the slot. Only its own thread uses this.
    duties: Untracked,
    /// For a reader of an object: the address of the variable that it has found that in.
    variable: AtomicU64,
    /// The one word that writers change. `volatile/packed_arc/payment.rs` says how.
    pub(crate) notice: AtomicU64,
}

/// For any thread.
impl Slot {
    const_fn! {
        pub(super) fn new() -> Self {
            Self {
                subject: AtomicU64::new(0),
                duties: Untracked::new(0),
                variable: AtomicU64::new(0),
                notice: AtomicU64::new(0),
            }
        }
    }

    #[inline]
    pub(crate) fn is_mine(&self) -> bool {
        mine().is_some_and(|mine| mine.slots.as_ptr_range().contains(&std::ptr::from_ref(self)))
    }

    #[inline(always)]
    pub(crate) fn subject(&self) -> Subject {
        Subject(self.subject.load(SeqCst))
    }

    /// That of the subject which the caller has just read, or of a later one.
    #[inline]
    pub(crate) fn variable(&self) -> u64 {
        // Acquire: pairs with `set_variable`, so a later one shows that the earlier read is over.
        self.variable.load(Acquire)
    }

    /// In the child of a fork, for a thread that has vanished.
    pub(super) fn forget(&self) {
        // Relaxed: the child has one thread.
        self.subject.store(0, Relaxed);
        self.notice.store(0, Relaxed);
    }
}

/// For its own thread.
impl Slot {
    #[inline(always)]
    pub(super) fn own_subject(&self) -> Subject {
        Subject(self.subject.last_stored())
    }

    #[inline(always)]
    pub(super) fn is_free(&self) -> bool {
        self.own_subject().0 == 0
    }

    #[inline(always)]
    pub(crate) fn set_variable(&self, address: u64) {
        // Release: pairs with the acquire in `variable`.
        self.variable.store(address, Release);
    }

    /// For a reader that will leave lightly too. If the slot is not free, leaving may still be fenced.
    #[inline(always)]
    pub(super) fn announce_lightly(&self, name: u64) {
        // Release: pairs with the load in `subject`.
        self.subject.store(name, Release);
    }

    #[inline(always)]
    pub(super) fn announce_unfenced(&self, name: u64, audience: Audience) {
        // Release: pairs with the load in `subject`.
        self.subject.store(self.promise(name, audience).0, Release);
    }

    #[inline(always)]
    pub(super) fn announce_with_fence(&self, name: u64, audience: Audience) {
        self.subject.swap(self.promise(name, audience).0, SeqCst);
    }

    /// The subject to announce. If that promises a fence, this makes it a duty.
    #[inline(always)]
    fn promise(&self, name: u64, audience: Audience) -> Subject {
        if audience.leaves_lightly() {
            return Subject(name);
        }
        self.duties.set(self.duties.get() | MUST_FENCE);
        Subject(name | Subject::WILL_FENCE)
    }

    /// Has one more read share the announcement.
    pub(crate) fn nest(&self) {
        self.duties.set(self.duties.get() + ONE_NESTED);
    }

    /// Ends a read. The last one ends the announcement, with the fence that it has promised. It then runs
    /// `check`, whose `SeqCst` load finds whether a writer needs to know. Otherwise it returns false.
    #[inline(always)]
    pub(crate) fn leave(&self, check: impl FnOnce() -> bool) -> bool {
        if self.duties.get() != 0 {
            return self.leave_with_duties(check);
        }
        // Release: pairs with the load in `subject`.
        self.subject.store(0, Release);
        barrier::light();
        check()
    }

    /// Out of line, or a guard's destructor would be too long to inline.
    #[cold]
    #[inline(never)]
    fn leave_with_duties(&self, check: impl FnOnce() -> bool) -> bool {
        let duties = self.duties.get();
        if duties >= ONE_NESTED {
            self.duties.set(duties - ONE_NESTED);
            return false;
        }
        self.withdraw(check)
    }

    /// Ends an announcement that has no nested read, with a full fence. It then runs `check`.
    #[inline(always)]
    pub(crate) fn withdraw<R>(&self, check: impl FnOnce() -> R) -> R {
        let duties = self.duties.get() & HAS_ENDED;
        self.duties.set(duties);
        self.subject.swap(0, SeqCst);
        let result = check();
        if duties != 0 {
            table::release_if_idle();
        }
        result
    }

    pub(super) fn set_ended(&self, has_ended: bool) {
        self.duties.set(self.duties.get() & !HAS_ENDED | if has_ended { HAS_ENDED } else { 0 });
    }

    /// For the block's next owner.
    pub(super) fn reset(&self) {
        self.duties.set(0);
    }
}
