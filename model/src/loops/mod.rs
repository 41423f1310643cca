//! Loops that spin, sleep or time out until another thread does something.
//!
//! Such a loop has endless executions, and one that gives up after some tries looks the same until it
//! does. So nothing here guesses which it is: the loop is run, to see.
//!
//! A *pause* is a yield, a sleep or a timeout. A *round* is what a thread does between two pauses. An
//! *operation* is an access or a call, known by its line, its object, and how many of its kind the round
//! has had. It is *new* if the thread has never done it before. But a loop may make an object in each round. So once a
//! line has brought one in three rounds that nobody had used before the thread's first pause, its further ones count as one.
//!
//! 1. After a new operation, a thread has a few *early* rounds. They are *ordinary*: the search tries every
//!    other thread at every step, as anywhere else. Two loops that write what the other uses would multiply
//!    each other's rounds, so once they meet they have no more early rounds, and no late one.
//! 2. Then it has a *run*: it goes on alone, in one step, reading the stalest values that it may.
//!    If it does something new or ends, or has rounds that its later ones don't repeat, those were no
//!    wait. The search goes back, and *grants* the thread that many more ordinary rounds.
//! 3. If the run reaches the limit on rounds, what it did in its second half is a *wait*. The thread has a
//!    *late* round, which is ordinary, so that other threads may come in the middle of one. Then it is *held*
//!    until another changes something that the wait uses, and has an ordinary round. For as long as it does
//!    only operations of its waits, those see no stale value and wake nobody. What they have changed is
//!    hidden, and is announced as soon as it does anything else.
//! 4. Suppose that a grant has not got the thread as far as the run did, that the next run asks for the same
//!    grant, and that the thread has used what another loop has changed. Then the two are undoing each other's
//!    work. The thread is held, with its last round as its wait: at once if its rounds have left memory as
//!    they found it, and otherwise the fourth time.
//! 5. When no thread can run, those that are held take *turns*, since they may be making progress that
//!    no hook sees. After ten times the limit on rounds, that is a livelock. A timeout that fires then
//!    gives each of them a late round, as they would really be running.
//!
//! # Why this loses nothing but what the manual says
//!
//! Each execution is one that a real machine could have, so no failure is false. A loop that ends
//! within the limit is granted all its rounds, so it is searched like straight code. What is left out
//! is only this: another thread's step in the middle of a run. The executions in which that step comes in an
//! early round or in the late one are kept, and differ only in the number of rounds before it. So the one
//! assumption is that this number does not matter, in a loop that outlasts the limit with rounds that look
//! alike. Rule 4 and the hidden changes of rule 3 leave out more rounds of such a loop, and no more.
//!
//! # The long run
//!
//! A run to the limit is costly, and a search meets the same wait in many executions. So runs are *short*,
//! but for one *long* run each time that a wait is reached with another past: see
//! [`Search::needs_long_run`](crate::search::Search::needs_long_run). A thread that has seen the same does the
//! same, so one long run speaks for all. Under a bound on preemptions, if all its rounds have been alike, the others
//! are *brief*: they end as soon as they have shown that past.

mod clock;
mod history;
mod holding;
mod operations;
mod pauses;

use std::time::Duration;

use history::{Operation, RoundHistory};

use crate::basics::{Found, Object};

/// The rounds of a short run, unless the limit is low.
const SHORT_RUN: u32 = 128;

/// The rounds of a brief run. No short run has fewer.
const BRIEF_RUN: u32 = 4;

/// Who picks the next thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "each engine uses its own")]
pub(crate) enum Scheduler {
    Search,
    /// It has none of the rules here: see `Method::Reference`.
    Reference {
        pauses: u32,
    },
    /// One of shuttle's own. It goes on picking threads during a run.
    Sampler,
    /// It can't go back to the start of a run, and has no long one. Under `check` it can start again.
    Loom {
        starts_again: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    /// A yield, or a timeout that may fire at once.
    Eager,
    /// A timeout that fires only when no thread can run, which is fair enough as it is.
    Idle,
    /// In a loop of jmm's own, which is known to be a wait.
    Snooze,
}

/// What a thread does when its ordinary rounds are used up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    /// It goes on alone, to see whether the loop ends.
    Run,
    /// It gets more ordinary rounds.
    Grant(Grant),
    /// It is held at once.
    Hold,
}

/// More ordinary rounds, for a loop that a run has shown to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    /// How many pauses it passes.
    pub(crate) pauses: u32,
    /// What the run then did. `None` for the thread's end.
    pub(crate) goal: Option<Operation>,
}

/// What the caller must do at a pause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    GoOn,
    /// Start a step, and pass the engine's plan to [`Loops::follow`].
    Plan,
    /// Tell [`Loops::end_brief_run`] whether the engine has seen enough.
    EndBriefRun,
    /// Tell [`Loops::end_short_run`] whether the engine wants a long one.
    EndShortRun,
    /// Block the thread, and then call [`Loops::resume`].
    Hold,
}

/// How an operation is to be made.
#[derive(Clone, Copy)]
pub(crate) struct StepMode {
    /// It has no scheduling point.
    pub(crate) is_merged: bool,
    pub(crate) may_be_stale: bool,
    /// What it has found in the last rounds, if nothing has changed and one more read would order nothing.
    pub(crate) same_result: Option<Found>,
}

impl StepMode {
    const ORDINARY: Self = Self { is_merged: false, may_be_stale: true, same_result: None };
}

