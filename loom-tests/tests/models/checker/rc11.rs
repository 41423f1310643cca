//! A brute-force oracle for Rust's memory model, in the form that forbids load buffering: RC11,
//! from Lahav and others, "Repairing sequential consistency in C/C++11".
//!
//! It builds every execution graph of a program, and keeps those that obey the axioms.

use std::collections::BTreeSet;

use jmm::volatile::{ReadMode, UpdateMode, WriteMode};

use super::program::{Fence, Op, Outcome, Program, VARIABLES};

/// Which executions to build.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    /// Those that loom can play: one order of steps is also the order of each variable's writes
    /// and of all volatile accesses, and a compare-and-set that fails reads the newest value.
    InOrder,
}

#[derive(Clone, Copy, PartialEq)]
enum Strength {
    Relaxed,
    Acquire,
    Release,
    SeqCst,
}

#[derive(Clone, Copy)]
struct Event {
    thread: usize,
    /// `None` for a fence.
    variable: Option<usize>,
    strength: Strength,
    reads: bool,
    /// The event that it read from, unless that is the first value.
    source: Option<usize>,
    written: Option<u8>,
}

#[derive(Clone, Default)]
struct Graph {
    events: Vec<Event>,
    /// Each variable's writes, oldest first.
    writes: [Vec<usize>; VARIABLES],
}

/// The outcomes that the model allows.
pub fn allowed(program: &Program, scope: Scope) -> BTreeSet<Outcome> {
    let mut outcomes = BTreeSet::new();
    let mut states = vec![(Graph::default(), vec![Vec::new(); program.0.len()])];
    while let Some((graph, reads)) = states.pop() {
        if graph.events.len() == program.0.iter().map(Vec::len).sum() {
            let memory = graph.writes.each_ref().map(|writes| graph.value(writes.last().copied()));
            let outcome = Outcome { reads, memory };
            if !outcomes.contains(&outcome) && graph.is_consistent(scope) {
                outcomes.insert(outcome);
            }
            continue;
        }
        for (thread, ops) in program.0.iter().enumerate() {
            let done = graph.events.iter().filter(|event| event.thread == thread).count();
            let Some(&op) = ops.get(done) else { continue };
            for (graph, found) in graph.extensions(thread, op, scope) {
                let mut reads = reads.clone();
                reads[thread].extend(op.reports().then_some(found));
                states.push((graph, reads));
            }
            // Only a read needs another thread to go first, since a write may be put anywhere.
            if scope == Scope::All && !is_read(op) {
                break;
            }
        }
    }
    outcomes
}

/// A volatile store is a swap.
fn is_read(op: Op) -> bool {
    op.reports() || matches!(op, Op::Store(.., WriteMode::Volatile))
}

/// The ordering that jmm documents for `op`.
fn strength(op: Op, writes: bool) -> Strength {
    match op {
        Op::Load(_, ReadMode::Plain | ReadMode::Opaque)
        | Op::Store(.., WriteMode::Plain | WriteMode::Opaque) => Strength::Relaxed,
        Op::Load(_, ReadMode::Acquire) | Op::Fence(Fence::Acquire) => Strength::Acquire,
        Op::Store(.., WriteMode::Release) | Op::Fence(Fence::Release) => Strength::Release,
        Op::Load(..) | Op::Store(..) | Op::Fence(_) => Strength::SeqCst,
        Op::Swap(.., mode) | Op::Add(.., mode) | Op::Exchange(.., mode) => match mode {
            UpdateMode::Acquire => Strength::Acquire,
            UpdateMode::Release if writes => Strength::Release,
            UpdateMode::Release => Strength::Relaxed,
            UpdateMode::Volatile => Strength::SeqCst,
        },
    }
}

impl Graph {
    fn value(&self, write: Option<usize>) -> u8 {
        write.and_then(|write| self.events[write].written).unwrap_or(0)
    }

