//! Rust's memory model without load buffering: RC11 (Lahav and others, "Repairing sequential
//! consistency in C/C++11", PLDI 2017), with C++20's release sequences.
//!
//! With no load buffering, every execution can be built one access at a time, each reading a write
//! that exists already. So a variable keeps all its writes, in modification order, and an access is
//! given a *position* there: it reads that write, and what it writes goes straight after it. The
//! newest position is always allowed. An older one is allowed unless:
//!
//! 1. a later write, or a read of one, happens-before the access (coherence);
//! 2. the access writes, and an update has read that position already (atomicity);
//! 3. no total order would then fit the `SeqCst` events (`total_order.rs`).

mod total_order;

use std::sync::atomic::Ordering::{self, SeqCst};

use smallvec::SmallVec;
use total_order::{Event, Events, Kind};

use crate::basics::{Access, Effect, Found, Object, VectorClock, acquires, entry, releases};

/// A write's place in modification order. Ranks leave room for later writes in between, and are
/// spread out again when that runs out.
type Rank = u64;
const RANK_STEP: Rank = 1 << 32;

struct Write {
    value: u64,
    number: u32,
    rank: Rank,
    is_update: bool,
    /// Whether it is part of a [run](crate::loops).
    is_in_run: bool,
    /// What an acquire that reads it learns.
    released: VectorClock,
    /// The write itself, and then each other thread's first read of it.
    seen: SmallVec<[Sighting; 3]>,
    /// The index of its event.
    event: usize,
}

/// An event by which a thread has come to know of a write.
#[derive(Clone, Copy)]
struct Sighting {
    thread: u32,
    time: u32,
}

impl Write {
    /// Whether it, or a read of it, happens-before a thread with this clock.
    fn is_seen_by(&self, clock: &VectorClock) -> bool {
        self.seen.iter().any(|seen| clock.get(seen.thread as usize) >= seen.time)
    }
}

/// One variable.
#[derive(Default)]
pub(crate) struct WriteHistory {
    object: Object,
    /// In modification order.
    writes: Vec<Write>,
    /// For C++11's release sequences: what each thread last released here.
    released_by: Vec<VectorClock>,
    has_run: bool,
}

impl WriteHistory {
    /// Starts a variable, in the memory of one from an earlier execution.
    pub(crate) fn reset(&mut self, object: Object, value: u64) {
        self.object = object;
        self.released_by.clear();
        self.has_run = false;
        self.writes.clear();
        self.writes.push(Write {
            value,
            number: 0,
            rank: 0,
            is_update: false,
            is_in_run: false,
            released: VectorClock::default(),
            seen: SmallVec::new(),
            event: 0,
        });
    }

    pub(crate) fn newest(&self) -> usize {
        self.writes.len() - 1
    }

    pub(crate) fn value(&self, position: usize) -> u64 {
        self.writes[position].value
    }

    /// The newest write is part of a [run](crate::loops). The rounds before a run have made such writes too.
    /// So to see one from its middle would only be to see another number of rounds, and no access does.
    pub(crate) fn note_run(&mut self) {
        let newest = self.newest();
        self.writes[newest].is_in_run = true;
        self.has_run = true;
    }

    /// Whether a run has written it, so that some of its writes can't be seen.
    pub(crate) fn has_run(&self) -> bool {
        self.has_run
    }

    /// Whether the write with this number comes after `position`.
    pub(crate) fn is_after(&self, number: u32, position: usize) -> bool {
        self.writes[position + 1..].iter().any(|write| write.number == number)
    }

    pub(crate) fn number(&self, position: usize) -> u32 {
        self.writes[position].number
    }

    fn rank(&self, position: usize) -> Rank {
        self.writes[position].rank
    }

    /// The thread that made the newest write, unless that is the first value.
    pub(crate) fn newest_writer(&self) -> Option<usize> {
        self.writes[1..].last().map(|write| write.seen[0].thread as usize)
    }

    /// The rank of a write that goes straight after `position`.
    fn rank_after(&self, position: usize) -> Rank {
        let rank = self.rank(position);
        self.writes.get(position + 1).map_or(rank + RANK_STEP, |next| rank.midpoint(next.rank))
    }

    /// The positions before the newest that rule 1 allows a thread with this clock, newest first.
    fn coherent_positions(&self, clock: &VectorClock) -> impl Iterator<Item = usize> {
        (0..self.newest()).rev().take_while(|position| !self.writes[position + 1].is_seen_by(clock))
    }

    /// The index of the first event that overwrote `position`.
    fn first_overwrite(&self, position: usize) -> Option<usize> {
        self.writes[position + 1..].iter().map(|write| write.event).min()
    }
}

