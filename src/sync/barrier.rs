//! A meeting point for a fixed number of threads, round after round.
//!
//! One word holds the round's number and its count of arrivals. A party waits until the number changes.
//!
//! 1. The last party to arrive starts the next round. If there is an action, it first makes the round
//!    *full*, and runs that. Nobody else can end a full round, or arrive at it, so a reset waits for it.
//! 2. A round that is not full can be *broken*, which also changes the number. So each round ends in
//!    one way, for all its parties.
//! 3. A party may look only after later rounds have ended. So a broken round is listed, under a lock,
//!    until each of its parties has seen it there. While none is listed, a party need not lock.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::time::Duration;

use crate::internal::Mutex;
use crate::monitor::spin;
use crate::sys::Ordering::SeqCst;
use crate::sys::{self, AtomicU64, Deadline, Untracked, const_fn, hooks};
use crate::thread::mark::ThreadMark;
use crate::thread::seat::Awaited;
use crate::thread::vanish::fork_count;
use crate::thread::waiters::Waiters;
use crate::thread::{self, Thread, blocking, current};

const MAX_PARTIES: usize = (1 << 21) - 1;
/// A party registers and then sets this, so either the round's end finds it, or the party finds the end.
const HAS_SLEEPERS: u64 = 1;
const LISTS_BROKEN_ROUNDS: u64 = 1 << 1;
const IS_BROKEN: u64 = 1 << 2;

#[derive(Clone, Copy)]
struct Word {
    round: u32,
    arrivals: usize,
    /// The low bits of the [`fork_count`] of the process in which they arrived.
    process: u8,
    /// Until the next reset.
    is_broken: bool,
    lists_broken_rounds: bool,
    has_sleepers: bool,
}

impl Word {
    fn from_bits(bits: u64) -> Self {
        Self {
            round: (bits >> 32) as u32,
            arrivals: (bits >> 11) as usize & MAX_PARTIES,
            process: (bits >> 3) as u8,
            is_broken: bits & IS_BROKEN != 0,
            lists_broken_rounds: bits & LISTS_BROKEN_ROUNDS != 0,
            has_sleepers: bits & HAS_SLEEPERS != 0,
        }
    }

    fn to_bits(self) -> u64 {
        u64::from(self.round) << 32
            | (self.arrivals as u64) << 11
            | u64::from(self.process) << 3
            | if self.is_broken { IS_BROKEN } else { 0 }
            | if self.lists_broken_rounds { LISTS_BROKEN_ROUNDS } else { 0 }
            | if self.has_sleepers { HAS_SLEEPERS } else { 0 }
    }

    fn next_round(self, is_broken: bool) -> Self {
        let round = self.round.wrapping_add(1);
        Self { round, arrivals: 0, is_broken, has_sleepers: false, ..self }
    }
}

/// Holds threads until all its parties have arrived, and can then be used again. Java's `CyclicBarrier`.
///
/// Every arrival happens-before the action, if there is one, which happens-before every return. If a
/// party is interrupted or times out, or the action panics, the barrier is *broken*: the others fail
/// too, and so does every call until a [`reset`](Self::reset).
///
/// ```
/// use jmm::sync::CyclicBarrier;
///
/// let meetings = jmm::Volatile::new(0);
/// let barrier = CyclicBarrier::with_action(2, || _ = meetings.fetch_add(1));
/// jmm::thread::scope(|scope| {
///     let other = scope.spawn(|| barrier.wait().unwrap());
///     assert_eq!(barrier.wait().unwrap() + other.join().unwrap(), 1);
/// });
/// assert_eq!(meetings.load(), 1);
/// ```
pub struct CyclicBarrier<Action = fn()> {
    word: AtomicU64,
    parties: usize,
    action: Option<Action>,
    /// The thread that is running the action.
    actor: ThreadMark,
    /// One if that thread has reset the barrier, which takes effect as the action ends. No other uses this.
    is_reset_by_action: Untracked,
    waiters: Waiters<Thread>,
    /// By number: how many of a broken round's parties have yet to learn of it.
    broken_rounds: Mutex<BTreeMap<u32, usize>>,
}

