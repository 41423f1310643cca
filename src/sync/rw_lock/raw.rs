//! The protocol of a read-write lock.
//!
//! Writers take turns by an ordinary monitor, the *turnstile*. Its holder sets `WRITER` in the state,
//! which turns new readers away, and waits for the present ones to leave. A reader that is turned
//! away queues for the turnstile too, and takes its read lock while it passes through. So the monitor
//! gives the queue, its fairness, interrupts, timeouts and the edges of a thread dump.
//!
//! A reader [announces](crate::sys::announce) the lock's id in a slot, whose detail counts its nested
//! reads. With no slot to spare it adds itself to a count in the state, and notes that for itself in
//! [`counted`]. Either way it can tell that it holds the lock, and then ignores a waiting writer.
//!
//! ```text
//! reader, as it leaves                   writer, after a spin
//!   slot = 0, or count -= 1                register as the sleeper, and set `SLEEPING`
//!   fence                                  fence
//!   if `SLEEPING`: wake the sleeper        sleep until there is no reader
//! ```

use std::time::Duration;

use super::counted;
use crate::barrier;
use crate::monitor::{Monitor, MonitorGuard, MonitorId};
use crate::sys::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sys::announce::{self, Audience, Block, Slot};
use crate::sys::hidden::{AtomicU64, Mutex};
use crate::sys::{self, Deadline, Snooze, Untracked, const_fn, global, hooks};
use crate::thread::seat::Awaited;
use crate::thread::{self, Interrupted, State, Thread};

/// The turnstile's holder has the write lock, or waits for readers to leave.
const WRITER: u64 = 1;
/// That writer only tries, so whether it has the lock is about to be settled.
const TRYING: u64 = 1 << 3;
const SLEEPING: u64 = 1 << 4;
const ONE_COUNTED: u64 = 1 << 8;
const COUNT: u64 = (1 << 48) - ONE_COUNTED;

/// How long a writer spins for readers to leave, and its least pause between looks.
const SPIN: Duration = Duration::from_micros(20);
const GAP: Duration = Duration::from_nanos(50);

/// A reader looks this often for a writer to finish, before it queues.
const GLANCES: u32 = 16;

global! {
    static IDS: Untracked = Untracked::new(0);
}

pub(super) struct RawRwLock {
    /// The flags and the count above, and an [`Audience`].
    state: AtomicU64,
    /// Zero until the first read. No other lock ever has the same, so a forgotten guard can't pass for
    /// one of a later lock at this address. It is odd, unlike an object's address.
    id: AtomicU64,
    turnstile: Monitor<()>,
    sleeper: Mutex<Option<Thread>>,
    hooks: hooks::SharedLock,
}

/// One read lock: where it is announced, or `None` if it is counted.
#[derive(Clone, Copy)]
pub(super) struct Reading(Option<&'static Slot>);

/// The write lock.
pub(super) struct Writing<'a> {
    turn: MonitorGuard<'a, ()>,
    audience: Audience,
}

/// How long a call may block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    Endless,
    UntilInterrupted,
    /// An interrupt ends this too.
    For(Duration),
}

impl Patience {
    #[inline(always)]
    fn timeout(self) -> Option<Duration> {
        if let Self::For(timeout) = self { Some(timeout) } else { None }
    }

    #[inline(always)]
    fn heed_interrupt(self) -> Result<(), Interrupted> {
        if self != Self::Endless && thread::interrupted() { Err(Interrupted) } else { Ok(()) }
    }

    /// For a call that the thread's own guard would block.
    #[cold]
    #[track_caller]
    fn refuse<R>(self, wanted: &str, held: &str) -> Result<Option<R>, Interrupted> {
        assert!(
            self.timeout().is_some(),
            "jmm: this thread holds the {held} lock of this RwLock, so it would wait for ever for the {wanted} lock"
        );
        Ok(None)
    }
}

impl RawRwLock {
    const_fn! {
        pub(super) fn new() -> Self {
            announce::prepare();
            IDS.prepare();
            Self {
                state: AtomicU64::new(0),
                id: AtomicU64::new(0),
                turnstile: Monitor::new(()),
                sleeper: Mutex::new(None),
                hooks: hooks::SharedLock::new(),
            }
        }
    }

