//! The policy on plain stores: when a word becomes biased, when its exits take a CAS, and
//! when a thread opens its gate. Any choice here is correct, and only changes what a lock costs.
//!
//! Plain stores save a locked instruction each, and risk a heavy fence when another thread needs
//! the word. A *return* is an enter of a free word by the thread that held it last, and the word's
//! *streak* counts returns in a row. Four rules bound the risk:
//!
//! - A thread opens its gate only after enough enters to pay for one fence, and waits longer each
//!   time that the gate is closed again soon (`gate_history.rs`).
//! - A word that was found held, or lost its bias, or was deflated, is *shared*. It takes thousands
//!   of returns to bias, where any other word takes eight. Otherwise one busy lock would keep closing
//!   the gate on all of a thread's private ones.
//! - A thread that has lately entered another's word is *sharing*, and counts no returns for some thousands of
//!   enters. Among shared objects a streak is only luck, and a shorter enter lets cache misses overlap.
//! - A word that has been fat is also *contended*: it is exited by CAS, so that the next thread to
//!   queue for it need not visit the owner's gate. A thread that has not queued for long undoes that.

use super::per_thread::PerThread;
use super::word::{InlineLock, LockBits, MAX_STREAK, ThinId, Word};
use crate::sys::{self, asymmetric, tuning};
use crate::thread::gate::{self, NO_KEY, Opening, Pass};
use crate::thread::record::Record;

/// Enters since its last ticket, after which a thread clears the contended mark of words it enters.
const CALM_ENTERS: u64 = 1 << 16;

/// For how many samples a thread counts no returns, after one has found another thread's word.
const SHARING_SAMPLES: u64 = 4;

/// The id under which `me` may hold a lock in the word itself, if it has one.
#[inline(always)]
pub(super) fn thin_id(me: &Record) -> Option<ThinId> {
    ThinId::of(me.id, tuning().max_thin_id)
}

/// The number that a thread's next enter by CAS will have. It is this policy's clock.
#[derive(Clone, Copy)]
struct EnterCount(u64);

impl EnterCount {
    #[inline(always)]
    fn next(me: &Record) -> Self {
        Self(me.levels.enters().wrapping_add(1))
    }

    /// Whether it is time to consider opening the gate. A *period* is the fixed number of enters
    /// from one such time to the next.
    #[inline(always)]
    fn ends_period(self) -> bool {
        self.0.is_multiple_of(tuning().review_period.into())
    }

    /// Whether this is one of the few enters that may lengthen a shared word's streak or clear its
    /// contended mark. Sampling lets the streak's three bits stand for thousands of returns.
    #[inline(always)]
    fn is_sampled(self) -> bool {
        self.0.trailing_zeros() >= tuning().shared_odds_log2
    }
}

/// Whether the thread's next enter needs neither [`maybe_open`] nor a sample.
#[inline(always)]
pub(super) fn is_routine(me: &Record) -> bool {
    let count = EnterCount::next(me);
    !count.ends_period() && !count.is_sampled()
}

/// The streak at which the next return biases a word, if `needed` returns do.
#[inline(always)]
fn last_streak(needed: u8) -> u8 {
    MAX_STREAK.min(needed.saturating_sub(1))
}

/// What `seen` becomes when `me`, whose key to enter is `key`, has entered and exited it. `None` unless it
/// is unlocked, and there is nothing to decide.
#[inline(always)]
pub(super) fn after_routine_use(seen: Word, key: u32, me: &Record) -> Option<Word> {
    let lock = seen.unlocked()?;
    if !is_routine(me) {
        return None;
    }
    // Only a thread that has its keys is ever sharing.
    if me.sharing.get() > 0 {
        return Some(seen.after_use(key));
    }
    let is_about_to_bias = lock.streak() >= last_streak(tuning().bias_streak);
    (key != NO_KEY && !is_about_to_bias).then(|| seen.after_counted_use(key))
}

/// What the free `lock` becomes when `me`, whose id is `id`, enters it at the first try, on an
/// enter that is not sampled.
#[inline(always)]
pub(super) fn entered(lock: InlineLock, id: ThinId, me: &Record) -> InlineLock {
    if lock.owner() != id {
        // A full streak counts as a bias that this enter revokes: the word would have been biased
        // had its owner's gate been open.
        let is_met = lock.is_biased() || lock.streak() == MAX_STREAK;
        if is_met { lock.shared_with_new_owner(id) } else { lock.with_new_owner(id) }
    } else if lock.is_biased() || lock.is_shared() {
        lock.deeper()
    } else {
        returned(lock, id, me, tuning().bias_streak)
    }
}

