//! Running a file's test once for each of its executions.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::condition::Ending;
use super::run::tally;
use super::{Dialect, File, Log};
use crate::outcome::Tally;
use crate::{Failure, Test};

#[derive(Default)]
struct Findings {
    tally: Tally,
    raced: bool,
}

impl File {
    pub(super) fn search(&self) -> Result<Log, Failure> {
        let started = Instant::now();
        // std's lock, which the search does not see.
        let findings = Arc::new(Mutex::new(Findings { tally: tally(), raced: false }));
        let (file, shared) = (self.clone(), Arc::clone(&findings));
        explore(self.to_test(), self.dialect, move |values, raced| {
            let mut findings = shared.lock().expect("no panic while counting");
            findings.tally.count(values);
            let ending = Ending { items: &file.items, values };
            findings.raced |= raced && !ending.has_strayed() && file.condition.filter.holds(ending);
        });
        let Findings { tally, raced } =
            mem::take(&mut *findings.lock().expect("no panic while counting"));
        let mut log = Log::new(self, &tally.into_rows(), started.elapsed())?;
        log.raced = Some(raced);
        Ok(log)
    }
}

/// Gives `record` the values of each execution, and whether a plain access raced in it.
fn explore(test: Test, dialect: Dialect, record: impl Fn(&[i64], bool) + Send + Sync + 'static) {
    jmm::model::Builder::new().preemptions(None).check(move || {
        jmm::model::configure(|settings| {
            settings.note_races = true;
            settings.weak_cas_failures = u32::MAX;
            settings.c11 = dialect == Dialect::C;
        });
        let values: Vec<i64> = test.execute();
        record(&values, jmm::model::has_raced());
    });
}