    /// Each way to add `op`, with the value that it finds: it reads any write, and what it writes
    /// goes straight after that one.
    fn extensions(&self, thread: usize, op: Op, scope: Scope) -> Vec<(Self, u8)> {
        let variable = op.variable();
        let writes = variable.map_or(&[][..], |at| &self.writes[at]);
        let anywhere = scope == Scope::All || matches!(op, Op::Load(..));
        let extend = |position: usize| {
            let source = position.checked_sub(1).map(|before| writes[before]);
            let written = op.writes(self.value(source));
            let strength = strength(op, written.is_some());
            let reads = is_read(op);
            let mut graph = self.clone();
            if let (Some(at), Some(_)) = (variable, written) {
                graph.writes[at].insert(position, self.events.len());
            }
            graph.events.push(Event { thread, variable, strength, reads, source, written });
            (graph, self.value(source))
        };
        (if anywhere { 0 } else { writes.len() }..=writes.len()).map(extend).collect()
    }

    /// A write's place in its variable's order, where the first value is 0.
    fn rank(&self, write: Option<usize>) -> usize {
        let place = |writes: &Vec<usize>| writes.iter().position(|&other| Some(other) == write);
        self.writes.iter().find_map(place).map_or(0, |place| place + 1)
    }

    fn relation(&self, holds: impl Fn(usize, Event, usize, Event) -> bool) -> Relation {
        let mut relation = Relation::default();
        for (a, &first) in self.events.iter().enumerate() {
            for (b, &second) in self.events.iter().enumerate() {
                relation.0[a] |= u16::from(holds(a, first, b, second)) << b;
            }
        }
        relation
    }

    fn is_consistent(&self, scope: Scope) -> bool {
        use Strength::{Acquire, Release, SeqCst};
        let only = |holds: fn(Event) -> bool| self.relation(|a, x, b, _| a == b && holds(x));
        let (same, fence) = (only(|_| true), only(|x| x.variable.is_none()));
        let local = self.relation(|_, x, _, y| x.variable.is_some() && x.variable == y.variable);
        let program = self.relation(|a, x, b, y| a < b && x.thread == y.thread);
        let reads_from = self.relation(|a, _, _, y| y.reads && y.source == Some(a));
        let overwrites = |rank, b, y: Event| y.written.is_some() && rank < self.rank(Some(b));
        let write_order =
            local.and(self.relation(|a, x, b, y| {
                x.written.is_some() && overwrites(self.rank(Some(a)), b, y)
            }));
        let reads_before = local.and(
            self.relation(|a, x, b, y| a != b && x.reads && overwrites(self.rank(x.source), b, y)),
        );
        let coherence = reads_from.or(write_order).or(reads_before).closure();

        let synchronises = only(|x| matches!(x.strength, Release | SeqCst))
            .then(same.or(fence.then(program)))
            .then(reads_from.closure())
            .then(same.or(program.then(fence)))
            .then(only(|x| matches!(x.strength, Acquire | SeqCst)));
        let happens = program.or(synchronises).closure();

        let seq_cst = only(|x| x.strength == SeqCst);
        let full = seq_cst.and(fence);
        let apart = self.relation(|_, x, _, y| x.variable.is_none() || x.variable != y.variable);
        let apart = apart.and(program);
        let base = program.or(apart.then(happens).then(apart)).or(happens.and(local));
        let base = base.or(write_order).or(reads_before);
        let accesses =
            seq_cst.or(full.then(happens)).then(base).then(seq_cst.or(happens.then(full)));
        let fences = full.then(happens.or(happens.then(coherence).then(happens))).then(full);
        let steps = self.relation(|a, _, b, _| scope == Scope::InOrder && a < b);
        let total = accesses.or(fences).or(seq_cst.then(steps).then(seq_cst));

        // An update that is not atomic makes a cycle in `coherence`.
        coherence.is_irreflexive()
            && happens.then(same.or(coherence)).is_irreflexive()
            && total.closure().is_irreflexive()
    }
}

/// For each of at most 16 events, the set of those that it is related to.
#[derive(Clone, Copy, Default)]
struct Relation([u16; 16]);

impl Relation {
    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & other.0[a]))
    }

    fn then(self, other: Self) -> Self {
        let follow =
            |row: u16| (0..16).filter(|b| row >> b & 1 == 1).fold(0, |to, b| to | other.0[b]);
        Self(self.0.map(|row| if row == 0 { 0 } else { follow(row) }))
    }

    fn closure(self) -> Self {
        (0..4).fold(self, |paths, _| paths.or(paths.then(paths)))
    }

    fn is_irreflexive(self) -> bool {
        self.0.iter().enumerate().all(|(a, row)| row >> a & 1 == 0)
    }
}
