//! Whether the `SeqCst` events fall in one order: RC11's rule that its relation `psc` has no cycle.
//!
//! Each edge of `psc` points from an event to one that ran later, except where a stale access
//! precedes a write that ran earlier. So only a stale access can close a cycle, and only among the
//! events since that write, or since an earlier write that another stale access has passed.

use smallvec::SmallVec;

use super::Rank;
use crate::basics::{Clock, Object, entry};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// `rank` is that of its own write, or else of the write that it read.
    Access {
        variable: Object,
        rank: Rank,
        writes: bool,
    },
    Fence,
    /// It follows every event before it.
    AfterAll,
    /// It follows every one of its kind before it.
    Foreign,
}

pub(super) struct Event {
    thread: usize,
    pub(super) kind: Kind,
    /// With its own time.
    pub(super) clock: Clock,
    /// If it is `SeqCst`: the number of its run, and what happens-before that.
    seq_cst: Option<(usize, Clock)>,
}

impl Event {
    fn happens_before(&self, other: &Self) -> bool {
        let time: u32 = self.clock.get(self.thread);
        if self.thread == other.thread {
            time < other.clock.get(self.thread)
        } else {
            time <= other.clock.get(self.thread)
        }
    }

    fn place(&self) -> Option<Place> {
        let Kind::Access { variable, rank, writes } = self.kind else { return None };
        Some(Place { variable, order: (rank, !writes), writes })
    }
}

/// An access's place in its variable's history, where each read follows the write that it saw.
#[derive(Clone, Copy)]
struct Place {
    variable: Object,
    order: (Rank, bool),
    writes: bool,
}

/// A thread's *runs*: its longest stretches of events on one variable. Any other event is a run.
#[derive(Default)]
struct Runs {
    variable: Option<Object>,
    /// What happens-before the present run.
    before: Clock,
    /// The time of each run's first event.
    starts: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Events {
    /// Accesses and `SeqCst` events, as they ran.
    pub(super) all: Vec<Event>,
    runs: Vec<Runs>,
    /// For each stale access, the first write that it passed, and its own index.
    stale: Vec<(usize, usize)>,
}

impl Events {
    /// Before each event of `thread`, whose clock does not yet count it.
    pub(super) fn begin_run(&mut self, thread: usize, variable: Option<Object>, clock: &Clock) {
        let runs: &mut Runs = entry(&mut self.runs, thread);
        if variable.is_none() || variable != runs.variable {
            runs.variable = variable;
            runs.before.clone_from(clock);
            runs.starts.push(clock.get(thread) + 1);
        }
    }

    pub(super) fn next(&self, thread: usize, kind: Kind, is_seq_cst: bool, clock: Clock) -> Event {
        let runs: &Runs = &self.runs[thread];
        let seq_cst = is_seq_cst.then(|| (runs.starts.len() - 1, runs.before.clone()));
        Event { thread, kind, clock, seq_cst }
    }

    /// Returns the event's index. If it is stale, `overwrite` is the first write that it passes.
    pub(super) fn push(&mut self, event: Event, overwrite: Option<usize>) -> usize {
        self.stale.extend(overwrite.map(|write| (write, self.all.len())));
        self.all.push(event);
        self.all.len() - 1
    }

    /// Whether the stale access `event` closes no cycle.
    pub(super) fn allows(&self, event: Event, overwrite: usize, limit: usize) -> bool {
        let mut first: usize = overwrite;
        for &(write, access) in self.stale.iter().rev() {
            if access < first {
                break;
            }
            first = first.min(write);
        }
        let window = || self.all[first..].iter().chain([&event]);
        // Each new edge starts at the access itself, or at a fence before it.
        let is_source = |it: &Event| match it.kind {
            Kind::Fence => it.happens_before(&event),
            _ => std::ptr::eq(it, &event) && event.seq_cst.is_some(),
        };
        if self.all.len() - first > limit {
            return false;
        } else if !window().any(is_source) {
            return true;
        }
        let nodes: Vec<Node<'_>> =
            window().filter(|it| it.seq_cst.is_some()).map(|it| Node::new(it, window)).collect();
        // A cycle through one of a thread's fences would go through its later ones too.
        let mut threads: SmallVec<[(usize, bool); 8]> = SmallVec::new();
        for node in (0..nodes.len()).rev().filter(|&node| is_source(nodes[node].event)) {
            let Event { thread, kind, .. } = *nodes[node].event;
            if !threads.contains(&(thread, kind == Kind::Fence)) {
                threads.push((thread, kind == Kind::Fence));
                if self.is_on_cycle(&nodes, node) {
                    return false;
                }
            }
        }
        true
    }