    pub(super) fn monitor_id(&self) -> Option<MonitorId> {
        self.turnstile.monitor_id()
    }

    #[inline(always)]
    fn id(&self) -> u64 {
        // Relaxed: it is written once, before a reader's first update of the state.
        self.id.load(Relaxed)
    }

    fn take_id(&self) -> u64 {
        if self.id() == 0 {
            // Relaxed: as in `id`.
            _ = self.id.compare_exchange(0, IDS.add(1) << 2 | 1, Relaxed, Relaxed);
        }
        self.id()
    }

    #[inline(always)]
    fn take_turn(&self, patience: Patience) -> Result<Option<MonitorGuard<'_, ()>>, Interrupted> {
        match patience {
            Patience::Endless => Ok(Some(self.turnstile.lock())),
            Patience::UntilInterrupted => self.turnstile.lock_interruptibly().map(Some),
            Patience::For(timeout) => self.turnstile.try_lock_for(timeout),
        }
    }
}

/// Reading.
impl RawRwLock {
    #[cold]
    #[track_caller]
    pub(super) fn read_slowly(&self) -> Reading {
        self.read(Patience::Endless)
            .ok()
            .flatten()
            .expect("only a timeout or an interrupt gives up")
    }

    /// A thread's only read, of a lock that it has read before and that no writer wants.
    #[inline(always)]
    pub(super) fn read_at_once(&self) -> Option<Reading> {
        let block = announce::mine().filter(|_| !hooks::is_one_step())?;
        // Acquire: pairs with the update that added the marks, which follows the id.
        let seen: u64 = self.state.load(Acquire);
        if seen & WRITER != 0 {
            return None;
        }
        let slot: &Slot = block.first_slot()?;
        Audience::in_word(seen).admit(
            block,
            #[inline(always)]
            |audience| self.announce(block, slot, audience, seen, seen),
        )
    }

    #[cold]
    pub(super) fn try_read(&self) -> Option<Reading> {
        let _call = self.hooks.reader_step();
        self.admit()
    }

    #[cold]
    #[track_caller]
    pub(super) fn read(&self, patience: Patience) -> Result<Option<Reading>, Interrupted> {
        patience.heed_interrupt()?;
        let mut reading: Option<Reading> = None;
        let mut attempt = || {
            reading = self.try_read();
            reading.is_some()
        };
        if attempt() || sys::glance(GLANCES, attempt) {
            return Ok(reading);
        }
        let Some(turn) = self.take_turn(patience)? else { return Ok(None) };
        let call = self.hooks.reader_goes_on();
        let reading: Option<Reading> = self.admit();
        drop((turn, call));
        // With the turnstile, the only writer can be this thread.
        if reading.is_some() { Ok(reading) } else { patience.refuse("read", "write") }
    }

    /// Fails if a writer holds the lock, or waits for it and the thread is not a reader already.
    fn admit(&self) -> Option<Reading> {
        let reading: Reading = self.nest().or_else(|| self.enter())?;
        self.hooks.enter(false);
        Some(reading)
    }

    fn nest(&self) -> Option<Reading> {
        let slot: &Slot = self.own_slot()?;
        slot.set_detail(slot.own_detail() + 1);
        Some(Reading(Some(slot)))
    }

    fn enter(&self) -> Option<Reading> {
        let (id, mut snooze): (u64, Snooze) = (self.take_id(), Snooze::new());
        loop {
            // A user's model counts every reader, so that it has one word to watch.
            let block = if hooks::is_one_step() { None } else { announce::claim() };
            // Relaxed: a reader that gets in reads it again.
            let seen: u64 = self.state.load(Relaxed);
            if seen & WRITER != 0 && !(seen & COUNT != 0 && counted::has(id)) {
                if seen & TRYING == 0 || self.turnstile.has_vanished_owner() {
                    return None;
                }
                snooze.snooze();
                continue;
            }
            let place = block.filter(|_| seen & WRITER == 0).and_then(|block| {
                Some((block, Audience::in_word(seen).joined_by(block), block.free_slot()?))
            });
            if let Some((block, audience, slot)) = place {
                let joined: u64 = seen & !Audience::BITS | audience.bits();
                if let Some(reading) =
                    self.announce(block, slot, Audience::in_word(seen), seen, joined)
                {
                    return Some(reading);
                }
            } else if self.count_in(seen) {
                counted::add(id);
                return Some(Reading(None));
            }
        }
    }

