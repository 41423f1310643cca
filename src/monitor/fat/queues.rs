//! A fat monitor's tickets: its wait sets, and its entry queue.
//!
//! Each list is a ring through one slab, so that a ticket can leave in constant time and holds
//! nothing but a key.

use slab::Slab;

use super::hand_off::Turn;
use crate::thread::Thread;

/// A slab that has grown past this many items is given back when its monitor deflates.
const KEPT_ITEMS: usize = 4;

/// Names a node from [`Queues::push`] until [`Queues::remove`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) struct Key(u32);

/// Names a wait set from its first waiter until it is empty. No later one in that monitor has the same.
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
}

/// A ticket is in a wait set, or else in the entry queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Waiting,
    /// It may not look at the lock until it is woken.
    Asleep,
    /// It will look at the lock without being woken. So will the two below.
    Awake,
    /// It has been woken with all who were notified, and has yet to look.
    Arriving,
    /// It did not take a reserved monitor in time, and has not looked since. It is in no list.
    Lapsed,
}

impl Status {
    pub(super) fn is_awake(self) -> bool {
        !matches!(self, Self::Waiting | Self::Asleep)
    }
}

pub(super) struct Node {
    pub(super) thread: Thread,
    /// The wait set that it is in, or was notified in.
    pub(super) set: Option<SetId>,
    pub(super) turn: Turn,
    /// Only [`Queues::change`] may write these two.
    pub(super) presence: Presence,
    pub(super) status: Status,
    /// When it joined its wait set or, later, the entry queue, on a clock that the queues keep.
    since: u64,
    before: Key,
    after: Key,
}

/// Never empty.
struct WaitSet {
    first: Option<Key>,
    made: u64,
    last_notify: u64,
}

#[derive(Default)]
pub(super) struct Queues {
    nodes: Slab<Node>,
    /// The first of each list in the entry queue.
    entry: [Option<Key>; Presence::LISTED.len()],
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
        let index = u32::try_from(self.nodes.vacant_key());
        let key = Key(index.expect("jmm: over 2^32 tickets for one monitor"));
        let status = if set.is_some() { Status::Waiting } else { Status::Asleep };
        let turn = Turn::default();
        let since = self.tick();
        self.nodes.insert(Node {
            thread,
            set,
            turn,
            presence,
            status,
            since,
            before: key,
            after: key,
        });
        self.link(key);
        key
    }

    pub(super) fn remove(&mut self, key: Key) -> Node {
        self.unlink(key);
        let node = self.nodes.remove(key.0 as usize);
        self.awake[node.presence as usize] -= u32::from(node.status.is_awake());
        node
    }

    /// Moves the node only if it now belongs in another list. No node goes back to a wait set.
    pub(super) fn change(&mut self, key: Key, presence: Presence, status: Status) {
        let Node { presence: old_presence, status: old_status, .. } = *self.get(key);
        self.awake[old_presence as usize] -= u32::from(old_status.is_awake());
        self.awake[presence as usize] += u32::from(status.is_awake());
        let moves = match (old_status, status) {
            (Status::Waiting, Status::Waiting) => false,
            (Status::Waiting | Status::Lapsed, _) | (_, Status::Lapsed) => true,
            _ => presence != old_presence,
        };
        if moves {
            self.unlink(key);
            if old_status == Status::Waiting {
                self.get_mut(key).since = self.tick();
            }
        }
        let node = self.get_mut(key);
        (node.presence, node.status) = (presence, status);
        if moves {
            self.link(key);
        }
    }

    pub(super) fn set_status(&mut self, key: Key, status: Status) {
        self.change(key, self.get(key).presence, status);
    }

    /// For empty queues: gives back the memory of a crowd.
    pub(super) fn shrink(&mut self) {
        if self.nodes.capacity() > KEPT_ITEMS {
            *self = Self { clock: self.clock, ..Self::default() };
        }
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
        self.entry[kind as usize]
    }

    pub(super) fn last_thread(&self) -> Option<Key> {
        Some(self.get(self.first(Presence::Thread)?).before)
    }

    /// The one ahead in the list of blocked threads.
    pub(super) fn thread_before(&self, key: Key) -> Option<Key> {
        (Some(key) != self.first(Presence::Thread)).then(|| self.get(key).before)
    }

    /// The last blocked thread, if a notification has put it there.
    pub(super) fn last_notified(&self) -> Option<Key> {
        self.last_thread().filter(|&last| self.get(last).set.is_some())
    }

    #[inline]
    pub(super) fn awake(&self, kind: Presence) -> u32 {
        self.awake[kind as usize]
    }

    /// The first of this kind, if all of them are asleep.
    #[inline]
    pub(super) fn first_if_all_asleep(&self, kind: Presence) -> Option<Key> {
        self.first(kind).filter(|_| self.awake(kind) == 0)
    }

    /// The oldest of those that are first in their lists.
    pub(super) fn oldest(&self) -> Option<Key> {
        self.entry.into_iter().flatten().min_by_key(|&key| self.get(key).since)
    }
}

