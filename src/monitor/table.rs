//! Monitors found by key, for objects that have no header.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use hashbrown::DefaultHashBuilder;

use super::cell::WordCell;
use super::fat::{Notify, Wakeup};
use super::stripe::Stripe;
use super::ticket::Ticket;
use super::word::Word;
use super::{
    EnterTicket, Header, LockState, MonitorId, NotOwner, WaitError, WaitOutcome, WaitTicket, bias,
    pace,
};
use crate::sys::{self, Deadline, Mutex};
use crate::thread::State;
use crate::thread::context::Context;
use crate::thread::record::Record;

/// Monitors found by key, for a runtime whose objects have no room for a [`Header`].
///
/// It has the header's lock calls, with a key first. An entry exists only while its lock is held,
/// queued for or waited on, so there is nothing to remove when an object dies. Entries never bias.
///
/// ```
/// use jmm::raw::{Context, MonitorTable};
///
/// let (table, cx) = (MonitorTable::<u64>::new(), Context::new());
/// table.enter(7, &cx);
/// assert!(table.is_held_by(7, &cx) && !table.is_held_by(8, &cx));
/// table.exit(7, &cx)?;
/// assert!(table.is_empty());
/// # Ok::<(), jmm::raw::NotOwner>(())
/// ```
pub struct MonitorTable<K> {
    /// A header is used only under its stripe's lock, and nothing blocks or wakes a thread there.
    stripes: Box<[CachePadded<Mutex<Stripe<K>>>]>,
    hasher: DefaultHashBuilder,
}

impl<K> MonitorTable<K> {
    /// An empty table.
    #[must_use]
    pub fn new() -> Self {
        Header::prepare();
        let stripes = (0..sys::stripes()).map(|_| CachePadded::new(Mutex::new(Stripe::new())));
        Self { stripes: stripes.collect(), hasher: DefaultHashBuilder::default() }
    }

    /// How many keys are held, queued for or waited on.
    #[must_use]
    pub fn len(&self) -> usize {
        self.stripes.iter().map(|stripe| stripe.lock().len()).sum()
    }

    /// Whether no key is.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<K: Hash + Eq + Clone> MonitorTable<K> {
    /// As [`Header::enter`].
    #[inline]
    #[doc(alias = "monitorenter")]
    pub fn enter(&self, key: K, cx: &Context) {
        if let Some(mut ticket) = self.take_or_queue(&key, cx.record()) {
            ticket.block(Deadline::NEVER);
        }
    }

    /// As [`Header::try_enter`].
    #[must_use = "the lock may not be held"]
    pub fn try_enter(&self, key: K, cx: &Context) -> bool {
        self.try_take(&key, cx.record())
    }

    /// As [`Header::begin_enter`]. Dropping the ticket cancels it, and needs no header.
    #[must_use = "if there is a ticket, the lock is not held yet"]
    pub fn begin_enter<'a>(&'a self, key: K, cx: &'a mut Context) -> Option<EnterTicket<'a>>
    where
        K: Send + Sync,
    {
        self.take_or_queue(&key, cx.record())
            .map(|ticket| EnterTicket::new(self.tidied(key, ticket)))
    }

    /// As [`Header::exit`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[inline]
    #[doc(alias = "monitorexit")]
    pub fn exit(&self, key: K, cx: &Context) -> Result<(), NotOwner> {
        let me = cx.record();
        let exited = self.shrinking(&key, |cell| {
            if Some(cell.read()) != held_once_by(me) {
                return cell.give_up(me);
            }
            cell.write(Word::FRESH);
            me.levels.add_alone(-1);
            Ok(Wakeup::default())
        });
        exited.ok_or(NotOwner)?.map(drop)
    }

    /// As [`Header::is_held_by`].
    #[must_use]
    #[doc(alias = "holdsLock")]
    pub fn is_held_by(&self, key: K, cx: &Context) -> bool {
        self.existing(&key, |cell| cell.is_held_by(cx.record())).unwrap_or(false)
    }

    /// As [`Header::wait`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock, or is interrupted and not notified.
    pub fn wait(
        &self,
        key: K,
        cx: &Context,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, WaitError> {
        let deadline = Deadline::after(timeout);
        let mut ticket = self.release_to_wait(&key, cx.record(), State::waiting_until(deadline))?;
        ticket.block(deadline);
        Ok(ticket.wait_outcome()?)
    }

    /// As [`Header::begin_wait`]. Dropping the ticket cancels it, and needs no header.
    ///
    /// # Errors
    /// If `cx` does not hold the lock, or has an interrupt pending. Then it keeps the lock.
    pub fn begin_wait<'a>(
        &'a self,
        key: K,
        cx: &'a mut Context,
    ) -> Result<WaitTicket<'a>, WaitError>
    where
        K: Send + Sync,
    {
        let ticket = self.release_to_wait(&key, cx.record(), State::Waiting)?;
        Ok(WaitTicket::new(self.tidied(key, ticket)))
    }

