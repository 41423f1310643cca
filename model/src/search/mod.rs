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
//! step is moved before a write that it has read, it may depend on steps that it passed before. So its
//! races are reversed only by a thread that it needs in any case: see [`Search::reverse`].
//!
//! The proof also needs a thread to be able to run whenever it is wanted. So a step that wakes a thread is
//! its *cause*, and is never reversed with it. Where another step could have woken it too, every other
//! thread is tried in place of the cause.
//!
//! What a step touches is known only once it has run, and may depend on its choices, so a sleeping
//! thread has the union of all that it touched. If every thread that can run is asleep, the execution
//! is a *repeat*. It is run to its end with no more nodes, so that its memory is freed.

mod order;
mod runs;
mod sampler;
mod schedule;

use std::collections::BTreeSet;
use std::rc::Rc;

use order::{Footprint, Order, Race};
pub(crate) use order::{StepIndex, Touch};
use runs::Trial;
use sampler::Sampler;
use schedule::MAX_DECISIONS;
pub(crate) use schedule::Schedule;
use smallvec::SmallVec;

use crate::Method;
use crate::basics::Object;
use crate::loops::Plan;

pub(crate) type Threads = SmallVec<[usize; 8]>;

enum Node {
    Pick(Box<Pick>),
    Choice {
        taken: usize,
        count: usize,
    },
    /// For a loop. It has one branch, which a trial may replace.
    Plan(Plan),
}

struct Pick {
    enabled: Threads,
    taken: usize,
    /// What the step of `taken` has touched, over all its choices so far.
    footprint: Footprint,
    to_try: Threads,
    asleep: Vec<(usize, Rc<Footprint>)>,
}

impl Pick {
    fn covers(&self, thread: usize) -> bool {
        thread == self.taken
            || self.to_try.contains(&thread)
            || self.asleep.iter().any(|(sleeper, _)| *sleeper == thread)
    }

    fn try_all(&mut self) {
        let new: Threads = self.enabled.iter().copied().filter(|&it| !self.covers(it)).collect();
        self.to_try.extend(new);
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
    /// The nodes from the root to the execution that is running.
    path: Vec<Node>,
    /// How many of them are as in the last execution.
    unchanged: usize,
    /// If there is one, it alone is run.
    given: Option<Schedule>,
    taken: Schedule,
    order: Order,
    /// The node of each step, unless it is in a repeat.
    nodes: Vec<usize>,
    /// The thread that is taking a step, and what that has touched.
    running: Option<(usize, Footprint)>,
    /// The threads that are asleep at the next new node.
    asleep: Vec<(usize, Rc<Footprint>)>,
    is_repeat: bool,
    trial: Option<Trial>,
    /// The node of a trial that has failed, and the plan to follow there next.
    second_try: Option<(usize, Plan)>,
    /// The pasts after which a long run has been a wait.
    waits: BTreeSet<u64>,
    pub(crate) fault: Option<Fault>,
}

/// Decisions.
impl Search {
    pub(crate) fn new(method: Method) -> Self {
        let sampler = match method {
            Method::Sample { seed, .. } => Some(Sampler::new(seed)),
            _ => None,
        };
        Self { method, sampler, ..Self::default() }
    }

    pub(crate) fn only(schedule: Schedule) -> Self {
        Self { given: Some(schedule), ..Self::default() }
    }

    /// Ends the step that is running, and says whose is next. `enabled` is not empty.
    pub(crate) fn pick(&mut self, enabled: &Threads) -> usize {
        let last: Option<usize> = self.running.as_ref().map(|running| running.0);
        if let Some(trial) = &mut self.trial {
            trial.is_interrupted = true;
            self.is_repeat = true;
        }
        self.end_step();
        let position: usize = self.taken.0.len();
        let thread: usize = match self.path.get(position) {
            Some(Node::Pick(pick)) if pick.enabled == *enabled => pick.taken,
            Some(_) => self.diverge(enabled[0]),
            None => match self.given_at(position) {
                Some(thread) if enabled.contains(&thread) => thread,
                Some(_) => self.diverge(enabled[0]),
                None => self.pick_anew(enabled, last),
            },
        };
        if position < self.path.len() {
            self.nodes.push(position);
        }
        self.running = Some((thread, Footprint::default()));
        self.decide(thread)
    }

    /// Staying with the last thread gives executions with few switches.
    fn pick_anew(&mut self, enabled: &Threads, last: Option<usize>) -> usize {
        if let Some(sampler) = &mut self.sampler {
            return sampler.pick(enabled, last);
        }
        let mut wanted = last.iter().filter(|last| enabled.contains(last)).chain(enabled).copied();
        let first: usize = wanted.clone().next().expect("some thread is enabled");
        let awake = wanted.find(|&thread| self.asleep.iter().all(|sleeper| sleeper.0 != thread));
        self.is_repeat |= awake.is_none() || self.given.is_some();
        let Some(taken) = awake.filter(|_| !self.is_repeat) else { return first };
        let (enabled, asleep) = (enabled.clone(), std::mem::take(&mut self.asleep));
        let (footprint, to_try) = Default::default();
        let mut pick = Pick { enabled, taken, footprint, to_try, asleep };
        if self.method != Method::Search {
            pick.try_all();
        }
        self.path.push(Node::Pick(Box::new(pick)));
        taken
    }

