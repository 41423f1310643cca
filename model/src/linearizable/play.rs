//! One execution of a scenario.

use std::any::Any;
use std::fmt::Debug;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::history::History;
use super::marks::{self, Marks};
use super::scenario::Scenario;
use super::specification::{Possible, Reported, Specification};
use super::subject::{Instance, Outcome, ShowsResults, Subject, lock, text_of};
use super::table;
use crate::engine::{self, HangJudge};
use crate::execution::{Execution, Row};
use crate::facts::Facts;
use crate::machine::{self, ThreadBuilder, blocking, here, trace};
use crate::primitives::JoinTarget;
use crate::team::{Ending, Options, Team};
use crate::{Rules, check, heap};

const NOT_CONSISTENT: &str = "not linearizable, nor even sequentially consistent: no order of these \
    calls on one thread gives these results";
const NOT_IN_TIME: &str = "not linearizable: no order of these calls on one thread gives these results, \
    if each call follows those that had ended when it began";
const HANG: &str = "not linearizable: a call never returns, where on one thread it would";
const WEAK_ADVICE: &str = "only volatile accesses and locks keep to real time. Any other read may miss \
    the write of a call that has ended. If that is meant, ask for `sequential_consistency()`";

/// Which search of a scenario this is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Of the specification, to see what it gives.
    Specification,
    Untimed,
    /// With [marks].
    Timed,
}

impl Mode {
    fn letter(self) -> &'static str {
        match self {
            Self::Specification => "s",
            Self::Untimed => "u",
            Self::Timed => "t",
        }
    }
}

/// Reads what a report says to replay. The last part is the schedule.
pub(super) fn parse(text: &str, operations: usize) -> Option<(Scenario, Mode, &str)> {
    let (scenario, rest) = text.split_once(':')?;
    let (letter, schedule) = rest.split_once(':')?;
    let modes = [Mode::Specification, Mode::Untimed, Mode::Timed];
    let mode = modes.into_iter().find(|mode| mode.letter() == letter)?;
    Some((Scenario::parse(scenario, operations)?, mode, schedule))
}

/// What all the scenarios of one check have in common.
pub(super) struct CheckContext {
    pub(super) operations: Vec<String>,
    pub(super) results: Arc<dyn ShowsResults>,
    /// For each operation, the rows of a trace for its beginning and its end. Such a row has to be static.
    rows: Vec<[&'static str; 2]>,
    loop_limit: Option<u32>,
}

impl CheckContext {
    pub(super) fn new(
        operations: &[impl Debug],
        results: Arc<dyn ShowsResults>,
        loop_limit: Option<u32>,
    ) -> Self {
        let operations: Vec<String> = operations.iter().map(text_of).collect();
        let rows = |name: &String| ["begins", "returns"].map(|it| &*format!("{name} {it}").leak());
        Self { rows: operations.iter().map(rows).collect(), operations, results, loop_limit }
    }
}

/// What becomes of a history.
enum HistoryUse {
    Judge(Arc<Specification>),
    Recorder(Arc<Mutex<Possible>>),
}

/// A scenario, ready to be searched.
pub(super) struct Play {
    subject: Subject,
    context: Arc<CheckContext>,
    scenario: Scenario,
    mode: Mode,
    history_use: HistoryUse,
}

impl Play {
    pub(super) fn judged(
        class: &Subject,
        specification: &Arc<Specification>,
        scenario: Scenario,
        mode: Mode,
    ) -> Arc<Self> {
        let (subject, context) = (Arc::clone(class), Arc::clone(&specification.context));
        let history_use = HistoryUse::Judge(Arc::clone(specification));
        Arc::new(Self { subject, context, scenario, mode, history_use })
    }

    pub(super) fn recorded(
        subject: &Subject,
        context: &Arc<CheckContext>,
        scenario: Scenario,
        found: Arc<Mutex<Possible>>,
    ) -> Arc<Self> {
        let (subject, context) = (Arc::clone(subject), Arc::clone(context));
        let (mode, history_use) = (Mode::Specification, HistoryUse::Recorder(found));
        Arc::new(Self { subject, context, scenario, mode, history_use })
    }

    /// Runs every execution. A failure has been reported by the time that it is returned.
    ///
    /// It starts from the `facts` that earlier searches have shown, and adds to them. To start again leaks an execution.
    pub(super) fn search(
        self: Arc<Self>,
        options: &Options,
        facts: &mut Facts,
    ) -> Result<Arc<Team>, Box<dyn Any + Send>> {
        let team = check::search_until_facts_settle(
            options,
            Arc::new(move || self.perform()),
            facts.clone(),
        );
        facts.clone_from(&team.facts);
        match team.take_ending() {
            Some(Ending::Failure(payload)) => Err(payload),
            _ => Ok(team),
        }
    }

