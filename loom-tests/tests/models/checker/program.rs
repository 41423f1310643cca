//! Small straight-line programs, run under the checker or by an interpreter.

use std::collections::BTreeSet;
use std::sync::Arc;

use jmm::volatile::{ReadMode, UpdateMode, WriteMode};
use jmm::{Volatile, barrier};
use loom_tests::{Model, thread};

use super::store_buffer;

pub const VARIABLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fence {
    Acquire,
    Release,
    Full,
}

/// The first field is the variable. Variables start at 0.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Load(usize, ReadMode),
    Store(usize, u8, WriteMode),
    Swap(usize, u8, UpdateMode),
    Add(usize, u8, UpdateMode),
    /// The expected value, then the new one.
    Exchange(usize, u8, u8, UpdateMode),
    Fence(Fence),
}

impl Op {
    pub fn variable(self) -> Option<usize> {
        match self {
            Self::Load(at, _)
            | Self::Store(at, ..)
            | Self::Swap(at, ..)
            | Self::Add(at, ..)
            | Self::Exchange(at, ..) => Some(at),
            Self::Fence(_) => None,
        }
    }

    /// Whether the value found is part of the outcome.
    pub fn reports(self) -> bool {
        !matches!(self, Self::Store(..) | Self::Fence(_))
    }

    /// What it writes if it finds `old`.
    pub fn writes(self, old: u8) -> Option<u8> {
        match self {
            Self::Store(_, new, _) | Self::Swap(_, new, _) => Some(new),
            Self::Add(_, amount, _) => Some(old.wrapping_add(amount)),
            Self::Exchange(_, expected, new, _) => (old == expected).then_some(new),
            Self::Load(..) | Self::Fence(_) => None,
        }
    }

    fn run(self, memory: &[Volatile<u8>]) -> Option<u8> {
        match self {
            Self::Load(at, mode) => return Some(memory[at].load_with(mode)),
            Self::Swap(at, new, mode) => return Some(memory[at].swap_with(new, mode)),
            Self::Add(at, amount, mode) => return Some(memory[at].fetch_add_with(amount, mode)),
            Self::Exchange(at, expected, new, mode) => {
                let (Ok(old) | Err(old)) = memory[at].compare_exchange_with(expected, new, mode);
                return Some(old);
            }
            Self::Store(at, new, mode) => memory[at].store_with(new, mode),
            Self::Fence(Fence::Acquire) => barrier::acquire(),
            Self::Fence(Fence::Release) => barrier::release(),
            Self::Fence(Fence::Full) => barrier::full(),
        }
        None
    }
}

/// What each thread read, and what the variables hold at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    pub reads: Vec<Vec<u8>>,
    pub memory: [u8; VARIABLES],
}

/// The operations of each thread.
#[derive(Clone, Debug)]
pub struct Program(pub Vec<Vec<Op>>);

impl Program {
    /// Every outcome that an unbounded run of the checker finds.
    pub fn checked(&self) -> BTreeSet<Outcome> {
        let threads = self.0.clone();
        let run = |ops: &[Op], memory: &[Volatile<u8>]| -> Vec<u8> {
            ops.iter().filter_map(|op| op.run(memory)).collect()
        };
        let body = move || {
            let memory: Arc<[Volatile<u8>; VARIABLES]> = Arc::default();
            let spawn = |ops: &Vec<Op>| {
                let (ops, memory) = (ops.clone(), Arc::clone(&memory));
                thread::spawn(move || run(&ops, &*memory))
            };
            let others: Vec<_> = threads[1..].iter().map(spawn).collect();
            let mut reads = vec![run(&threads[0], &*memory)];
            reads.extend(others.into_iter().map(|other| other.join().unwrap()));
            Outcome { reads, memory: memory.each_ref().map(Volatile::load) }
        };
        Model::threads(self.0.len()).outcomes(body)
    }

    /// The outcomes of every interleaving, whatever the modes.
    pub fn interleaved(&self) -> BTreeSet<Outcome> {
        store_buffer::outcomes(self, false)
    }

    /// The outcomes that x86 can show.
    pub fn on_x86(&self) -> BTreeSet<Outcome> {
        store_buffer::outcomes(self, true)
    }
}