/// As [`entered`], for any enter.
pub(super) fn entered_or_sampled(lock: InlineLock, id: ThinId, me: &Record) -> InlineLock {
    if !EnterCount::next(me).is_sampled() {
        return entered(lock, id, me);
    }
    // Evenly spaced samples would keep falling on the same few locks of a repeating pattern.
    me.levels.skip_enters(PerThread::of(me).random(1 + (1 << tuning().shared_odds_log2) / 32) - 1);
    let is_anothers = lock.owner() != id && !lock.owner().is_nobody();
    me.sharing.set(if is_anothers { SHARING_SAMPLES } else { me.sharing.get().saturating_sub(1) });
    if !lock.is_shared() {
        return entered(lock, id, me);
    }
    let since_ticket = me.levels.enters().wrapping_sub(PerThread::of(me).last_ticket.get());
    let lock = if since_ticket > CALM_ENTERS { lock.uncontended() } else { lock };
    if lock.owner() == id {
        returned(lock, id, me, tuning().shared_bias_streak)
    } else {
        lock.with_new_owner(id)
    }
}

/// Counts one more return by the last owner, and biases the lock at the `needed`th.
#[inline(always)]
fn returned(lock: InlineLock, id: ThinId, me: &Record, needed: u8) -> InlineLock {
    if lock.streak() < last_streak(needed) {
        lock.with_longer_streak().deeper()
    } else if !me.gate.looks_open(Pass::Enter) {
        lock.deeper()
    } else {
        InlineLock::biased_to(id).deeper()
    }
}

/// The word of a new entry of a table. Its exits never use the gate, so it must need no visit.
#[inline]
pub(super) fn new_table_entry(me: &Record) -> Option<Word> {
    let lock = InlineLock::DEFLATED.with_new_owner(thin_id(me)?);
    Some(Word::FRESH.with_lock(LockBits::Inline(lock)))
}

pub(super) fn note_ticket(me: &Record) {
    PerThread::of(me).last_ticket.set(me.levels.enters());
}

/// Whether a call has promised not to block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blocking {
    Allowed,
    Forbidden,
}

/// Gives a record its keys, unless its id is too large for a header.
pub(super) fn set_keys(me: &Record) {
    if let Some(id) = thin_id(me) {
        me.gate.set_keys(|pass| id.key(pass));
    }
}

/// Before an enter by CAS: once in each period, opens the gate as far as its history allows.
pub(super) fn maybe_open(me: &Record, blocking: Blocking) {
    let count = EnterCount::next(me);
    if !count.ends_period() || thin_id(me).is_none() || !me.is_kept() {
        return;
    }
    let (opening, closed_at) = me.gate.opening();
    let history = &PerThread::of(me).gate;
    let wanted = history.lock().end_period(me.occupancy(), count.0, opening, closed_at);
    if wanted > opening && has_heavy_fence(me, blocking) && me.gate.open(wanted) {
        history.lock().opened(wanted, sys::nanoseconds());
    }
}

/// The first call registers for the fence, which can take milliseconds. A thread spends them
/// itself only if it may block, and holds no lock that others could be waiting for.
fn has_heavy_fence(me: &Record, blocking: Blocking) -> bool {
    if blocking == Blocking::Allowed && me.is_idle() {
        asymmetric::prepare()
    } else {
        asymmetric::prepare_in_background()
    }
}

/// Turns biased locking off for the rest of the process. HotSpot's `-XX:-UseBiasedLocking`.
///
/// Once this returns, nothing in this crate issues a heavy fence again, whatever other threads are
/// doing, so call it before a sandbox forbids `membarrier`. Light barriers and the edges of safe
/// regions become full barriers. Setting `JMM_NO_BIAS=1` in the environment does the same from the
/// start. A header that is biased already reads as such until another thread locks it.
///
/// ```
/// jmm::disable_bias();
/// let monitor = jmm::Monitor::new(());
/// for _ in 0..100_000 {
///     drop(monitor.lock());
/// }
/// assert_eq!(monitor.state(), jmm::LockState::Unlocked);
/// ```
#[doc(alias = "UseBiasedLocking")]
pub fn disable_bias() {
    let call = sys::hooks::observe();
    gate::forbid_opening();
    for record in Record::all() {
        record.gate.visit(Opening::Closed, || ());
    }
    // The last fence is for users' barriers too, so the checker must see it.
    drop(call);
    crate::barrier::retire_heavy();
}
