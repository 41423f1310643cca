//! The search with a bound on *preemptions*: switches away from a thread that could go on, and has not
//! just paused. It runs every execution that has a schedule within the bound, and no other.
//!
//! Reversing a race is of no use here, since the order that it leads to may cost more than another schedule
//! of the same execution. These rules take its place. A *stretch* is a thread's steps from a switch to it
//! until it pauses, blocks or ends.
//!
//! 1. At a new node the running thread goes first.
//! 2. When a step races with an earlier one, every thread is tried in place of that, if the bound allows. The same
//!    goes for the first step of its stretch, where a switch may be free.
//! 3. A thread that was tried at the start of a stretch sleeps until a step conflicts with any of that
//!    stretch. One that was running already sleeps as in the search with no bound.
//! 4. A thread blocks only in a step that conflicts with the step that would have let it go on. So threads
//!    queue for locks, and a join reads whether its thread has ended.
//! 5. Each stale access is tried, and not only those that no other order gives. So fewer accesses conflict: see `loads.rs`.
//! 6. A running thread whose next step is a load, and that is woken only by writes for it to see, *dozes*. When it is picked,
//!    it sees the newest write or another of those. To see an older one is what it did before it slept.
//!
//! # Why that loses nothing
//!
//! Take a node, and any steps `u` from there that keep to the bound and have no step that a sleeping or dozing thread has been tried with. The
//! claim is that some execution below the node begins with `u`: it has those steps, and each finds the same.
//! Let `a` be what the search runs first there: one step of the running thread, or else a whole stretch.
//!
//! - Suppose that no step of `u` conflicts with a part of `a` that `u` has yet to run. Then `a` can move to the front.
//!   That takes no more preemptions, as by rule 4 it changes nobody's blocking. The claim for the next node does the rest.
//! - Otherwise cut `u` after its first such step, and move `a` to the front of that. The claim for the next node
//!   gives an execution in which the two race, so rule 2 has the first thread of `u` tried here. If an earlier
//!   sibling of it runs in `u` while asleep, move that one's stretch to the front in the same way, and go on from there.

use super::{Node, Search, StepIndex};

impl Search {
    /// Whether each race is run the other way round, which a bound may not allow. The reference has no use for that.
    pub(crate) fn reverses_races(&self) -> bool {
        self.has_shortcuts() && self.bound.is_none()
    }

    /// Whether accesses to variables go by [`loads`](super::loads).
    pub(crate) fn is_bounded(&self) -> bool {
        self.bound.is_some()
    }

    /// The step that is running has read what `source` wrote.
    pub(crate) fn note_source(&mut self, source: StepIndex) {
        if self.footprint.sources.last() != Some(&source) {
            self.footprint.sources.push(source);
        }
    }

    /// Rule 6: the first step whose write the running one need see, if its thread was dozing.
    pub(crate) fn first_new_write(&mut self) -> Option<StepIndex> {
        let pick = self.node_of(self.step())?;
        pick.branches.with(|branches| {
            let inherited = &branches.asleep[..pick.inherited];
            inherited.iter().find(|sleeper| sleeper.thread == pick.taken)?.load_step
        })
    }

    pub(super) fn can_preempt(&self) -> bool {
        self.bound.is_none_or(|bound| self.preemptions < bound)
    }

    /// Has every other thread tried in place of `step`. With a bound, this is rule 2.
    pub(super) fn try_all_at(&mut self, step: StepIndex) {
        let Some(pick) = self.node_of(step) else { return };
        pick.try_all();
        let first = pick.first_of_stretch;
        if self.bound.is_some()
            && let Node::Pick(first) = &mut self.path[first]
        {
            first.try_all();
        }
    }
}
