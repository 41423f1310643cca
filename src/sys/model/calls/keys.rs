//! The hooks for the keys of a table.

use super::Lock;
use crate::sys::model::hidden::Mutex;

/// Each key that has been used, with its lock. The table forgets a key that is unlocked, but the edge
/// from that exit to the next enter must last. A step-by-step model needs none.
pub(crate) struct Locks<K>(Option<Mutex<Vec<(K, Lock)>>>);

impl<K> Locks<K> {
    pub(crate) fn new() -> Self {
        Self(super::is_on().then(|| Mutex::new(Vec::new())))
    }

    pub(crate) fn get(&self, key: &K) -> Lock
    where
        K: Eq + Clone,
    {
        let Some(mut locks) = self.0.as_ref().map(Mutex::lock) else { return Lock::new() };
        let index: usize = locks.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
            locks.push((key.clone(), Lock::new()));
            locks.len() - 1
        });
        locks[index].1.share()
    }
}