impl CyclicBarrier {
    const_fn! {
        /// A barrier for `parties` threads.
        ///
        /// # Panics
        /// Unless `parties` is from 1 to 2,097,151.
        #[must_use]
        pub fn new(parties: usize) -> Self {
            Self::build(parties, None)
        }
    }
}

impl<Action: Fn()> CyclicBarrier<Action> {
    const_fn! {
        /// As [`new`](CyclicBarrier::new). The last party of each round runs `action` before any returns.
        #[must_use]
        pub fn with_action(parties: usize, action: Action) -> Self {
            Self::build(parties, Some(action))
        }
    }

    const_fn! {
        fn build(parties: usize, action: Option<Action>) -> Self {
            assert!(parties > 0 && parties <= MAX_PARTIES, "jmm: a barrier has 1 to 2,097,151 parties");
            Self {
                word: AtomicU64::new(0),
                parties,
                action,
                actor: ThreadMark::new(),
                is_reset_by_action: Untracked::new(0),
                waiters: Waiters::new(),
                broken_rounds: Mutex::new(BTreeMap::new()),
            }
        }
    }

    /// Blocks until all parties have arrived. Returns how many came after this one, so the last gets zero.
    ///
    /// # Errors
    /// If the barrier is broken, or is reset or broken meanwhile. Or if this thread is interrupted before
    /// the last party arrives, or was already, which breaks it. Otherwise the flag stays as it is.
    ///
    /// # Panics
    /// If this thread runs the action and that panics, or calls this from inside the action.
    #[doc(alias = "await")]
    #[track_caller]
    pub fn wait(&self) -> Result<usize, BarrierError> {
        sys::note_caller();
        self.arrive(None)
    }

    /// As [`wait`](Self::wait), for at most `timeout`. An action that has begun is always waited for.
    ///
    /// # Errors
    /// Also if the timeout passes, which breaks the barrier.
    #[doc(alias = "await")]
    #[track_caller]
    pub fn wait_timeout(&self, timeout: Duration) -> Result<usize, BarrierError> {
        sys::note_caller();
        self.arrive(Some(timeout))
    }

    /// Fails the parties that are waiting, and makes the barrier as new.
    ///
    /// If another thread is running the action, this first blocks until that has ended, and ignores
    /// interrupts meanwhile. Inside the action, it fails the other parties of that round.
    #[track_caller]
    pub fn reset(&self) {
        sys::note_caller();
        if self.actor.is_mine() {
            return self.is_reset_by_action.set(1);
        }
        let _call = hooks::open();
        while !self.break_round(|word| word.arrivals < self.parties, false) {
            let word = self.load();
            if word.arrivals == self.parties {
                self.await_action(word.round);
            }
        }
    }

    /// Whether calls fail until the next reset.
    #[must_use]
    #[doc(alias = "isBroken")]
    #[track_caller]
    pub fn is_broken(&self) -> bool {
        sys::note_caller();
        self.load().is_broken
    }

    /// How many threads must arrive.
    #[must_use]
    #[doc(alias = "getParties")]
    pub fn parties(&self) -> usize {
        self.parties
    }

    /// How many have arrived in this round.
    #[must_use]
    #[doc(alias = "getNumberWaiting")]
    #[track_caller]
    pub fn number_waiting(&self) -> usize {
        sys::note_caller();
        let is_reset = self.actor.is_mine() && self.is_reset_by_action.get() != 0;
        if is_reset { 0 } else { self.load().arrivals }
    }

