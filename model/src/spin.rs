//! Loops that spin, sleep or time out until another thread does something.
//!
//! Such a loop has endless executions, and one that gives up after some tries looks the same until
//! it does. A *round* is what a thread does between two *pauses*: yields, sleeps and timeouts. An
//! operation *repeats* if the last round had one at the same line on the same object.
//!
//! 1. A repeat that finds its object as it left it is *merged* into the step before it, so the thread
//!    runs on alone. That starts with the first repeat of a read, and a later one of a write or a lock.
//!    Once a round has found something new, the rest of it is not merged, since the loop may be ending.
//! 2. After [`ROUNDS`] rounds of nothing but repeats, the thread is *held* until another changes
//!    something that it reads.
//! 3. If a thread leaves a loop by itself after merged rounds, that loop *counts* its rounds. The
//!    model is then checked again, with no merging at those lines.
//! 4. When no thread can run, a held one gets a *turn* of more rounds, since it may be making progress
//!    that no hook sees. After [`TURNS`] of those, it is a livelock.
//! 5. A read that has been stale in each of its first few rounds *stays* so, merged, until round
//!    [`ROUNDS`], and then sees a new value. So rule 3 also finds a loop that gives up on a stale one.

use smallvec::SmallVec;

use crate::basics::{Line, Object, entry};

pub(crate) const ROUNDS: u32 = 128;
pub(crate) const TURNS: u32 = 32;
/// Pauses in a row with no operation between, as in a back-off, that count as a round.
const EMPTY_PAUSES: u32 = 32;
/// A thread's operations that are remembered.
const MAX_USES: usize = 128;

/// A line, as a number that is the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site(pub(crate) u64);

impl Site {
    pub(crate) fn of(line: Option<Line>) -> Self {
        let number = |it: Line| {
            u64::from(it.line()) << 24 ^ u64::from(it.column()) << 12 ^ it.file().len() as u64
        };
        Self(line.map_or(0, number))
    }
}

/// How loops are treated in one execution.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// False for a scheduler that samples, and so gains nothing from merging.
    pub(crate) merges: bool,
    /// Whether rule 3 can be carried out. If not, reads are merged from their second repeat on.
    pub(crate) learns: bool,
    /// Whether a round that writes or locks uses up a small budget of steps, as under loom.
    pub(crate) has_few_steps: bool,
    /// The lines that are known to be in loops that count.
    pub(crate) counted: Vec<Site>,
}

/// What an operation has done to its object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It has given a variable another value.
    Value,
    /// It has moved the clock.
    Time,
    Acquire,
    /// It has released a lock, perhaps after changing what that guards.
    Release,
    /// It may have changed what an observer of the object sees. It still counts as a read.
    Aside,
}

#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub(crate) is_merged: bool,
    /// A loop must see a new value in the end.
    pub(crate) may_be_stale: bool,
    /// Rule 5. It is merged, and reads what it last did if it still can.
    pub(crate) stays_stale: bool,
}

/// One thread's operations at one line on one object.
struct Use {
    site: Site,
    object: Object,
    /// Of the object, when the thread last used it.
    version: u32,
    round: u32,
    repeats: u32,
    effect: Option<Effect>,
    was_stale: bool,
    was_merged: bool,
    was_held: bool,
    has_timed_out: bool,
}

#[derive(Default)]
struct Spinner {
    uses: Vec<Use>,
    uses_made: usize,
    /// The index of the last operation's use.
    last: usize,
    round: u32,
    /// Whether this round has had any operation, and any that does not repeat.
    has_operation: bool,
    has_news: bool,
    /// Whether this round has used an object that another thread had changed.
    is_disturbed: bool,
    empty_pauses: u32,
    /// Rounds and turns in a row with no news.
    dull_rounds: u32,
    turns: u32,
}

impl Spinner {
    fn last_round(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|it| it.round + 1 == self.round)
    }

    /// Forgets which of the `wanted` uses were merged, and returns their lines.
    fn take_merged(&mut self, wanted: impl Fn(&Use) -> bool) -> SmallVec<[Site; 2]> {
        let merged = self.uses.iter_mut().filter(|it| it.was_merged && wanted(it));
        merged.map(|it| (it.was_merged = false, it.site).1).collect()
    }
}

