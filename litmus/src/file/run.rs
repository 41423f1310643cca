//! Making a file into a [`Test`], and running that.

use jmm::volatile::exact::Ordering;

use super::code::{Cell, Location, Mode, Thread};
use super::{File, Log, MAX_LOCATIONS, MAX_STATES};
use crate::builder::{Observer, Program};
use crate::outcome::Tally;
use crate::{Failure, Options, Test};

impl File {
    /// Runs the test on hardware. When built with `--cfg shuttle` it explores every execution
    /// instead, and ignores `options`.
    ///
    /// # Errors
    /// If it takes no samples, is stuck, or ends in over 100,000 different states. Whether the
    /// condition holds is a result, and never an error.
    pub fn run(&self, options: Options) -> Result<Log, Failure> {
        #[cfg(not(shuttle))]
        return self.run_on(&crate::hardware::cores(), options);
        #[cfg(shuttle)]
        {
            let _ = options;
            self.search()
        }
    }

    #[cfg(not(shuttle))]
    pub(crate) fn run_on(
        &self,
        cores: &[core_affinity::CoreId],
        options: Options,
    ) -> Result<Log, Failure> {
        let report = crate::hardware::run_on(cores, &self.to_test(), options, tally());
        if let Some(fault) = report.fault {
            return Err(fault);
        }
        let mut log = Log::new(self, &report.counts, report.elapsed)?;
        log.caveat = report.caveat;
        Ok(log)
    }

    /// A test that returns the value of each of `self.items`.
    pub(super) fn to_test(&self) -> Test {
        // The hardware runner builds each sample's memory in place, so it is an array, and a small
        // one if that will do.
        match self.memory.len() {
            0..=2 => self.program::<2>().into_test(self.name.clone()),
            3..=6 => self.program::<6>().into_test(self.name.clone()),
            _ => self.program::<MAX_LOCATIONS>().into_test(self.name.clone()),
        }
    }

    fn program<const N: usize>(&self) -> Program<[Cell; N]> {
        let mut first_values = [0; N];
        first_values[..self.memory.len()].copy_from_slice(&self.memory);
        Program {
            state: Box::new(move || first_values.map(Cell::new)),
            actors: self.threads.iter().map(|thread| actor(thread.clone().padded())).collect(),
            finally: Some(final_reader(self.final_reads.clone())),
        }
    }
}

/// It has room for one state more than the limit, so that passing the limit shows.
pub(super) fn tally() -> Tally {
    Tally::with_room(MAX_STATES + 1)
}

fn actor<const N: usize>(thread: Thread) -> Observer<[Cell; N]> {
    let width = thread.reported.len();
    Observer { width, run: Box::new(move |memory, out| thread.execute(memory, out)) }
}

fn final_reader<const N: usize>(locations: Vec<Location>) -> Observer<[Cell; N]> {
    let width = locations.len();
    let read = move |memory: &[Cell; N], out: &mut [i64]| {
        for (value, location) in out.iter_mut().zip(&locations) {
            // Relaxed: every write happens-before this, so it reads the last.
            *value = memory[location.0].load(Mode::atomic(Ordering::Relaxed)).into();
        }
    };
    Observer { width, run: Box::new(read) }
}
