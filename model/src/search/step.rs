//! The step that is running: what it touches, and which other orders its races call for.

use smallvec::SmallVec;

use super::branches::{Branches, Sleeper};
use super::order::{Initial, Race};
use super::{Node, Pick, Search, StepIndex, Touch};
use crate::basics::Object;

impl Search {
    pub(crate) fn step(&self) -> StepIndex {
        self.order.len()
    }

    #[inline]
    pub(crate) fn touch(&mut self, object: Object, touch: Touch) {
        self.footprint.add(object, touch);
    }

    /// It could not begin until the lock that it acquires was free.
    pub(crate) fn note_blocked_on_lock(&mut self) {
        self.footprint.was_blocked_on_lock = true;
    }

    /// What it touches depends on what it finds.
    pub(crate) fn note_may_vary(&mut self) {
        self.footprint.may_vary = true;
    }

    /// Says whether it is part of a round that has only repeated the one before, and whether it has changed
    /// anything all the same.
    pub(crate) fn note_round(&mut self, repeats_round: bool, has_new_change: bool) {
        self.footprint.repeats_round = repeats_round;
        self.footprint.has_new_change = has_new_change;
    }

    /// It conflicts with every other step.
    pub(crate) fn touch_everything(&mut self) {
        self.footprint.is_global = true;
    }

    /// Has every other thread tried in its place.
    pub(crate) fn try_all_instead(&mut self) {
        if !self.is_in_known_prefix() {
            self.try_all_at(self.step());
        }
    }

    /// Ends the last step of an execution in which a thread waits for `lock` for ever. That thread has not shown its
    /// race with the holder, so every other thread is tried in place of that.
    pub(crate) fn note_endless_wait(&mut self, lock: Object) {
        self.end_step();
        if let Some(step) = self.order.last_acquire(lock) {
            self.try_all_at(step);
        }
    }

    /// The step that `thread` is taking, or else its next, could not have run before any step so far.
    pub(crate) fn follow_everything(&mut self, thread: usize) {
        let causes: SmallVec<[StepIndex; 8]> =
            self.order.last_steps().chain([self.step()]).collect();
        for cause in causes {
            self.order.add_cause(thread, cause);
        }
    }

    /// The step that `thread` is taking, or else its next, cannot run before `cause`.
    pub(crate) fn add_cause(&mut self, thread: usize, cause: StepIndex) {
        self.order.add_cause(thread, cause);
    }

    pub(crate) fn last_step(&self, thread: usize) -> Option<StepIndex> {
        self.order.last_step(thread)
    }

    /// Whether the step of `thread` that is running follows `step`, whatever it goes on to touch.
    pub(crate) fn is_past(&self, step: StepIndex, thread: usize) -> bool {
        self.order.is_past(step, thread)
    }

    /// Whether the last execution has made the same decisions so far, and so has dealt with their races.
    fn is_in_known_prefix(&self) -> bool {
        self.taken.0.len() <= self.unchanged
    }

    pub(super) fn node_of(&mut self, step: StepIndex) -> Option<&mut Pick> {
        match &mut self.path[*self.nodes.get(step)?] {
            Node::Pick(pick) => Some(pick),
            _ => None,
        }
    }

    pub(super) fn end_step(&mut self) {
        let Some(thread) = self.running.take() else { return };
        let step = self.step();
        if self.is_in_known_prefix() {
            return self.order.push_again(thread, &self.footprint);
        }
        let races = self.order.push(thread, &self.footprint);
        if !self.has_shortcuts() {
            return;
        }
        if let Some(&position) = self.nodes.get(step) {
            self.note_footprint(position);
        }
        for race in races {
            // A thread that waits for a lock when a repeat begins has not yet shown its race.
            if self.is_repeat && !race.is_for_lock {
                continue;
            }
            match self.bound {
                Some(_) => self.try_all_at(race.earlier),
                None => self.reverse(race),
            }
        }
    }

    /// Notes the latest step's footprint at its node, and wakes the threads that it conflicts with.
    fn note_footprint(&mut self, position: usize) {
        let Node::Pick(pick) = &mut self.path[position] else { return };
        pick.footprint.merge(&self.footprint);
        self.asleep.clear();
        pick.branches.with(|branches| {
            for sleeper in branches.asleep.iter().filter(|sleeper| sleeper.thread != pick.taken) {
                let conflicts = sleeper.footprint.conflicts_with(&self.footprint);
                let may_doze = || {
                    sleeper.load_step.is_some()
                        && !sleeper
                            .footprint
                            .conflicts_by(&self.footprint, |touch| touch != Touch::Load)
                };
                if !conflicts || may_doze() {
                    self.asleep.push(Sleeper {
                        is_dozing: sleeper.is_dozing || conflicts,
                        ..sleeper.clone()
                    });
                }
            }
        });
        let first = pick.first_of_stretch;
        if first != position
            && let Node::Pick(first) = &mut self.path[first]
        {
            first.footprint.merge(&self.footprint);
        }
    }

    /// Sees to it that some later execution runs the latest step before the earlier one of `race`.
    ///
    /// It is enough to try, in place of the earlier step, one of the threads that could go first on the way to that
    /// order: see `Order::initials`. But a step that may vary can depend on other steps once it is moved. Then only the
    /// steps that it always follows are sure to be on the way.
    ///
    /// Nothing is added if one of those threads is still to be tried there. One that has been tried, and so is asleep,
    /// counts only if the latest step always follows it. The paper's proof lets any of them count, since in the paper
    /// a thread that has woken up depends on the step that woke it. Here a step that only *may* conflict wakes it too.
    fn reverse(&mut self, race: Race) {
        let initials = self.order.initials(race.earlier, self.footprint.may_vary);
        let Some(pick) = self.node_of(race.earlier) else { return };
        let is_covered = |branches: &mut Branches| {
            initials.iter().any(|&Initial { thread, is_needed }| {
                if is_needed { branches.covers(thread) } else { branches.to_try.contains(&thread) }
            })
        };
        if pick.branches.with(is_covered) {
            return;
        }
        let can_start = |initial: &&Initial| pick.enabled.contains(&initial.thread);
        let first = initials.iter().rev().find(can_start).map(|initial| initial.thread);
        match first.filter(|&thread| !pick.branches.with(|branches| branches.covers(thread))) {
            Some(thread) => pick.branches.with(|branches| branches.add(thread)),
            None => pick.try_all(),
        }
    }
}
