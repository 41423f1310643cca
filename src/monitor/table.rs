//! Monitors found by key, for objects that have no header.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use hashbrown::DefaultHashBuilder;

use super::cell::WordCell;
use super::fat::{Notify, Presence, Wakeup};
use super::generic::{Lock, Sealed};
use super::site::Site;
use super::stripe::Stripe;
use super::ticket::Ticket;
use super::word::{Undo, Word};
use super::{Header, LockState, MonitorId, NotOwner, WaitError, WaitOutcome, bias};
use crate::sys::{self, Deadline, StripeGuard, StripeLock, Stripes};
use crate::thread::Thread;
use crate::thread::context::Context;
use crate::thread::record::Record;

/// Monitors found by key, for a runtime whose objects have no room for a [`Header`].
///
/// It has the header's main lock calls, with a key first, and [`at`](Self::at) gives all of them.
/// An entry exists only while its lock is held, queued for or waited on, so there is nothing to
/// remove when an object dies. Entries never bias.
///
/// The entries of a context that ends with locks held are free at once. They go, with their keys,
/// when they are next used, when the table needs their room, or at [`len`](Self::len).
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
    /// A header is used only under its stripe's lock, and nothing blocks or runs a waker there.
    stripes: Stripes<Stripe<K>>,
    hasher: DefaultHashBuilder,
    hooks: sys::hooks::Locks<K>,
}

impl<K> MonitorTable<K> {
    /// An empty table.
    #[must_use]
    pub fn new() -> Self {
        Header::prepare();
        let stripes = (0..sys::stripes()).map(|_| CachePadded::new(StripeLock::new(Stripe::new())));
        Self {
            stripes: stripes.collect(),
            hasher: DefaultHashBuilder::default(),
            hooks: sys::hooks::Locks::new(),
        }
    }

    /// How many keys are held, queued for or waited on.
    #[must_use]
    pub fn len(&self) -> usize {
        let _call = crate::sys::hooks::observe();
        let len = |stripe: &StripeLock<Stripe<K>>| {
            let mut stripe = stripe.lock();
            let (len, removed) = stripe.sweep();
            // A key's destructor may use the table.
            drop((stripe, removed));
            len
        };
        self.stripes.iter().map(|stripe| len(stripe)).sum()
    }

    /// Whether no key is.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys whose monitors are fat.
    pub(crate) fn fat_monitors(&self) -> Vec<(K, MonitorId)>
    where
        K: Clone,
    {
        let mut found = Vec::new();
        for stripe in self.stripes.iter() {
            for (key, cell) in stripe.lock().iter() {
                if let Some(id) = cell.fat_monitor_id() {
                    found.push((key.clone(), id));
                }
            }
        }
        found
    }
}

#[allow(clippy::missing_errors_doc, reason = "the header's calls list them")]
impl<K: Hash + Eq + Clone> MonitorTable<K> {
    /// The monitor of `key`, as a [`Lock`]. Dropping one of its tickets is as good as cancelling it.
    #[inline]
    pub fn at(&self, key: K) -> TableLock<'_, K> {
        let hash = self.hasher.hash_one(&key);
        // The table inside a stripe uses the lowest and the highest bits.
        let stripe = &self.stripes[(hash >> 40) as usize & (self.stripes.len() - 1)];
        TableLock { stripe, hash, hooks: self.hooks.get(&key), key }
    }

    /// As [`Header::enter`].
    #[inline]
    #[doc(alias = "monitorenter")]
    #[track_caller]
    pub fn enter(&self, key: K, cx: &Context) {
        crate::sys::note_caller();
        cx.with_record(|me| _ = Site::enter(&self.at(key), me));
    }

    /// As [`Header::try_enter`].
    #[must_use = "the lock may not be held"]
    #[track_caller]
    pub fn try_enter(&self, key: K, cx: &Context) -> bool {
        crate::sys::note_caller();
        cx.with_record(|me| Site::try_enter(&self.at(key), me).is_some())
    }

    /// As [`Header::exit`].
    #[inline]
    #[doc(alias = "monitorexit")]
    #[track_caller]
    pub fn exit(&self, key: K, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| Site::exit(&self.at(key), me))
    }

    /// As [`Header::is_held_by`].
    #[must_use]
    #[doc(alias = "holdsLock")]
    pub fn is_held_by(&self, key: K, cx: &Context) -> bool {
        cx.with_record(|me| Site::is_held_by(&self.at(key), me))
    }

    /// As [`Header::wait`].
    #[track_caller]
    pub fn wait(
        &self,
        key: K,
        cx: &Context,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, WaitError> {
        crate::sys::note_caller();
        cx.with_record(|me| Site::wait(&self.at(key), me, Deadline::after(timeout), true, None))
    }

    /// As [`Header::notify`].
    #[track_caller]
    pub fn notify(&self, key: K, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| Site::notify(&self.at(key), me, Notify::One, None)).map(drop)
    }

    /// As [`Header::notify_all`].
    #[doc(alias = "notifyAll")]
    #[track_caller]
    pub fn notify_all(&self, key: K, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| Site::notify(&self.at(key), me, Notify::All, None)).map(drop)
    }
}