    fn count_in(&self, seen: u64) -> bool {
        assert!(seen & COUNT != COUNT, "jmm: 2^40 read locks of one RwLock have been forgotten");
        // Acquire: pairs with the release in `open`.
        self.state.compare_exchange(seen, seen + ONE_COUNTED, Acquire, Relaxed).is_ok()
    }

    /// Takes a read lock if the state is still `seen`, which has `audience`, and changes that to `joined`.
    #[inline(always)]
    fn announce(
        &self,
        block: &Block,
        slot: &'static Slot,
        audience: Audience,
        seen: u64,
        joined: u64,
    ) -> Option<Reading> {
        slot.set_detail(0);
        let stands: bool = if joined == seen {
            block.announce(slot, self.id(), audience);
            self.state.load(SeqCst) == seen
        } else {
            slot.announce_unfenced(self.id(), audience);
            // AcqRel: pairs with `open`, and with the next writer's update.
            self.state.compare_exchange(seen, joined, AcqRel, Relaxed).is_ok()
        };
        if !stands {
            self.withdraw(slot);
            return None;
        }
        Some(Reading(Some(slot)))
    }

    /// With a full fence, since the tier that the reader saw may be over.
    #[cold]
    fn withdraw(&self, slot: &Slot) {
        if slot.withdraw(|| self.has_sleeper()) {
            self.wake_writer();
        }
    }

    /// `reading` came from this lock on this thread, and is used once.
    #[inline(always)]
    pub(super) fn unlock_read(&self, reading: Reading) {
        match reading.0 {
            _ if sys::abandoned() => {}
            Some(slot) if slot.own_detail() == 0 => {
                if slot.leave(|| self.has_sleeper()) {
                    self.wake_writer();
                }
            }
            _ => self.unlock_nested_or_counted(reading),
        }
    }

    #[cold]
    fn unlock_nested_or_counted(&self, reading: Reading) {
        if let Some(slot) = reading.0 {
            return slot.set_detail(slot.own_detail() - 1);
        }
        let call = self.hooks.reader_step();
        counted::remove(self.id());
        self.hooks.exit(false);
        // Release: pairs with the acquire in `has_readers`.
        let seen: u64 = self.state.fetch_add(ONE_COUNTED.wrapping_neg(), Release);
        if seen & (COUNT | SLEEPING) == ONE_COUNTED | SLEEPING {
            self.wake_writer();
        }
        drop(call);
    }

    #[inline(always)]
    fn has_sleeper(&self) -> bool {
        self.state.load(SeqCst) & SLEEPING != 0
    }

    #[cold]
    fn wake_writer(&self) {
        let sleeper: Option<Thread> = self.sleeper.lock().clone();
        if let Some(sleeper) = sleeper {
            sleeper.signal().raise();
        }
    }

    #[inline]
    fn own_slot(&self) -> Option<&'static Slot> {
        let id: u64 = self.id();
        announce::mine().filter(|_| id != 0)?.slot_of(id)
    }

    #[inline]
    pub(super) fn is_read_here(&self) -> bool {
        self.own_slot().is_some() || counted::has(self.id())
    }
}

