//! A monitor as the documentation describes it: one owner and two queues, with no representations.

use std::collections::VecDeque;

/// A language thread. No two ever have the same number.
pub(super) type Id = u64;

/// How a thread tries for a lock, which decides whether a hand-off to another can keep it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Try {
    /// A call that returns at once, and asks for no wake-up.
    Once,
    Poll,
    Block,
}

/// Where a thread with a ticket stands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) thread: Id,
    /// The levels that it will hold.
    depth: u32,
    /// When it came, on the monitor's clock.
    came: u32,
    pub(super) notified: Option<u32>,
    /// Its last try was a poll, so it counts on being woken.
    is_task: bool,
    has_tried: bool,
}

#[derive(Debug, Default)]
pub(super) struct Reference {
    /// With its depth.
    pub(super) owner: Option<(Id, u32)>,
    pub(super) entry: VecDeque<Place>,
    pub(super) waiting: VecDeque<Place>,
    /// The object has died, so a ticket that is served holds nothing.
    dead: bool,
    clock: u32,
    last_notify: u32,
}

impl Reference {
    pub(super) fn is_held_by(&self, thread: Id) -> bool {
        self.owner.is_some_and(|(owner, _)| owner == thread)
    }

    pub(super) fn has_tickets(&self) -> bool {
        !self.entry.is_empty() || !self.waiting.is_empty()
    }

    pub(super) fn is_waiting(&self, thread: Id) -> bool {
        self.waiting.iter().any(|place| place.thread == thread)
    }

    /// If the lock is free, the tasks in its entry queue. Unless there is none, one must be awake.
    pub(super) fn tasks_behind_free_lock(&self) -> Vec<Id> {
        let tasks = self.entry.iter().filter(|place| place.is_task && self.owner.is_none());
        tasks.map(|place| place.thread).collect()
    }

    /// Whether `thread` gets the lock if it tries now. `None` if it may be reserved for another
    /// ticket, which must have tried before. A thread that blocks outlasts any such reservation.
    pub(super) fn admits(&self, thread: Id, how: Try, hands_off: bool) -> Option<bool> {
        let keeps_out = |heir: &Place| {
            heir.thread != thread && hands_off && heir.has_tried && how != Try::Block
        };
        match self.owner {
            _ if self.is_waiting(thread) => Some(false),
            Some((owner, _)) => Some(owner == thread),
            None => (!self.entry.iter().any(keeps_out)).then_some(true),
        }
    }

    /// `thread`'s ticket has tried for the lock, and is still pending.
    pub(super) fn refuse(&mut self, thread: Id, how: Try) {
        let mut places = self.entry.iter_mut().chain(&mut self.waiting);
        let place = places.find(|place| place.thread == thread).expect("a ticket has a place");
        (place.is_task, place.has_tried) = (how == Try::Poll, true);
    }

    pub(super) fn enter(&mut self, thread: Id) {
        self.owner = Some((thread, self.owner.map_or(1, |(_, depth)| depth + 1)));
    }

    pub(super) fn exit(&mut self) {
        self.owner = self.owner.and_then(|(owner, depth)| (depth > 1).then(|| (owner, depth - 1)));
    }

    pub(super) fn queue(&mut self, thread: Id) {
        let place = self.place(thread, 1);
        self.entry.push_back(place);
    }

    pub(super) fn wait(&mut self) {
        let (thread, depth) = self.owner.take().expect("only the owner waits");
        let place = self.place(thread, depth);
        self.waiting.push_back(place);
    }

    pub(super) fn notify(&mut self, all: bool) {
        self.last_notify = self.clock;
        for _ in 0..if all { self.waiting.len() } else { 1 } {
            self.wake_oldest(self.clock);
        }
    }

    /// A timeout or an interrupt takes `thread` out of the wait set, if it is still there.
    pub(super) fn stop_waiting(&mut self, thread: Id) {
        self.entry.extend(take(&mut self.waiting, thread));
    }

    /// Gives the lock to `thread`'s ticket, and returns whether that was notified.
    pub(super) fn serve(&mut self, thread: Id) -> bool {
        let place = take(&mut self.entry, thread).expect("only a queued thread is served");
        self.owner = (!self.dead).then_some((thread, place.depth));
        place.notified.is_some()
    }

    /// Takes `thread`'s ticket out. Its notification must go to a thread that was waiting when it
    /// was sent, and may go to one that a later one passed over. `was_woken` tells which happened.
    pub(super) fn leave(&mut self, thread: Id, was_woken: impl Fn(Id) -> bool) {
        let place = take(&mut self.entry, thread).or_else(|| take(&mut self.waiting, thread));
        if let Some(sent) = place.expect("a ticket has a place").notified
            && let Some(next) = self.waiting.front()
            && (next.came < sent || (next.came < self.last_notify && was_woken(next.thread)))
        {
            self.wake_oldest(sent);
        }
    }

    pub(super) fn die(&mut self) {
        (self.dead, self.owner) = (true, None);
    }

    fn place(&mut self, thread: Id, depth: u32) -> Place {
        self.clock += 1;
        Place {
            thread,
            depth,
            came: self.clock - 1,
            notified: None,
            is_task: false,
            has_tried: false,
        }
    }

    fn wake_oldest(&mut self, sent: u32) {
        let oldest = self.waiting.pop_front();
        self.entry.extend(oldest.map(|place| Place { notified: Some(sent), ..place }));
    }
}

fn take(queue: &mut VecDeque<Place>, thread: Id) -> Option<Place> {
    queue.remove(queue.iter().position(|place| place.thread == thread)?)
}
