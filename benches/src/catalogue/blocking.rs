//! Patterns in which threads or tasks block: the points that have goals, and sweeps around them.

use jmm::raw::Header;

use super::{Contender, Race, Row, row};
use crate::locks::{Lock, Monitor, ParkingLot, Std, Timed};
use crate::workloads::contended::{empty, sections};
use crate::workloads::queues::{
    OwnWaitSet, ParkingLotQueue, Queue, StdQueue, TwoConditions, queue, two_conditions,
};
use crate::workloads::tasks::{TaskLock, across_a_yield};

const QUEUES: [(usize, usize); 3] = [(2, 1024), (8, 16), (32, 4)];
const SWEPT_QUEUES: [(usize, usize); 6] = [(2, 1), (2, 16), (4, 256), (6, 3), (16, 64), (64, 1000)];
/// Threads, and nanoseconds inside and outside the lock.
const SWEPT_SECTIONS: [(usize, u32, u32); 6] = [
    (2, 300, 300),
    (2, 3000, 3000),
    (3, 100, 1000),
    (5, 1000, 100),
    (16, 300, 3000),
    (24, 10_000, 10_000),
];

fn on_one((threads, room): (usize, usize)) -> Race {
    race!(Queue[OwnWaitSet, StdQueue<1>, ParkingLotQueue<1>], queue(threads, room))
}

fn on_two((threads, room): (usize, usize)) -> Race {
    race!(Queue[TwoConditions, StdQueue<2>, ParkingLotQueue<2>], two_conditions(threads, room))
}

fn sweep(title: &str, races: impl IntoIterator<Item = Race>) -> Row {
    let races: Vec<Race> = races.into_iter().map(Race::rust_only).collect();
    Row { title: format!("{title}, worst of a sweep"), goal: Some(1.0), races }
}

pub(super) fn rows() -> Vec<Row> {
    let queues = |title: &'static str, goal: f64, race: fn((usize, usize)) -> Race| {
        let point = move |it: (usize, usize)| {
            row(format!("{title}, {} threads, room for {}", it.0, it.1), goal, race(it))
        };
        QUEUES.map(point).into_iter().chain([sweep(title, SWEPT_QUEUES.map(race))])
    };
    let tasks = [50, 2000].map(|tasks: usize| {
        let race = |workers: usize| {
            race!(
                TaskLock[Header, tokio::sync::Mutex<()>, async_lock::Mutex<()>],
                across_a_yield(workers, tasks)
            )
        };
        let title: String = format!("{tasks} tasks that lock across a yield");
        Row { title, goal: Some(1.0), races: [1, 2].map(race).map(Race::rust_only).into() }
    });
    let section = |(threads, inside, outside): (usize, u32, u32)| race!(Lock[Monitor, Std, ParkingLot], sections(threads, inside, outside));
    let timed: Race = race!(Lock[Timed<Monitor>, Timed<ParkingLot>], empty(2));
    let others = [
        row("try_lock_for, 2 threads", 1.0, timed.rust_only()),
        sweep("One lock", SWEPT_SECTIONS.map(section)),
    ];
    let queues = queues("Queue", 1.0, on_one).chain(queues("Two conditions", 0.8, on_two));
    others.into_iter().chain(queues).chain(tasks).collect()
}
