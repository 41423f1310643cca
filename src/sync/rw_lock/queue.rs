//! The threads that sleep for a read-write lock. It is *phase-fair* (Brandenburg and Anderson, 2009).
//!
//! 1. **The end of a write *admits* every queued reader.** It raises the count for them before it
//!    frees the lock, so no writer can come in between, however long they take to wake.
//! 2. **New readers wait behind a writer that has gone to sleep for readers.** If all the writers that a
//!    reader waits behind give up, that admits it too.
//! 3. **But a writer that has yet to wake from an earlier write stops nobody,** and nor does one that
//!    waits only for admitted readers to wake. Otherwise the running threads would queue as well, and from
//!    then on every write would wait for a round of wake-ups.
//! 4. **Writers are served in order, and only the first is woken.** Running writers may overtake it,
//!    until it has failed [`FAILURES_BEFORE_RESERVING`] times.
//!
//! No wake-up is lost, because a thread sets its flag in the state and only then checks that it must sleep:
//!
//! ```text
//! the first writer                         a reader, as it leaves
//!   set `ASLEEP`                             slot = 0, or count -= 1
//!   fence                                    fence
//!   if a scan fails: sleep                   if `ASLEEP`, and no reader is left: wake the writer
//! ```
//!
//! A writer releases the lock by a compare-and-swap, so it finds each flag that was set before.

use std::ops::ControlFlow::{self, Break, Continue};

use super::raw::{BlockLimit, RawRwLock};
use super::reading::{AHEAD_OF_QUEUE, Reading};
use super::shown::ShownWait;
use super::state::{ASLEEP, Flags, HELD, NO_FLAGS, READERS_QUEUED, RESERVED, State, WANTED};
use super::writing::Writing;
use crate::announce::{self, Audience};
use crate::barrier;
use crate::monitor::MonitorId;
use crate::sys::{self, Deadline, hooks};
use crate::thread::seat::Obstacle;
use crate::thread::vanish::fork_count;
use crate::thread::waiters::{Place, Queue, Wakeups};
use crate::thread::{self, Interrupted, Thread};

/// How often the first writer fails before the lock is kept for it. Keeping it at once would make every
/// running writer wait for a sleeping one to wake.
const FAILURES_BEFORE_RESERVING: u32 = 3;

#[derive(Default)]
pub(super) struct WaitQueue {
    readers: Queue<Reader>,
    writers: Queue<Thread>,
    /// How many readers have been admitted, and have not yet woken.
    arriving: i64,
    /// Whether the first writer has yet to be woken.
    first_sleeps: bool,
    /// Whether it has found readers in its way since the last write, and stops new ones (rule 3).
    first_awaits_readers: bool,
    /// How often it has failed.
    failures: u32,
    /// The [`fork_count`] of the process in which they all queued.
    fork_count: u64,
}

struct Reader {
    thread: Thread,
    /// The last writer that had queued before it.
    behind: Option<Place>,
}

/// A thread's place in a [`WaitQueue`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiter {
    Reader(Place),
    Writer(Place),
}

/// A blocking call's result, or else its place and the state that its thread is to show.
type Progress<R> = ControlFlow<Result<Option<R>, Interrupted>, (Waiter, thread::State)>;

impl WaitQueue {
    fn is_empty(&self) -> bool {
        self.readers.is_empty() && self.writers.is_empty() && self.arriving == 0
    }

    fn flags(&self) -> Flags {
        let has_writer = !self.writers.is_empty();
        flag(READERS_QUEUED, !self.readers.is_empty())
            | flag(WANTED, has_writer && self.first_awaits_readers)
            | flag(ASLEEP, has_writer && self.first_sleeps)
            | flag(RESERVED, self.failures >= FAILURES_BEFORE_RESERVING)
    }

    /// How many readers have no writer ahead of them. They are the oldest.
    fn readers_at_front(&self) -> usize {
        let first_writer = self.writers.first_place();
        let is_ahead = |reader: &Reader| first_writer.is_none() || reader.behind < first_writer;
        self.readers.iter().take_while(|(_, reader)| is_ahead(reader)).count()
    }

    /// For a caller that has raised the count for that many readers.
    fn admit(&mut self, readers: usize, woken: &mut Wakeups<Thread>) {
        self.arriving += readers as i64;
        let oldest = std::iter::from_fn(|| self.readers.pop_first()).take(readers);
        woken.0.extend(oldest.map(|reader| reader.thread));
    }

    /// The state that a queued writer shows while it sleeps.
    fn state_of_writer(&self, is_first: bool, deadline: Deadline) -> thread::State {
        if is_first && self.first_awaits_readers {
            thread::State::waiting_until(deadline)
        } else {
            thread::State::Blocked
        }
    }

