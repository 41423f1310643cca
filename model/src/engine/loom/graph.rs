//! The accesses and full fences of one execution, and what the one order of volatile accesses
//! allows a load to read.
//!
//! loom makes a load respect happens-before, and nothing more. Writes take effect in the order in
//! which they run, so only a load of an *older* write can break the order of volatile accesses.
//! The rule that it is held to is that of RC11 (Lahav and others, "Repairing sequential consistency
//! in C/C++11"), with all of happens-before in that order, as Java has it.

use std::cell::RefCell;

use loom::MAX_THREADS;

use super::causality::Moment;
use super::step::is_in_same_step;

/// What an event did. Variables are numbered, and so are each one's writes, from 1.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// A `SeqCst` fence.
    Fence,
    /// It follows every `SeqCst` event that ran before it.
    AfterAll,
    Read {
        variable: usize,
        number: u64,
    },
    /// Any write, also that of a read-modify-write.
    Write {
        variable: usize,
        number: u64,
    },
}

impl Action {
    /// The variable, and a position in its history, where each read follows the write that it saw.
    fn position(self) -> Option<(usize, u64)> {
        match self {
            Self::Fence | Self::AfterAll => None,
            Self::Read { variable, number } => Some((variable, 2 * number + 1)),
            Self::Write { variable, number } => Some((variable, 2 * number)),
        }
    }

    fn variable(self) -> Option<usize> {
        self.position().map(|(variable, _)| variable)
    }

    fn is_write(self) -> bool {
        matches!(self, Self::Write { .. })
    }

    /// Whether both access one variable, and this one comes earlier in its history.
    fn precedes(self, other: Self) -> bool {
        let Some((variable, position)) = self.position() else { return false };
        let Some((other_variable, other_position)) = other.position() else { return false };
        variable == other_variable && position < other_position
    }

    /// Whether running the two in the other order would make another execution.
    fn conflicts_with(self, other: Self) -> bool {
        self.variable() == other.variable() && (self.is_write() || other.is_write())
    }
}

#[derive(Clone, Copy)]
struct Event {
    thread: usize,
    action: Action,
    seq_cst: bool,
    /// How many events of each thread happen-before this one. Its own entry is its index.
    clock: [usize; MAX_THREADS],
}

impl Event {
    fn happens_before(&self, other: &Self) -> bool {
        self.clock[self.thread] < other.clock[self.thread]
    }
}

#[derive(Default)]
pub(super) struct Graph {
    /// In the order in which they ran.
    events: Vec<Event>,
    /// For each thread, the moment just before each of its events.
    moments: [Vec<Moment>; MAX_THREADS],
    /// For each thread, how many of each thread's events are known to be in its past.
    clocks: [[usize; MAX_THREADS]; MAX_THREADS],
    /// Whether there has been a `SeqCst` write or fence. Until then no order can be broken.
    ordered: bool,
    variables: usize,
}

/// `body` must reach no scheduling point.
pub(super) fn with<R>(body: impl FnOnce(&mut Graph) -> R) -> R {
    std::thread_local!(static GRAPH: RefCell<Graph> = RefCell::default());
    GRAPH.with_borrow_mut(body)
}

impl Graph {
    pub(super) fn new_variable(&mut self) -> usize {
        self.variables += 1;
        self.variables
    }

    /// Adds what `thread` has just done. `moment` was taken before it.
    pub(super) fn add(&mut self, thread: usize, moment: Moment, action: Action, seq_cst: bool) {
        // A cycle starts at a write that a stale read missed, so until there is one, a read can be in none.
        if self.events.is_empty() && is_in_same_step() && !action.is_write() {
            return;
        }
        self.ordered |= seq_cst && !matches!(action, Action::Read { .. });
        let event = self.next_event(thread, action, seq_cst);
        self.events.push(event);
        self.moments[thread].push(moment);
    }

