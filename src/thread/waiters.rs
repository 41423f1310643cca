//! The queue of blocked threads and tasks. Monitors, and requests to stop the world, have queues of their own.
//!
//! A [`Queue`] only keeps order. Its user guards it with a lock, decides under that lock whom to
//! wake, and drops the [`Wakeups`] after releasing it. A waiter sleeps on its own [`Signal`] and
//! checks its condition after each wake-up, so interrupts and timeouts need nothing from the queue.

use std::collections::BTreeMap;

use super::signal::Signal;
use crate::internal::hidden::Mutex;
use crate::sys::{self, const_fn};

/// A waiter's place in a [`Queue`]. No other waiter there ever has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(u64);

/// Waiters, oldest first. Any of them can leave in logarithmic time.
pub(crate) struct Queue<W> {
    pushes: u64,
    waiters: BTreeMap<Place, W>,
}

impl<W> Queue<W> {
    pub(crate) const fn new() -> Self {
        Self { pushes: 0, waiters: BTreeMap::new() }
    }

    pub(crate) fn push(&mut self, waiter: W) -> Place {
        self.pushes += 1;
        self.waiters.insert(Place(self.pushes), waiter);
        Place(self.pushes)
    }

    pub(crate) fn remove(&mut self, place: Place) -> Option<W> {
        self.waiters.remove(&place)
    }

    pub(crate) fn pop_first(&mut self) -> Option<W> {
        self.waiters.pop_first().map(|(_, waiter)| waiter)
    }

    pub(crate) fn contains(&self, place: Place) -> bool {
        self.waiters.contains_key(&place)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.waiters.len()
    }

    pub(crate) fn first(&self) -> Option<&W> {
        self.waiters.values().next()
    }

    pub(crate) fn first_place(&self) -> Option<Place> {
        self.waiters.keys().next().copied()
    }

    pub(crate) fn last_place(&self) -> Option<Place> {
        self.waiters.keys().next_back().copied()
    }

    pub(crate) fn is_first(&self, place: Place) -> bool {
        self.first_place() == Some(place)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Place, &W)> {
        self.waiters.iter().map(|(&place, waiter)| (place, waiter))
    }
}

impl<W> Default for Queue<W> {
    fn default() -> Self {
        Self::new()
    }
}

/// Whoever sleeps on a signal.
pub(crate) trait Wake {
    fn wake_signal(&self) -> &Signal;
}

/// Wakes waiters when dropped. That may run wakers, so drop it outside any lock.
pub(crate) struct Wakeups<W: Wake>(pub(crate) Vec<W>);

impl<W: Wake> Wakeups<W> {
    pub(crate) const NONE: Self = Self(Vec::new());
}

impl<W: Wake> Drop for Wakeups<W> {
    fn drop(&mut self) {
        Signal::raise_all(self.0.iter().map(Wake::wake_signal));
    }
}

/// A queue of threads that all wait for the same thing, with its lock.
///
/// A waiter registers and then checks the condition. Whoever makes it true then calls
/// [`wake_all`](Self::wake_all). The lock orders the two, so one of them sees the other.
pub(crate) struct Waiters<W>(Mutex<Queue<W>>);

/// Keeps a thread among the [`Waiters`] until it is dropped.
pub(crate) struct Registration<'a, W> {
    waiters: &'a Waiters<W>,
    place: Place,
}

impl<W: Wake + Clone> Waiters<W> {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self(Mutex::new(Queue::new()))
        }
    }

    pub(crate) fn register(&self, thread: &W) -> Registration<'_, W> {
        Registration { waiters: self, place: self.0.lock().push(thread.clone()) }
    }

    /// For a condition that may be false again by the time that a waiter looks.
    pub(crate) fn wake_and_keep(&self) {
        let threads: Vec<W> = self.0.lock().iter().map(|(_, thread)| thread.clone()).collect();
        drop(Wakeups(threads));
    }

    pub(crate) fn wake_all(&self) {
        let threads = std::mem::take(&mut self.0.lock().waiters);
        drop(Wakeups(threads.into_values().collect()));
    }
}

impl<W> Drop for Registration<'_, W> {
    fn drop(&mut self) {
        if !sys::abandoned() {
            self.waiters.0.lock().remove(self.place);
        }
    }
}
