//! A search that runs each distinct execution of a model once.
//!
//! It is source-set dynamic partial-order reduction with sleep sets (Abdulla, Aronis, Jonsson and
//! Sagonas, "Optimal dynamic partial order reduction", POPL 2014). The search walks a tree of
//! decisions depth first, and runs the model again from its start for each leaf.
//!
//! 1. At a new node it picks any thread. When a later step turns out to *race* with that one
//!    (`order.rs`), a thread that leads to the other order is added to the node's list to try.
//! 2. A thread that has been tried at a node is *asleep* below its siblings, until a step conflicts
//!    with the one that it took. Picking it before then would repeat an execution.
//! 3. A *choice* inside a step, such as which write a load sees, is a node with every branch tried.
//!
//! The proof of that algorithm needs each step to touch the same objects wherever it runs. A single access
//! does. A whole call or a run *may vary*: what it goes on to touch depends on what it finds. Once such a
//! step is moved before one that it conflicts with, it may depend on steps that it passed before. So its
//! races are reversed only by a thread that it needs in any case: see [`Search::reverse`].
//!
//! The proof also needs a thread to be able to run whenever it is wanted. So a step that wakes a thread is
//! its *cause*, and is never reversed with it. Where another step could have woken it too, every other
//! thread is tried in place of the cause.
//!
//! What a step touches is known only once it has run, and may depend on its choices, so a sleeping
//! thread has the union of all that it touched. If every thread that can run is asleep, the execution
//! is a *repeat*. It is run to its end with no more nodes, so that its memory is freed.
//!
//! `bound.rs` has the rules for a bound on preemptions, and `sharing.rs` those for several cores.

mod bound;
mod branches;
mod footprint;
mod loads;
mod order;
mod runs;
mod sampler;
mod schedule;
mod sharing;
mod step;

use std::collections::BTreeMap;

use branches::{Branches, MaybeShared, Sleepers};
use footprint::Footprint;
pub(crate) use footprint::Touch;
use order::Order;
pub(crate) use order::StepIndex;
use runs::Trial;
use sampler::Sampler;
use schedule::MAX_DECISIONS;
pub(crate) use schedule::Schedule;
pub(crate) use sharing::Share;
use smallvec::SmallVec;

use crate::Method;
use crate::basics::Object;
use crate::loops::Plan;

#[allow(clippy::large_enum_variant, reason = "most nodes are the large one")]
enum Node {
    Pick(Pick),
    Choice {
        taken: usize,
        count: usize,
        /// The branches from this one on are not needed, or are another core's.
        end: usize,
    },
    /// For a loop. It has one branch, which a trial may replace.
    Plan(Plan),
}

struct Pick {
    enabled: SmallVec<[usize; 4]>,
    taken: usize,
    /// What the step of `taken` has touched, over all its choices so far. At the start of a
    /// [stretch](bound), the same for all of that.
    footprint: Footprint,
    branches: MaybeShared,
    /// How many threads were asleep when the search came here.
    inherited: usize,
    /// Whether this core has `taken` [open](Branches::open).
    is_open: bool,
    /// Whether the bound allows any other thread here.
    has_alternatives: bool,
    /// The position of the node at which the stretch of `taken` began. With no bound, this one's own.
    first_of_stretch: usize,
    /// If `taken` goes on with a stretch under a bound: the index of its step.
    within_stretch: Option<StepIndex>,
}

impl Pick {
    fn try_all(&mut self) {
        if self.has_alternatives {
            self.branches.with(|branches| {
                for &thread in &self.enabled {
                    branches.add(thread);
                }
            });
        }
    }

    /// Puts `taken` to sleep here, now that all its choices have been tried.
    fn close(&mut self) {
        if std::mem::take(&mut self.is_open) {
            let next = Footprint::new(self.footprint.first_new);
            let footprint = std::mem::replace(&mut self.footprint, next);
            let load_step = self.within_stretch.take().filter(|_| footprint.loads() == 1);
            self.branches.with(|branches| branches.close(footprint, load_step));
        }
    }

    /// Goes on to the next thread, if there is one. `position` is the node's own.
    fn advance(&mut self, position: usize) -> bool {
        if matches!(&self.branches, MaybeShared::Own(branches) if branches.to_try.is_empty()) {
            return false;
        }
        self.close();
        let Some(next) = self.branches.with(Branches::open_next) else { return false };
        self.taken = next;
        self.is_open = true;
        self.first_of_stretch = position;
        self.within_stretch = None;
        true
    }
}

/// Why an execution cannot go on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The same decisions have led somewhere else.
    NotDeterministic,
    TooLong(usize),
}