/// What one thread knows. Its *time* counts its events.
#[derive(Default)]
struct View {
    /// The time of each thread's last event that happens-before this thread's next.
    clock: VectorClock,
    /// What its last release fence released.
    released: VectorClock,
    /// What its next acquire fence will acquire.
    pending: VectorClock,
    /// Its time at its last fence, and that fence's ordering.
    last_fence: Option<(u32, Ordering)>,
}

#[derive(Default)]
pub(crate) struct Memory {
    views: Vec<View>,
    events: Events,
}

/// Happens-before.
impl Memory {
    pub(crate) fn clear(&mut self) {
        self.views.clear();
        self.events.clear();
    }

    #[inline]
    pub(crate) fn clock(&mut self, thread: usize) -> &VectorClock {
        &entry(&mut self.views, thread).clock
    }

    /// Counts an event that touches no variable.
    fn tick(&mut self, thread: usize) -> &mut View {
        let view = entry(&mut self.views, thread);
        self.events.begin_segment(thread, None, &view.clock);
        view.clock.set(thread, view.clock.get(thread) + 1);
        view
    }

    /// All that `thread` has done and learnt so far.
    pub(crate) fn release(&mut self, thread: usize) -> VectorClock {
        self.tick(thread).clock.clone()
    }

    pub(crate) fn acquire(&mut self, thread: usize, released: &VectorClock) {
        self.tick(thread).clock.join(released);
    }

    /// As [`acquire`](Self::acquire), with no event.
    pub(crate) fn learn(&mut self, thread: usize, released: &VectorClock) {
        entry(&mut self.views, thread).clock.join(released);
    }

    /// What the thread's last release fence released.
    pub(crate) fn fenced(&mut self, thread: usize) -> &VectorClock {
        &entry(&mut self.views, thread).released
    }

    pub(crate) fn acquire_at_fence(&mut self, thread: usize, released: &VectorClock) {
        entry(&mut self.views, thread).pending.join(released);
    }

    pub(crate) fn fence(&mut self, thread: usize, order: Ordering) {
        let view = entry(&mut self.views, thread);
        // A loop's fence with no event since the last one adds nothing to the total order.
        let is_redundant = view.last_fence == Some((view.clock.get(thread), order));
        let view = self.tick(thread);
        view.last_fence = Some((view.clock.get(thread), order));
        if acquires(order) {
            view.clock.join(&view.pending);
        }
        if releases(order) {
            view.released.clone_from(&view.clock);
        }
        if order == SeqCst && !is_redundant {
            let clock = view.clock.clone();
            self.events.push(self.events.next(thread, Kind::Fence, true, clock), None);
        }
    }

    /// Puts the thread's later `SeqCst` events after all that there are so far.
    pub(crate) fn order_after_all(&mut self, thread: usize) {
        self.push_ordering_event(thread, Kind::AfterAll);
    }

    /// For an operation on one of shuttle's own types. Those are `SeqCst`, in the order in which they run.
    pub(crate) fn order_foreign(&mut self, thread: usize) {
        self.push_ordering_event(thread, Kind::Foreign);
    }

    fn push_ordering_event(&mut self, thread: usize, kind: Kind) {
        let clock = self.tick(thread).clock.clone();
        self.events.push(self.events.next(thread, kind, true, clock), None);
    }
}

/// Accesses.
impl Memory {
    /// Whether rule 1 allows no position before the newest.
    pub(crate) fn has_seen_newest(&mut self, thread: usize, history: &WriteHistory) -> bool {
        history.newest() == 0 || history.writes[history.newest()].is_seen_by(self.clock(thread))
    }

    /// Whether rule 1 allows the position of the write with this number.
    pub(crate) fn is_coherent(
        &mut self,
        thread: usize,
        history: &WriteHistory,
        number: u32,
    ) -> bool {
        let clock = self.clock(thread);
        let mut later = history.writes.iter().rev().take_while(|write| write.number != number);
        !later.any(|write| write.is_seen_by(clock))
    }

    /// Whether rule 1 allows a position at which `access` would write.
    pub(crate) fn could_write(
        &mut self,
        thread: usize,
        history: &WriteHistory,
        access: &Access<'_>,
    ) -> bool {
        let mut coherent = history.coherent_positions(self.clock(thread));
        coherent.any(|position| access.writes(history.value(position)).is_some())
    }

