//! The hooks for the keys of a table.

use super::Lock;
use super::frame::hooked;
use super::hidden::Mutex;

/// Each key that has been used, with its lock. The table forgets a key that is unlocked, but the edge
/// from that exit to the next enter must last. A step-by-step model needs none.
pub struct Locks<K>(Option<Mutex<Vec<(K, Lock)>>>);

impl<K> Locks<K> {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        Self(hooked().map(|_| Mutex::new(Vec::new())))
    }

    pub fn get(&self, key: &K) -> Lock
    where
        K: Eq + Clone,
    {
        let Some(locks) = &self.0 else { return Lock::new() };
        let mut locks = locks.lock();
        if let Some((_, lock)) = locks.iter().find(|(known, _)| known == key) {
            return lock.share();
        }
        locks.push((key.clone(), Lock::new()));
        let (_, lock) = &locks[locks.len() - 1];
        lock.share()
    }
}
