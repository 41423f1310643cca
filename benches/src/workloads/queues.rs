//! A bounded queue, as people write one. Half of the threads put and half take.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use crate::crew;

/// With `CONDITIONS` of 1, each call notifies all. With 2, it notifies one of the other side.
pub trait Queue: Default + Sync {
    const NAME: &str;

    /// Waits while `blocks` holds, and then runs `change`. `side` is 0 to put and 1 to take.
    fn step(
        &self,
        side: usize,
        blocks: impl Fn(&VecDeque<u64>) -> bool,
        change: impl FnOnce(&mut VecDeque<u64>),
    );
}

/// The README's pattern.
pub type OwnWaitSet = jmm::Monitor<RefCell<VecDeque<u64>>>;

impl Queue for OwnWaitSet {
    const NAME: &str = "Monitor";

    #[inline(always)]
    fn step(
        &self,
        _: usize,
        blocks: impl Fn(&VecDeque<u64>) -> bool,
        change: impl FnOnce(&mut VecDeque<u64>),
    ) {
        let mut items = self.lock_mut();
        items.wait_while(|items| blocks(items)).expect("no interrupt");
        change(&mut items);
        items.notify_all();
    }
}

#[derive(Default)]
pub struct TwoConditions(OwnWaitSet, [jmm::sync::Condition; 2]);

impl Queue for TwoConditions {
    const NAME: &str = "Condition";

    #[inline(always)]
    fn step(
        &self,
        side: usize,
        blocks: impl Fn(&VecDeque<u64>) -> bool,
        change: impl FnOnce(&mut VecDeque<u64>),
    ) {
        let mut items = self.0.lock_mut();
        self.1[side].wait_while(&mut items, blocks).expect("no interrupt");
        change(&mut items);
        self.1[1 - side].notify(&items);
    }
}

#[derive(Default)]
pub struct StdQueue<const CONDITIONS: usize>(
    std::sync::Mutex<VecDeque<u64>>,
    [std::sync::Condvar; 2],
);

impl<const CONDITIONS: usize> Queue for StdQueue<CONDITIONS> {
    const NAME: &str = "std";

    #[inline(always)]
    fn step(
        &self,
        side: usize,
        blocks: impl Fn(&VecDeque<u64>) -> bool,
        change: impl FnOnce(&mut VecDeque<u64>),
    ) {
        let items = self.0.lock().expect("no poison");
        let items = self.1[side % CONDITIONS].wait_while(items, |items| blocks(items));
        // The guard goes first, which is how std is fastest.
        change(&mut items.expect("no poison"));
        if CONDITIONS == 1 { self.1[0].notify_all() } else { self.1[1 - side].notify_one() }
    }
}

#[derive(Default)]
pub struct ParkingLotQueue<const CONDITIONS: usize>(
    parking_lot::Mutex<VecDeque<u64>>,
    [parking_lot::Condvar; 2],
);

impl<const CONDITIONS: usize> Queue for ParkingLotQueue<CONDITIONS> {
    const NAME: &str = "parking_lot";

    #[inline(always)]
    fn step(
        &self,
        side: usize,
        blocks: impl Fn(&VecDeque<u64>) -> bool,
        change: impl FnOnce(&mut VecDeque<u64>),
    ) {
        let mut items = self.0.lock();
        self.1[side % CONDITIONS].wait_while(&mut items, |items| blocks(items));
        change(&mut items);
        if CONDITIONS == 1 {
            self.1[0].notify_all();
        } else {
            self.1[1 - side].notify_one();
        }
    }
}

/// An operation is one item. Each core has threads of both sides, once there are enough.
pub fn queue<Q: Queue>(threads: usize, room: usize, operations: u64) -> Duration {
    let (queue, pairs) = (Q::default(), threads / 2);
    let (sums, time) = crew::run(threads, |me| {
        let mut sum: u64 = 0;
        for item in (me as u64 % pairs as u64..operations).step_by(pairs) {
            if me < pairs {
                queue.step(0, |items| items.len() == room, |items| items.push_back(item));
            } else {
                queue.step(1, VecDeque::is_empty, |items| sum += items.pop_front().unwrap_or(0));
            }
        }
        sum
    });
    assert_eq!(sums.iter().sum::<u64>(), operations * (operations - 1) / 2);
    time
}

/// [`queue`], under the name of its Java twin on `ReentrantLock`.
pub fn two_conditions<Q: Queue>(threads: usize, room: usize, operations: u64) -> Duration {
    queue::<Q>(threads, room, operations)
}