    /// After the first writer has left the queue. If that has the lock, the next one sleeps until its
    /// release. If it has given up, the next one must try for itself.
    fn promote_next_writer(&mut self, has_lock: bool, woken: &mut Wakeups<Thread>) {
        self.failures = 0;
        self.first_sleeps = true;
        if has_lock || self.writers.is_empty() {
            self.first_awaits_readers = false;
        }
        if !has_lock {
            self.wake_first_writer(woken);
        }
    }

    /// While admitted readers have yet to wake, this leaves it to the last of them.
    fn wake_first_writer(&mut self, woken: &mut Wakeups<Thread>) {
        if self.arriving == 0 && std::mem::take(&mut self.first_sleeps) {
            woken.0.extend(self.writers.first().cloned());
        }
    }
}

impl RawRwLock {
    pub(super) fn queue_to_read(&self, limit: BlockLimit) -> Result<Option<Reading>, Interrupted> {
        let me = thread::current();
        let deadline = limit.deadline();
        let mut queued = None;
        let _awaiting = hooks::awaiting("a writer of a read-write lock");
        let mut shown = ShownWait::new(self, &me);
        // Readers are woken together, which in a crowd takes one system call.
        me.signal().block_in_crowd((self.id() >> 2) as usize, deadline, |timed_out| {
            let _call = self.hooks.writer_step();
            let progress = self.with_queue(|queue, woken| {
                let place = *queued.get_or_insert_with(|| {
                    let behind = queue.writers.last_place();
                    queue.readers.push(Reader { thread: me.clone(), behind })
                });
                self.check_reader(queue, woken, place, || gives_up(limit, timed_out))
            });
            result_or_show(progress, &mut shown)
        })
    }

    fn check_reader(
        &self,
        queue: &mut WaitQueue,
        woken: &mut Wakeups<Thread>,
        place: Place,
        gives_up: impl FnOnce() -> Result<bool, Interrupted>,
    ) -> Progress<Reading> {
        if queue.readers.contains(place) {
            self.update_flags_and_admit(queue, woken);
        }
        if !queue.readers.contains(place) {
            queue.arriving -= 1;
            queue.wake_first_writer(woken);
            let reading = self.arrive();
            self.update_flags(queue);
            return Break(Ok(Some(reading)));
        }
        let result = match gives_up() {
            Ok(false) => return Continue((Waiter::Reader(place), thread::State::Blocked)),
            Ok(true) => Ok(None),
            Err(interrupted) => Err(interrupted),
        };
        queue.readers.remove(place);
        self.update_flags(queue);
        Break(result)
    }

    pub(super) fn queue_to_write(&self, limit: BlockLimit) -> Result<Option<Writing>, Interrupted> {
        let me = thread::current();
        let deadline = limit.deadline();
        let mut queued = None;
        let mut is_first = false;
        let _awaiting = hooks::awaiting("the readers of a read-write lock, or its writer");
        let mut shown = ShownWait::new(self, &me);
        me.signal().block_on(deadline, |timed_out| {
            let mut writing = None;
            if queued.is_some() && !timed_out && sys::may_spin() {
                // Or a dump could find it both holding the lock and waiting for it.
                shown.end();
                let blocked_by = if is_first { NO_FLAGS } else { RESERVED };
                writing = self.spin_to_write(limit, blocked_by);
            }
            let _call = self.hooks.writer_step();
            let progress = self.with_queue(|queue, woken| {
                let place = *queued.get_or_insert_with(|| queue.writers.push(me.clone()));
                is_first = queue.writers.is_first(place);
                if is_first && writing.is_none() {
                    writing = self.take_before_sleep(queue);
                }
                let result = match writing {
                    Some(_) => Ok(writing),
                    None => match gives_up(limit, timed_out) {
                        Ok(false) => {
                            let state = queue.state_of_writer(is_first, deadline);
                            return Continue((Waiter::Writer(place), state));
                        }
                        Ok(true) => Ok(None),
                        Err(interrupted) => Err(interrupted),
                    },
                };
                queue.writers.remove(place);
                if is_first {
                    queue.promote_next_writer(writing.is_some(), woken);
                }
                self.update_flags_and_admit(queue, woken);
                Break(result)
            });
            result_or_show(progress, &mut shown)
        })
    }

    /// For the first writer. If this fails, whoever next leaves the lock free will wake it.
    fn take_before_sleep(&self, queue: &mut WaitQueue) -> Option<Writing> {
        queue.first_sleeps = true;
        queue.failures = queue.failures.saturating_add(1);
        // More readers than cores have long sections, so wake-ups are not what the writer waits for.
        let stops_readers = queue.arriving == 0 || self.announced_readers() > sys::cores();
        let asleep = |state: State| match state.has(HELD) {
            true => state.with_queue_flags(queue.flags()),
            false => state
                .scanning_before_sleep()
                .with_queue_flags(queue.flags() | flag(WANTED, stops_readers)),
        };
        let (Ok(old) | Err(old)) = self.update(|state| Some(asleep(state)));
        queue.first_awaits_readers =
            !old.has(HELD) && (queue.first_awaits_readers || stops_readers);
        if old.has(HELD) {
            return None;
        }
        if old.audience().leaves_lightly() && old.audience().has_other_threads() {
            barrier::heavy();
            // For a reader that this writer finds: it must see, as it leaves, that the others have left.
            barrier::full();
        }
        self.take(NO_FLAGS, NO_FLAGS)
    }

