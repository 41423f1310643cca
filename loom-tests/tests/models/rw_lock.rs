//! The read-write lock, from each tier. Its data is a cell, so any overlap with a writer is a race.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

use jmm::sync::{Condition, CountDownLatch, RwLock, RwLockWriteGuard};
use jmm::thread::{self, JoinHandle, State};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Interrupted, Volatile};
use loom_tests::{Data, Model, Tier, beside, race};

type Lock = RwLock<Data<u8>>;
type Call = fn(&Lock) -> u8;

/// What a call gives if it did not get the lock.
const NONE: u8 = 9;
const MOMENT: Duration = Duration::from_millis(1);

fn add(data: &Data<u8>) -> u8 {
    data.replace(data.get() + 1)
}

const READ: Call = |lock| lock.read().get();
const WRITE: Call = |lock| add(&lock.write());
const TRY_READ: Call = |lock| lock.try_read().map_or(NONE, |data| data.get());
const TRY_WRITE: Call = |lock| lock.try_write().map_or(NONE, |data| add(&data));
const TIMED_WRITE: Call =
    |lock| lock.try_write_for(MOMENT).unwrap().map_or(NONE, |data| add(&data));
const TIMED_READ: Call = |lock| lock.try_read_for(MOMENT).unwrap().map_or(NONE, |data| data.get());

const INTERRUPTIBLE_READ: Call = |lock| lock.read_interruptibly().map_or(NONE, |data| data.get());
const INTERRUPTIBLE_WRITE: Call = |lock| lock.write_interruptibly().map_or(NONE, |data| add(&data));

/// The outer guard goes first.
const NEST: Call = |lock| {
    let (outer, inner) = (lock.read(), lock.try_read().expect("a reader is never turned away"));
    let first = outer.get();
    drop(outer);
    assert_eq!(inner.get(), first);
    first
};

/// With its one slot in use for another lock, the thread is counted.
const COUNTED: Call = |lock| {
    let other = Lock::default();
    let _guard = other.read();
    NEST(lock)
};

const DOWNGRADE: Call = |lock| {
    let data = lock.write();
    let old = add(&data);
    assert_eq!(RwLockWriteGuard::downgrade(data).get(), old + 1, "a writer came in between");
    old
};

/// The first call is that of the main thread, which has brought the lock to its tier.
fn run<const N: usize>(tier: Tier, calls: [Call; N]) -> [u8; N] {
    let lock = Arc::new(Lock::default());
    tier.reach(|| drop(lock.read()));
    let others = Vec::from_iter(calls[1..].iter().map(|&call| beside(&lock, call)));
    let mut found = vec![calls[0](&lock)];
    found.extend(others.into_iter().map(|other| other.join().unwrap()));
    assert!(lock.try_write().is_some(), "the lock was left held");
    found.try_into().unwrap()
}

