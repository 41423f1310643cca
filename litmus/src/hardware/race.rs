//! What the threads of one run share.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, RwLock};

use core_affinity::CoreId;
use crossbeam_utils::CachePadded;

use super::barrier::Barrier;
use super::batch::Batch;
use super::lock;
use super::pace::Pace;
use super::plan::Plan;
use crate::outcome::Tally;
use crate::{Part, Test};

/// Batches between one choice of cores and the next.
const BATCHES_PER_PLACEMENT: u64 = 256;

pub(super) struct Race {
    /// Written only while every other actor is at the barrier.
    pub(super) round: RwLock<Round>,
    pub(super) barrier: Barrier,
    pub(super) pace: Pace,
    /// One for each actor.
    pub(super) lanes: Vec<CachePadded<Lane>>,
    /// How many values each actor returns, and then any final check.
    pub(super) widths: Vec<usize>,
    pub(super) tally: Mutex<Tally>,
    /// Batches that some actor began alone, because another was not running.
    pub(super) lone_starts: AtomicU64,
    /// Empty if the system does not say.
    cores: Vec<CoreId>,
    pinned: AtomicBool,
}

pub(super) struct Round {
    pub(super) batch: Box<dyn Batch>,
    /// `None` before the first batch and after the last.
    pub(super) plan: Option<Plan>,
}

#[derive(Default)]
pub(super) struct Lane {
    /// What the actor returned for each state of the batch.
    pub(super) values: Mutex<Vec<i64>>,
    /// The test's code that the thread is in.
    pub(super) running: Mutex<Option<Part>>,
}

impl Race {
    pub(super) fn new(test: &Test, cores: &[CoreId], tally: Tally) -> Self {
        let at_once = if cores.is_empty() { test.actors } else { test.actors.min(cores.len()) };
        Self {
            round: RwLock::new(Round { batch: Arc::clone(&test.program).batch(), plan: None }),
            barrier: Barrier::new(test.actors, at_once == test.actors),
            pace: Pace::new(test.actors, at_once),
            lanes: (0..test.actors).map(|_| CachePadded::default()).collect(),
            widths: test.widths.clone(),
            tally: Mutex::new(tally),
            lone_starts: AtomicU64::new(0),
            cores: cores.to_vec(),
            pinned: AtomicBool::new(true),
        }
    }

    /// Runs `body` on the thread of `actor`, which is blamed on `part` if it panics or hangs.
    pub(super) fn within(&self, actor: usize, part: Part, body: impl FnOnce()) {
        *lock(&self.lanes[actor].running) = Some(part);
        body();
        *lock(&self.lanes[actor].running) = None;
    }

    pub(super) fn running_parts(&self) -> Vec<Part> {
        self.lanes.iter().filter_map(|lane| *lock(&lane.running)).collect()
    }

    /// Now and then pins the calling actor anew, so that near and far pairs of cores are both
    /// tried. Every actor draws the same shuffle, so they share a core only if they must.
    pub(super) fn place(&self, actor: usize, batch: u64) {
        if !batch.is_multiple_of(BATCHES_PER_PLACEMENT) {
            return;
        }
        let mut random = fastrand::Rng::with_seed(batch);
        let mut cores = self.cores.clone();
        random.shuffle(&mut cores);
        let mut places: Vec<_> = cores.into_iter().cycle().take(self.lanes.len()).collect();
        random.shuffle(&mut places);
        if !places.get(actor).is_some_and(|&core| core_affinity::set_for_current(core)) {
            self.pinned.store(false, SeqCst);
        }
    }

    pub(super) fn caveat(&self) -> Option<String> {
        let (actors, cores) = (self.lanes.len(), self.cores.len());
        let batches = self.barrier.crossings() / 2;
        if (1..actors).contains(&cores) {
            Some(format!("fewer cores than actors, {cores} for {actors}: some races cannot occur"))
        } else if !self.pinned.load(SeqCst) {
            Some("the actors could not be pinned, and may have shared a core".to_owned())
        } else if self.lone_starts.load(SeqCst) > batches / 2 {
            Some("the machine was busy, and the actors seldom ran at the same time".to_owned())
        } else {
            None
        }
    }
}
