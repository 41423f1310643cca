//! Every comparison: the workload, its peers and its goal.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use bumpalo::Bump;
use jmm::raw::MonitorTable;
use jmm::runtime::ClassInit;
use jmm::sync::{CountDownLatch, CyclicBarrier, Semaphore};
use jmm::{LongAdder, Volatile};

use crate::crew;
use crate::locks::{
    Condition, InMethod, Lock, Monitor, Object, ParkingLot, ParkingLotCondvar, Reentrant, Std,
    StdCondvar,
};
use crate::workloads::contended::{
    bank, empty, private_and_shared, working, working_independently,
};
use crate::workloads::counters::{
    Adjacent, Counter, FastCounter, Padded, Variable, compare_and_swap, count, load, store,
};
use crate::workloads::inflating::inflate;
use crate::workloads::long_sections::{Guarded, long_reads, long_writes};
use crate::workloads::reading::{
    ArcSwap, Cloning, Hazarc, ParkingLotReadWrite, ReadWrite, Reference, Sharded, Shared,
    StdReadWrite, mostly_read,
};
use crate::workloads::runtime::{Arena, Carved, Once, allocate, initialised};
use crate::workloads::signalling::{bounded_buffer, notify_all, ping_pong};
use crate::workloads::synchronisers::{
    Barrier, Counted, Hurdles, Latch, Permits, free_permit, meet, open_latches, pass_permit,
    share_permits,
};
use crate::workloads::table::{Map, Table, by_key};
use crate::workloads::uncontended::{
    fresh, hand_over, nested, nested_pair, recursive, relock, relock_in_method,
};

/// One implementation on one workload.
pub struct Contender {
    pub name: &'static str,
    /// Takes a number of operations, and returns the time that they took.
    pub run: Box<dyn Fn(u64) -> Duration>,
}

/// One workload, with jmm as the first contender.
pub struct Race {
    /// The workload and its parameters, which is also how the Java program is asked for it.
    pub call: String,
    pub contenders: Vec<Contender>,
    pub in_java: bool,
}

/// One line of the table. Of several races it shows the one that is worst for jmm.
pub struct Row {
    pub title: String,
    /// The most that jmm's time may be, over the fastest peer's.
    pub goal: Option<f64>,
    pub races: Vec<Race>,
}

/// `race!(Trait[Ours, Peer, ..], workload(parameters))`.
macro_rules! race {
    ($trait:ident [$($type:ty),+], $workload:ident $parameters:tt) => {
        Race {
            call: race!(@call $workload $parameters),
            contenders: vec![$(race!(@run $trait $type, $workload $parameters)),+],
            in_java: true,
        }
    };
    (@call $workload:ident ($($parameter:expr),*)) => {
        [stringify!($workload).to_owned() $(, $parameter.to_string())*].join(" ")
    };
    (@run $trait:ident $type:ty, $workload:ident ($($parameter:expr),*)) => {
        Contender {
            name: <$type as $trait>::NAME,
            run: Box::new(move |operations| $workload::<$type>($($parameter,)* operations)),
        }
    };
}

mod blocking;
mod calls;

macro_rules! locks {
    ($($call:tt)+) => { race!(Lock[Monitor, Std, ParkingLot, Reentrant], $($call)+) };
}

macro_rules! conditions {
    ($($call:tt)+) => { race!(Condition[Monitor, StdCondvar, ParkingLotCondvar], $($call)+) };
}

macro_rules! variables {
    ($($call:tt)+) => { race!(Variable[Volatile<i64>, AtomicI64], $($call)+) };
}

impl Race {
    fn rust_only(self) -> Self {
        Self { in_java: false, ..self }
    }
}

fn race(call: &str, contenders: Vec<Contender>) -> Race {
    Race { call: call.to_owned(), contenders, in_java: false }
}

fn row(title: impl Into<String>, goal: impl Into<Option<f64>>, race: Race) -> Row {
    Row { title: title.into(), goal: goal.into(), races: vec![race] }
}

