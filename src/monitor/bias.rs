//! When a word becomes biased, and when a thread opens its gate. Any choice here is correct.

use super::word::{Light, MAX_STREAK, ThinId};
use crate::sys::tuning;
use crate::thread::record::Record;

/// The id under which `me` may hold light locks, if it has one.
#[inline]
pub(super) fn thin_id(me: &Record) -> Option<ThinId> {
    ThinId::of(me.id, tuning().max_thin_id)
}

/// Counts an enter that was not biased. Enough of them pay for the fence that an open gate risks.
#[inline]
pub(super) fn count_enter(me: &Record) {
    me.unreviewed.add_alone(1);
    if me.unreviewed.get() >= tuning().review_period.into() {
        review(me);
    }
}

#[cold]
fn review(me: &Record) {
    me.unreviewed.set(0);
    if let Some(id) = thin_id(me).filter(|_| me.may_bias()) {
        me.gate.review(id.gate_key(), me.levels.get() == 0);
    }
}

/// What the free lock `light` becomes when `me` takes it. `contended` says that `me` found it held.
#[inline]
pub(super) fn taken(light: Light, id: ThinId, me: &Record, contended: bool) -> Light {
    let held = Light { owner: id, depth: 1, ..Light::FRESH };
    if light.owner != id || contended {
        return Light { shared: light.shared || light.biased || contended, ..held };
    }
    if light.biased {
        return Light { biased: true, ..held };
    }
    // A hot shared lock must seldom bias, since each revocation closes the gate on all of the
    // thread's private locks. Yet a word that has moved to one thread for good must get there.
    let (counts, needed) = if light.shared {
        (me.random().leading_zeros() >= tuning().shared_odds_log2, tuning().shared_bias_streak)
    } else {
        (true, tuning().bias_streak)
    };
    let streak = MAX_STREAK.min(light.streak + u8::from(counts));
    if streak >= needed && me.gate.looks_open() {
        Light { biased: true, ..held }
    } else {
        Light { streak, shared: light.shared, ..held }
    }
}
