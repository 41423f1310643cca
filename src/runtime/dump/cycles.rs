//! Cycles in the graph of who needs whom. A thread has one edge out at most.

use std::iter::successors;

use super::{ThreadInfo, position};
use crate::thread::Thread;

/// Each cycle once, from its lowest id. Every thread is walked through once, without recursion.
pub(super) fn find(threads: &[ThreadInfo]) -> Vec<Vec<Thread>> {
    let next = |&index: &usize| {
        let info = &threads[index];
        let needed = info.needs.as_ref().filter(|_| !info.gives_up)?;
        position(threads, needed).filter(|&index| threads[index].holds_up(needed))
    };
    let mut seen = vec![false; threads.len()];
    let mut cycles = Vec::new();
    for start in 0..threads.len() {
        let mut path: Vec<usize> = successors(Some(start), next)
            .take_while(|&index| !std::mem::replace(&mut seen[index], true))
            .collect();
        // The walk has ended at a thread with no edge, or has met an earlier walk, or itself.
        let met = path.last().and_then(next);
        if let Some(first) = path.iter().position(|&index| Some(index) == met) {
            let mut cycle = path.split_off(first);
            let lowest = (0..cycle.len()).min_by_key(|&place| cycle[place]).unwrap_or(0);
            cycle.rotate_left(lowest);
            cycles.push(cycle.into_iter().map(|index| threads[index].thread.clone()).collect());
        }
    }
    cycles
}