    /// The model's main thread.
    pub(super) fn perform(self: &Arc<Self>) {
        let (here, Scenario { before, threads, after }) = (here(), &self.scenario);
        let played = Arc::new(ScenarioExecution {
            play: Arc::clone(self),
            marks: (self.mode == Mode::Timed).then(|| Marks::new(&here, threads.len())),
            history: Mutex::new(History::new(&self.scenario)),
            instance: Mutex::default(),
            threads: Mutex::default(),
        });
        engine::set_hang_judge(&here, Rc::new(Arc::clone(&played)));
        let instance = (self.subject)();
        *lock(&played.instance) = Some(ManuallyDrop::new(Arc::clone(&instance)));
        if let Some(loop_limit) = self.context.loop_limit {
            machine::configure(Rules { loop_limit, ..here.rules() });
        }

        played.make_calls(&instance, 0..before.len(), None);
        let mut first = before.len();
        let mut targets = Vec::with_capacity(threads.len());
        for (thread, calls) in threads.iter().enumerate() {
            let target = JoinTarget::new();
            let calls = first..first + calls.len();
            first = calls.end;
            targets.push(Arc::clone(&target));
            let (played, instance) = (Arc::clone(&played), Arc::clone(&instance));
            let body = move || {
                target.begin();
                lock(&played.threads).push((thread + 1, self::here().index()));
                played.make_calls(&instance, calls, Some(thread));
            };
            let builder = ThreadBuilder::new().name(table::name_of(thread));
            builder.spawn(body).expect("the execution is running");
        }
        here.thread.line.set(None);
        for target in &targets {
            target.join();
        }
        played.make_calls(&instance, first..first + after.len(), None);

        if let Some(failure) = played.judge(&here.execution) {
            blocking::fail(&here, failure);
        }
        played.clear();
    }
}

/// One execution. Its locks are std's, and are never held across a scheduling point.
struct ScenarioExecution {
    play: Arc<Play>,
    marks: Option<Marks>,
    history: Mutex<History>,
    /// It is not dropped after a failure, which may have left it unfit for that.
    instance: Mutex<Option<ManuallyDrop<Instance>>>,
    /// For each thread that has started, its part of the scenario and its index in the execution.
    threads: Mutex<Vec<(usize, usize)>>,
}

impl ScenarioExecution {
    /// `thread` is `None` for the main one, which a start or a join orders with all others.
    fn make_calls(
        &self,
        instance: &Instance,
        calls: std::ops::Range<usize>,
        thread: Option<usize>,
    ) {
        let (here, marks) = (&here(), self.marks.as_ref().zip(thread));
        for call in calls {
            let operation = lock(&self.history).calls[call].operation;
            let [begins, returns] = self.play.context.rows[operation];
            marks::leave_loops(here);
            if let Some((marks, _)) = marks {
                marks.begin(here);
            }
            lock(&self.history).begin(call, marks.is_some());
            trace::push(here, trace::row(here, begins, None));

            let outcome = instance(operation);
            // Only a sequential model says so, and then does not block.
            if outcome == Outcome::Blocks {
                return;
            }

            marks::leave_loops(here);
            if let Some((marks, thread)) = marks {
                marks.end(here, thread);
            }
            lock(&self.history).end(call, outcome);
            trace::push(here, trace::row(here, returns, None));
        }
    }

    /// What is wrong with the history, once no call can go on.
    fn judge(&self, execution: &Execution) -> Option<String> {
        let history = lock(&self.history);
        let specification = match &self.play.history_use {
            HistoryUse::Judge(specification) => specification,
            HistoryUse::Recorder(found) => {
                heap::outside_execution(|| lock(found).insert(history.outcomes()));
                return None;
            }
        };
        let fault = || -> Result<Option<&str>, Reported> {
            Ok(if specification.explains(&history)? {
                None
            } else if specification.explains(&history.without_pending())? {
                Some(HANG)
            } else if self.marks.is_some() {
                Some(NOT_IN_TIME)
            } else {
                Some(NOT_CONSISTENT)
            })
        };
        match fault() {
            Ok(fault) => {
                let is_stale = |row: &Row| row.found.is_some_and(|it| it.is_stale);
                if fault == Some(NOT_IN_TIME) && execution.trace.borrow().iter().any(is_stale) {
                    execution.advise(WEAK_ADVICE);
                }
                fault.map(str::to_owned)
            }
            Err(Reported(failure)) => {
                execution.is_reported.set(true);
                Some(failure)
            }
        }
    }

    /// Whether some call is pending, and none of the scenario's threads is held up outside one.
    fn hangs_in_calls(&self, execution: &Execution) -> bool {
        let history = lock(&self.history);
        let is_accounted_for = |&(part, index): &(usize, usize)| {
            execution.thread(index).has_ended.get() || history.pending().any(|it| it.part == part)
        };
        history.pending().next().is_some() && lock(&self.threads).iter().all(is_accounted_for)
    }
}

impl HangJudge for Arc<ScenarioExecution> {
    fn judge_hang(&self, execution: &Execution, hang: &str) -> Option<String> {
        if !self.hangs_in_calls(execution) {
            return Some(hang.to_owned());
        }
        self.judge(execution).map(|failure| format!("{failure}\n{hang}"))
    }

    fn clear(&self) {
        let instance = lock(&self.instance).take();
        drop(instance.map(ManuallyDrop::into_inner));
    }

    fn begin_report(&self, execution: &Execution, schedule: &str) -> String {
        let Play { context, scenario, mode, .. } = &*self.play;
        if !execution.is_reported.get() {
            eprint!("\n{}", table::text(context, scenario, *mode, &lock(&self.history)));
        }
        format!(
            "to run just this again, call Linearizability::new(...).replay(\"{scenario}:{}:{schedule}\"), \
             with the same settings",
            mode.letter()
        )
    }
}
