//! A fat monitor's tickets: its wait set, and those that are asleep in its entry queue.
//!
//! The lists run through one slab, so that a ticket can leave in constant time and holds nothing
//! but a key.

use slab::Slab;

use crate::thread::Thread;

/// A slab that has grown past this many nodes is given back when its monitor deflates.
const KEPT_NODES: usize = 4;

/// Names a node from [`Queues::push`] until [`Queues::remove`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) struct Key(u32);

/// Where the holder of a ticket is, which decides what a wake-up is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) enum Presence {
    /// Inside a blocking call on the ticket. Once woken, it is sure to look at the lock.
    Thread,
    /// A task that has polled the ticket. Once woken, it looks whenever its executor gets to it.
    Task,
    /// In its own code, where it may stay for any time. It looks at the lock when it comes back,
    /// so nobody wakes it, and nobody counts on it.
    Away,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// In the wait set.
    Waiting,
    /// In the entry queue, and will not look at the lock until it is woken. Never so when away.
    Asleep,
    /// In the entry queue, and will look at the lock without being woken.
    Awake,
}

/// The lists. A node that is awake is in none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    Wait,
    SleepingThreads,
    SleepingTasks,
}

impl List {
    pub(super) const SLEEPING: [Self; 2] = [Self::SleepingThreads, Self::SleepingTasks];

    /// The list where a node with this presence sleeps.
    fn of(presence: Presence) -> Option<Self> {
        match presence {
            Presence::Thread => Some(Self::SleepingThreads),
            Presence::Task => Some(Self::SleepingTasks),
            Presence::Away => None,
        }
    }
}

pub(super) struct Node {
    pub(super) thread: Thread,
    /// When it was made, on a clock that the queues keep.
    pub(super) joined: u64,
    /// When it joined the entry queue.
    queued: u64,
    pub(super) notified: bool,
    /// How many of its reservations have lapsed, by the [`Presence`] of whoever ended them.
    pub(super) lapses: [u8; 3],
    presence: Presence,
    place: Place,
    before: Option<Key>,
    after: Option<Key>,
}

impl Node {
    pub(super) fn presence(&self) -> Presence {
        self.presence
    }

    pub(super) fn place(&self) -> Place {
        self.place
    }

