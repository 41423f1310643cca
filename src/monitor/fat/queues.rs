//! A fat monitor's tickets: its wait sets, and its entry queue.
//!
//! The lists run through one slab, so that a ticket can leave in constant time and holds nothing
//! but a key.

use slab::Slab;

use super::stopwatch::Stopwatch;
use crate::sys;
use crate::thread::Thread;

/// A slab that has grown past this many items is given back when its monitor deflates.
const KEPT_ITEMS: usize = 4;

/// How many of the latest threads in the entry queue a heuristic looks at.
const LATEST: usize = 8;

/// Names a node from [`Queues::push`] until [`Queues::remove`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) struct Key(u32);

/// Names a wait set from its first waiter until it is empty. No later one in that slot has the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) struct SetId {
    pub(super) index: usize,
    made: u64,
}

/// Where the holder of a ticket is, which decides what a wake-up is worth. The entry queue has a list
/// for each but the last, so that no kind depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) enum Presence {
    /// Inside a blocking call on the ticket. Once woken, it is sure to look at the lock.
    Thread,
    /// A task that has polled the ticket. Once woken, it looks whenever its executor gets to it.
    Task,
    /// It has tried the ticket, and will try it again when it sees fit.
    Poller,
    /// In its own code, where it may stay for any time. Nobody wakes it, or counts on it.
    Away,
}

impl Presence {
    pub(super) const LISTED: [Self; 3] = [Self::Thread, Self::Task, Self::Poller];

    /// For the holder of a ticket: the core that it will probably wake on.
    pub(super) fn core(self) -> Option<u16> {
        (self == Self::Thread).then(sys::current_core).flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// In a wait set.
    Waiting,
    /// In the entry queue, and may not look at the lock until it is woken.
    Asleep,
    /// In the entry queue, and will look at the lock without being woken.
    Awake,
}

pub(super) struct Node {
    pub(super) thread: Thread,
    /// When it joined its wait set or, later, the entry queue, on a clock that the queues keep.
    pub(super) since: u64,
    /// The wait set that it is in, or was notified in.
    pub(super) set: Option<SetId>,
    /// Set once it is the oldest in the entry queue: the queues' clock then, and for how long others have passed it.
    pub(super) turn: Option<(u64, Stopwatch)>,
    /// It is woken when its notifier releases the monitor, even if it is not next in line.
    pub(super) is_urgent: bool,
    /// Where it last ran, if it is a blocked thread and the system tells.
    pub(super) core: Option<u16>,
    /// How often the time for which the monitor stays reserved for it has doubled: see `hand_off.rs`.
    pub(super) doublings: u8,
    /// It did not take a reserved monitor in time, and has not looked at the lock since. It is awake, and in no list.
    has_lapsed: bool,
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

    /// The node ahead of it in its list.
    pub(super) fn before(&self) -> Option<Key> {
        self.before
    }
}

#[derive(Clone, Copy, Default)]
struct Ends {
    first: Option<Key>,
    last: Option<Key>,
}

/// Never empty.
struct WaitSet {
    ends: Ends,
    made: u64,
    last_notify: u64,
}

#[derive(Default)]
pub(super) struct Queues {
    nodes: Slab<Node>,
    entry: [Ends; Presence::LISTED.len()],
    /// For each [`Presence`], how many in the entry queue are awake.
    awake: [u32; 4],
    sets: Slab<WaitSet>,
    clock: u64,
}

/// The nodes.
impl Queues {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    #[inline]
    pub(super) fn get(&self, key: Key) -> &Node {
        &self.nodes[key.0 as usize]
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: Key) -> &mut Node {
        &mut self.nodes[key.0 as usize]
    }

    /// For a key whose node may have been removed, and so may name another.
    pub(super) fn find(&self, key: Key) -> Option<&Node> {
        self.nodes.get(key.0 as usize)
    }

    /// Every node, in no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, &Node)> {
        self.nodes.iter().map(|(index, node)| (Key(index as u32), node))
    }

    /// Adds a node that is asleep in the entry queue, or that waits in `set`.
    pub(super) fn push(&mut self, thread: Thread, presence: Presence, set: Option<SetId>) -> Key {
        let place = if set.is_some() { Place::Waiting } else { Place::Asleep };
        let node = Node {
            thread,
            since: self.tick(),
            set,
            turn: None,
            is_urgent: false,
            core: presence.core(),
            doublings: 0,
            has_lapsed: false,
            presence,
            place,
            before: None,
            after: None,
        };
        let index = u32::try_from(self.nodes.insert(node));
        let key = Key(index.expect("jmm: over 2^32 tickets for one monitor"));
        self.link(key);
        key
    }

    pub(super) fn remove(&mut self, key: Key) -> Node {
        self.unlink(key);
        self.nodes.remove(key.0 as usize)
    }

    /// A node in a wait set keeps its place there. Any other whose presence changes is awake, and moves to its new list.
    pub(super) fn set_presence(&mut self, key: Key, presence: Presence) {
        let node = self.get_mut(key);
        if node.place == Place::Waiting {
            node.presence = presence;
        } else if node.presence != presence {
            self.unlink(key);
            let node = self.get_mut(key);
            (node.presence, node.place) = (presence, Place::Awake);
            self.link(key);
        }
    }

    /// For a node in the entry queue. Returns what it was.
    #[inline]
    pub(super) fn set_lapsed(&mut self, key: Key, has_lapsed: bool) -> bool {
        if self.get(key).has_lapsed == has_lapsed {
            return has_lapsed;
        }
        self.unlink(key);
        self.get_mut(key).has_lapsed = has_lapsed;
        self.link(key);
        !has_lapsed
    }

