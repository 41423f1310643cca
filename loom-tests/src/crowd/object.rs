//! A lock, and what the threads note down about it.

use jmm::Volatile;
use jmm::volatile::{ReadMode, UpdateMode};

use super::scene::Note;
use crate::{Data, Lock};

pub(super) struct Object {
    pub(super) lock: Lock,
    /// Threads inside the critical section.
    inside: Data<u32>,
    /// Reading it lets other threads run.
    pause: Volatile<bool>,
    /// Given and not yet taken. The lock protects it.
    pub(super) tokens: Data<u32>,
    pub(super) hash: Note<Option<u32>>,
    /// What the lower collector bit must be in the end.
    pub(super) marked: Note<bool>,
    /// Threads that hold the lock, or are in a call that might take it.
    claims: Note<u32>,
    claims_ever: Note<u32>,
    unclaims: Volatile<u32>,
}

impl Object {
    pub(super) fn new(lock: Lock) -> Self {
        let (inside, pause, tokens, hash, marked, claims, claims_ever, unclaims) =
            Default::default();
        Self { lock, inside, pause, tokens, hash, marked, claims, claims_ever, unclaims }
    }

    /// For the lock's holder: lets other threads run, and checks that none of them gets in.
    pub(super) fn occupy(&self) {
        assert_eq!(self.inside.get(), 0, "two threads hold the lock");
        self.inside.set(1);
        _ = self.pause.load_with(ReadMode::Opaque);
        self.inside.set(0);
    }

    pub(super) fn claim(&self) {
        self.claims.set(self.claims.get() + 1);
        self.claims_ever.set(self.claims_ever.get() + 1);
    }

    pub(super) fn unclaim(&self) {
        self.unclaims.fetch_add_with(1, UpdateMode::Release);
        self.claims.set(self.claims.get() - 1);
    }

    /// For a thread with a claim: runs `call`, and says whether no other had one all the while.
    /// The end of each earlier claim happens-before it, so nothing that it reads is stale.
    pub(super) fn unrivalled<R>(&self, call: impl FnOnce() -> R) -> (R, bool) {
        let (alone, before) = (self.claims.get() == 1, self.claims_ever.get());
        self.unclaims.fetch_add_with(0, UpdateMode::Acquire);
        (call(), alone && self.claims_ever.get() == before)
    }
}