/// Writing.
impl RawRwLock {
    #[inline(always)]
    #[track_caller]
    pub(super) fn write(&self, patience: Patience) -> Result<Option<Writing<'_>>, Interrupted> {
        patience.heed_interrupt()?;
        if patience == Patience::For(Duration::ZERO) {
            return Ok(self.try_write());
        }
        if self.is_read_here() {
            return patience.refuse("write", "read");
        }
        let deadline: Deadline =
            patience.timeout().map_or(Deadline::NEVER, |it| Deadline::after(Some(it)));
        let Some(turn) = self.take_turn(patience)? else { return Ok(None) };
        let call = self.hooks.writer_goes_on();
        let seen: u64 = self.state.fetch_or(WRITER, SeqCst);
        if seen & WRITER != 0 {
            drop((turn, call));
            return patience.refuse("write", "write");
        }
        let audience: Audience = Audience::in_word(seen);
        audience.fence();
        let is_free: bool = self.is_free(audience);
        drop(call);
        let writing: Writing<'_> = Writing { turn, audience };
        if is_free { Ok(Some(writing)) } else { self.await_readers(writing, patience, deadline) }
    }

    pub(super) fn try_write(&self) -> Option<Writing<'_>> {
        let mut snooze: Snooze = Snooze::new();
        loop {
            let call = self.hooks.writer_step();
            // Relaxed: this look only spares readers a try that would fail.
            let seen: u64 = self.state.load(Relaxed);
            if seen & (WRITER | TRYING) == WRITER || self.has_readers(Audience::in_word(seen)) {
                return None;
            }
            if let Some(turn) = self.turnstile.try_lock() {
                let audience = Audience::in_word(self.state.fetch_or(WRITER | TRYING, SeqCst));
                audience.fence();
                let is_free: bool = self.is_free(audience);
                // Relaxed: it has written nothing yet.
                self.state.fetch_and(if is_free { !TRYING } else { !(WRITER | TRYING) }, Relaxed);
                return is_free.then_some(Writing { turn, audience });
            }
            if self.turnstile.has_vanished_owner() {
                return None;
            }
            // The turnstile's holder is on its way in or out, so the lock may yet be free.
            drop(call);
            snooze.snooze();
        }
    }

    #[inline]
    fn has_readers(&self, audience: Audience) -> bool {
        let id: u64 = self.id();
        // Acquire: pairs with the release of a counted read lock.
        (id != 0 && audience.is_reading(id)) || self.state.load(Acquire) & COUNT != 0
    }

    /// For a writer that has set `WRITER` and fenced. If this is true, it has the lock.
    #[inline]
    fn is_free(&self, audience: Audience) -> bool {
        let is_free: bool = !self.has_readers(audience);
        if is_free {
            self.hooks.enter(true);
        }
        is_free
    }

    #[cold]
    fn await_readers<'a>(
        &'a self,
        writing: Writing<'a>,
        patience: Patience,
        deadline: Deadline,
    ) -> Result<Option<Writing<'a>>, Interrupted> {
        let audience: Audience = writing.audience;
        let attempt = || {
            let _call = self.hooks.writer_step();
            self.is_free(audience)
        };
        if sys::may_spin() && sys::spin(SPIN, GAP, attempt) {
            return Ok(Some(writing));
        }
        let me: Thread = thread::current();
        *self.sleeper.lock() = Some(me.clone());
        self.state.fetch_or(SLEEPING, SeqCst);
        if audience.leaves_lightly() {
            barrier::heavy();
        }
        let awaiting = hooks::awaiting("the readers of a read-write lock");
        let shown = me.seat().show(State::waiting_until(deadline), Awaited::Readers);
        let result: Result<bool, Interrupted> = me.signal().block_on(deadline, |timed_out| {
            let _call = self.hooks.writer_step();
            if self.is_free(audience) {
                return Some(Ok(true));
            }
            patience.heed_interrupt().map(|()| timed_out.then_some(false)).transpose()
        });
        drop((shown, awaiting));
        self.sleeper.lock().take();
        if result == Ok(true) {
            // Readers that stay this long go back to the first tier, where that costs no heavy fence.
            return Ok(Some(Writing { audience: Audience::in_word(0), ..writing }));
        }
        let call = self.hooks.writer_step();
        // Relaxed: it has written nothing.
        self.state.fetch_and(!(WRITER | SLEEPING), Relaxed);
        drop((writing, call));
        result.map(|_| None)
    }

    /// `writing` came from this lock.
    #[inline]
    pub(super) fn unlock_write(&self, writing: Writing<'_>) {
        if !sys::abandoned() {
            let _call = self.hooks.writer_step();
            drop(self.open(writing));
        }
    }

    /// `writing` came from this lock.
    pub(super) fn downgrade(&self, writing: Writing<'_>) -> Reading {
        let _call = self.hooks.writer_step();
        let _turn: MonitorGuard<'_, ()> = self.open(writing);
        self.admit().expect("the turnstile keeps writers out")
    }

    /// Lets readers in.
    #[inline]
    fn open<'a>(&self, writing: Writing<'a>) -> MonitorGuard<'a, ()> {
        self.hooks.exit(true);
        // Release: pairs with a reader's load. With no reader in, no other thread changes the state.
        self.state.store(writing.audience.after_write().bits(), Release);
        writing.turn
    }
}
