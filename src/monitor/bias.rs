//! When a word becomes biased, and when a thread opens its gate. Any choice here is correct.

use super::word::{Light, Lock, ThinId, Word};
use crate::sys::tuning;
use crate::thread::gate::CLOSED;
use crate::thread::record::Record;

/// The id under which `me` may hold light locks, if it has one.
#[inline]
pub(super) fn thin_id(me: &Record) -> Option<ThinId> {
    ThinId::of(me.id, tuning().max_thin_id)
}

/// The number of an enter that was not biased. Enough of them pay for the fence that an open gate risks.
#[derive(Clone, Copy)]
pub(super) struct Turn(u64);

impl Turn {
    #[inline(always)]
    pub(super) fn next(me: &Record) -> Self {
        let turn = me.unbiased_enters.get().wrapping_add(1);
        me.unbiased_enters.set(turn);
        Self(turn)
    }

    pub(super) fn last(me: &Record) -> Self {
        Self(me.unbiased_enters.get())
    }

    #[inline(always)]
    pub(super) fn ends_period(self) -> bool {
        self.0.is_multiple_of(tuning().review_period.into())
    }

    /// Whether this return to a shared word counts.
    ///
    /// A hot shared lock must seldom bias, since each revocation closes the gate on all of the
    /// thread's private locks. Yet a word that has moved to one thread for good must get there.
    /// Multiples of the golden ratio spread the luck evenly over any repeating pattern of locks.
    #[inline(always)]
    fn is_lucky(self) -> bool {
        self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15).leading_zeros() >= tuning().shared_odds_log2
    }
}

#[cold]
pub(super) fn review(me: &Record) {
    if let Some(id) = thin_id(me).filter(|_| me.may_bias()) {
        me.gate.review(id.gate_key(), me.is_idle());
    }
}

/// What the free lock `seen` becomes when `id` takes it after finding it held.
pub(super) fn won(seen: Word, id: ThinId) -> Word {
    seen.with_lock(Lock::Light(Light::held_by(id, true)))
}

/// What `seen`, with the free lock `light`, becomes when `me` takes it at the first try.
#[inline(always)]
pub(super) fn taken(seen: Word, light: Light, id: ThinId, me: &Record, turn: Turn) -> Word {
    if light.owner() != id {
        let shared = light.is_shared() || light.is_biased();
        return seen.with_lock(Lock::Light(Light::held_by(id, shared)));
    }
    if light.is_biased() || (light.is_shared() && !turn.is_lucky()) {
        return seen.deeper();
    }
    let needed = if light.is_shared() { tuning().shared_bias_streak } else { tuning().bias_streak };
    if light.streak() + 1 < needed {
        seen.with_longer_streak().deeper()
    } else if me.gate.key() == CLOSED {
        seen.deeper()
    } else {
        seen.with_lock(Lock::Light(Light::biased_to(id))).deeper()
    }
}
