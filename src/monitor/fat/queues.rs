//! A fat monitor's entry queue and wait set: two lists over one slab, so that a ticket can leave
//! either in constant time and holds nothing but a key.

use crate::thread::Thread;
use crate::thread::record::RecordId;

/// A slab that has grown past this many nodes is given back when its monitor deflates.
const KEPT_NODES: usize = 4;

/// Names a node from [`Queues::push`] until [`Queues::remove`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) struct Key(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum List {
    Entry,
    Wait,
}

pub(super) struct Node {
    pub(super) thread: Thread,
    pub(super) id: RecordId,
    pub(super) list: List,
    /// When it joined, on a clock that each push advances.
    pub(super) joined: u64,
    pub(super) notified: bool,
    before: Option<Key>,
    after: Option<Key>,
}

#[derive(Clone, Copy, Default)]
struct Ends {
    first: Option<Key>,
    last: Option<Key>,
}

#[derive(Default)]
pub(super) struct Queues {
    nodes: Vec<Option<Node>>,
    unused: Vec<Key>,
    ends: [Ends; 2],
    clock: u64,
}

impl Queues {
    pub(super) fn len(&self) -> usize {
        self.nodes.len() - self.unused.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn now(&self) -> u64 {
        self.clock
    }

    pub(super) fn first(&self, list: List) -> Option<Key> {
        self.ends[list as usize].first
    }

    pub(super) fn get(&self, key: Key) -> &Node {
        self.nodes[key.0 as usize].as_ref().expect("a ticket's node lives as long as it")
    }

    pub(super) fn get_mut(&mut self, key: Key) -> &mut Node {
        self.nodes[key.0 as usize].as_mut().expect("a ticket's node lives as long as it")
    }

    /// Every node, in no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().flatten()
    }

    pub(super) fn push(&mut self, list: List, thread: Thread, id: RecordId) -> Key {
        let key = self.unused.pop().unwrap_or_else(|| {
            self.nodes.push(None);
            Key(u32::try_from(self.nodes.len() - 1)
                .expect("jmm: over 2^32 tickets for one monitor"))
        });
        self.nodes[key.0 as usize] = Some(Node {
            thread,
            id,
            list,
            joined: self.clock,
            notified: false,
            before: None,
            after: None,
        });
        self.clock += 1;
        self.link(key, list);
        key
    }

    /// Moves a node to the end of the entry queue.
    pub(super) fn move_to_entry(&mut self, key: Key) {
        self.unlink(key);
        self.link(key, List::Entry);
    }

    pub(super) fn remove(&mut self, key: Key) -> Node {
        self.unlink(key);
        self.unused.push(key);
        self.nodes[key.0 as usize].take().expect("it was just unlinked")
    }

    /// For empty queues: gives back the memory of a crowd.
    pub(super) fn shrink(&mut self) {
        if self.nodes.len() > KEPT_NODES {
            *self = Self::default();
        }
    }

    fn link(&mut self, key: Key, list: List) {
        let before = self.ends[list as usize].last.replace(key);
        match before {
            Some(before) => self.get_mut(before).after = Some(key),
            None => self.ends[list as usize].first = Some(key),
        }
        let node = self.get_mut(key);
        (node.list, node.before, node.after) = (list, before, None);
    }

    fn unlink(&mut self, key: Key) {
        let &Node { list, before, after, .. } = self.get(key);
        match before {
            Some(before) => self.get_mut(before).after = after,
            None => self.ends[list as usize].first = after,
        }
        match after {
            Some(after) => self.get_mut(after).before = before,
            None => self.ends[list as usize].last = before,
        }
    }
}