#[derive(Default)]
pub(crate) struct Search {
    pub(crate) method: Method,
    /// For [`Method::Sample`].
    sampler: Option<Sampler>,
    /// The most preemptions that an execution may have, and how many this one has had.
    bound: Option<u32>,
    preemptions: u32,
    /// The nodes from the root to the execution that is running.
    path: Vec<Node>,
    /// How many of them are as in the last execution. Up to there, this one is in its *known prefix*.
    unchanged: usize,
    /// If there is one, it alone is run.
    given: Option<Schedule>,
    taken: Schedule,
    order: Order,
    /// The node of each step, unless it is in a repeat.
    nodes: Vec<usize>,
    /// The thread that is taking a step, and what that has touched.
    running: Option<usize>,
    footprint: Footprint,
    /// The threads that are asleep at the next new node.
    asleep: Sleepers,
    is_repeat: bool,
    /// For [`remember`](Self::remember): the answers, how many this execution has used, and how many it had used
    /// before each decision.
    answers: Vec<bool>,
    answers_used: usize,
    answers_before: Vec<usize>,
    trial: Option<Trial>,
    /// The node of a trial that has failed, and the plan to follow there next.
    second_try: Option<(usize, Plan)>,
    /// The pasts after which a long run has been a wait, and whether all its rounds were alike.
    waits: BTreeMap<u64, bool>,
    pub(crate) fault: Option<Fault>,
}

impl Search {
    pub(crate) fn new(method: Method, bound: Option<u32>) -> Self {
        let sampler = match method {
            Method::Sample { seed, .. } => Some(Sampler::new(seed)),
            _ => None,
        };
        Self { method, sampler, bound, ..Self::default() }
    }

    pub(crate) fn only(schedule: Schedule, is_bounded: bool) -> Self {
        Self { given: Some(schedule), bound: is_bounded.then_some(u32::MAX), ..Self::default() }
    }

    /// False for the reference.
    fn has_shortcuts(&self) -> bool {
        self.method.pauses().is_none()
    }

    /// Ends the step that is running, and says whose is next. `enabled` is not empty. `has_paused` is for the
    /// last thread, and `next_object` is the first that has not been made.
    pub(crate) fn pick(
        &mut self,
        enabled: &[usize],
        has_paused: bool,
        next_object: Object,
    ) -> usize {
        let last = self.running.filter(|last| enabled.contains(last));
        if let Some(trial) = &mut self.trial {
            trial.is_interrupted = true;
            self.is_repeat = true;
        }
        self.end_step();
        self.footprint.reset(next_object);
        let position = self.taken.0.len();
        let thread = match self.path.get(position) {
            Some(Node::Pick(pick)) if pick.enabled.iter().eq(enabled) => pick.taken,
            Some(_) => self.diverge(enabled[0]),
            None => match self.given_at(position) {
                Some(thread) if enabled.contains(&thread) => thread,
                Some(_) => self.diverge(enabled[0]),
                None => self.pick_anew(enabled, last, has_paused),
            },
        };
        if position < self.path.len() {
            self.nodes.push(position);
        }
        if !has_paused && last.is_some_and(|last| last != thread) {
            self.preemptions += 1;
        }
        self.running = Some(thread);
        self.decide(thread)
    }

    /// Picks a thread beyond the end of the path. `last` is the one that ran last, if it can go on.
    fn pick_anew(&mut self, enabled: &[usize], last: Option<usize>, has_paused: bool) -> usize {
        let is_in_stretch = last.is_some() && !has_paused;
        let has_alternatives = !is_in_stretch || self.can_preempt();
        if let Some(sampler) = &mut self.sampler {
            let candidates = if has_alternatives { enabled } else { last.as_slice() };
            return sampler.pick(candidates, last);
        }
        if !self.is_repeat
            && self.given.is_none()
            && let Some(taken) = self.first_awake(enabled, last)
        {
            self.push_pick(enabled, taken, is_in_stretch, has_alternatives);
            return taken;
        }
        self.is_repeat = true;
        last.unwrap_or(enabled[0])
    }

    /// Staying with the last thread gives executions with few switches.
    fn first_awake(&self, enabled: &[usize], last: Option<usize>) -> Option<usize> {
        if let Some(last) = last
            && self.is_awake(last)
        {
            return Some(last);
        }
        enabled.iter().copied().find(|&thread| self.is_awake(thread))
    }

    fn is_awake(&self, thread: usize) -> bool {
        !self.asleep.iter().any(|sleeper| sleeper.thread == thread && !sleeper.is_dozing)
    }