macro_rules! races {
    ($($(#[$meta:meta])* $name:ident: $tiers:expr, $calls:expr => $outcomes:expr;)*) => {$(
        #[test]
        $(#[$meta])*
        fn $name() {
            for tier in $tiers {
                model($calls.len()).expect($outcomes, move || run(tier, $calls));
            }
        }
    )*};
}

fn model(threads: usize) -> Model {
    Model::threads(threads).beyond_loom()
}

races! {
    read_beside_write: Tier::ALL, [READ, WRITE] => [[0, 0], [1, 0]];
    first_read_beside_write: Tier::ALL, [WRITE, READ] => [[0, 0], [0, 1]];
    try_read_beside_write: Tier::ALL, [TRY_READ, WRITE] => [[0, 0], [1, 0], [NONE, 0]];
    of_two_tries_one_succeeds: Tier::ALL, [TRY_READ, TRY_WRITE] => [[0, 0], [1, 0], [NONE, 0], [0, NONE]];
    nested_read_passes_a_waiting_writer: Tier::ALL, [NEST, WRITE] => [[0, 0], [1, 0]];
    counted_read_passes_a_waiting_writer: [Tier::Untouched, Tier::Strict], [COUNTED, WRITE] => [[0, 0], [1, 0]];
    downgrade_lets_no_writer_in: [Tier::Untouched, Tier::Strict], [DOWNGRADE, WRITE] => [[0, 1], [1, 0]];
    writer_that_times_out_leaves_no_trace: Tier::ALL, [READ, TIMED_WRITE] => [[0, 0], [1, 0], [0, NONE]];
    writer_beside_writer: [Tier::Untouched, Tier::Strict, Tier::Light], [WRITE, WRITE] => [[0, 1], [1, 0]];
    of_two_try_writes_one_succeeds: [Tier::Untouched, Tier::Light], [TRY_WRITE, TRY_WRITE] => [[0, 1], [1, 0], [NONE, 0], [0, NONE]];
    of_two_timed_calls_one_succeeds: [Tier::Strict, Tier::Light], [TIMED_READ, TIMED_WRITE] => [[0, 0], [1, 0], [NONE, 0], [0, NONE]];
    reader_beside_a_downgrade: [Tier::Untouched], [READ, DOWNGRADE] => [[0, 0], [1, 0]];
    reader_that_times_out_leaves_no_trace: [Tier::Light], [TIMED_READ, WRITE] => [[0, 0], [1, 0], [NONE, 0]];

    #[ignore = "long"]
    counted_read_passes_a_writer_that_fences: [Tier::Light], [COUNTED, WRITE] => [[0, 0], [1, 0]];
    #[ignore = "long"]
    downgrade_in_the_light_tier_lets_no_writer_in: [Tier::Light], [DOWNGRADE, WRITE] => [[0, 1], [1, 0]];
    #[ignore = "long"]
    light_reader_beside_a_downgrade: [Tier::Light], [READ, DOWNGRADE] => [[0, 0], [1, 0]];
}

/// The main thread has a read lock from the start, and only leaves.
fn beside_a_reader(tier: Tier, calls: [Call; 2]) -> [u8; 2] {
    let lock = Arc::new(Lock::default());
    tier.reach(|| drop(lock.read()));
    let data = lock.read();
    let others = calls.map(|call| beside(&lock, call));
    assert_eq!(data.get(), 0);
    drop(data);
    others.map(|other| other.join().unwrap())
}

fn writer_waits_for_two_readers(tiers: &[Tier]) {
    for &tier in tiers {
        let race = move || beside_a_reader(tier, [TRY_READ, WRITE]);
        model(3).expect([[0, 0], [1, 0], [NONE, 0]], race);
    }
}

/// The main thread leaves before the writer starts, but only the writer's heavy fence orders the two.
#[test]
fn last_reader_sees_that_one_which_left_lightly_has_gone() {
    model(3).expect([0, NONE], || {
        let shared = Arc::new((Lock::default(), Volatile::new(false)));
        Tier::Fenced.reach(|| drop(shared.0.read()));
        let data = shared.0.read();
        let (theirs, is_in) = (shared.clone(), Arc::new(CountDownLatch::new(1)));
        let latch = is_in.clone();
        let reader = thread::spawn(move || {
            let _data = theirs.0.read();
            latch.count_down();
            beside(&theirs, |(lock, has_left)| match has_left.load_with(ReadMode::Opaque) {
                true => WRITE(lock),
                false => NONE,
            })
        });
        is_in.wait().unwrap();
        drop(data);
        shared.1.store_with(true, WriteMode::Opaque);
        reader.join().unwrap().join().unwrap()
    });
}

/// Both readers are in before the writer starts. Only the last to leave wakes it.
#[test]
#[ignore = "long"]
fn one_of_two_readers_that_leave_at_once_wakes_the_writer() {
    for tier in [Tier::Strict, Tier::Fenced, Tier::Crowded] {
        model(3).expect([0], move || {
            let lock = Arc::new(Lock::default());
            tier.reach(|| drop(lock.read()));
            let data = lock.read();
            let (theirs, are_in) = (lock.clone(), Arc::new(CountDownLatch::new(1)));
            let is_in = are_in.clone();
            let reader = thread::spawn(move || {
                let _data = theirs.read();
                is_in.count_down();
                beside(&theirs, WRITE)
            });
            are_in.wait().unwrap();
            drop(data);
            reader.join().unwrap().join().unwrap()
        });
    }
}

#[test]
#[ignore = "long"]
fn writer_waits_for_two_strict_or_counted_readers() {
    writer_waits_for_two_readers(&[Tier::Strict, Tier::Rising, Tier::Crowded]);
}

#[test]
#[ignore = "long"]
fn writer_waits_for_two_readers_that_lighten() {
    writer_waits_for_two_readers(&[Tier::Fenced, Tier::Lightening]);
}

#[test]
fn try_write_that_fails_turns_no_reader_away() {
    let race = || beside_a_reader(Tier::Light, [TRY_READ, TRY_WRITE]);
    model(3).expect([[0, 0], [1, 0], [NONE, 0], [0, NONE]], race);
}

#[test]
fn two_writers_wait_for_a_reader() {
    let race = || beside_a_reader(Tier::Strict, [TRY_WRITE, WRITE]);
    model(3).expect([[0, 1], [1, 0], [NONE, 0]], race);
}

fn hold(lock: &Lock) {
    std::mem::forget(lock.read());
}

/// Two locks. The main thread has read the second, and the first group of blocks is full. So the
/// next reader's block is in the second group, and has the same marks as the main thread's.
fn with_first_group_full() -> [Arc<Lock>; 2] {
    let locks = <[Arc<Lock>; 2]>::default();
    READ(&locks[1]);
    beside(&locks[1], hold).join().unwrap();
    locks
}

/// One thread ends and empties the second group, as another enters it.
#[test]
fn writer_finds_a_reader_whose_group_of_blocks_was_being_given_up() {
    model(3).expect([NONE], || {
        let [lock, other] = with_first_group_full();
        let (leaver, reader) = (beside(&other, READ), beside(&lock, hold));
        leaver.join().unwrap();
        reader.join().unwrap();
        TRY_WRITE(&lock)
    });
}

/// The reader has no marks to add, so only its claim of a block tells the writer of it.
#[test]
fn writer_finds_a_new_thread_whose_marks_were_there_before_it() {
    model(2).expect([(0, 0), (1, 0), (NONE, 0)], || {
        let [lock, _other] = with_first_group_full();
        READ(&lock);
        let reader = beside(&lock, TRY_READ);
        let written = WRITE(&lock);
        (reader.join().unwrap(), written)
    });
}

#[test]
fn writer_finds_a_new_thread_in_the_block_of_one_that_has_ended() {
    model(2).expect([(0, 0), (1, 0), (NONE, 0)], || {
        let lock = Arc::new(Lock::default());
        beside(&lock, READ).join().unwrap();
        let reader = beside(&lock, TRY_READ);
        let written = WRITE(&lock);
        (reader.join().unwrap(), written)
    });
}

#[test]
fn writer_follows_a_reader_whose_group_another_thread_has_given_up() {
    model(3).expect([(0, 0), (1, 0), (NONE, 0), (0, NONE)], || {
        let [lock, other] = with_first_group_full();
        let reader = beside(&lock, TRY_READ);
        beside(&other, READ).join().unwrap();
        let written = TRY_WRITE(&lock);
        (reader.join().unwrap(), written)
    });
}

#[test]
fn reader_whose_marks_another_has_just_added_knows_the_locks_id() {
    model(2).expect([NONE], || {
        let [lock, other] = with_first_group_full();
        let reader = beside(&lock, move |lock| {
            READ(&other);
            let _guard = lock.read();
            TRY_WRITE(lock)
        });
        READ(&lock);
        reader.join().unwrap()
    });
}

#[test]
fn writer_follows_a_reader_that_has_gone_on_to_another_lock() {
    let read_two: Call = |lock| [READ(lock), READ(&Lock::default())][0];
    model(2).expect([[0, 0], [1, 0]], move || run(Tier::Strict, [read_two, WRITE]));
}

#[test]
fn writer_follows_a_reader_that_has_gone_on_to_a_light_lock() {
    model(2).expect([(0, 0), (1, 0)], || {
        let (written, light) = (Lock::default(), Lock::default());
        Tier::Light.reach(|| _ = READ(&light));
        Tier::Strict.reach(|| _ = READ(&written));
        let read_both = |(written, light): &(Lock, Lock)| [READ(written), READ(light)][0];
        race((written, light), read_both, |(written, _)| WRITE(written))
    });
}

/// The writer's monitor is released after the lock, which must not show.
#[test]
fn try_write_succeeds_once_the_last_write_is_seen() {
    let after_seeing: Call = |lock| if TRY_READ(lock) == 1 { TRY_WRITE(lock) } else { 0 };
    model(2).expect([[0, 0], [1, 0]], move || run(Tier::Strict, [after_seeing, WRITE]));
}

#[test]
fn interrupted_writer_lets_the_reader_behind_it_in() {
    model(3).expect([true], || {
        let lock = Arc::new(Lock::default());
        let _held = lock.read();
        let theirs = lock.clone();
        let writer = thread::spawn(move || theirs.write_interruptibly().map(drop));
        let reader = beside(&lock, READ);
        writer.thread().interrupt();
        reader.join().unwrap();
        writer.join().unwrap() == Err(Interrupted)
    });
}

/// Starts `call`, which an interrupt ends, behind the caller's write lock. Of the executions in which it
/// has yet to queue, this makes short work, and gives `None`.
fn queued(lock: &Arc<Lock>, call: Call) -> Option<JoinHandle<u8>> {
    let lock = lock.clone();
    let handle = thread::spawn(move || call(&lock));
    if handle.thread().state() == State::Blocked {
        return Some(handle);
    }
    interrupt(handle);
    None
}

fn interrupt(handle: JoinHandle<u8>) {
    handle.thread().interrupt();
    assert_eq!(handle.join().unwrap(), NONE);
}

#[test]
fn queued_reader_gets_in_before_the_writer_that_comes_straight_back() {
    model(2).expect([None, Some((1, 1))], || {
        let lock = Arc::new(Lock::default());
        let data = lock.write();
        let reader = queued(&lock, INTERRUPTIBLE_READ)?;
        add(&data);
        drop(data);
        Some((WRITE(&lock), reader.join().unwrap()))
    });
}

/// The main thread waits for the reader while it still has its read lock. So does the writer, for good.
#[test]
#[ignore = "long"]
fn downgrade_admits_a_queued_reader_ahead_of_a_queued_writer() {
    let read_and_stay: Call =
        |lock| lock.read_interruptibly().map_or(NONE, |data| ManuallyDrop::new(data).get());
    model(3).expect([None, Some(1)], move || {
        let lock = Arc::new(Lock::default());
        let data = lock.write();
        let writer = queued(&lock, INTERRUPTIBLE_WRITE)?;
        let Some(reader) = queued(&lock, read_and_stay) else {
            interrupt(writer);
            return None;
        };
        add(&data);
        let _data = RwLockWriteGuard::downgrade(data);
        let read = reader.join().unwrap();
        interrupt(writer);
        Some(read)
    });
}

/// The main thread has the write lock from the start, and only leaves.
fn beside_a_writer(calls: [Call; 2]) -> [u8; 2] {
    let lock = Arc::new(Lock::default());
    let data = lock.write();
    let others = calls.map(|call| beside(&lock, call));
    add(&data);
    drop(data);
    let found = others.map(|other| other.join().unwrap());
    assert!(lock.try_write().is_some(), "the lock was left held");
    found
}

#[test]
#[ignore = "long"]
fn end_of_a_write_admits_two_readers() {
    model(3).expect([[1, 1]], || beside_a_writer([READ, READ]));
}

#[test]
fn end_of_a_write_serves_two_writers() {
    model(3).expect([[1, 2], [2, 1]], || beside_a_writer([WRITE, WRITE]));
}

#[test]
fn reader_that_times_out_as_it_is_admitted_strands_no_writer() {
    model(3).expect([[1, 1], [2, 1], [NONE, 1]], || beside_a_writer([TIMED_READ, WRITE]));
}

#[test]
fn writer_that_times_out_strands_no_reader() {
    model(3).expect([[1, 1], [1, 2], [NONE, 1]], || beside_a_writer([TIMED_WRITE, READ]));
}

#[test]
fn writer_that_times_out_strands_no_writer() {
    model(3).expect([[1, 2], [2, 1], [NONE, 1]], || beside_a_writer([TIMED_WRITE, WRITE]));
}

/// A reader that has been admitted keeps its lock, and its interrupt.
#[test]
fn reader_is_interrupted_or_admitted() {
    model(2).expect([(1, true), (NONE, false)], || {
        let lock = Arc::new(Lock::default());
        let data = lock.write();
        let theirs = lock.clone();
        let reader = thread::spawn(move || (INTERRUPTIBLE_READ(&theirs), thread::interrupted()));
        reader.thread().interrupt();
        add(&data);
        drop(data);
        let result = reader.join().unwrap();
        assert_eq!(TRY_WRITE(&lock), 1, "the lock was left held");
        result
    });
}

#[test]
fn try_read_passes_a_waiting_writer() {
    for tier in [Tier::Strict, Tier::Light] {
        model(3).expect([0], move || {
            let lock = Arc::new(Lock::default());
            tier.reach(|| drop(lock.read()));
            let data = lock.read();
            let writer = beside(&lock, WRITE);
            let read = beside(&lock, TRY_READ).join().unwrap();
            drop(data);
            writer.join().unwrap();
            read
        });
    }
}

/// The first writer has issued the heavy fence, and the second relies on that.
#[test]
fn reader_that_outlasts_a_timed_writer_wakes_the_next() {
    for tier in [Tier::Fenced, Tier::Light] {
        model(2).expect([0], move || {
            let lock = Arc::new(Lock::default());
            tier.reach(|| drop(lock.read()));
            let data = lock.read();
            assert_eq!(beside(&lock, TIMED_WRITE).join().unwrap(), NONE);
            let writer = beside(&lock, WRITE);
            assert_eq!(data.get(), 0);
            drop(data);
            writer.join().unwrap()
        });
    }
}

/// While one writer is held up in its look, the other's ends, a reader enters, and a new look begins.
#[test]
fn look_that_has_ended_does_not_pass_for_a_later_one() {
    let read_beside_a_look: Call = |lock| {
        let data = lock.read();
        assert!(lock.try_write_for(MOMENT).unwrap().is_none());
        data.get()
    };
    for tier in [Tier::Strict, Tier::Lightening] {
        let race = move || run(tier, [read_beside_a_look, TRY_WRITE]);
        model(2).expect([[0, 0], [1, 0], [0, NONE]], race);
    }
}

#[test]
fn condition_of_the_write_lock_loses_no_notification() {
    model(2).expect([(1, 0)], || {
        let wait = |(lock, changed): &(Lock, Condition)| {
            let mut data = lock.write();
            changed.wait_while(&mut data, |data| data.get() == 0).unwrap();
            data.get()
        };
        race(Default::default(), wait, |(lock, changed)| {
            let data = lock.write();
            changed.notify(&data);
            add(&data)
        })
    });
}

#[test]
fn wait_that_times_out_has_the_write_lock_again() {
    model(2).expect([(0, 0), (0, 1)], || {
        let wait = |lock: &Lock| {
            let mut data = lock.write();
            assert!(Condition::new().wait_timeout(&mut data, MOMENT).unwrap().timed_out());
            add(&data)
        };
        race(Lock::default(), wait, READ)
    });
}

/// A writer that has been woken takes the lock as it spins, and only then leaves the queue.
#[test]
fn dump_finds_no_writer_waiting_for_itself() {
    model(2).expect([true], || {
        jmm::model::configure(|settings| settings.spins = 1);
        let lock = Arc::new(Lock::default());
        let data = lock.write();
        let writer = beside(&lock, WRITE);
        drop(data);
        let has_none = jmm::runtime::ThreadDump::capture().deadlocks().is_empty();
        writer.join().unwrap();
        has_none
    });
}