    /// Whether `thread` may now do `read`, of a write that has been overwritten.
    pub(super) fn allows(&mut self, thread: usize, read: Action, seq_cst: bool) -> bool {
        if !self.ordered {
            return true;
        }
        let event = self.next_event(thread, read, seq_cst);
        self.events.push(event);
        let allowed = !self.has_cycle();
        self.events.pop();
        allowed
    }

    /// Whether `thread` can miss the newest write of `variable` only by reading an older one now.
    /// Otherwise loom also runs the thread ahead of that write, and a stale read would repeat that.
    pub(super) fn must_run_after_newest_write(&mut self, thread: usize, variable: usize) -> bool {
        let writes =
            |event: &Event| event.action.is_write() && event.action.variable() == Some(variable);
        let Some(newest) = self.events.iter().rposition(writes) else { return false };
        self.update_clock(thread);
        let now =
            Event { thread, action: Action::Fence, seq_cst: false, clock: self.clocks[thread] };
        if self.events[newest].happens_before(&now) {
            return false;
        }
        // The events that must come after that write, directly or not.
        let mut later = vec![&self.events[newest]];
        for event in self.events[newest + 1..].iter().chain([&now]) {
            if later
                .iter()
                .any(|a| a.happens_before(event) || a.action.conflicts_with(event.action))
            {
                later.push(event);
            }
        }
        later.last().is_some_and(|&last| std::ptr::eq(last, &now))
    }

    fn next_event(&mut self, thread: usize, action: Action, seq_cst: bool) -> Event {
        // Asking loom is slow, and an execution with no order to keep seldom needs the answer.
        if self.ordered {
            self.update_clock(thread);
        }
        self.clocks[thread][thread] = self.moments[thread].len();
        Event { thread, action, seq_cst, clock: self.clocks[thread] }
    }

    fn update_clock(&mut self, thread: usize) {
        for (other, (known, moments)) in
            self.clocks[thread].iter_mut().zip(&self.moments).enumerate()
        {
            let is_past = |moment: &&Moment| other == thread || moment.has_passed();
            *known += moments[*known..].iter().take_while(is_past).count();
        }
    }

    /// Whether no total order fits the `SeqCst` events.
    fn has_cycle(&self) -> bool {
        let nodes: Vec<Node<'_>> = self
            .events
            .iter()
            .filter(|event| event.seq_cst)
            .map(|event| self.node(event))
            .collect();
        // Takes away nodes that no other precedes, for as long as there are any.
        let mut left: Vec<&Node<'_>> = nodes.iter().collect();
        while let Some(first) = left.iter().position(|b| !left.iter().any(|a| a.precedes(b))) {
            left.remove(first);
        }
        !left.is_empty()
    }

    fn node<'a>(&self, event: &'a Event) -> Node<'a> {
        let those = |related: &dyn Fn(&Event) -> bool| match event.action {
            Action::Fence => self.events.iter().filter(|e| related(e)).map(|e| e.action).collect(),
            access => vec![access],
        };
        Node {
            event,
            before: those(&|other| other.happens_before(event)),
            after: those(&|other| event.happens_before(other)),
        }
    }
}

/// A `SeqCst` event. An access stands for itself, and a fence for the accesses on each side of it.
struct Node<'a> {
    event: &'a Event,
    before: Vec<Action>,
    after: Vec<Action>,
}

impl Node<'_> {
    /// Whether this must come before `other` in the one order.
    fn precedes(&self, other: &Self) -> bool {
        // A read is ordered with an earlier one only between two fences. Otherwise x86, where a
        // thread reads its own write early, would break the rule.
        let fences =
            self.event.action.variable().is_none() && other.event.action.variable().is_none();
        let ordered = |a: &Action, b: &Action| a.precedes(*b) && (fences || b.is_write());
        let ran_earlier = std::ptr::from_ref(self.event) < std::ptr::from_ref(other.event);
        self.event.happens_before(other.event)
            || (ran_earlier && matches!(other.event.action, Action::AfterAll))
            || self.after.iter().any(|a| other.before.iter().any(|b| ordered(a, b)))
    }
}
