//! The entries of one stripe of a [`MonitorTable`](super::MonitorTable).

use hashbrown::HashTable;

use super::cell::WordCell;
use super::{Header, LockState};

/// A stripe seldom has more than one entry. That one shares a cache line with the stripe's lock.
pub(super) struct Stripe<K> {
    first: Option<Entry<K>>,
    /// Never empty.
    others: Option<Box<HashTable<Entry<K>>>>,
}

struct Entry<K> {
    /// Kept so that resizing runs none of the key's code, which could panic and lose held locks.
    hash: u64,
    key: K,
    header: Header,
}

impl<K: Eq> Entry<K> {
    #[inline]
    fn is(&self, hash: u64, key: &K) -> bool {
        self.hash == hash && self.key == *key
    }
}

impl<K> Stripe<K> {
    pub(super) fn new() -> Self {
        Self { first: None, others: None }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&K, &WordCell)> {
        let entries = self.first.iter().chain(self.others.iter().flat_map(|others| others.iter()));
        entries.map(|entry| (&entry.key, &entry.header.cell))
    }

    /// Whether one more entry would take more memory.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.first.is_some() && self.others.as_ref().is_none_or(|it| it.len() == it.capacity())
    }

    /// Removes the entries that only ended contexts held. Returns how many are left, and their keys.
    /// It leaves room for as many again, so sweeping whenever the stripe is full takes linear time.
    pub(super) fn sweep(&mut self) -> (usize, Vec<K>) {
        let is_idle = |entry: &mut Entry<K>| {
            entry.header.cell.release_if_ended();
            LockState::of(entry.header.cell.read().lock()) == LockState::Unlocked
        };
        let mut removed: Vec<Entry<K>> = self.first.take_if(is_idle).into_iter().collect();
        if let Some(others) = &mut self.others {
            removed.extend(others.extract_if(is_idle));
            others.shrink_to(4 * others.len(), |entry| entry.hash);
            others.reserve(others.len(), |entry| entry.hash);
        }
        self.others.take_if(|others| others.is_empty());
        (self.iter().count(), removed.into_iter().map(|entry| entry.key).collect())
    }
}

impl<K: Eq> Stripe<K> {
    #[inline]
    pub(super) fn find(&mut self, hash: u64, key: &K) -> Option<&mut WordCell> {
        let entry = match &mut self.first {
            Some(first) if first.is(hash, key) => first,
            _ => self.others.as_mut()?.find_mut(hash, |entry| entry.is(hash, key))?,
        };
        Some(&mut entry.header.cell)
    }

    /// Adds a key that is not there, with a fresh header.
    #[inline]
    pub(super) fn insert(&mut self, hash: u64, key: K) -> &mut WordCell {
        let entry = Entry { hash, key, header: Header::new() };
        let entry = if self.first.is_none() {
            self.first.insert(entry)
        } else {
            let others = self.others.get_or_insert_default();
            others.insert_unique(hash, entry, |entry| entry.hash).into_mut()
        };
        &mut entry.header.cell
    }

    #[inline]
    pub(super) fn remove(&mut self, hash: u64, key: &K) -> Option<K> {
        let first = self.first.take_if(|first| first.is(hash, key));
        first.or_else(|| self.remove_other(hash, key)).map(|entry| entry.key)
    }

    #[cold]
    fn remove_other(&mut self, hash: u64, key: &K) -> Option<Entry<K>> {
        let others = self.others.as_mut()?;
        let (entry, _) = others.find_entry(hash, |entry| entry.is(hash, key)).ok()?.remove();
        if others.is_empty() {
            self.others = None;
        } else if others.capacity() > 8 * others.len() {
            others.shrink_to(2 * others.len(), |entry| entry.hash);
        }
        Some(entry)
    }
}
