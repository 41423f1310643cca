//! Running a test on the processor.
//!
//! Each actor has a pinned thread. The first builds a batch of states, all run through it side by
//! side, and the first counts the outcomes. The calling thread only watches for a stuck actor.

mod actor;
mod barrier;
mod batch;
mod director;
mod pace;
mod plan;
mod race;

pub(crate) use std::hint::spin_loop as spin_hint;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(crate) use batch::Runnable;
use core_affinity::CoreId;
use race::Race;

use crate::outcome::Tally;
use crate::{Failure, Options, Report, Test};

/// How often the watcher looks. A look counts for this long however late it comes, so time for
/// which the process is suspended or starved is not held against an actor.
const TICK: Duration = Duration::from_millis(50);

/// The cores that this thread may run on. Empty if the system does not say.
pub(crate) fn cores() -> Vec<CoreId> {
    core_affinity::get_core_ids().unwrap_or_default()
}

pub(crate) fn run(test: &Test, options: Options) -> Report {
    run_on(&cores(), test, options, Tally::new(&test.outcomes))
}

/// Runs `test` on `cores` alone. It stops early if `tally` fills up.
pub(crate) fn run_on(cores: &[CoreId], test: &Test, options: Options, tally: Tally) -> Report {
    // `cargo test` runs tests side by side, and their actors would push each other off the cores.
    static CORES: Mutex<()> = Mutex::new(());
    let _cores = lock(&CORES);

    let started = Instant::now();
    let race = Arc::new(Race::new(test, cores, tally));
    let (sender, ends) = mpsc::channel();
    let mut threads: Vec<JoinHandle<_>> = Vec::new();
    for index in 0..test.actors {
        let (race, sender) = (Arc::clone(&race), sender.clone());
        let thread = thread::Builder::new()
            .name(format!("{} actor {}", test.name.escape_debug(), index + 1))
            .spawn(move || sender.send(actor::run(&race, index, options.time)))
            .expect("the system could not start an actor's thread");
        threads.push(thread);
    }
    drop(sender);
    let fault = watch(&race, &ends, options.patience).err();
    race.barrier.abandon();
    // After a fault, some actor may never return.
    if fault.is_none() {
        for thread in threads {
            _ = thread.join();
        }
    }
    let counts = lock(&race.tally).clone().into_rows();
    Report {
        name: test.name.clone(),
        counts,
        elapsed: started.elapsed(),
        caveat: race.caveat(),
        fault,
    }
}

/// Waits until every actor's thread has ended, or one has panicked or is stuck.
fn watch(
    race: &Race,
    ends: &Receiver<Result<(), Failure>>,
    patience: Duration,
) -> Result<(), Failure> {
    let (mut progress, mut stalled) = (race.barrier.crossings(), Duration::ZERO);
    loop {
        match ends.recv_timeout(TICK) {
            Ok(end) => end?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                let (now, running) = (race.barrier.crossings(), race.running_parts());
                let moved = now != progress || running.is_empty();
                (progress, stalled) = (now, if moved { Duration::ZERO } else { stalled + TICK });
                if stalled > patience {
                    return Err(Failure::Stuck(running));
                }
            }
        }
    }
}

/// A panic in a test is reported as its failure, and must not spread through poisoning.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
