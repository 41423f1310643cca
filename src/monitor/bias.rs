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

/// Counts an enter that was not biased. Enough of them pay for the fence that an open gate risks.
#[inline(always)]
pub(super) fn count_enter(me: &Record) {
    me.unbiased_enters.add_alone(1);
}

#[inline(always)]
pub(super) fn is_review_due(me: &Record) -> bool {
    me.unbiased_enters.get().is_multiple_of(tuning().review_period.into())
}

#[cold]
pub(super) fn review(me: &Record) {
    if let Some(id) = thin_id(me).filter(|_| me.may_bias()) {
        me.gate.review(id.gate_key(), me.is_idle());
    }
}

/// What `seen`, with the free lock `light`, becomes when `me` takes it. `contended` says that `me`
/// found it held.
#[inline(always)]
pub(super) fn taken(seen: Word, light: Light, id: ThinId, me: &Record, contended: bool) -> Word {
    if light.owner() != id || contended {
        let shared = light.is_shared() || light.is_biased() || contended;
        return seen.with_lock(Lock::Light(Light::held_by(id, shared)));
    }
    if light.is_biased() || (light.is_shared() && !is_lucky(me)) {
        return seen.deeper();
    }
    let needed = if light.is_shared() { tuning().shared_bias_streak } else { tuning().bias_streak };
    if light.streak() + 1 >= needed && me.gate.key() != CLOSED {
        seen.with_lock(Lock::Light(Light::biased_to(id))).deeper()
    } else {
        seen.with_longer_streak().deeper()
    }
}

/// Whether this return to a shared word counts.
///
/// A hot shared lock must seldom bias, since each revocation closes the gate on all of the thread's
/// private locks. Yet a word that has moved to one thread for good must get there. Multiples of the
/// golden ratio spread the luck evenly over any repeating pattern of locks.
#[inline(always)]
fn is_lucky(me: &Record) -> bool {
    let draw = me.unbiased_enters.get().wrapping_mul(0x9E37_79B9_7F4A_7C15);
    draw.leading_zeros() >= tuning().shared_odds_log2
}
