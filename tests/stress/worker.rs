//! What one thread of a round does: a seeded mix of every kind of call.
//!
//! Only a private partner ends a wait that has no timeout, so one lost wake-up leaves the round stuck.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrand::Rng;
use jmm::raw::{Context, EnterTicket, Lock, WaitError};
use jmm::runtime::ThreadDump;
use jmm::sync::{Condition, RwLockWriteGuard};
use jmm::thread::{self, JoinHandle, State};
use jmm::{Interrupted, Monitor};

use crate::round::{HOT, OBJECTS, OWN, Shared, THREADS};
use crate::support::pin;

const STEPS: usize = 400;

type Step = fn(&mut Worker);

/// Each kind of step, and how often it is taken.
const MIX: [(Step, usize); 17] = [
    (Worker::relock_own, 10),
    (Worker::take_anothers, 10),
    (Worker::lock_two, 20),
    (Worker::enter_by_ticket, 20),
    (Worker::wait, 16),
    (Worker::end_with_locks, 4),
    (Worker::lock_typed, 10),
    (Worker::read, 6),
    (Worker::read_or_give_up, 4),
    (Worker::write, 3),
    (Worker::mark, 10),
    (Worker::interrupt, 6),
    (Worker::lock_as_mutator, 6),
    (Worker::lock_in_a_stop, 1),
    (Worker::dump, 1),
    (Worker::rally, 1),
    (Worker::stop_a_blocked_thread, 1),
];

/// What threads say that they did.
pub struct Tally {
    pub updates: [u64; OBJECTS],
    pub marks: [u64; OBJECTS],
    pub typed_updates: u64,
    pub writes: u64,
    pub waits: u64,
    pub ends_with_locks: u64,
    pub interrupts: u64,
    pub stops: u64,
    pub dumps: u64,
    pub threads: u64,
}

impl Default for Tally {
    fn default() -> Self {
        let zeroes = [0; OBJECTS];
        Self {
            updates: zeroes,
            marks: zeroes,
            typed_updates: 0,
            writes: 0,
            waits: 0,
            ends_with_locks: 0,
            interrupts: 0,
            stops: 0,
            dumps: 0,
            threads: 0,
        }
    }
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        for index in 0..OBJECTS {
            self.updates[index] += other.updates[index];
            self.marks[index] += other.marks[index];
        }
        self.typed_updates += other.typed_updates;
        self.writes += other.writes;
        self.waits += other.waits;
        self.ends_with_locks += other.ends_with_locks;
        self.interrupts += other.interrupts;
        self.stops += other.stops;
        self.dumps += other.dumps;
        self.threads += other.threads;
    }
}

pub struct Worker {
    index: usize,
    cx: Context,
    shared: Arc<Shared>,
    random: Rng,
    tally: Tally,
}

impl Worker {
    pub fn new(index: usize, cx: Context, shared: Arc<Shared>, random: Rng) -> Self {
        Self { index, cx, shared, random, tally: Tally { threads: 1, ..Tally::default() } }
    }

    pub fn run(mut self) -> Tally {
        let steps: Vec<_> = MIX.iter().flat_map(|&(step, share)| vec![step; share]).collect();
        for _ in 0..STEPS {
            self.random.choice(&steps).unwrap()(&mut self);
        }
        self.tally
    }

    fn hot(&mut self) -> usize {
        self.random.usize(..HOT)
    }

    fn moment(&mut self) -> Duration {
        Duration::from_micros(self.random.u64(..100))
    }

    fn enter(&self, object: usize) {
        self.shared.objects[object].lock.calls().enter(&self.cx);
    }

    fn exit(&self, object: usize) {
        self.shared.objects[object].lock.calls().exit(&self.cx).unwrap();
    }

    /// Exits, and one time in four hands the lock to the first in line.
    fn exit_or_hand_over(&mut self, object: usize) {
        match self.random.u8(..4) {
            0 => self.shared.objects[object].lock.calls().exit_fair(&self.cx).unwrap(),
            _ => self.exit(object),
        }
    }

    /// Counts one on an object that it holds. At odds of one in `odds`, it yields halfway.
    fn update(&mut self, object: usize, odds: u32) {
        let count = &self.shared.objects[object].count;
        // SAFETY: this thread holds the object's lock.
        let add = |amount| unsafe { count.add(amount) };
        let before = add(0);
        if self.random.u32(..odds) == 0 {
            std::thread::yield_now();
        }
        assert_eq!(add(1), before + 1, "two threads were inside object {object}");
        self.tally.updates[object] += 1;
    }

    /// Earns a bias, and uses it while others take it away.
    fn relock_own(&mut self) {
        let object = HOT + self.index * OWN + self.random.usize(..OWN);
        self.shared.relocking.store(object, Relaxed);
        for _ in 0..1_000 {
            self.enter(object);
            self.update(object, 5_000);
            self.exit(object);
        }
    }