/// The wait sets.
impl Queues {
    /// The oldest waiter, unless the set has emptied.
    pub(super) fn first_waiter(&self, id: SetId) -> Option<Key> {
        self.sets.get(id.index).filter(|set| set.made == id.made)?.first
    }

    /// `known` if that still has waiters, or else a new set, to which the caller must add one.
    pub(super) fn set_to_join(&mut self, known: Option<SetId>) -> SetId {
        if let Some(id) = known
            && self.first_waiter(id).is_some()
        {
            return id;
        }
        let made = self.tick();
        let index = self.sets.insert(WaitSet { first: None, made, last_notify: 0 });
        SetId { index, made }
    }

    /// Makes all who wait in the set now [`notifiable`](Self::notifiable).
    pub(super) fn note_notify(&mut self, id: SetId) {
        if self.first_waiter(id).is_some() {
            self.sets[id.index].last_notify = self.clock;
        }
    }

    /// The waiters that were in the set at its last notify, oldest first.
    pub(super) fn notifiable(&self, id: SetId) -> impl Iterator<Item = Key> {
        let first = self.first_waiter(id);
        let next = move |&key: &Key| Some(self.get(key).after).filter(|&it| Some(it) != first);
        std::iter::successors(first, next)
            .take_while(move |&key| self.get(key).since <= self.sets[id.index].last_notify)
    }
}

/// The rings.
impl Queues {
    /// Where the first of a node's list is kept, if it belongs in one.
    #[inline]
    fn head(&mut self, key: Key) -> Option<&mut Option<Key>> {
        match *self.get(key) {
            Node { status: Status::Waiting, set: Some(id), .. } => {
                Some(&mut self.sets[id.index].first)
            }
            Node { status: Status::Lapsed, .. } => None,
            Node { presence, .. } => self.entry.get_mut(presence as usize),
        }
    }

    /// Puts a node at the front if it is older than the first, and otherwise at the back. So a list
    /// may not be in order of age.
    fn link(&mut self, key: Key) {
        let Some(head) = self.head(key) else { return };
        let first = *head.get_or_insert(key);
        let last = if first == key { key } else { self.get(first).before };
        self.join(last, key);
        self.join(key, first);
        if self.get(key).since < self.get(first).since
            && let Some(head) = self.head(key)
        {
            *head = Some(key);
        }
    }

    fn unlink(&mut self, key: Key) {
        let Node { before, after, status, set, .. } = *self.get(key);
        let Some(head) = self.head(key) else { return };
        if *head == Some(key) {
            *head = (after != key).then_some(after);
        }
        self.join(before, after);
        let was_last_waiter = status == Status::Waiting && after == key;
        if was_last_waiter && let Some(id) = set {
            self.sets.remove(id.index);
        }
    }

    #[inline]
    fn join(&mut self, before: Key, after: Key) {
        self.get_mut(before).after = after;
        self.get_mut(after).before = before;
    }
}