    fn list(&self) -> Option<List> {
        match self.place {
            Place::Waiting => Some(List::Wait),
            Place::Asleep => List::of(self.presence),
            Place::Awake => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Ends {
    first: Option<Key>,
    last: Option<Key>,
    /// How many nodes are awake that would otherwise sleep in this list.
    awake: u32,
}

#[derive(Default)]
pub(super) struct Queues {
    nodes: Slab<Node>,
    lists: [Ends; 3],
    clock: u64,
}

impl Queues {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub(super) fn now(&self) -> u64 {
        self.clock
    }

    pub(super) fn first(&self, list: List) -> Option<Key> {
        self.lists[list as usize].first
    }

    /// Whether some node sleeps in `list`, and none of its kind is awake.
    pub(super) fn are_all_asleep(&self, list: List) -> bool {
        self.first(list).is_some() && self.lists[list as usize].awake == 0
    }

    /// Whether `one` joined the entry queue before `other`.
    pub(super) fn is_older(&self, one: Key, other: Key) -> bool {
        self.get(one).queued < self.get(other).queued
    }

    /// Whether the first sleeper of its own kind, if any, is no older. A thread ignores tasks, which
    /// may be stalled, and a ticket that is away counts as a thread.
    pub(super) fn is_senior(&self, key: Key) -> bool {
        let list = List::of(self.get(key).presence).unwrap_or(List::SleepingThreads);
        self.first(list).is_none_or(|head| !self.is_older(head, key))
    }

    pub(super) fn oldest_sleeper(&self) -> Option<Key> {
        let heads = List::SLEEPING.into_iter().filter_map(|list| self.first(list));
        heads.min_by_key(|&head| self.get(head).queued)
    }

    pub(super) fn get(&self, key: Key) -> &Node {
        &self.nodes[key.0 as usize]
    }

    pub(super) fn get_mut(&mut self, key: Key) -> &mut Node {
        &mut self.nodes[key.0 as usize]
    }

    /// Every node, in no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().map(|(_, node)| node)
    }

    pub(super) fn keys_of(&self, is_wanted: impl Fn(&Thread) -> bool) -> Vec<Key> {
        let wanted = self.nodes.iter().filter(|(_, node)| is_wanted(&node.thread));
        wanted.map(|(index, _)| Key(index as u32)).collect()
    }

    /// The place in the wait set of the seat with this id.
    pub(super) fn waiting_key_of(&self, id: u64) -> Option<Key> {
        std::iter::successors(self.first(List::Wait), |&key| self.get(key).after)
            .find(|&key| self.get(key).thread.seat_id() == id)
    }

    pub(super) fn push(&mut self, thread: Thread, presence: Presence, place: Place) -> Key {
        let (joined, queued) = (self.clock, self.clock);
        self.clock += 1;
        let (notified, lapses, before, after) = Default::default();
        let node =
            Node { thread, joined, queued, notified, lapses, presence, place, before, after };
        let index = u32::try_from(self.nodes.insert(node));
        let key = Key(index.expect("jmm: over 2^32 tickets for one monitor"));
        self.link(key);
        key
    }

    /// Moves a node. One that goes back to sleep is put first if it is older than the first sleeper,
    /// and otherwise last.
    pub(super) fn set(&mut self, key: Key, presence: Presence, place: Place) {
        self.unlink(key);
        let node = &mut self.nodes[key.0 as usize];
        if node.place == Place::Waiting {
            node.queued = self.clock;
            self.clock += 1;
        }
        (node.presence, node.place) = (presence, place);
        self.link(key);
    }

    pub(super) fn remove(&mut self, key: Key) -> Node {
        self.unlink(key);
        self.nodes.remove(key.0 as usize)
    }

    /// For a node in the wait set, which keeps its place there.
    pub(super) fn set_waiting_presence(&mut self, key: Key, presence: Presence) {
        self.get_mut(key).presence = presence;
    }

    /// For empty queues: gives back the memory of a crowd.
    pub(super) fn shrink(&mut self) {
        if self.nodes.capacity() > KEPT_NODES {
            *self = Self::default();
        }
    }

    fn link(&mut self, key: Key) {
        let node = self.get_mut(key);
        if (node.presence, node.place) == (Presence::Away, Place::Asleep) {
            node.place = Place::Awake;
        }
        let (Some(list), queued) = (node.list(), node.queued) else {
            return self.count_awake(key, 1);
        };
        let Ends { first, last, .. } = self.lists[list as usize];
        let is_oldest = first.is_some_and(|first| queued < self.get(first).queued);
        let (before, after) = if is_oldest { (None, first) } else { (last, None) };
        self.join(list, before, Some(key));
        self.join(list, Some(key), after);
    }

    fn unlink(&mut self, key: Key) {
        let node = self.get(key);
        match node.list() {
            Some(list) => self.join(list, node.before, node.after),
            None => self.count_awake(key, -1),
        }
    }

    /// Makes two nodes neighbours. `None` is an end of the list.
    fn join(&mut self, list: List, before: Option<Key>, after: Option<Key>) {
        match before {
            Some(before) => self.get_mut(before).after = after,
            None => self.lists[list as usize].first = after,
        }
        match after {
            Some(after) => self.get_mut(after).before = before,
            None => self.lists[list as usize].last = before,
        }
    }

    fn count_awake(&mut self, key: Key, change: i32) {
        if let Some(list) = List::of(self.get(key).presence) {
            let awake = &mut self.lists[list as usize].awake;
            *awake = awake.wrapping_add_signed(change);
        }
    }
}