pub fn rows() -> Vec<Row> {
    [
        uncontended(),
        contended(),
        signalling(),
        synchronisers(),
        reading(),
        long_sections(),
        cells(),
        runtime(),
        scale(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn uncontended() -> Vec<Row> {
    let sweep = [2, 4, 8, 9, 10, 12, 16, 32].map(|times: u64| locks!(hand_over(times)));
    let fresh_in_method =
        race!(Lock[InMethod<Monitor>, InMethod<Std>, InMethod<ParkingLot>], fresh(8192));
    vec![
        row("Relock, Monitor", 0.2, locks!(relock())),
        row("Relock, Header", 0.2, race!(Lock[Object, Std, ParkingLot, Reentrant], relock())),
        row("Relock in a method", 0.2, locks!(relock_in_method())),
        row("Two nested locks", 0.25, locks!(nested_pair())),
        row("Three nested locks", None, locks!(nested())),
        row("One lock, three deep", None, race!(Lock[Monitor, Reentrant], recursive())),
        row("Lock a fresh object once", 0.7, locks!(fresh(8192))),
        row("Lock a fresh object in a method", None, fresh_in_method),
        row("Producer, then consumer, once each", 0.85, locks!(hand_over(1))),
        Row {
            title: "Producer, then consumer, worst count".into(),
            goal: Some(1.3),
            races: sweep.into(),
        },
    ]
}

fn contended() -> Vec<Row> {
    // A larger machine also gets a row that fills it.
    let cores = crew::CORES.len().max(2);
    let emptily = BTreeSet::from([2, 8, 64, cores]).into_iter().map(|threads: usize| {
        let goal = if threads == 2 { 0.9 } else { 1.0 };
        row(format!("{threads} threads, empty section"), goal, locks!(empty(threads)))
    });
    let at_work = BTreeSet::from([2, 8, cores]).into_iter().map(|threads: usize| {
        row(format!("{threads} threads, 30 ns in, 60 ns out"), 1.0, locks!(working(threads)))
    });
    let independently = BTreeSet::from([2, 8, cores]).into_iter().map(|threads: usize| {
        let race = locks!(working_independently(threads));
        row(format!("{threads} threads, independent work"), 1.0, race)
    });
    let banks = BTreeSet::from([2, cores]).into_iter().flat_map(|threads: usize| {
        [("10,000", 10_000, 1.0), ("1,000,000", 1_000_000, 1.3)].map(|(name, size, goal)| {
            let title = format!("Bank of {name}, {threads} threads");
            row(title, (threads == 2).then_some(goal), locks!(bank(threads, size)))
        })
    });
    let others = [
        row("Private locks beside a hot one", None, locks!(private_and_shared(cores))),
        row(format!("Unrelated inflations, {cores} threads"), 1.1, inflations(cores)),
    ];
    let keyed =
        [("1 thread".to_owned(), 1), (format!("{cores} threads"), cores)].map(|(who, threads)| {
            let race = race!(Table[MonitorTable<u64>, Map], by_key(threads));
            row(format!("MonitorTable, {who}"), 1.0, race.rust_only())
        });
    emptily.chain(at_work).chain(independently).chain(banks).chain(others).chain(keyed).collect()
}

/// jmm against itself, so the ratio is 1 if threads do not slow each other. HotSpot has no twin,
/// since a program cannot make it deflate.
fn inflations(threads: usize) -> Race {
    let contender = |name: &'static str, threads: usize| Contender {
        name,
        run: Box::new(move |operations| inflate(threads, operations)),
    };
    Race {
        call: format!("inflate {threads}"),
        contenders: vec![contender("every core", threads), contender("1 thread", 1)],
        in_java: false,
    }
}

fn signalling() -> Vec<Row> {
    let rows = vec![
        row("Ping-pong across cores", 0.1, conditions!(ping_pong(2))),
        row("Ping-pong on one core", 1.0, conditions!(ping_pong(1))),
        row("Bounded buffer, 4 threads", None, conditions!(bounded_buffer())),
        row("notify_all to 50 waiters", 1.2, conditions!(notify_all(50))),
        row("notify_all to 100 waiters", 1.0, conditions!(notify_all(100))),
    ];
    rows.into_iter().chain(blocking::rows()).chain(calls::rows()).collect()
}

fn synchronisers() -> Vec<Row> {
    macro_rules! semaphores {
        ($($call:tt)+) => { race!(Permits[Semaphore, async_lock::Semaphore, Counted], $($call)+) };
    }
    let semaphores = [
        row("Semaphore, 1 thread", 1.0, semaphores!(free_permit())),
        row("Semaphore, 2 threads take turns", 1.0, semaphores!(pass_permit())),
    ];
    let shared = [(2, 1), (8, 1), (32, 4)].map(|(threads, permits): (usize, usize)| {
        let title: String = format!("Semaphore of {permits}, {threads} threads");
        row(title, 1.0, semaphores!(share_permits(threads, permits)))
    });
    let latches = [2, 8, 32].map(|threads: usize| {
        let race: Race = race!(
            Latch[CountDownLatch, latches::sync::Latch, latches::futex::Latch],
            open_latches(threads)
        );
        row(format!("CountDownLatch, {threads} threads"), 1.0, race)
    });
    let barriers = [2, 8, 32].map(|parties: usize| {
        let race: Race = race!(Barrier[CyclicBarrier, std::sync::Barrier, Hurdles], meet(parties));
        row(format!("CyclicBarrier, {parties} threads"), 1.0, race)
    });
    semaphores.into_iter().chain(shared).chain(latches).chain(barriers).collect()
}

/// Each row shows the worse of one thread and two.
fn reading() -> Vec<Row> {
    let both = |title: String, goal: f64, race: &dyn Fn(usize) -> Race| Row {
        title,
        goal: Some(goal),
        races: [1, 2].map(|threads: usize| race(threads).rust_only()).into(),
    };
    let mixes: [(&str, u64, f64); 6] = [
        ("no write", 0, 0.2),
        ("1 write in 100,000", 100_000, 0.3),
        ("1 write in 1,000", 1000, 0.8),
        ("1 write in 100", 100, 1.0),
        ("1 write in 10", 10, 1.2),
        ("1 write in 2", 2, 1.2),
    ];
    let locks = mixes.map(|(mix, period, goal)| {
        both(format!("RwLock, {mix}"), goal, &|threads| {
            race!(Shared[ReadWrite, StdReadWrite, ParkingLotReadWrite, Sharded], mostly_read(threads, period))
        })
    });
    let references = mixes.map(|(mix, period, goal)| {
        both(
            format!("VolatileArc read, {mix}"),
            goal,
            &|threads| race!(Shared[Reference, ArcSwap, Hazarc], mostly_read(threads, period)),
        )
    });
    let cloning = both(
        "VolatileArc load".into(),
        1.0,
        &|threads| race!(Shared[Cloning<Reference>, Cloning<ArcSwap>], mostly_read(threads, 0)),
    );
    let lock_in_method = both(
        "RwLock read in a method".into(),
        0.3,
        &|threads| race!(Shared[InMethod<ReadWrite>, InMethod<StdReadWrite>, InMethod<Sharded>], mostly_read(threads, 0)),
    );
    let reference_in_method = both(
        "VolatileArc read in a method".into(),
        0.3,
        &|threads| race!(Shared[InMethod<Reference>, InMethod<ArcSwap>, InMethod<Hazarc>], mostly_read(threads, 0)),
    );
    let others = [cloning, lock_in_method, reference_in_method];
    locks.into_iter().chain(references).chain(others).collect()
}

/// The goal is as many reads as the best peer makes, and half as many writes.
fn long_sections() -> Vec<Row> {
    let reads = race!(Guarded[ReadWrite, StdReadWrite, ParkingLotReadWrite], long_reads(64));
    let writes = race!(Guarded[ReadWrite, StdReadWrite, ParkingLotReadWrite], long_writes(64));
    vec![
        row("Long sections, 64 readers: a read", 1.0, reads.rust_only()),
        row("Long sections, 64 readers: a write", 2.0, writes.rust_only()),
    ]
}

fn cells() -> Vec<Row> {
    vec![
        row("LongAdder against fetch_add", 0.15, race!(Counter[LongAdder, AtomicI64], count(1))),
        row("LongAdder, 1 thread", 0.5, race!(Counter[LongAdder, FastCounter], count(1))),
        row("LongAdder, 2 threads", 0.5, race!(Counter[LongAdder, FastCounter], count(2))),
        row(
            "Padded counters, 2 threads",
            None,
            race!(Counter[Padded, Adjacent], count(2)).rust_only(),
        ),
        row("Volatile load", 1.0, variables!(load())),
        row("Volatile store, then a load", 1.0, variables!(store())),
        row("Volatile compare-and-swap", 1.0, variables!(compare_and_swap())),
    ]
}

fn runtime() -> Vec<Row> {
    vec![
        row(
            "Class is initialised",
            1.1,
            race!(Once[ClassInit, OnceLock<()>], initialised()).rust_only(),
        ),
        row("Buffer allocation", 1.2, race!(Arena[Carved, Bump], allocate()).rust_only()),
    ]
}

fn scale() -> Vec<Row> {
    vec![
        row("1 million objects, once each", None, locks!(fresh(1_000_000)).rust_only()),
        row("10 million objects, once each", None, locks!(fresh(10_000_000)).rust_only()),
        row("Bank of 10,000, 100 threads", None, locks!(bank(100, 10_000)).rust_only()),
        row("Bank of 10,000, 1,000 threads", None, locks!(bank(1000, 10_000)).rust_only()),
    ]
}
