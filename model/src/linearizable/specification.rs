//! What calls give on one thread.
//!
//! Each list of calls is searched once, as a model of its own. So a call may block there, and may have several results.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

use super::history::History;
use super::play::{CheckContext, Play};
use super::scenario::Scenario;
use super::subject::{Outcome, Subject, lock};
use crate::facts::Facts;
use crate::team::Options;
use crate::{heap, panics};

/// What one list of calls can give. Each entry ends at the first call that blocks, if one does.
pub(super) type Possible = HashSet<Vec<Outcome>>;

/// The message of a failure on one thread, whose report has been printed.
#[derive(Clone)]
pub(super) struct Reported(pub(super) String);

pub(super) struct Specification {
    pub(super) context: Arc<CheckContext>,
    subject: Subject,
    known: Mutex<HashMap<Vec<usize>, Result<Possible, Reported>>>,
    facts: Mutex<Facts>,
}

impl Specification {
    pub(super) fn new(context: CheckContext, subject: &Subject) -> Self {
        Self {
            context: Arc::new(context),
            subject: Arc::clone(subject),
            known: Mutex::default(),
            facts: Mutex::default(),
        }
    }

    /// It takes no step of the caller's execution, as each search has an OS thread of its own.
    pub(super) fn explains(&self, history: &History) -> Result<bool, Reported> {
        heap::outside_execution(|| {
            let mut known = lock(&self.known);
            history.is_explained(&mut |operations, outcomes| {
                let possible = known.entry_ref(operations).or_insert_with(|| self.find(operations));
                possible.as_ref().map(|it| it.contains(outcomes)).map_err(Reported::clone)
            })
        })
    }

    fn find(&self, operations: &[usize]) -> Result<Possible, Reported> {
        let found = Arc::default();
        let scenario = Scenario { before: operations.to_vec(), ..Scenario::default() };
        match self
            .play(scenario, Arc::clone(&found))
            .search(&Options::default(), &mut lock(&self.facts))
        {
            Ok(_) => Ok(std::mem::take(&mut lock(&found))),
            Err(payload) => Err(Reported(panics::text_of(&*payload).to_owned())),
        }
    }

    /// Each of its executions adds to `found`.
    pub(super) fn play(&self, scenario: Scenario, found: Arc<Mutex<Possible>>) -> Arc<Play> {
        Play::recorded(&self.subject, &self.context, scenario, found)
    }
}