    /// A number below `count`, for the step that is running.
    pub(crate) fn choose(&mut self, count: usize) -> usize {
        let position: usize = self.taken.0.len();
        let choice: usize = match (self.path.get(position), self.given_at(position)) {
            (Some(&Node::Choice { taken, count: known }), _) if known == count => taken,
            (None, Some(choice)) if choice < count => choice,
            (None, None) => self.choose_anew(count),
            _ => self.diverge(0),
        };
        if let Some((_, footprint)) = &mut self.running {
            footprint.note_choice(choice);
        }
        self.decide(choice)
    }

    fn choose_anew(&mut self, count: usize) -> usize {
        if let Some(sampler) = &mut self.sampler {
            return sampler.choose(count);
        }
        if !self.is_repeat && self.given.is_none() {
            self.path.push(Node::Choice { taken: 0, count });
        }
        0
    }

    fn given_at(&self, position: usize) -> Option<usize> {
        self.given.as_ref()?.0.get(position).copied()
    }

    fn decide(&mut self, decision: usize) -> usize {
        if self.taken.0.len() == MAX_DECISIONS {
            self.fault = Some(Fault::TooLong(MAX_DECISIONS));
        }
        self.taken.0.push(decision);
        decision
    }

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
        self.order.clear();
        self.taken.0.clear();
        self.nodes.clear();
        self.asleep.clear();
        self.is_repeat = false;
        if let Some((node, plan)) = self.second_try.take() {
            self.path.truncate(node);
            self.path.push(Node::Plan(plan));
            self.unchanged = node;
            return true;
        }
        while let Some(node) = self.path.last_mut() {
            let has_more: bool = match node {
                Node::Choice { taken, count } => {
                    *taken += 1;
                    taken < count
                }
                Node::Plan(_) => false,
                Node::Pick(pick) => pick.to_try.pop().is_some_and(|next| {
                    let tried: usize = std::mem::replace(&mut pick.taken, next);
                    pick.asleep.push((tried, Rc::new(std::mem::take(&mut pick.footprint))));
                    true
                }),
            };
            if has_more {
                self.unchanged = self.path.len() - 1;
                return true;
            }
            self.path.pop();
        }
        self.sampler.as_mut().map(Sampler::advance).is_some()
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

/// The step that is running.
impl Search {
    pub(crate) fn step(&self) -> StepIndex {
        self.order.steps.len()
    }

    pub(crate) fn touch(&mut self, object: Object, touch: Touch) {
        if let Some((_, footprint)) = &mut self.running {
            footprint.add(object, touch);
        }
    }

    /// It could not begin until the lock that it acquires was free.
    pub(crate) fn note_wait(&mut self) {
        if let Some((_, footprint)) = &mut self.running {
            footprint.has_waited = true;
        }
    }

    /// What it touches depends on what it finds.
    pub(crate) fn note_call(&mut self) {
        if let Some((_, footprint)) = &mut self.running {
            footprint.may_vary = true;
        }
    }

    /// Says whether it is part of a round that has only repeated the one before, and whether it has changed
    /// anything all the same.
    pub(crate) fn note_round(&mut self, is_repeat: bool, has_news: bool) {
        if let Some((_, footprint)) = &mut self.running {
            (footprint.is_repeat, footprint.has_news) = (is_repeat, has_news);
        }
    }

    /// It conflicts with every other step.
    pub(crate) fn touch_everything(&mut self) {
        if let Some((_, footprint)) = &mut self.running {
            footprint.is_global = true;
        }
    }

    /// Has every other thread tried in its place.
    pub(crate) fn try_all_instead(&mut self) {
        if let Some(pick) = self.node_of(self.step()) {
            pick.try_all();
        }
    }

    /// It could not have run before any step so far.
    pub(crate) fn follow_everything(&mut self, thread: usize) {
        self.touch_everything();
        let causes: Threads = self.order.last_steps().collect();
        causes.into_iter().for_each(|cause| self.order.add_cause(thread, cause));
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

    fn node_of(&mut self, step: StepIndex) -> Option<&mut Pick> {
        match &mut self.path[*self.nodes.get(step)?] {
            Node::Pick(pick) => Some(pick),
            _ => None,
        }
    }

    fn end_step(&mut self) {
        let Some((thread, footprint)) = self.running.take() else { return };
        let step: StepIndex = self.step();
        let races = self.order.push(thread, &footprint);
        if self.taken.0.len() <= self.unchanged || self.method != Method::Search {
            return;
        }
        if let Some(pick) = self.node_of(step) {
            pick.footprint.merge(&footprint);
            let stays = |sleeper: &&(usize, Rc<Footprint>)| !sleeper.1.conflicts_with(&footprint);
            self.asleep = pick.asleep.iter().filter(stays).cloned().collect();
        }
        // A thread that waits for a lock when a repeat begins has not yet shown its race.
        let is_repeat: bool = self.is_repeat;
        for race in races.into_iter().filter(|race| race.is_for_lock || !is_repeat) {
            self.reverse(race, footprint.may_vary && race.affects_later);
        }
    }

    /// Sees to it that some later execution runs the latest step before the earlier one of `race`.
    ///
    /// Any thread will do that can go first on the way there. But if the latest step may then touch other
    /// objects, the way is not known, except that it has the steps which that one always follows.
    fn reverse(&mut self, race: Race, may_vary: bool) {
        let initials = self.order.initials(race.earlier, may_vary);
        let Some(pick) = self.node_of(race.earlier) else { return };
        if initials.iter().any(|&thread| pick.covers(thread)) {
            return;
        }
        match initials.into_iter().rev().find(|thread| pick.enabled.contains(thread)) {
            Some(thread) => pick.to_try.push(thread),
            None => pick.try_all(),
        }
    }
}
