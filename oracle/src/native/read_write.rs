//! `RwLock`, as the two locks that it is in Java.

use std::time::Duration;

use jmm::sync::{Condition, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::Locks;
use super::typed::keep;
use crate::script::{Index, READ};
use crate::view::Answer;

/// One thread's guards.
pub struct ReadWrite<'a> {
    lock: &'a RwLock<()>,
    conditions: &'a [Condition],
    reads: Vec<RwLockReadGuard<'a, ()>>,
    writes: Vec<RwLockWriteGuard<'a, ()>>,
}

impl<'a> ReadWrite<'a> {
    pub fn new(lock: &'a RwLock<()>, conditions: &'a [Condition]) -> Self {
        Self { lock, conditions, reads: Vec::new(), writes: Vec::new() }
    }

    fn wait_set(
        &mut self,
        set: Index,
    ) -> Result<(&mut RwLockWriteGuard<'a, ()>, &Condition), Answer> {
        Ok((self.writes.last_mut().ok_or(Answer::NotOwner)?, &self.conditions[set]))
    }

    pub fn downgrade(&mut self) {
        self.reads.extend(self.writes.pop().map(RwLockWriteGuard::downgrade));
    }
}

impl Locks for ReadWrite<'_> {
    fn holds(&self, side: Index) -> bool {
        match side {
            READ => !self.reads.is_empty(),
            _ => !self.writes.is_empty(),
        }
    }

    fn enter(&mut self, side: Index) {
        match side {
            READ => self.reads.push(self.lock.read()),
            _ => self.writes.push(self.lock.write()),
        }
    }

    fn try_enter(&mut self, side: Index) -> bool {
        match side {
            READ => keep(&mut self.reads, self.lock.try_read()),
            _ => keep(&mut self.writes, self.lock.try_write()),
        }
    }

    fn enter_interruptibly(
        &mut self,
        side: Index,
        timeout: Option<Duration>,
    ) -> Result<bool, Answer> {
        Ok(match (side, timeout) {
            (READ, Some(timeout)) => keep(&mut self.reads, self.lock.try_read_for(timeout)?),
            (READ, None) => keep(&mut self.reads, Some(self.lock.read_interruptibly()?)),
            (_, Some(timeout)) => keep(&mut self.writes, self.lock.try_write_for(timeout)?),
            (_, None) => keep(&mut self.writes, Some(self.lock.write_interruptibly()?)),
        })
    }

    fn exit(&mut self, side: Index) -> Result<(), Answer> {
        match side {
            READ => self.reads.pop().map(drop),
            _ => self.writes.pop().map(drop),
        }
        .ok_or(Answer::NotOwner)
    }

    fn wait(&mut self, set: Index, timeout: Option<Duration>) -> Result<bool, Answer> {
        let (guard, condition) = self.wait_set(set)?;
        Ok(match timeout {
            Some(timeout) => !condition.wait_timeout(guard, timeout)?.timed_out(),
            None => condition.wait(guard).map(|()| true)?,
        })
    }

    fn wait_uninterruptibly(&mut self, set: Index) -> Result<(), Answer> {
        self.wait_set(set).map(|(guard, condition)| condition.wait_uninterruptibly(guard))
    }

    fn notify(&mut self, set: Index) -> Result<(), Answer> {
        self.wait_set(set).map(|(guard, condition)| condition.notify(guard))
    }

    fn notify_all(&mut self, set: Index) -> Result<(), Answer> {
        self.wait_set(set).map(|(guard, condition)| condition.notify_all(guard))
    }
}
