//! Actors that wait for each other. One that never sees the other's store is reported as stuck.

use super::variables::Mode::{self, Plain, ReleaseAcquire, Volatile};
use super::variables::{Int, Pair};
use crate::{Litmus, Test, spin_hint};

pub(super) fn tests() -> Vec<Test> {
    let mut tests = Vec::from(Mode::COHERENT.map(stop_flag));
    for mode in [ReleaseAcquire, Volatile] {
        tests.push(software_lock("peterson", mode, Protocol::peterson));
        tests.push(software_lock("dekker", mode, Protocol::dekker));
    }
    tests
}

fn stop_flag(mode: Mode) -> Test {
    Litmus::new(format!("stop-flag.{mode}"), Pair::default)
        .actor(move |Pair { x, y, .. }| {
            while mode.load(y) == 0 {
                spin_hint();
            }
            Plain.load(x)
        })
        .actor(move |Pair { x, y, .. }| (Plain.store(x, 1), mode.store(y, 1)))
        .acceptable([1], "stopped, and saw what was written before the flag")
        .list(mode.forbids_from(ReleaseAcquire), [0], "stopped, but saw older data")
        .build()
}

/// A lock for actors 0 and 1, made of loads and stores. Each method takes it, increments `count`,
/// releases it, and returns the count that it found.
#[derive(Default)]
struct Protocol {
    wants: [Int; 2],
    turn: Int,
    count: Int,
}

impl Protocol {
    /// The flags of `me` and of the other actor.
    fn flags(&self, me: i32) -> (&Int, &Int) {
        (&self.wants[me as usize], &self.wants[1 - me as usize])
    }

    fn peterson(&self, me: i32, mode: Mode) -> i32 {
        let (mine, theirs) = self.flags(me);
        mode.store(mine, 1);
        mode.store(&self.turn, 1 - me);
        while mode.load(theirs) == 1 && mode.load(&self.turn) != me {
            spin_hint();
        }
        let found = Plain.increment(&self.count);
        mode.store(mine, 0);
        found
    }

    fn dekker(&self, me: i32, mode: Mode) -> i32 {
        let (mine, theirs) = self.flags(me);
        mode.store(mine, 1);
        while mode.load(theirs) == 1 {
            if mode.load(&self.turn) != me {
                mode.store(mine, 0);
                while mode.load(&self.turn) != me {
                    spin_hint();
                }
                mode.store(mine, 1);
            }
            spin_hint();
        }
        let found = Plain.increment(&self.count);
        mode.store(&self.turn, 1 - me);
        mode.store(mine, 0);
        found
    }
}

fn software_lock(name: &str, mode: Mode, increment: fn(&Protocol, i32, Mode) -> i32) -> Test {
    Litmus::new(format!("{name}.{mode}"), Protocol::default)
        .actor(move |protocol| increment(protocol, 0, mode))
        .actor(move |protocol| increment(protocol, 1, mode))
        .acceptable([[0, 1], [1, 0]], "one was inside after the other")
        .list(mode.forbids_from(Volatile), [[0, 0]], "both were inside at once")
        // Two loops that wait for each other have no end of interleavings.
        .preemption_bound(3)
        .build()
}
