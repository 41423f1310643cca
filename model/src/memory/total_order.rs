//! Whether the `SeqCst` events fall in one order: RC11's rule that its relation `psc` has no cycle.
//!
//! Each edge of `psc` points from an event to one that ran later, except where a stale access
//! precedes a write that ran earlier. So only a stale access can close a cycle, and only among the
//! events since that write, or since an earlier write that another stale access has passed.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Rank;
use crate::basics::{Object, VectorClock, entry};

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
    pub(super) clock: VectorClock,
    /// Its segment, if it is `SeqCst`.
    seq_cst: Option<Segment>,
}

struct Segment {
    /// Among those of its thread.
    number: usize,
    /// What happens-before its first event.
    before: VectorClock,
}

impl Event {
    fn time(&self) -> u32 {
        self.clock.get(self.thread)
    }
}

/// Orders the accesses to one variable: a write's rank, and whether this is a read of that write.
type CoherenceKey = (Rank, bool);

/// A thread's *segments*: its longest sequences of events on one variable. Any other event is a segment
/// of its own.
#[derive(Default)]
struct Segments {
    variable: Option<Object>,
    /// What happens-before the present segment.
    before: VectorClock,
    /// The time of each segment's first event.
    starts: Vec<u32>,
    /// The index of each of the thread's `SeqCst` fences.
    fences: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Events {
    /// Accesses and `SeqCst` events, as they ran.
    pub(super) all: Vec<Event>,
    segments: Vec<Segments>,
    /// For each stale access, the first write that it passed, and its own index.
    stale: Vec<(usize, usize)>,
}

impl Events {
    pub(super) fn clear(&mut self) {
        self.all.clear();
        self.stale.clear();
        for segments in &mut self.segments {
            segments.variable = None;
            segments.starts.clear();
            segments.fences.clear();
        }
    }

    /// Before each event of `thread`, whose clock does not yet count it.
    pub(super) fn begin_segment(
        &mut self,
        thread: usize,
        variable: Option<Object>,
        clock: &VectorClock,
    ) {
        let segments = entry(&mut self.segments, thread);
        if variable.is_none() || variable != segments.variable {
            segments.variable = variable;
            segments.before.clone_from(clock);
            segments.starts.push(clock.get(thread) + 1);
        }
    }

    pub(super) fn next(
        &self,
        thread: usize,
        kind: Kind,
        is_seq_cst: bool,
        clock: VectorClock,
    ) -> Event {
        let segments = &self.segments[thread];
        let seq_cst = is_seq_cst.then(|| Segment {
            number: segments.starts.len() - 1,
            before: segments.before.clone(),
        });
        Event { thread, kind, clock, seq_cst }
    }

    /// Returns the event's index. If it is stale, `overwrite` is the first write that it passes.
    pub(super) fn push(&mut self, event: Event, overwrite: Option<usize>) -> usize {
        if let Some(write) = overwrite {
            self.stale.push((write, self.all.len()));
        }
        if event.kind == Kind::Fence {
            self.segments[event.thread].fences.push(self.all.len());
        }
        self.all.push(event);
        self.all.len() - 1
    }

    /// Whether the stale access `event` closes no cycle.
    pub(super) fn allows(&self, event: Event, overwrite: usize, limit: usize) -> bool {
        let mut first = overwrite;
        for &(write, access) in self.stale.iter().rev() {
            if access < first {
                break;
            }
            first = first.min(write);
        }
        if self.all.len() - first > limit {
            return false;
        }
        // Each new edge starts at the access itself, or at a fence before it. A cycle through one of a
        // thread's fences would go through its later ones too.
        let mut sources: SmallVec<[(usize, &Event); 4]> = SmallVec::new();
        for (thread, segments) in self.segments.iter().enumerate() {
            let count = segments
                .fences
                .partition_point(|&it| self.all[it].time() <= event.clock.get(thread));
            if let Some(&fence) = segments.fences[..count].last().filter(|&&fence| fence >= first) {
                sources.push((fence, &self.all[fence]));
            }
        }
        if event.seq_cst.is_some() {
            sources.push((self.all.len(), &event));
        }
        let window = || (first..).zip(self.all[first..].iter().chain([&event]));
        !sources.into_iter().any(|source| Reach::new(self).finds_cycle(source, window))
    }
}

/// For each of some threads, the time of its first event of some kind. That thread's later ones count too.
#[derive(Default)]
struct Firsts(SmallVec<[(usize, u32); 4]>);

impl Firsts {
    fn add(&mut self, thread: usize, time: u32) {
        match self.0.iter_mut().find(|(known, _)| *known == thread) {
            Some((_, first)) => *first = time.min(*first),
            None => self.0.push((thread, time)),
        }
    }

    /// Whether one of them happens-before `event`, and is not that itself.
    fn is_before(&self, event: &Event) -> bool {
        let own = |thread: usize| u32::from(thread == event.thread);
        self.0.iter().any(|&(thread, time)| time + own(thread) <= event.clock.get(thread))
    }

