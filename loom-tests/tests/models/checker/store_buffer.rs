//! An interpreter for x86's memory model, total store order.
//!
//! A store weaker than volatile waits in its thread's buffer, where only that thread sees it. A
//! volatile store, an update and a full fence each wait for the buffer to drain.

use std::collections::BTreeSet;

use jmm::volatile::WriteMode;

use super::program::{Fence, Op, Outcome, Program, VARIABLES};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Machine {
    /// How many operations each thread has run.
    done: Vec<usize>,
    /// Each thread's waiting stores, oldest first, as variable and value.
    buffers: Vec<Vec<(usize, u8)>>,
    seen: Outcome,
}

/// Every outcome of `program`. Unless `buffered`, the machine is sequentially consistent.
pub fn outcomes(program: &Program, buffered: bool) -> BTreeSet<Outcome> {
    let threads = program.0.len();
    let seen = Outcome { reads: vec![Vec::new(); threads], memory: [0; VARIABLES] };
    let mut states = vec![Machine { done: vec![0; threads], buffers: vec![vec![]; threads], seen }];
    let (mut visited, mut outcomes) = (BTreeSet::new(), BTreeSet::new());
    while let Some(machine) = states.pop() {
        if !visited.insert(machine.clone()) {
            continue;
        }
        let before = states.len();
        for (thread, ops) in program.0.iter().enumerate() {
            states.extend(machine.drain_one(thread));
            let next = ops.get(machine.done[thread]);
            states.extend(next.and_then(|&op| machine.run(thread, op, buffered)));
        }
        if states.len() == before {
            outcomes.insert(machine.seen);
        }
    }
    outcomes
}

impl Machine {
    fn drain_one(&self, thread: usize) -> Option<Self> {
        let &(at, value) = self.buffers[thread].first()?;
        let mut next = self.clone();
        next.buffers[thread].remove(0);
        next.seen.memory[at] = value;
        Some(next)
    }

    /// `None` if `op` must wait for the buffer.
    fn run(&self, thread: usize, op: Op, buffered: bool) -> Option<Self> {
        let mut next = self.clone();
        next.done[thread] += 1;
        match op {
            Op::Fence(Fence::Acquire | Fence::Release) => {}
            Op::Load(at, _) => {
                let own = self.buffers[thread].iter().rfind(|store| store.0 == at);
                next.seen.reads[thread].push(own.map_or(self.seen.memory[at], |store| store.1));
            }
            Op::Store(at, value, mode) if buffered && mode != WriteMode::Volatile => {
                next.buffers[thread].push((at, value));
            }
            _ if !self.buffers[thread].is_empty() => return None,
            _ => {
                if let Some(at) = op.variable() {
                    let old = self.seen.memory[at];
                    next.seen.reads[thread].extend(op.reports().then_some(old));
                    next.seen.memory[at] = op.writes(old).unwrap_or(old);
                }
            }
        }
        Some(next)
    }
}