    /// For `Asleep` or `Awake`. A node in a wait set joins the entry queue.
    pub(super) fn set_place(&mut self, key: Key, place: Place) {
        if self.get(key).place != Place::Waiting {
            self.count_if_awake(key, -1);
            self.get_mut(key).place = place;
            self.count_if_awake(key, 1);
            return;
        }
        self.unlink(key);
        let since = self.tick();
        let node = self.get_mut(key);
        (node.since, node.place) = (since, place);
        self.link(key);
    }

    /// For empty queues: gives back the memory of a crowd.
    pub(super) fn shrink(&mut self) {
        if self.nodes.capacity() > KEPT_ITEMS {
            *self = Self { clock: self.clock, ..Self::default() };
        }
    }

    pub(super) fn now(&self) -> u64 {
        self.clock
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}

/// The entry queue.
impl Queues {
    #[inline]
    pub(super) fn first(&self, kind: Presence) -> Option<Key> {
        self.entry[kind as usize].first
    }

    pub(super) fn last(&self, kind: Presence) -> Option<Key> {
        self.entry[kind as usize].last
    }

    /// The latest of the last few blocked threads that is wanted.
    pub(super) fn latest_thread(&self, is_wanted: impl Fn(&Node) -> bool) -> Option<Key> {
        let latest =
            std::iter::successors(self.last(Presence::Thread), |&key| self.get(key).before);
        latest.take(LATEST).find(|&key| is_wanted(self.get(key)))
    }

    /// The same, of those that a notification has put there.
    pub(super) fn latest_notified(&self) -> Option<Key> {
        self.latest_thread(|node| node.set.is_some())
    }

    #[inline]
    pub(super) fn has_awake(&self, kind: Presence) -> bool {
        self.awake[kind as usize] != 0
    }

    /// The first of this kind, if all of them are asleep.
    #[inline]
    pub(super) fn first_if_all_asleep(&self, kind: Presence) -> Option<Key> {
        self.first(kind).filter(|_| !self.has_awake(kind))
    }

    /// The oldest of those that are first in their lists.
    pub(super) fn oldest(&self) -> Option<Key> {
        self.entry.iter().filter_map(|ends| ends.first).min_by_key(|&key| self.get(key).since)
    }
}

/// The wait sets.
impl Queues {
    pub(super) fn has(&self, id: SetId) -> bool {
        self.sets.get(id.index).is_some_and(|set| set.made == id.made)
    }

    /// `known` if that still has waiters, or else a new set, to which the caller must add one.
    pub(super) fn set_to_join(&mut self, known: Option<SetId>) -> SetId {
        known.filter(|&id| self.has(id)).unwrap_or_else(|| {
            let made = self.tick();
            let set = WaitSet { ends: Ends::default(), made, last_notify: 0 };
            SetId { index: self.sets.insert(set), made }
        })
    }

    /// Makes all who wait in the set now [`notifiable`](Self::notifiable).
    pub(super) fn note_notify(&mut self, id: SetId) {
        if self.has(id) {
            self.sets[id.index].last_notify = self.clock;
        }
    }

    /// The waiters that were in the set at its last notify, oldest first.
    pub(super) fn notifiable(&self, id: SetId) -> impl Iterator<Item = Key> {
        let set = self.has(id).then(|| &self.sets[id.index]);
        let (first, last_notify) = set.map_or((None, 0), |set| (set.ends.first, set.last_notify));
        std::iter::successors(first, |&key| self.get(key).after)
            .take_while(move |&key| self.get(key).since <= last_notify)
    }
}

/// The links.
impl Queues {
    /// The list that a node belongs in.
    #[inline]
    fn ends(&mut self, key: Key) -> Option<&mut Ends> {
        match *self.get(key) {
            Node { place: Place::Waiting, set: Some(id), .. } => {
                Some(&mut self.sets[id.index].ends)
            }
            Node { has_lapsed: true, .. } => None,
            Node { presence, .. } => self.entry.get_mut(presence as usize),
        }
    }

    /// Puts a node at the front if it is older than the first, and otherwise at the back. So a list may not be in order of age.
    fn link(&mut self, key: Key) {
        self.count_if_awake(key, 1);
        let Some(&mut Ends { first, last }) = self.ends(key) else { return };
        let is_oldest = first.is_some_and(|it| self.get(key).since < self.get(it).since);
        let (before, after) = if is_oldest { (None, first) } else { (last, None) };
        self.join(key, before, Some(key));
        self.join(key, Some(key), after);
    }

    fn unlink(&mut self, key: Key) {
        self.count_if_awake(key, -1);
        let Node { before, after, place, set, .. } = *self.get(key);
        match set.filter(|_| place == Place::Waiting) {
            Some(id) if (before, after) == (None, None) => _ = self.sets.remove(id.index),
            None if self.ends(key).is_none() => {}
            _ => self.join(key, before, after),
        }
    }

    #[inline]
    fn count_if_awake(&mut self, key: Key, change: i32) {
        if let Node { place: Place::Awake, presence, .. } = *self.get(key) {
            let awake = &mut self.awake[presence as usize];
            *awake = awake.wrapping_add_signed(change);
        }
    }

    /// Makes two nodes neighbours in the list of `member`. `None` is an end of it.
    #[inline]
    fn join(&mut self, member: Key, before: Option<Key>, after: Option<Key>) {
        match before {
            Some(before) => self.get_mut(before).after = after,
            None => {
                if let Some(ends) = self.ends(member) {
                    ends.first = after;
                }
            }
        }
        match after {
            Some(after) => self.get_mut(after).before = before,
            None => {
                if let Some(ends) = self.ends(member) {
                    ends.last = before;
                }
            }
        }
    }
}
