//! What the cores that run one search have in common.

use std::any::Any;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::facts::Facts;
use crate::method::Method;

pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

/// How to run a model. The engine on loom heeds none of these.
#[derive(Clone, Debug)]
pub struct Options {
    pub method: Method,
    pub preemptions: Option<u32>,
    pub cores: NonZero<usize>,
    /// Repeats count too.
    pub most_executions: Option<usize>,
    pub most_time: Option<Duration>,
    /// The function that a failure's report tells the user to call.
    pub replay: &'static str,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Search,
            preemptions: None,
            cores: NonZero::<usize>::MIN,
            most_executions: None,
            most_time: None,
            replay: "jmm::model::replay",
        }
    }
}

/// Why a search has stopped before its end.
pub(crate) enum Ending {
    Failure(Box<dyn Any + Send>),
    NewFacts(Facts),
    Limit,
}

/// Each atomic here is relaxed: it is a count or a hint, and the mutex or a join orders all else.
pub(crate) struct Team {
    pub(crate) options: Options,
    pub(crate) body: Body,
    pub(crate) facts: Facts,
    /// If there is one, it alone is run.
    pub(crate) schedule: Option<String>,
    distinct: AtomicUsize,
    /// Whether the model has told the search to stop exploring somewhere.
    pub(crate) has_skipped: AtomicBool,
    #[cfg(engine = "search")]
    pub(crate) queue: queue::WorkQueue,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ending: Option<Ending>,
    /// By core.
    parts_done: Vec<Option<f64>>,
    #[cfg(engine = "search")]
    estimate: f64,
}

impl Team {
    pub(crate) fn new(options: Options, body: Body, facts: Facts) -> Self {
        Self {
            #[cfg(engine = "search")]
            queue: queue::WorkQueue::new(),
            options,
            body,
            facts,
            schedule: None,
            distinct: AtomicUsize::new(0),
            has_skipped: AtomicBool::new(false),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic while it is held")
    }

    pub(crate) fn cores(&self) -> usize {
        if cfg!(engine = "search") { self.options.cores.get() } else { 1 }
    }

    pub(crate) fn count_distinct(&self) {
        self.distinct.fetch_add(1, Relaxed);
    }

    pub(crate) fn distinct(&self) -> usize {
        self.distinct.load(Relaxed)
    }

    /// Stops all cores. Returns false if another has got there first with a failure, or with as little.
    pub(crate) fn end(&self, ending: Ending) -> bool {
        let mut state = self.state();
        let counts = match state.ending {
            None => true,
            Some(Ending::Failure(_)) => false,
            Some(_) => matches!(ending, Ending::Failure(_)),
        };
        if counts {
            state.ending = Some(ending);
        }
        #[cfg(engine = "search")]
        self.queue.stop();
        counts
    }

    pub(crate) fn take_ending(&self) -> Option<Ending> {
        self.state().ending.take()
    }

    pub(crate) fn new_facts(&self) -> Option<Facts> {
        match &self.state().ending {
            Some(Ending::NewFacts(facts)) => Some(facts.clone()),
            _ => None,
        }
    }

    /// Why a search that has passed may have left executions out.
    pub(crate) fn gaps(&self, is_cut_short: bool) -> Option<String> {
        let mut gaps = Vec::new();
        if let Some(bound) = self.options.preemptions.filter(|_| cfg!(engine = "search")) {
            gaps.push(format!("preemptions were bounded at {bound}"));
        }
        if is_cut_short {
            gaps.push("it was cut short by its limit on executions or time".to_owned());
        }
        if self.has_skipped.load(Relaxed) {
            gaps.push("the model turned exploring off".to_owned());
        }
        (!gaps.is_empty()).then(|| gaps.join(", and "))
    }

    /// That of the core which is furthest behind.
    pub(crate) fn part_done(&self) -> Option<f64> {
        self.state().parts_done.iter().flatten().copied().min_by(f64::total_cmp)
    }

    #[cfg(engine = "search")]
    pub(crate) fn note_progress(&self, core: usize, part_done: Option<f64>, estimate: f64) {
        let mut state = self.state();
        *crate::basics::entry(&mut state.parts_done, core) = part_done;
        state.estimate = estimate;
    }

    #[cfg(engine = "search")]
    pub(crate) fn estimate(&self) -> f64 {
        self.state().estimate
    }
}

#[cfg(engine = "search")]
mod queue;