/// Rounds that a thread goes through alone.
#[derive(Clone, Copy)]
struct Run {
    first_round: u32,
    rounds: u32,
    kind: RunKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RunKind {
    /// These three are trials: see "The long run" above.
    Brief,
    Short,
    Long,
    /// A held thread's turn, when no thread can run.
    Turn,
    /// The thread spins on the clock, which moves in small steps. The search tries the large ones too.
    SmallTimeSteps,
}

/// One thread.
#[derive(Default)]
struct LoopState {
    history: RoundHistory,
    /// How many more pauses it passes before it needs a plan.
    early_pauses: u32,
    granted_pauses: u32,
    /// Pauses in a row with no operation between them.
    empty_pauses: u32,
    /// Whether it has changed a variable or a lock in this round.
    has_written: bool,
    /// Whether it has changed one outside a wait, since its last step began.
    has_new_change: bool,
    /// Whether it has paused since its last step began.
    has_paused: bool,
    run: Option<Run>,
    /// The grants that have not reached their goals.
    grants: Vec<Grant>,
    /// Whether it has used what another loop has changed, in this round and since its last grant.
    meets_loop: bool,
    has_met_loop: bool,
    /// A sum of its own changes since its last grant, which is 0 if they have cancelled out.
    net_change: u64,
    /// During a late round, the count of changes at which that began.
    late_round: Option<u32>,
    has_had_late_round: bool,
    /// In a turn: it has changed what a held thread watches, which is to look before that is undone.
    must_stand_aside: bool,
    /// Whether it has done only operations of its waits since it was last found to be in one.
    is_waiting: bool,
    /// The same, with no grant since. Its changes are then not announced.
    hides_changes: bool,
    /// What it has changed meanwhile.
    hidden_changes: Vec<Object>,
    /// While it is held: the objects whose change wakes it.
    watched: Vec<Object>,
    /// These five start again when it does something new, or leaves a wait.
    turns: u32,
    idle_timeouts: u32,
    idle_rounds: u32,
    time_spun: Duration,
    has_been_offered_clock: bool,
}

/// The last change of an object.
#[derive(Clone, Copy, Default)]
struct LastChange {
    change_count: u32,
    thread: usize,
    /// Whether that thread was repeating a round.
    is_in_loop: bool,
}

pub(crate) struct Loops {
    scheduler: Scheduler,
    threads: Vec<LoopState>,
    held: Vec<usize>,
    /// By object.
    changes: Vec<LastChange>,
    /// Of the objects that have been used.
    newest: Object,
    /// How many changes there have been.
    change_count: u32,
    /// The thread whose turns move the clock, while several spin on it.
    timekeeper: Option<usize>,
    /// For the caller to take: held threads to wake.
    pub(crate) woken: Vec<usize>,
    /// For the caller to take.
    pub(crate) run_result: Option<RunResult>,
}

/// What a run has shown, once it has ended.
pub(crate) struct RunResult {
    pub(crate) thread: usize,
    /// The plan that the thread should have had.
    pub(crate) plan: Plan,
    /// Whether each of its rounds has only repeated the one before.
    #[cfg_attr(engine = "loom", allow(dead_code, reason = "loom has no long run"))]
    pub(crate) is_uniform: bool,
}

impl Loops {
    pub(crate) fn new(scheduler: Scheduler) -> Self {
        Self {
            scheduler,
            threads: Vec::new(),
            held: Vec::new(),
            changes: Vec::new(),
            newest: Object::default(),
            change_count: 0,
            timekeeper: None,
            woken: Vec::new(),
            run_result: None,
        }
    }

    /// For the next execution.
    pub(crate) fn reset(&mut self, scheduler: Scheduler) {
        let mut threads = std::mem::take(&mut self.threads);
        let mut changes = std::mem::take(&mut self.changes);
        for state in &mut threads {
            *state = LoopState { history: state.history.emptied(), ..LoopState::default() };
        }
        changes.clear();
        *self = Self { threads, changes, ..Self::new(scheduler) };
    }

    #[cfg(engine = "search")]
    pub(crate) fn scheduler(&self) -> Scheduler {
        self.scheduler
    }

    fn is_reference(&self) -> bool {
        matches!(self.scheduler, Scheduler::Reference { .. })
    }
}

impl LoopState {
    fn note_progress(&mut self) {
        self.turns = 0;
        self.idle_timeouts = 0;
        self.idle_rounds = 0;
        self.time_spun = Duration::ZERO;
        self.has_had_late_round = false;
        self.has_been_offered_clock = false;
    }

    /// Rule 4: the thread gets `grant`, unless another loop keeps undoing what such grants achieve.
    fn plan_for(&self, grant: Grant) -> Plan {
        let failures = self.grants.iter().filter(|&&earlier| earlier == grant).count();
        let most_failures = if self.net_change == 0 { 1 } else { 3 };
        let is_undone = self.has_met_loop && failures >= most_failures;
        if is_undone { Plan::Hold } else { Plan::Grant(grant) }
    }

    /// Whether another thread could come in the middle of its last round, which ends with a pause.
    fn has_long_round(&self) -> bool {
        // That takes two operations with steps, and the pause is a third.
        let mut with_steps = self.history.last_round().filter(|it| it.object != Object::PLAIN);
        with_steps.nth(2).is_some()
    }

    fn start_run(&mut self, rounds: u32, kind: RunKind) {
        self.history.forget_rounds();
        self.run = Some(Run { first_round: self.history.round(), rounds, kind });
    }

    /// Whether its wait writes or locks.
    fn wait_writes(&self) -> bool {
        self.hidden_changes.iter().any(|&object| object >= Object::FIRST_MADE)
    }
}

impl Run {
    /// Whether it is to tell what kind of loop this is.
    fn is_trial(self) -> bool {
        matches!(self.kind, RunKind::Brief | RunKind::Short | RunKind::Long)
    }

    fn second_half(self) -> u32 {
        self.first_round + self.rounds / 2
    }
}