    /// May be stopped while it is queued for a lock, or has been handed it, and never with it.
    fn lock_as_mutator(&mut self) {
        let (shared, object) = (self.shared.clone(), self.hot());
        let mut mutator = shared.world.attach().leave();
        for _ in 0..8 {
            mutator.enter(&mut self.cx, &*shared.objects[object].lock.calls());
            self.update(object, 16);
            self.exit(object);
            mutator.poll();
        }
    }

    fn lock_in_a_stop(&mut self) {
        let _stopped = self.shared.world.stop();
        for object in 0..HOT {
            self.enter(object);
            self.update(object, 16);
            self.exit(object);
        }
        self.tally.stops += 1;
    }

    /// Locks nest in one order, so a dump that showed a deadlock would have mixed two moments.
    fn dump(&mut self) {
        let dump = ThreadDump::capture();
        // One step has a thread join itself until it is interrupted.
        assert!(dump.deadlocks().iter().all(|cycle| cycle.len() == 1), "{dump}");
        assert!(dump.threads().iter().all(|it| it.state != State::Blocked || it.monitor.is_some()));
        assert_eq!(dump.get(self.cx.thread()).map(|me| me.state), Some(State::Runnable));
        self.tally.dumps += 1;
    }

    fn take_anothers(&mut self) {
        let object = self.busy_or_any();
        if self.random.bool() {
            self.enter(object);
        } else if !self.shared.objects[object].lock.calls().try_enter(&self.cx) {
            return;
        }
        self.update(object, 8);
        self.exit_or_hand_over(object);
    }

    /// The busy one seldom, or no object would be left alone for long enough to be biased.
    fn busy_or_any(&mut self) -> usize {
        match self.random.u8(..4) {
            0 => self.shared.relocking.load(Relaxed),
            _ => self.random.usize(..OBJECTS),
        }
    }

    /// Nests to past what a header can count, and releases out of order.
    fn lock_two(&mut self) {
        let (one, other, depth) = (self.hot(), self.hot(), self.random.usize(1..20));
        let (low, high) = (one.min(other), one.max(other));
        self.enter(low);
        (0..depth).for_each(|_| self.enter(high));
        self.update(low, 8);
        self.exit(low);
        self.update(high, 8);
        (0..depth).for_each(|_| self.exit_or_hand_over(high));
    }

    /// A new context takes two locks and ends. Now and then the second is biased to it.
    fn end_with_locks(&mut self) {
        let own = std::mem::replace(&mut self.cx, Context::new());
        if self.random.u8(..8) == 0 {
            self.relock_own();
        }
        let (one, other, depth) =
            (self.hot(), self.shared.relocking.load(Relaxed), self.random.usize(1..20));
        for object in [one, other] {
            (0..depth).for_each(|_| self.enter(object));
            self.update(object, 4);
        }
        self.cx = own;
        self.tally.ends_with_locks += 1;
        // No other thread need want them again, and one that stayed locked must not go unnoticed.
        for object in [one, other] {
            self.enter(object);
            self.update(object, 8);
            self.exit(object);
        }
    }

    fn enter_by_ticket(&mut self) {
        let (object, moment) = (self.hot(), self.moment());
        let lock = &self.shared.objects[object].lock;
        let entered =
            lock.calls().begin_enter(&mut self.cx).is_none_or(|ticket| match self.random.u8(..4) {
                0 => ticket.block_timeout(moment),
                1 => ticket.block_interruptibly(None) == Ok(true),
                2 => enter_in_two_steps(ticket),
                _ => {
                    std::thread::yield_now();
                    lock.calls().cancel_enter(ticket);
                    false
                }
            });
        assert_eq!(lock.calls().is_held_by(&self.cx), entered);
        if entered {
            self.update(object, 8);
            self.exit_or_hand_over(object);
        }
    }

    /// Notifies and waits, in the lock's own wait set or on one of its conditions.
    fn wait(&mut self) {
        let (shared, object, moment) = (self.shared.clone(), self.hot(), Some(self.moment()));
        (0..2).for_each(|_| self.enter(object));
        let plain = shared.objects[object].lock.calls();
        let [first, second] = shared.objects[object].conditions.each_ref().map(|it| it.on(&*plain));
        let sets: [&dyn Lock; 3] = [&*plain, &first, &second];
        let (notified, lock) = (sets[self.random.usize(..3)], sets[self.random.usize(..3)]);
        if self.random.bool() { notified.notify(&self.cx) } else { notified.notify_all(&self.cx) }
            .unwrap();
        let result = match self.random.u8(..3) {
            0 => lock.wait(&self.cx, moment).map(drop),
            1 => lock.begin_wait(&mut self.cx).and_then(|it| Ok(it.block(moment).map(drop)?)),
            _ => lock.begin_wait(&mut self.cx).map(|it| lock.cancel_wait(it)).map(|()| {
                (0..2).for_each(|_| lock.enter(&self.cx));
            }),
        };
        assert_ne!(result, Err(WaitError::NotOwner));
        self.tally.waits += 1;
        self.update(object, 8);
        (0..2).for_each(|_| self.exit_or_hand_over(object));
    }

