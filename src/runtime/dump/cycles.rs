//! Cycles in the graph of who needs whom. A thread has one edge out at most.

use super::{ThreadInfo, position};
use crate::thread::Thread;

/// Gives each writer that waits for readers its one edge: to a reader that leads to a cycle, if any does.
pub(super) fn choose_readers(threads: &mut [ThreadInfo]) {
    if threads.iter().all(|info| info.readers.is_empty()) {
        return;
    }
    let mut edges_out = vec![0_usize; threads.len()];
    let mut needed_by = vec![Vec::new(); threads.len()];
    for (index, info) in threads.iter().enumerate() {
        for needed in info.needs.iter().chain(&info.readers) {
            if let Some(target) = edge(threads, info, needed) {
                edges_out[index] += 1;
                needed_by[target].push(index);
            }
        }
    }
    // Take away threads with no edge, and the edges to them, until all that are left lead to a cycle.
    let mut free: Vec<usize> = (0..threads.len()).filter(|&index| edges_out[index] == 0).collect();
    while let Some(index) = free.pop() {
        for &waiter in &needed_by[index] {
            edges_out[waiter] -= 1;
            if edges_out[waiter] == 0 {
                free.push(waiter);
            }
        }
    }
    for index in 0..threads.len() {
        let info = &threads[index];
        let is_stuck =
            |reader: &&Thread| edge(threads, info, reader).is_some_and(|it| edges_out[it] > 0);
        if let Some(reader) = info.readers.iter().find(is_stuck).or(info.readers.first()) {
            threads[index].needs = Some(reader.clone());
        }
    }
}

/// Where `needed` is, if the wait of `waiter` for it can be part of a deadlock.
fn edge(threads: &[ThreadInfo], waiter: &ThreadInfo, needed: &Thread) -> Option<usize> {
    position(threads, needed).filter(|&index| !waiter.gives_up && threads[index].blocks(needed))
}

/// Each cycle once, from its lowest id. Every thread is walked through once, without recursion.
pub(super) fn find(threads: &[ThreadInfo]) -> Vec<Vec<Thread>> {
    let next = |index: usize| edge(threads, &threads[index], threads[index].needs.as_ref()?);
    let mut seen = vec![false; threads.len()];
    let mut cycles = Vec::new();
    for start in 0..threads.len() {
        let mut path = Vec::new();
        let mut met = Some(start);
        while let Some(index) = met
            && !seen[index]
        {
            seen[index] = true;
            path.push(index);
            met = next(index);
        }
        if let Some(first) = path.iter().position(|&index| Some(index) == met) {
            let mut cycle = path.split_off(first);
            let lowest = (0..cycle.len()).min_by_key(|&place| cycle[place]).unwrap_or(0);
            cycle.rotate_left(lowest);
            cycles.push(cycle.into_iter().map(|index| threads[index].thread.clone()).collect());
        }
    }
    cycles
}