    /// The positions before the newest that rules 1 and 2 allow, newest first.
    pub(crate) fn older_positions(
        &mut self,
        thread: usize,
        history: &WriteHistory,
        access: &Access<'_>,
    ) -> SmallVec<[usize; 4]> {
        let mut positions = SmallVec::new();
        for position in history.coherent_positions(self.clock(thread)) {
            let (write, next) = (&history.writes[position], &history.writes[position + 1]);
            let is_inside_run = write.is_in_run && next.is_in_run;
            if is_inside_run || !(access.may_be_stale)(write.value) {
                continue;
            }
            let splits_update = access.writes(write.value).is_some() && next.is_update;
            if !splits_update {
                positions.push(position);
            }
        }
        positions
    }

    /// Rule 3, for an older position. False too if that takes a look at over `limit` events.
    pub(crate) fn fits_total_order(
        &mut self,
        thread: usize,
        history: &WriteHistory,
        access: &Access<'_>,
        position: usize,
        limit: usize,
    ) -> bool {
        let event = self.event(thread, history, access, position);
        history
            .first_overwrite(position)
            .is_none_or(|first| self.events.allows(event, first, limit))
    }

    /// The event that `access` would be at `position`.
    fn event(
        &mut self,
        thread: usize,
        history: &WriteHistory,
        access: &Access<'_>,
        position: usize,
    ) -> Event {
        let source = &history.writes[position];
        let order = access.order_at(source.value);
        let view = entry(&mut self.views, thread);
        self.events.begin_segment(thread, Some(history.object), &view.clock);
        let mut clock = view.clock.clone();
        clock.set(thread, clock.get(thread) + 1);
        if acquires(order) && !matches!(access.effect, Effect::Store(_)) {
            clock.join(&source.released);
        }
        let writes = access.writes(source.value).is_some();
        let rank = if writes { history.rank_after(position) } else { source.rank };
        let kind = Kind::Access { variable: history.object, rank, writes };
        self.events.next(thread, kind, order == SeqCst, clock)
    }

    /// Makes the access at `position`.
    /// `is_c11` gives two rules of C11's: any later atomic write of the releasing thread continues a
    /// release sequence, and a plain access takes no part in synchronising, even beside a fence.
    pub(crate) fn access(
        &mut self,
        thread: usize,
        history: &mut WriteHistory,
        access: &Access<'_>,
        position: usize,
        is_c11: bool,
    ) -> Found {
        let event = self.event(thread, history, access, position);
        let view = &mut self.views[thread];
        view.clock.clone_from(&event.clock);
        let seen = Sighting { thread: thread as u32, time: view.clock.get(thread) };
        let index = self.events.push(event, history.first_overwrite(position));

        let (is_stale, rank) = (position < history.newest(), history.rank_after(position));
        let number = history.writes.len() as u32;
        let source = &mut history.writes[position];
        let reads = !matches!(access.effect, Effect::Store(_));
        let is_atomic = !(is_c11 && access.is_plain);
        if reads {
            if is_atomic {
                view.pending.join(&source.released);
            }
            if source.seen.iter().all(|it| it.thread != seen.thread) {
                source.seen.push(seen);
            }
        }
        let wrote = access.writes(source.value).map(|value| (number, value));
        let found = Found { value: source.value, source: source.number, is_stale, wrote };
        let Some((_, value)) = wrote else { return found };

        let mut released =
            if releases(access.order) { &view.clock } else { &view.released }.clone();
        if !is_atomic {
            released = VectorClock::default();
        } else if is_c11 {
            let earlier = entry(&mut history.released_by, thread);
            released.join(earlier);
            earlier.clone_from(&released);
        }
        if reads {
            released.join(&source.released);
        }
        let seen = SmallVec::from_slice(&[seen]);
        let write = Write {
            value,
            number,
            rank,
            is_update: reads,
            is_in_run: false,
            released,
            seen,
            event: index,
        };
        history.writes.insert(position + 1, write);
        let has_room_before = history.rank(position) + 1 < rank;
        if !has_room_before || history.rank_after(position + 1) == rank {
            self.spread_ranks(history);
        }
        found
    }

    /// Makes room after each of a variable's writes.
    fn spread_ranks(&mut self, history: &mut WriteHistory) {
        let new_rank = |old: Rank| {
            RANK_STEP * history.writes.partition_point(|write| write.rank < old) as Rank
        };
        for event in &mut self.events.all {
            if let Kind::Access { variable, rank, .. } = &mut event.kind
                && *variable == history.object
            {
                *rank = new_rank(*rank);
            }
        }
        for (position, write) in history.writes.iter_mut().enumerate() {
            write.rank = RANK_STEP * position as Rank;
        }
    }
}