pub(crate) struct Spins {
    policy: Policy,
    threads: Vec<Spinner>,
    /// How often each object has changed.
    versions: Vec<u32>,
    held: Vec<usize>,
    /// The lines of the loops that have been held.
    endless: Vec<Site>,
    /// The lines that this execution has found to be in loops that count.
    pub(crate) learned: Vec<Site>,
}

impl Spins {
    pub(crate) fn new(policy: Policy) -> Self {
        let (threads, versions, held, endless, learned) = Default::default();
        Self { policy, threads, versions, held, endless, learned }
    }

    /// Before each operation. A write or a lock is merged from its `patience`th repeat on.
    pub(crate) fn begin(
        &mut self,
        thread: usize,
        site: Site,
        object: Object,
        patience: u32,
    ) -> Pace {
        let version: u32 = *entry(&mut self.versions, object.index());
        let (me, versions) = (entry(&mut self.threads, thread), &self.versions);
        let is_changed = |it: &Use| it.version != versions[it.object.index()];
        let (round, known) =
            (me.round, me.uses.iter().position(|it| (it.site, it.object) == (site, object)));
        me.has_operation = true;
        me.last = known.unwrap_or_else(|| {
            let (effect, was_stale, was_merged, was_held, has_timed_out) = Default::default();
            let new = Use {
                site,
                object,
                version,
                round,
                repeats: 0,
                effect,
                was_stale,
                was_merged,
                was_held,
                has_timed_out,
            };
            let index: usize = me.uses_made % MAX_USES;
            me.uses_made += 1;
            if index < me.uses.len() {
                me.uses[index] = new
            } else {
                me.uses.push(new)
            }
            index
        });

        let this: &mut Use = &mut me.uses[me.last];
        let (is_disturbed, was_stale): (bool, bool) = (is_changed(this), this.was_stale);
        this.repeats = match round - this.round {
            _ if is_disturbed && this.effect.is_none() => 0,
            0 => this.repeats,
            1 => this.repeats.saturating_add(1),
            _ => 0,
        };
        let repeats: u32 = this.repeats;
        let mut pace = Pace { is_merged: false, may_be_stale: true, stays_stale: false };
        if repeats > 0 {
            // One call may be several operations, and is merged as a whole.
            let mut call = me.uses.iter().filter(|it| it.site == site && it.round + 1 >= round);
            let is_read =
                |it: &Use| it.effect.is_none() && (self.policy.learns || !it.has_timed_out);
            let only_reads: bool = call.clone().all(is_read);
            let may_count: bool = !self.policy.learns && !self.endless.contains(&site);
            let is_counted: bool = self.policy.counted.contains(&site);
            let may_merge: bool = self.policy.merges
                && repeats >= if only_reads { 1 + u32::from(may_count) } else { patience }
                && !(is_counted || me.is_disturbed || call.clone().any(is_changed));
            // Only the search can be told which write a read is to see.
            let stays = |it: &Use| cfg!(shuttle) && (patience..ROUNDS).contains(&it.repeats);
            pace.is_merged = may_merge && call.all(|it| !it.was_stale || stays(it));
            pace.stays_stale = pace.is_merged && was_stale;
            pace.may_be_stale = (was_stale || self.policy.learns || !self.policy.merges)
                && repeats < if is_counted { ROUNDS } else { patience };
        }
        let may_see_more: bool = was_stale && !pace.stays_stale;
        let is_disturbed: bool = is_disturbed || may_see_more;
        let this: &mut Use = &mut me.uses[me.last];
        (this.version, this.round, this.was_stale) = (version, round, false);
        this.was_merged |= pace.is_merged;
        me.has_news |= repeats == 0 || may_see_more;
        me.is_disturbed |= is_disturbed;
        if round > 0 && (repeats == 0 || is_disturbed) {
            let merged = me.take_merged(|_| true);
            self.learned.extend(merged.into_iter().filter(|_| !is_disturbed));
        }
        pace
    }

    /// The last operation has read an overwritten value.
    pub(crate) fn note_stale(&mut self, thread: usize) {
        let me: &mut Spinner = &mut self.threads[thread];
        me.uses[me.last].was_stale = true;
    }