    /// Sets the flags, and admits the readers that have no writer ahead of them. If a writer holds the
    /// lock, its release will.
    fn update_flags_and_admit(&self, queue: &mut WaitQueue, woken: &mut Wakeups<Thread>) {
        let is_held = self.update_flags(queue).has(HELD);
        let readers = if is_held { 0 } else { queue.readers_at_front() };
        if readers > 0 && self.count_in(readers as i64, AHEAD_OF_QUEUE) {
            queue.admit(readers, woken);
            self.update_flags(queue);
        }
    }

    /// Ends a write, which leaves `audience`, when threads may be asleep.
    #[cold]
    pub(super) fn release_to_queue(&self, audience: Audience) {
        self.with_queue(|queue, woken| {
            let readers = queue.readers.len();
            if readers > 0 {
                self.add_to_count(readers as i64);
                queue.admit(readers, woken);
            }
            queue.first_awaits_readers = false;
            queue.wake_first_writer(woken);
            let counted = |state: State| if readers > 0 { state.counted() } else { state };
            _ = self.update(|state| {
                Some(counted(state).released(audience).with_queue_flags(queue.flags()))
            });
        });
    }

    #[cold]
    pub(super) fn wake_first_writer(&self) {
        self.with_queue(|queue, woken| {
            queue.wake_first_writer(woken);
            self.update_flags(queue);
        });
    }

    /// Makes the state's flags those of `queue`, and returns the old state.
    fn update_flags(&self, queue: &WaitQueue) -> State {
        let flags = queue.flags();
        let (Ok(old) | Err(old)) = self.update(|state| Some(state.with_queue_flags(flags)));
        old
    }

    /// Runs `body` under the queue's lock, and then wakes the threads that it has named.
    fn with_queue<R>(&self, body: impl FnOnce(&mut WaitQueue, &mut Wakeups<Thread>) -> R) -> R {
        let mut woken = Wakeups::NONE;
        let mut kept = self.queue.lock();
        if let Some(vanished) = kept.take_if(|queue| queue.fork_count != fork_count()) {
            // This is the child of a fork, whose one thread was not among those that had queued.
            self.add_to_count(-vanished.arriving);
            self.update_flags(&WaitQueue::default());
        }
        let new = || Box::new(WaitQueue { fork_count: fork_count(), ..WaitQueue::default() });
        let result = body(kept.get_or_insert_with(new), &mut woken);
        kept.take_if(|queue| queue.is_empty());
        result
    }

    pub(super) fn monitor_id(&self) -> Option<MonitorId> {
        let _call = hooks::observe();
        let is_awaited = self.with_queue(|queue, _| !queue.is_empty());
        is_awaited.then(|| MonitorId::of_rw_lock(self.take_id() >> 2))
    }

    /// For a dump: who is in the way of `waiter`. `None` if it is no longer queued.
    pub(super) fn obstacle(&self, waiter: Waiter) -> Option<Obstacle> {
        self.with_queue(|queue, _| self.obstacle_in(queue, waiter))
    }

    fn obstacle_in(&self, queue: &WaitQueue, waiter: Waiter) -> Option<Obstacle> {
        let (is_queued, is_first) = match waiter {
            Waiter::Reader(place) => (queue.readers.contains(place), false),
            Waiter::Writer(place) => (queue.writers.contains(place), queue.writers.is_first(place)),
        };
        if !is_queued {
            return None;
        }
        let lock = self.take_id();
        let holder = self.writer.get();
        let writer = if holder != 0 {
            Some(holder)
        } else if is_first {
            None
        } else {
            queue.writers.first().map(Thread::id)
        };
        let readers = if writer.is_some() { Vec::new() } else { announce::threads_reading(lock) };
        Some(Obstacle { lock: lock >> 2, writer, readers })
    }
}

fn flag(flag: Flags, is_set: bool) -> Flags {
    if is_set { flag } else { NO_FLAGS }
}

/// For a call that has not got the lock: whether it is to wait no longer. An interrupt counts before a timeout.
fn gives_up(limit: BlockLimit, timed_out: bool) -> Result<bool, Interrupted> {
    limit.heed_interrupt()?;
    Ok(timed_out)
}

/// The result of a call that has ended. One that goes on waiting shows that to dumps.
fn result_or_show<R>(
    progress: Progress<R>,
    shown: &mut ShownWait<'_>,
) -> Option<Result<Option<R>, Interrupted>> {
    match progress {
        Break(result) => Some(result),
        Continue((waiter, state)) => {
            shown.show(waiter, state);
            None
        }
    }
}