    fn is_known_to(&self, clock: &VectorClock) -> bool {
        self.0.iter().any(|&(thread, time)| time <= clock.get(thread))
    }
}

/// What is reached in one variable.
#[derive(Default)]
struct InVariable {
    /// The least key of a reached access, or of any access that a reached fence happens-before.
    least: Option<CoherenceKey>,
    /// The same, of the second kind only.
    least_after_fence: Option<CoherenceKey>,
    accesses: Firsts,
}

/// The `SeqCst` events that `psc` reaches from one of them. It keeps only what says whether some
/// reached event has an edge to another, so a pass over the events takes constant time for each.
struct Reach<'a> {
    events: &'a Events,
    all: Firsts,
    fences: Firsts,
    /// The start of the segment after each reached event's.
    next_segments: Firsts,
    /// Accesses, of any ordering, that give an edge to each fence that they happen-before.
    before_fences: Firsts,
    variables: HashMap<Object, InVariable>,
    /// The least index of a reached event, and of a reached one that is foreign.
    first_index: usize,
    first_foreign: usize,
    /// Whether the pass has found something that may reach an earlier event.
    has_grown: bool,
}

impl<'a> Reach<'a> {
    fn new(events: &'a Events) -> Self {
        Self {
            events,
            all: Firsts::default(),
            fences: Firsts::default(),
            next_segments: Firsts::default(),
            before_fences: Firsts::default(),
            variables: HashMap::new(),
            first_index: usize::MAX,
            first_foreign: usize::MAX,
            has_grown: false,
        }
    }

    fn finds_cycle<'e, I>(&mut self, source: (usize, &Event), window: impl Fn() -> I) -> bool
    where
        I: Iterator<Item = (usize, &'e Event)>,
    {
        self.add(source.0, source.1);
        loop {
            self.has_grown = false;
            for (index, event) in window() {
                if event.seq_cst.is_some() && self.has_edge_to(index, event) {
                    if index == source.0 {
                        return true;
                    }
                    self.add(index, event);
                }
                self.pass_access(event);
            }
            if !self.has_grown {
                return false;
            }
        }
    }

    fn has_edge_to(&self, index: usize, event: &Event) -> bool {
        if event.kind == Kind::Fence {
            return self.all.is_before(event) || self.before_fences.is_before(event);
        }
        // Happens-before orders two accesses only within a thread or a variable, or if it leaves the first
        // and reaches the second through events on other variables.
        let is_later_in_thread =
            self.all.0.iter().any(|&(thread, time)| thread == event.thread && time < event.time());
        let is_strongly_after = event
            .seq_cst
            .as_ref()
            .is_some_and(|segment| self.next_segments.is_known_to(&segment.before));
        if is_later_in_thread || is_strongly_after || self.fences.is_before(event) {
            return true;
        }
        match event.kind {
            Kind::Access { variable, rank, writes } => {
                self.variables.get(&variable).is_some_and(|it| {
                    it.accesses.is_before(event) || (writes && is_after(it.least, (rank, !writes)))
                })
            }
            Kind::AfterAll => self.first_index < index,
            Kind::Foreign | Kind::Fence => self.first_foreign < index,
        }
    }

    fn add(&mut self, index: usize, event: &Event) {
        self.all.add(event.thread, event.time());
        self.first_index = self.first_index.min(index);
        if let Some(segment) = &event.seq_cst
            && let Some(&start) = self.events.segments[event.thread].starts.get(segment.number + 1)
        {
            self.next_segments.add(event.thread, start);
        }
        match event.kind {
            Kind::Access { variable, rank, writes } => {
                let reached = self.variables.entry(variable).or_default();
                reached.accesses.add(event.thread, event.time());
                self.has_grown |= lower(&mut reached.least, (rank, !writes));
            }
            Kind::Fence => self.fences.add(event.thread, event.time()),
            Kind::Foreign => self.first_foreign = self.first_foreign.min(index),
            Kind::AfterAll => {}
        }
    }

    /// A fence stands for the accesses on each side of it.
    fn pass_access(&mut self, event: &Event) {
        let Kind::Access { variable, rank, writes } = event.kind else { return };
        let key = (rank, !writes);
        if self.fences.is_before(event) {
            let reached = self.variables.entry(variable).or_default();
            self.has_grown |= lower(&mut reached.least, key);
            self.has_grown |= lower(&mut reached.least_after_fence, key);
        }
        // A read follows an earlier write or read only between two fences. Otherwise x86, where a
        // thread reads its own write early, would break the rule.
        if let Some(reached) = self.variables.get(&variable)
            && is_after(if writes { reached.least } else { reached.least_after_fence }, key)
        {
            self.before_fences.add(event.thread, event.time());
        }
    }
}

fn is_after(least: Option<CoherenceKey>, key: CoherenceKey) -> bool {
    least.is_some_and(|least| least < key)
}

/// Lowers `least` to `key`, and returns whether that has changed it.
fn lower(least: &mut Option<CoherenceKey>, key: CoherenceKey) -> bool {
    let is_lower = least.is_none_or(|least| key < least);
    if is_lower {
        *least = Some(key);
    }
    is_lower
}