    /// As [`Header::notify`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    pub fn notify(&self, key: K, cx: &Context) -> Result<(), NotOwner> {
        self.existing(&key, |cell| cell.notify(cx.record(), Notify::One)).ok_or(NotOwner)?
    }

    /// As [`Header::notify_all`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[doc(alias = "notifyAll")]
    pub fn notify_all(&self, key: K, cx: &Context) -> Result<(), NotOwner> {
        self.existing(&key, |cell| cell.notify(cx.record(), Notify::All)).ok_or(NotOwner)?
    }

    /// As [`Header::state`].
    #[must_use]
    pub fn state(&self, key: K) -> LockState {
        self.existing(&key, WordCell::state).unwrap_or(LockState::Unlocked)
    }

    /// As [`Header::monitor_id`].
    #[must_use]
    pub fn monitor_id(&self, key: K) -> Option<MonitorId> {
        self.existing(&key, WordCell::monitor_id)?
    }

    #[inline]
    fn try_take(&self, key: &K, me: &Record) -> bool {
        self.entering(key, me, |cell| cell.try_take(me)).unwrap_or(true)
    }

    #[inline]
    fn take_or_queue(&self, key: &K, me: &'static Record) -> Option<Ticket<'static>> {
        if self.try_take(key, me) { None } else { self.contend(key, me) }
    }

    #[cold]
    fn contend(&self, key: &K, me: &'static Record) -> Option<Ticket<'static>> {
        if pace::spin(me, || self.try_take(key, me)) {
            return None;
        }
        self.entering(key, me, |cell| cell.take_or_queue(me))?
    }

    fn release_to_wait(
        &self,
        key: &K,
        me: &'static Record,
        state: State,
    ) -> Result<Ticket<'static>, WaitError> {
        let (ticket, _wakeup) =
            self.existing(key, |cell| cell.begin_wait(me, state)).ok_or(NotOwner)??;
        Ok(ticket)
    }

    fn tidied<'a>(&'a self, key: K, ticket: Ticket<'a>) -> Ticket<'a>
    where
        K: Send + Sync,
    {
        ticket.tidied_by(Box::new(move || {
            self.shrinking(&key, |cell| cell.deflate_if_idle());
        }))
    }

    #[inline]
    fn stripe(&self, key: &K) -> (&Mutex<Stripe<K>>, u64) {
        let hash = self.hasher.hash_one(key);
        // The table inside a stripe uses the lowest and the highest bits.
        (&self.stripes[(hash >> 40) as usize & (self.stripes.len() - 1)], hash)
    }

    fn existing<R>(&self, key: &K, use_lock: impl FnOnce(&WordCell) -> R) -> Option<R> {
        let (stripe, hash) = self.stripe(key);
        stripe.lock().find(hash, key).map(|cell| use_lock(cell))
    }

    /// Makes an entry that `me` holds and returns `None`, or runs `enter` on the one that is there.
    #[inline]
    fn entering<R>(&self, key: &K, me: &Record, enter: impl FnOnce(&WordCell) -> R) -> Option<R> {
        let (stripe, hash) = self.stripe(key);
        let mut stripe = stripe.lock();
        if let Some(cell) = stripe.find(hash, key) {
            return Some(enter(cell));
        }
        let cell = stripe.insert(hash, key.clone());
        let Some(word) = held_once_by(me) else { return Some(enter(cell)) };
        cell.write(word);
        me.levels.add_alone(1);
        None
    }

    /// As [`existing`](Self::existing), and removes the entry if that leaves it unlocked.
    #[inline]
    fn shrinking<R>(&self, key: &K, use_lock: impl FnOnce(&mut WordCell) -> R) -> Option<R> {
        let (stripe, hash) = self.stripe(key);
        let mut stripe = stripe.lock();
        let cell = stripe.find(hash, key)?;
        let result = use_lock(cell);
        if LockState::of(cell.read().lock()) == LockState::Unlocked {
            let removed = stripe.remove(hash, key);
            // A key's destructor may use the table.
            drop((stripe, removed));
        }
        Some(result)
    }
}

/// The word of a new entry. It is marked shared, so it has no gatekeeper.
#[inline]
fn held_once_by(me: &Record) -> Option<Word> {
    bias::thin_id(me).map(|id| bias::won(Word::FRESH, id))
}

impl<K> Default for MonitorTable<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K> fmt::Debug for MonitorTable<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MonitorTable").field("len", &self.len()).finish()
    }
}