    /// The last operation was to stay stale, and memory has not let it. That is no sign of counting.
    pub(crate) fn note_fresh(&mut self, thread: usize) {
        let me: &mut Spinner = &mut self.threads[thread];
        me.take_merged(|_| true);
        (me.has_news, me.is_disturbed) = (true, true);
    }

    /// The operation in progress has changed `object`. Returns the held threads that this frees.
    pub(crate) fn change(
        &mut self,
        thread: usize,
        object: Object,
        effect: Effect,
        patience: u32,
    ) -> SmallVec<[usize; 2]> {
        let version: &mut u32 = entry(&mut self.versions, object.index());
        *version = version.wrapping_add(1);
        let me: &mut Spinner = entry(&mut self.threads, thread);
        let site: Option<Site> = me.uses.get(me.last).map(|it| it.site);
        let is_stuck: bool = me.uses.get(me.last).is_some_and(|it| it.repeats >= patience);
        if let Some(last) = me.uses.get_mut(me.last) {
            last.has_timed_out |= effect == Effect::Time;
        }
        for it in me.uses.iter_mut().filter(|it| it.object == object) {
            it.version = *version;
            if Some(it.site) == site && effect != Effect::Aside {
                it.effect = Some(effect);
            }
        }
        // Two threads that poll under one lock must not keep each other going.
        let is_news: bool = match effect {
            Effect::Value | Effect::Time => true,
            Effect::Acquire => false,
            Effect::Release | Effect::Aside => !is_stuck,
        };
        let watches = |it: &Use| {
            it.object == object && !matches!(it.effect, Some(Effect::Value | Effect::Time))
        };
        let held = self.held.iter().copied().filter(|&other| is_news && other != thread);
        held.filter(|&other| self.threads[other].last_round().any(watches)).collect()
    }

    /// Ends a round. If the thread must be held, returns how many turns it has had.
    /// `is_endless` says that the loop is known not to count.
    pub(crate) fn pause(&mut self, thread: usize, is_endless: bool) -> Option<u32> {
        let me: &mut Spinner = entry(&mut self.threads, thread);
        if std::mem::take(&mut me.has_operation) {
            let round: u32 = me.round;
            self.learned.extend(me.take_merged(|it| it.round < round));
            (me.round, me.empty_pauses, me.is_disturbed) = (round + 1, 0, false);
        } else {
            me.empty_pauses += 1;
            if !me.empty_pauses.is_multiple_of(EMPTY_PAUSES) {
                return None;
            }
        }
        me.dull_rounds += 1;
        if std::mem::take(&mut me.has_news) {
            (me.dull_rounds, me.turns) = (0, 0);
        }

        let is_dear = |it: &Use| it.was_held && it.effect.is_some_and(|it| it != Effect::Time);
        let limit: u32 = if is_endless {
            me.uses.iter_mut().for_each(|it| it.repeats = u32::MAX);
            0
        } else if self.policy.has_few_steps && me.last_round().any(is_dear) {
            1
        } else {
            ROUNDS << me.turns.min(7)
        };
        let has_more = |it: &Use| it.was_stale || it.version != self.versions[it.object.index()];
        if me.dull_rounds < limit || (me.empty_pauses == 0 && me.last_round().any(has_more)) {
            return None;
        }
        me.take_merged(|_| true);
        me.uses.iter_mut().filter(|it| it.round + 1 == me.round).for_each(|it| it.was_held = true);
        for site in me.last_round().map(|it| it.site) {
            if !self.endless.contains(&site) {
                self.endless.push(site);
            }
        }
        self.held.push(thread);
        Some(me.turns)
    }

    /// A held thread goes on, because no other can run or else because it was woken. Returns false
    /// for a livelock.
    pub(crate) fn resume(&mut self, thread: usize, is_turn: bool) -> bool {
        self.held.retain(|&other| other != thread);
        let me: &mut Spinner = &mut self.threads[thread];
        me.dull_rounds = 0;
        me.turns += u32::from(is_turn);
        me.turns <= TURNS
    }

    /// Whether the thread's last round looked at `object`.
    pub(crate) fn has_read(&self, thread: usize, object: Object) -> bool {
        self.threads[thread].last_round().any(|it| it.object == object && it.effect.is_none())
    }

    pub(crate) fn end_thread(&mut self, thread: usize) {
        self.learned.extend(entry(&mut self.threads, thread).take_merged(|_| true));
    }
}
