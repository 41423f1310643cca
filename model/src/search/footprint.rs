//! What a step has touched.

use smallvec::SmallVec;

use crate::basics::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Touch {
    Read,
    Write,
    /// Of a lock. It follows the last release, and could have come before the last acquire.
    Acquire,
    Release,
    /// These three are for a variable [under a bound](super::loads). An access may be all of them.
    Load,
    Store,
    /// It may not be stale.
    Newest,
}

impl Touch {
    /// Whether `self` can't be moved from after `other` to before it.
    fn conflicts_with(self, other: Self) -> bool {
        use Touch::{Acquire, Load, Newest, Read, Store, Write};
        matches!(
            (self, other),
            (Write, Read | Write)
                | (Read, Write)
                | (Acquire, Acquire)
                | (Load, Store)
                | (Store, Newest)
        )
    }
}

/// A footprint lists a touch again, which does no harm, if it has had this many others since.
const RECENT: usize = 64;

#[derive(Clone, Debug, Default)]
pub(super) struct Footprint {
    pub(super) touches: SmallVec<[(Object, Touch); 4]>,
    /// The number that the next new object was to get when the step began.
    pub(super) first_new: Object,
    /// It conflicts with every step.
    pub(super) is_global: bool,
    /// It could not begin until the lock that it acquires was free.
    pub(super) was_blocked_on_lock: bool,
    /// What it touches depends on what it finds.
    pub(super) may_vary: bool,
    /// It is many rounds of a loop.
    pub(super) is_run: bool,
    /// It is part of a round that has only repeated the round before.
    pub(super) repeats_round: bool,
    /// It has changed something, and is not in a wait.
    pub(super) has_new_change: bool,
    /// Under a bound: the steps whose writes it has read.
    pub(super) sources: SmallVec<[usize; 2]>,
    /// A digest of its choices.
    pub(super) choices: u64,
}

impl Footprint {
    pub(super) fn new(first_new: Object) -> Self {
        Self { first_new, ..Self::default() }
    }

    #[inline]
    pub(super) fn reset(&mut self, first_new: Object) {
        self.touches.clear();
        self.sources.clear();
        self.first_new = first_new;
        self.choices = 0;
        self.is_global = false;
        self.was_blocked_on_lock = false;
        self.may_vary = false;
        self.is_run = false;
        self.repeats_round = false;
        self.has_new_change = false;
    }

    pub(super) fn note_choice(&mut self, choice: usize) {
        self.choices = self.choices.rotate_left(17) ^ (choice as u64 + 1);
    }

    #[inline]
    pub(super) fn add(&mut self, object: Object, touch: Touch) {
        // A run may make objects by the thousand, but touches each again only soon after.
        let recent = &self.touches[self.touches.len().saturating_sub(RECENT)..];
        // The step began with that lock held, so no rival could go in its place.
        let was_held = touch == Touch::Acquire && recent.contains(&(object, Touch::Release));
        if !was_held && !recent.contains(&(object, touch)) {
            self.touches.push((object, touch));
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.is_global |= other.is_global;
        for &touch in &other.touches {
            if let Err(place) = self.touches.binary_search(&touch) {
                self.touches.insert(place, touch);
            }
        }
    }

    /// For a sleeper's footprint, which is from an earlier execution.
    ///
    /// An object is numbered at its first use. One that had no number when the two executions parted may have
    /// another in each, so it is taken to be the same as any other such object.
    pub(super) fn conflicts_with(&self, step: &Self) -> bool {
        self.conflicts_by(step, |_| true)
    }

    /// The same, counting only the `wanted` ones of its touches.
    pub(super) fn conflicts_by(&self, step: &Self, wanted: impl Fn(Touch) -> bool) -> bool {
        let may_be_same = |a: Object, b: Object| a == b || a.min(b) >= self.first_new;
        let conflicts = |&(object, touch): &(Object, Touch)| {
            let mut others = step.touches.iter();
            wanted(touch)
                && others.any(|other| may_be_same(object, other.0) && touch.conflicts_with(other.1))
        };
        self.is_global || step.is_global || self.touches.iter().any(conflicts)
    }

    pub(super) fn loads(&self) -> usize {
        self.touches.iter().filter(|(_, touch)| *touch == Touch::Load).count()
    }
}