    /// Adds a node at which `taken` is the first thread to be tried.
    fn push_pick(
        &mut self,
        enabled: &[usize],
        taken: usize,
        is_in_stretch: bool,
        has_alternatives: bool,
    ) {
        let mut first_of_stretch = self.path.len();
        let mut within_stretch = None;
        if is_in_stretch && self.bound.is_some() {
            within_stretch = Some(self.step());
            first_of_stretch = self.node_of(self.step() - 1).map_or(0, |it| it.first_of_stretch);
        }
        let asleep = std::mem::take(&mut self.asleep);
        let mut pick = Pick {
            enabled: SmallVec::from_slice(enabled),
            taken,
            footprint: Footprint::new(self.footprint.first_new),
            inherited: asleep.len(),
            branches: MaybeShared::Own(Branches {
                to_try: SmallVec::new(),
                asleep,
                open: Some(taken),
            }),
            is_open: true,
            has_alternatives,
            first_of_stretch,
            within_stretch,
        };
        if self.method != Method::Search {
            pick.try_all();
        }
        self.path.push(Node::Pick(pick));
    }

    /// A number below `count`, for the step that is running.
    pub(crate) fn choose(&mut self, count: usize) -> usize {
        self.choose_first(count, count)
    }

    /// The same, where only the first `wanted` need be tried.
    pub(crate) fn choose_first(&mut self, wanted: usize, count: usize) -> usize {
        let position = self.taken.0.len();
        let choice = match (self.path.get(position), self.given_at(position)) {
            (Some(&Node::Choice { taken, count: known, .. }), _) if known == count => taken,
            (None, Some(choice)) if choice < count => choice,
            (None, None) => self.choose_anew(wanted, count),
            _ => self.diverge(0),
        };
        self.footprint.note_choice(choice);
        self.decide(choice)
    }

    fn choose_anew(&mut self, wanted: usize, count: usize) -> usize {
        if let Some(sampler) = &mut self.sampler {
            return sampler.choose(count);
        }
        if !self.is_repeat && self.given.is_none() {
            self.path.push(Node::Choice { taken: 0, count, end: wanted });
        }
        0
    }

    /// The answer to a question that is costly to work out. In its known prefix an execution asks the same
    /// questions as the last one, and gets the answers that were kept.
    pub(crate) fn remember(&mut self, work_out: impl FnOnce() -> bool) -> bool {
        if self.answers_used == self.answers.len() {
            self.answers.push(work_out());
        }
        self.answers_used += 1;
        self.answers[self.answers_used - 1]
    }

    fn given_at(&self, position: usize) -> Option<usize> {
        self.given.as_ref()?.0.get(position).copied()
    }

    fn decide(&mut self, decision: usize) -> usize {
        if self.taken.0.len() == MAX_DECISIONS {
            self.fault = Some(Fault::TooLong(MAX_DECISIONS));
        }
        self.taken.0.push(decision);
        self.answers_before.push(self.answers_used);
        decision
    }

    /// Notes that the model has left the path. Returns `decision`, with which to go on meanwhile.
    fn diverge(&mut self, decision: usize) -> usize {
        self.fault = Some(Fault::NotDeterministic);
        decision
    }

    /// Ends an execution, and returns whether it was distinct from all before it.
    pub(crate) fn end_execution(&mut self) -> bool {
        self.abandon_trial();
        self.end_step();
        if self.taken.0.len() < self.path.len() {
            self.diverge(0);
        }
        !self.is_repeat
    }

    /// Moves on to the next execution, if there is one.
    pub(crate) fn advance(&mut self) -> bool {
        let has_next = self.change_path();
        self.unchanged = self.path.len().saturating_sub(1);
        self.answers.truncate(self.answers_before.get(self.unchanged).copied().unwrap_or(0));
        self.answers_before.clear();
        self.order.rewind();
        self.taken.0.clear();
        self.nodes.clear();
        self.asleep.clear();
        self.answers_used = 0;
        self.preemptions = 0;
        self.is_repeat = false;
        has_next
    }

    /// Takes the next branch of the last node that has one, and drops the nodes after that.
    fn change_path(&mut self) -> bool {
        if let Some((node, plan)) = self.second_try.take() {
            self.path.truncate(node);
            self.path.push(Node::Plan(plan));
            return true;
        }
        while let Some(position) = self.path.len().checked_sub(1) {
            let has_more = match &mut self.path[position] {
                Node::Choice { taken, end, .. } => {
                    *taken += 1;
                    taken < end
                }
                Node::Plan(_) => false,
                Node::Pick(pick) => pick.advance(position),
            };
            if has_more {
                return true;
            }
            self.path.truncate(position);
        }
        // A sampler always has another schedule.
        let Some(sampler) = &mut self.sampler else { return false };
        sampler.advance();
        true
    }

    /// For [`Method::Sample`]: about how many schedules there are.
    pub(crate) fn estimate(&self) -> f64 {
        self.sampler.as_ref().map_or(0.0, Sampler::estimate)
    }

    /// The decisions so far, and the steps in an order with few switches. This ends the execution.
    pub(crate) fn summary(&mut self) -> (&Schedule, Vec<StepIndex>) {
        self.end_step();
        (&self.taken, self.order.with_few_switches())
    }
}