    fn is_on_cycle(&self, nodes: &[Node<'_>], start: usize) -> bool {
        let mut unreached: SmallVec<[usize; 32]> = (0..nodes.len()).collect();
        let mut reached: SmallVec<[usize; 32]> = SmallVec::from_slice(&[start]);
        while let Some(from) = reached.pop() {
            unreached.retain(|&mut to| {
                let is_next: bool = self.precedes(nodes, from, to);
                reached.extend(is_next.then_some(to));
                !is_next
            });
            if reached.contains(&start) {
                return true;
            }
        }
        false
    }

    /// Whether `psc` has an edge from one node to the other.
    fn precedes(&self, nodes: &[Node<'_>], from: usize, to: usize) -> bool {
        let (first, second) = (&nodes[from], &nodes[to]);
        let (a, b) = (first.event, second.event);
        let fences: [bool; 2] = [a.kind == Kind::Fence, b.kind == Kind::Fence];
        // A read follows an earlier write or read only between two fences. Otherwise x86, where a
        // thread reads its own write early, would break the rule.
        let is_ordered = |x: &Place, y: &Place| {
            x.variable == y.variable && x.order < y.order && (y.writes || fences == [true; 2])
        };
        (from < to && (b.kind == Kind::AfterAll || [a.kind, b.kind] == [Kind::Foreign; 2]))
            || (a.happens_before(b) && (fences.contains(&true) || self.is_strongly_before(a, b)))
            || first.after.iter().any(|x| second.before.iter().any(|y| is_ordered(x, y)))
    }

    /// For two accesses: happens-before orders them only within a thread or a variable, or if it
    /// leaves the first and reaches the second through events on other variables.
    fn is_strongly_before(&self, a: &Event, b: &Event) -> bool {
        let (Some((run, _)), Some((_, before))) = (&a.seq_cst, &b.seq_cst) else { return false };
        let next_run: Option<&u32> = self.runs[a.thread].starts.get(run + 1);
        a.thread == b.thread
            || a.place().zip(b.place()).is_some_and(|(x, y)| x.variable == y.variable)
            || next_run.is_some_and(|&start| start <= before.get(a.thread))
    }
}

/// A `SeqCst` event. An access stands for itself, and a fence for the accesses on each side of it. Of those
/// to one variable, only the nearest to the fence matter.
struct Node<'a> {
    event: &'a Event,
    before: SmallVec<[Place; 1]>,
    after: SmallVec<[Place; 1]>,
}

impl<'a> Node<'a> {
    fn new<I: Iterator<Item = &'a Event>>(event: &'a Event, window: impl Fn() -> I) -> Self {
        let mut node =
            Self { event, before: event.place().into_iter().collect(), after: SmallVec::new() };
        node.after.clone_from(&node.before);
        if event.kind != Kind::Fence {
            return node;
        }
        for (other, place) in window().filter_map(|other| Some((other, other.place()?))) {
            if other.happens_before(event) {
                keep(&mut node.before, place, |known| place.order > known.order);
            } else if event.happens_before(other) {
                keep(&mut node.after, place, |known| place.order < known.order);
            }
        }
        node
    }
}

/// Keeps one read and one write of each variable in `places`.
fn keep(places: &mut SmallVec<[Place; 1]>, new: Place, is_better_than: impl Fn(&Place) -> bool) {
    match places.iter_mut().find(|it| (it.variable, it.writes) == (new.variable, new.writes)) {
        Some(known) if is_better_than(known) => *known = new,
        Some(_) => {}
        None => places.push(new),
    }
}