    fn lock_typed(&mut self) {
        let moment = self.moment();
        let count = self.shared.typed.lock();
        count.notify();
        if self.random.u8(..4) == 0 {
            count.wait_timeout(moment).unwrap();
            self.tally.waits += 1;
        }
        count.set(count.get() + 1);
        self.tally.typed_updates += 1;
        if self.random.u8(..4) == 0 {
            count.unlock_fair();
        }
    }

    /// Often enough to reach each tier. Now and then it loses its core with a guard.
    fn read(&mut self) {
        for _ in 0..1_000 {
            let early = self.shared.reference.read().unwrap();
            let (before, count) = (*early, self.shared.read_write.read());
            if self.random.u32(..2_000) == 0 {
                std::thread::yield_now();
                assert_eq!(*self.shared.read_write.read(), *count);
            }
            assert_eq!((*early, *self.shared.reference.read().unwrap()), (before, *count));
        }
    }

    fn read_or_give_up(&mut self) {
        let (moment, lock) = (self.moment(), &self.shared.read_write);
        // The other threads' interrupts go to the context.
        let _current = self.cx.make_current().unwrap();
        let guard = match self.random.u8(..3) {
            0 => lock.try_read(),
            1 => lock.try_read_for(moment).ok().flatten(),
            _ => lock.read_interruptibly().ok(),
        };
        if let Some(count) = guard {
            assert_eq!(*self.shared.reference.read().unwrap(), *count);
        }
    }

    fn write(&mut self) {
        let (moment, lock) = (self.moment(), &self.shared.read_write);
        let _current = self.cx.make_current().unwrap();
        let guard = match self.random.u8(..4) {
            0 => lock.try_write(),
            1 => lock.try_write_for(moment).ok().flatten(),
            2 => lock.write_interruptibly().ok(),
            _ => Some(lock.write()),
        };
        let Some(mut count) = guard else { return };
        *count += 1;
        self.tally.writes += 1;
        let old = self.shared.reference.swap(Some(Arc::new(*count))).unwrap();
        assert_eq!(*RwLockWriteGuard::downgrade(count), *old + 1);
    }

    /// Changes a header without its lock. A plain store by the lock's owner must not undo that.
    fn mark(&mut self) {
        let object = self.busy_or_any();
        if let Some(header) = self.shared.objects[object].lock.header() {
            let hash = header.identity_hash(&self.cx);
            header.update_collector_bits(&self.cx, |bits| (bits + 1) % 4).unwrap();
            self.tally.marks[object] += 1;
            assert_eq!(header.identity_hash(&self.cx), hash);
        }
    }

    fn interrupt(&mut self) {
        self.shared.threads[self.random.usize(..THREADS)].interrupt();
        self.tally.interrupts += 1;
    }

    /// Starts a short-lived thread on the next core.
    fn partner<T: Send + 'static>(
        &mut self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let core = self.index + 1;
        self.tally.threads += 1;
        thread::spawn(move || {
            pin(core);
            body()
        })
    }

    /// Takes turns with a new thread, with one notification for each turn. In half of the rallies
    /// each side has a condition.
    fn rally(&mut self) {
        const TURNS: u64 = 10;
        let has_conditions = self.random.bool();
        let play = move |court: Arc<(Monitor<Cell<u64>>, [Condition; 2])>, side: usize| {
            let (ball, conditions) = &*court;
            for turn in (side as u64..TURNS).step_by(2) {
                let (mut ball, is_early) = (ball.lock(), |ball: &Cell<u64>| ball.get() != turn);
                if has_conditions {
                    conditions[side].wait_while(&mut ball, is_early).unwrap();
                    conditions[1 - side].notify(&ball);
                } else {
                    ball.wait_while(is_early).unwrap();
                    ball.notify();
                }
                ball.set(turn + 1);
            }
        };
        let court = Arc::default();
        let theirs = Arc::clone(&court);
        let partner = self.partner(move || play(theirs, 1));
        play(court, 0);
        partner.join().unwrap();
    }

    /// Interrupts a new thread, at any moment on its way into a call that would never return.
    fn stop_a_blocked_thread(&mut self) {
        let blocks: [fn() -> Result<(), Interrupted>; 4] = [
            || Condition::new().wait(&mut Monitor::new(()).lock()),
            || Monitor::new(()).lock().wait(),
            || thread::sleep(Duration::MAX),
            || thread::join(&thread::current()),
        ];
        let (block, moment) = (self.random.choice(blocks).unwrap(), self.moment());
        let partner = self.partner(block);
        thread::park_timeout(moment);
        partner.thread().interrupt();
        assert_eq!(partner.join().unwrap(), Err(Interrupted));
        self.tally.interrupts += 1;
    }
}

fn enter_in_two_steps(mut ticket: EnterTicket<'_>) -> bool {
    loop {
        ticket.block_until_ready();
        match ticket.try_enter() {
            Ok(()) => return true,
            Err(kept) => ticket = kept,
        }
    }
}