    fn arrive(&self, timeout: Option<Duration>) -> Result<usize, BarrierError> {
        let is_open = |word: Word| !word.is_broken && word.arrivals < self.parties;
        let count = |word: Word| match word.arrivals + 1 {
            all if all == self.parties && self.action.is_none() => word.next_round(false),
            arrivals => Word { arrivals, ..word },
        };
        hooks::note("comes to a barrier");
        let call = hooks::open();
        let old = loop {
            if current::with_thread(|me| self.break_for_interrupt(me, is_open)) {
                return Err(BarrierError::Interrupted);
            }
            let is_interrupted = current::with_thread(Thread::has_interrupt);
            match self.update(|word| (is_open(word) && !is_interrupted).then(|| count(word))) {
                Ok(old) => break old,
                Err(word) if is_open(word) => {}
                Err(word) if word.is_broken => return Err(BarrierError::Broken),
                Err(full) => {
                    assert!(!self.actor.is_mine(), "jmm: a barrier's action would wait for itself");
                    self.await_action(full.round);
                }
            }
        };
        let index = self.parties - 1 - old.arrivals;
        match &self.action {
            _ if index > 0 => self.wait_as_party(old.round, index, timeout)?,
            None => self.wake_sleepers(old),
            Some(action) => {
                drop(call);
                self.act(action, old.round);
            }
        }
        Ok(index)
    }

    /// Runs the action of a full round, and ends that.
    fn act(&self, action: &Action, round: u32) {
        let fail_others = |stays_broken: bool| {
            self.actor.clear();
            self.break_round(|_| true, stays_broken);
            self.learn_if_broken(round);
        };
        self.actor.set();
        self.is_reset_by_action.set(0);
        let if_it_panics = sys::OnDrop(|| fail_others(true));
        action();
        std::mem::forget(if_it_panics);
        if self.is_reset_by_action.get() != 0 {
            return fail_others(false);
        }
        self.actor.clear();
        let _call = hooks::open();
        let (Ok(old) | Err(old)) = self.update(|word| Some(word.next_round(false)));
        self.wake_sleepers(old);
    }

    /// Blocks until the full `round` has ended.
    fn await_action(&self, round: u32) {
        self.await_end(round, 0, Deadline::NEVER, |_, _| None);
    }

    fn wait_as_party(
        &self,
        round: u32,
        missing: usize,
        timeout: Option<Duration>,
    ) -> Result<(), BarrierError> {
        let gives_up = |me: &Thread, timed_out: bool| {
            let is_open = |word: Word| word.round == round && word.arrivals < self.parties;
            if self.break_for_interrupt(me, is_open) {
                return Some(BarrierError::Interrupted);
            }
            if timed_out && self.break_round(is_open, true) {
                return Some(BarrierError::TimedOut);
            }
            None
        };
        let own_error = self.await_end(round, missing, Deadline::after(timeout), gives_up);
        if self.learn_if_broken(round) {
            Err(own_error.unwrap_or(BarrierError::Broken))
        } else {
            Ok(())
        }
    }

    /// Blocks until `round` has ended, or `gives_up` has an error. That is told if the deadline has passed.
    fn await_end(
        &self,
        round: u32,
        missing: usize,
        deadline: Deadline,
        gives_up: impl Fn(&Thread, bool) -> Option<BarrierError>,
    ) -> Option<BarrierError> {
        let has_ended = || self.load().round != round;
        let is_over = || has_ended() || deadline.has_passed();
        if current::with_record(|me| spin::for_meeting(me, self.parties, missing, is_over))
            && has_ended()
        {
            return None;
        }
        let me = thread::current();
        let _registered = self.waiters.register(&me);
        blocking::wait_for(&me, Awaited::Barrier, deadline, |timed_out: bool| {
            if has_ended()
                || Word::from_bits(self.word.fetch_or(HAS_SLEEPERS, SeqCst)).round != round
            {
                return Some(None);
            }
            gives_up(&me, timed_out).map(Some)
        })
    }

    /// Takes the thread's interrupt if it has one, and that breaks the round.
    fn break_for_interrupt(&self, me: &Thread, may_end: impl Fn(Word) -> bool + Copy) -> bool {
        // Looking first keeps a claim that must be withdrawn, which wakes the thread, from repeating.
        if !(me.has_interrupt() && may_end(self.load()) && me.claim_interrupt()) {
            return false;
        }
        let has_broken = self.break_round(may_end, true);
        if has_broken {
            me.finish_claim()
        } else {
            me.withdraw_claim()
        }
        has_broken
    }