/// One key of a [`MonitorTable`], to use as a [`Lock`], whose docs have an example.
#[derive(Clone)]
pub struct TableLock<'table, K> {
    stripe: &'table StripeLock<Stripe<K>>,
    hash: u64,
    key: K,
    hooks: sys::hooks::Lock,
}

impl<K: Eq + Clone> TableLock<'_, K> {
    /// Makes an entry that `me` holds and returns `None`, or runs `enter` on the one that is there.
    #[inline]
    fn entering<R>(&self, me: &Record, enter: impl FnOnce(&WordCell) -> R) -> Option<R> {
        let mut stripe = self.stripe.lock();
        if stripe.is_full() && stripe.find(self.hash, &self.key).is_none() {
            stripe = self.make_room(stripe);
        }
        if let Some(cell) = stripe.find(self.hash, &self.key) {
            return Some(enter(cell));
        }
        let cell = stripe.insert(self.hash, self.key.clone());
        let Some(word) = bias::new_table_entry(me) else { return Some(enter(cell)) };
        cell.write(word);
        me.levels.entered_uncounted();
        None
    }

    #[cold]
    fn make_room<'a>(
        &'a self,
        mut stripe: StripeGuard<'a, Stripe<K>>,
    ) -> StripeGuard<'a, Stripe<K>> {
        let (_, removed) = stripe.sweep();
        if removed.is_empty() {
            return stripe;
        }
        // A key's destructor may use the table.
        drop((stripe, removed));
        self.stripe.lock()
    }

    /// Runs `use_word` on the entry if there is one, and removes it if that leaves it unlocked.
    #[inline]
    fn leaving<R>(&self, use_word: impl FnOnce(&mut WordCell) -> R) -> Option<R> {
        let mut stripe = self.stripe.lock();
        let cell = stripe.find(self.hash, &self.key)?;
        let result = use_word(cell);
        if LockState::of(cell.read().lock()) == LockState::Unlocked {
            let removed = stripe.remove(self.hash, &self.key);
            // A key's destructor may use the table.
            drop((stripe, removed));
        }
        Some(result)
    }
}

impl<K: Eq + Clone> Site for TableLock<'_, K> {
    fn hooks(&self) -> crate::sys::hooks::Lock {
        self.hooks.share()
    }

    #[inline]
    fn enter(&self, me: &'static Record) -> Undo {
        let _call = self.hooks().enter(me);
        if !self.retry_enter(me) {
            self.enter_contended(me);
        }
        Undo::NONE
    }

    #[inline]
    fn enter_if_free(&self, me: &Record) -> Option<Undo> {
        self.retry_enter(me).then_some(Undo::NONE)
    }

    #[inline]
    fn retry_enter(&self, me: &Record) -> bool {
        self.entering(me, |cell| cell.retry_enter(me)).unwrap_or(true)
    }

    fn enter_or_queue(
        &self,
        me: &'static Record,
        thread: Thread,
        presence: Presence,
    ) -> Option<Ticket<'static>> {
        self.entering(me, |cell| cell.enter_or_queue(me, thread, presence))?
    }

    #[inline]
    fn exit(&self, me: &Record) -> Result<(), NotOwner> {
        let _call = self.hooks().exit(me);
        let exited = self.leaving(|cell| {
            if Some(cell.read()) != bias::new_table_entry(me) {
                return cell.exit_and_wake_later(me);
            }
            cell.write(Word::FRESH);
            me.levels.exited(1);
            Ok(Wakeup::default())
        });
        exited.ok_or(NotOwner)?.map(drop)
    }

    fn with_word(&self, use_word: &mut dyn FnMut(&WordCell)) {
        if let Some(cell) = self.stripe.lock().find(self.hash, &self.key) {
            use_word(cell);
        }
    }
}

impl<K: Eq + Clone + Send + Sync> Lock for TableLock<'_, K> {}

impl<K: Eq + Clone + Send + Sync> Sealed for TableLock<'_, K> {
    #[inline]
    fn site(&self) -> &dyn Site {
        self
    }

    fn lend<'cx>(&self, ticket: Ticket<'cx>) -> Ticket<'cx>
    where
        Self: 'cx,
    {
        let lock = self.clone();
        ticket.tidied_by(Box::new(move || _ = lock.leaving(|cell| cell.deflate_if_idle())))
    }

    fn cancel(&self, ticket: Ticket<'_>) {
        drop(ticket);
    }
}

impl<K: fmt::Debug> fmt::Debug for TableLock<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableLock").field(&self.key).finish()
    }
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
