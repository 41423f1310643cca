//! One round: new threads work on new objects, and then the books must balance.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Barrier};
use std::thread::JoinHandle;

use jmm::raw::{Context, Header, MonitorTable};
use jmm::runtime::{ThreadDump, World};
use jmm::sync::{Condition, RwLock};
use jmm::thread::Thread;
use jmm::{LockState, Monitor, VolatileArc};

use crate::lock::Lock;
use crate::support::{Plain, eventually, pin};
use crate::worker::{Tally, Worker};

pub const THREADS: usize = 32;
/// The first objects, which every thread fights over. The odd ones are keys of the table.
pub const HOT: usize = 6;
/// After those, each thread has this many that it mostly has to itself.
pub const OWN: usize = 8;
pub const OBJECTS: usize = HOT + THREADS * OWN;

pub struct Object {
    pub lock: Lock,
    pub conditions: [Condition; 2],
    pub count: Plain,
}

/// What the threads of a round share.
pub struct Shared {
    pub objects: Vec<Object>,
    pub typed: Monitor<Cell<u64>>,
    /// A count of writes, which the reference also has whenever the lock is free.
    pub read_write: RwLock<u64>,
    pub reference: VolatileArc<u64>,
    pub threads: Vec<Thread>,
    pub world: World,
    /// The object that some thread is relocking just now, for others to take away.
    pub relocking: AtomicUsize,
}

/// Runs a round, and panics if anything is lost, stuck or left behind.
pub fn run(seed: u64, table: &Arc<MonitorTable<usize>>) -> Tally {
    let contexts: Vec<Context> = (0..THREADS).map(|_| Context::new()).collect();
    let shared = Arc::new(Shared {
        objects: (0..OBJECTS).map(|index| object(index, table)).collect(),
        typed: Monitor::default(),
        read_write: RwLock::new(0),
        reference: Arc::new(0).into(),
        world: World::new(),
        threads: contexts.iter().map(|cx| cx.thread().clone()).collect(),
        relocking: AtomicUsize::new(HOT),
    });
    let tally = work(seed, &shared, contexts);
    audit(&shared, &tally);
    assert!(table.is_empty(), "an idle key kept its entry");
    assert_eq!(jmm::stats().live_monitors, 0, "an idle monitor stayed fat");
    tally
}

fn object(index: usize, table: &Arc<MonitorTable<usize>>) -> Object {
    let lock = if index < HOT && index % 2 == 1 {
        Lock::Keyed(table.clone(), index)
    } else {
        Lock::Header(Header::new())
    };
    Object { lock, conditions: Default::default(), count: Plain::default() }
}

fn work(seed: u64, shared: &Arc<Shared>, contexts: Vec<Context>) -> Tally {
    let (start, mut random) = (Arc::new(Barrier::new(THREADS)), fastrand::Rng::with_seed(seed));
    let spawn = |(index, cx)| {
        let (worker, start) =
            (Worker::new(index, cx, shared.clone(), random.fork()), start.clone());
        std::thread::spawn(move || {
            pin(index);
            start.wait();
            worker.run()
        })
    };
    let mut running: Vec<_> = contexts.into_iter().enumerate().map(spawn).collect();
    let mut tally = Tally::default();
    // Each is joined as it ends, since one that panics with a lock leaves the others stuck.
    while !running.is_empty() {
        let ended = || running.iter().position(JoinHandle::is_finished);
        assert!(
            eventually(|| ended().is_some()),
            "round {seed} is stuck:\n{}",
            ThreadDump::capture()
        );
        let worker = running.swap_remove(ended().unwrap());
        tally.merge(&worker.join().unwrap_or_else(|_| panic!("a thread failed in round {seed}")));
    }
    tally
}

fn audit(shared: &Shared, tally: &Tally) {
    for (index, object) in shared.objects.iter().enumerate() {
        // SAFETY: every other thread has been joined.
        assert_eq!(unsafe { object.count.add(0) }, tally.updates[index], "object {index}");
        assert!(matches!(object.lock.calls().state(), LockState::Unlocked | LockState::Biased));
        if let Lock::Header(header) = &object.lock {
            assert_eq!(
                u64::from(header.collector_bits()),
                tally.marks[index] % 4,
                "marks of object {index}"
            );
        }
    }
    assert_eq!(shared.typed.lock().get(), tally.typed_updates);
    assert_eq!(shared.read_write.try_write().as_deref(), Some(&tally.writes));
    assert_eq!(Arc::strong_count(&shared.reference.swap(None).unwrap()), 1);
}