    /// Ends the round as broken if `may_end` says so, and returns whether it has.
    #[cold]
    fn break_round(&self, may_end: impl Fn(Word) -> bool, stays_broken: bool) -> bool {
        let _call = hooks::open();
        let mut broken_rounds = self.broken_rounds.lock();
        let end = |word: Word| Word {
            lists_broken_rounds: word.lists_broken_rounds || word.arrivals > 0,
            ..word.next_round(stays_broken)
        };
        let Ok(old) = self.update(|word| may_end(word).then(|| end(word))) else { return false };
        if old.arrivals > 0 {
            broken_rounds.insert(old.round, old.arrivals);
        }
        drop(broken_rounds);
        self.wake_sleepers(old);
        true
    }

    /// Each party of a round that may have been broken calls this once, after its end.
    fn learn_if_broken(&self, round: u32) -> bool {
        if !self.load().lists_broken_rounds {
            return false;
        }
        let mut broken_rounds = self.broken_rounds.lock();
        let Some(parties) = broken_rounds.remove(&round) else { return false };
        if parties > 1 {
            broken_rounds.insert(round, parties - 1);
        } else if broken_rounds.is_empty() {
            _ = self.update(|word| Some(Word { lists_broken_rounds: false, ..word }));
        }
        true
    }

    /// After the end of a round. Parties of the next may have registered already, and must stay so.
    fn wake_sleepers(&self, old: Word) {
        if old.has_sleepers {
            self.waiters.wake_and_keep();
        }
    }

    fn load(&self) -> Word {
        self.decode(self.word.load(SeqCst))
    }

    /// Replaces the word by what `change` gives, if anything. Either way it returns the old one.
    fn update(&self, change: impl Fn(Word) -> Option<Word>) -> Result<Word, Word> {
        let result = sys::update(&self.word, |bits| change(self.decode(bits)).map(Word::to_bits));
        result.map(|bits| self.decode(bits)).map_err(|bits| self.decode(bits))
    }

    /// In the child of a fork, earlier arrivals have vanished, and an action may be half done.
    fn decode(&self, bits: u64) -> Word {
        let word = Word::from_bits(bits);
        let process = fork_count() as u8;
        if word.process == process {
            return word;
        }
        Word {
            arrivals: 0,
            process,
            is_broken: word.is_broken || word.arrivals == self.parties,
            ..word
        }
    }
}

impl<Action: Fn()> fmt::Debug for CyclicBarrier<Action> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Word { arrivals, is_broken, .. } = self.load();
        f.debug_struct("CyclicBarrier")
            .field("parties", &self.parties)
            .field("number_waiting", &arrivals)
            .field("is_broken", &is_broken)
            .finish()
    }
}

/// Why a wait at a [`CyclicBarrier`] failed.
///
/// ```
/// use jmm::sync::{BarrierError, CyclicBarrier};
///
/// let barrier = CyclicBarrier::new(2);
/// assert_eq!(barrier.wait_timeout(std::time::Duration::ZERO), Err(BarrierError::TimedOut));
/// assert_eq!(barrier.wait(), Err(BarrierError::Broken));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BarrierError {
    /// Another party has failed, the action has panicked, or the barrier has been reset.
    #[doc(alias = "BrokenBarrierException")]
    Broken,
    /// This thread was interrupted, and its flag is now clear.
    #[doc(alias = "InterruptedException")]
    Interrupted,
    /// This thread's timeout has passed.
    #[doc(alias = "TimeoutException")]
    TimedOut,
}

impl fmt::Display for BarrierError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Broken => f.write_str("the barrier is broken, or was reset"),
            Self::Interrupted => thread::Interrupted.fmt(f),
            Self::TimedOut => f.write_str("not all parties reached the barrier in time"),
        }
    }
}

impl Error for BarrierError {}
