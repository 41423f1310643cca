//! Loops that spin, sleep or time out until another thread does something.
//!
//! Such a loop has endless executions, and one that gives up after some tries looks the same until it
//! does. So nothing here guesses which it is: the loop is run, to see.
//!
//! A *pause* is a yield, a sleep or a timeout. A *round* is what a thread does between two pauses. An
//! *operation* is an access or a call, known by its line, its object, and how many of its kind the round
//! has had. It is *new* if the thread has never done it before.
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
//!    announced as soon as it does anything else.
//! 4. If a grant has not got the thread as far as the run did, the next run promises just the same, and it has
//!    met the work of another loop, then the two are undoing each other's work. It is held, with its last round
//!    as its wait: at once if its rounds have left memory as they found it, and otherwise the fourth time.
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
//! alike. Rule 4 and the silence of rule 3 leave out more rounds of such a loop, and no more.
//!
//! # The long run
//!
//! A run to the limit is dear, and a search meets the same wait in many executions. So runs are *short*,
//! but for one *long* run each time that a wait is reached with another past: see
//! [`Search::needs_long_run`](crate::search::Search::needs_long_run). A thread that has seen the same does the
//! same, so one long run speaks for all.

mod history;

use std::time::Duration;

use history::{History, Operation, Use};

use crate::basics::{FOR_EVER, Found, Line, Object, Rules, Timeouts, entry};

/// The rounds of a short run, unless the limit is low.
const SHORT_RUN: u32 = 128;
/// Pauses with no operation between them, as in a back-off, are one pause. But after this many the
/// thread is held, since it may be polling something that the model does not see.
const EMPTY_PAUSES: u32 = 1 << 17;
/// Small steps of the clock pass any deadline in this many rounds.
const CREEPING_ROUNDS: u32 = 300;
/// Under loom, which has few steps for an execution.
const LOOM_TURNS: u32 = 32;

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
    Run,
    Grant(Grant),
    Hold,
}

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
    /// Tell [`Loops::end_short_run`] whether the engine wants a long one.
    EndShortRun,
    /// Block the thread, and then call [`Loops::resume`].
    Hold,
}

/// How an operation is to be made.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// It has no scheduling point.
    pub(crate) is_merged: bool,
    pub(crate) may_be_stale: bool,
    /// What it has found in the last rounds, if nothing has changed and one more read would order nothing.
    pub(crate) repeats: Option<Found>,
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
    Short,
    Long,
    Turn,
    /// The thread spins on the clock, which moves in small steps. The search tries the large ones too.
    Creep,
}

/// One thread.
#[derive(Default)]
struct Looper {
    history: History,
    /// How many more pauses it passes before it needs a plan.
    early_pauses: u32,
    granted_pauses: u32,
    empty_pauses: u32,
    /// Whether it has changed a variable or a lock in this round.
    has_written: bool,
    has_news: bool,
    run: Option<Run>,
    /// The grants that have not reached their goals.
    grants: Vec<Grant>,
    /// Whether it has used what another loop has changed, in this round and since its last grant.
    meets_loop: bool,
    has_met_loop: bool,
    /// A sum of its own changes since its last grant, which is 0 if they have cancelled out.
    net_change: u64,
    /// During a late round, the time at which that began.
    late_round: Option<u32>,
    has_had_late_round: bool,
    /// In a turn: it has changed what a held thread watches, which is to look before that is undone.
    must_stand_aside: bool,
    /// Whether it has done only operations of its waits since it was last found to be in one.
    is_waiting: bool,
    /// The same, with no grant since. Its changes are then not announced.
    is_silent: bool,
    unannounced: Vec<Object>,
    /// While it is held: the objects whose change wakes it.
    watched: Vec<Object>,
    /// Since it last did something new, or left a wait.
    turns: u32,
    idle_timeouts: u32,
    idle_rounds: u32,
    time_spun: Duration,
}

/// The last change of an object.
#[derive(Clone, Copy, Default)]
struct Change {
    time: u32,
    thread: usize,
    /// Whether that thread was repeating a round.
    is_in_loop: bool,
}

pub(crate) struct Loops {
    scheduler: Scheduler,
    threads: Vec<Looper>,
    held: Vec<usize>,
    /// By object.
    changes: Vec<Change>,
    /// Counts changes.
    time: u32,
    /// For the caller to take: held threads to wake.
    pub(crate) woken: Vec<usize>,
    /// For the caller to take: a thread whose run has ended, and the plan that it should have had.
    pub(crate) verdict: Option<(usize, Plan)>,
}

/// Operations.
impl Loops {
    pub(crate) fn new(scheduler: Scheduler) -> Self {
        Self {
            scheduler,
            threads: Vec::new(),
            held: Vec::new(),
            changes: Vec::new(),
            time: 0,
            woken: Vec::new(),
            verdict: None,
        }
    }

    pub(crate) fn note_made(&mut self, thread: usize, object: Object) {
        if let Some(me) = self.threads.get_mut(thread) {
            me.history.note_made(object);
        }
    }

    /// Before each operation.
    pub(crate) fn begin(&mut self, thread: usize, line: Option<Line>, object: Object) -> Pace {
        let me = entry(&mut self.threads, thread);
        let (operation, earlier) = me.history.begin(line, object, self.time);
        if me.run.is_none() {
            me.grants.retain(|grant| grant.goal != Some(operation));
        }
        if earlier.is_new(operation) {
            self.cut_run_short(thread, Some(operation));
        }
        if !earlier.is_in_wait(operation) {
            self.leave_wait(thread);
        }

        let me = &self.threads[thread];
        let is_merged = self.is_merged(thread);
        // While time passes with no thread running, every write arrives.
        let may_be_stale = match (self.scheduler, me.run) {
            _ if me.late_round.is_some() => true,
            _ if me.idle_timeouts >= 2 && !earlier.is_new(operation) => false,
            (Scheduler::Reference { pauses }, _) => me.history.round() <= pauses,
            _ if me.is_waiting => false,
            (Scheduler::Search, Some(_)) => earlier.was_stale(),
            (_, Some(_)) => false,
            (_, None) => true,
        };
        let is_unchanged = is_merged && self.last_change(object).time <= earlier.time();
        // Three alike put each other operation of a round both before and after such a read, so a fourth
        // is ordered with nothing more. loom has no steps to spare for them.
        let rounds = if cfg!(loom) { 0 } else { 2 };
        let repeats = earlier.settled_on(object, rounds).filter(|_| is_unchanged);
        Pace { is_merged, may_be_stale, repeats: repeats.filter(|it| may_be_stale || !it.is_stale) }
    }

    /// The operation in progress is an access, which has had this result.
    pub(crate) fn note_found(&mut self, thread: usize, found: Found) {
        let me = &mut self.threads[thread];
        let Some(object) = me.history.note_found(found, self.time) else { return };
        if let Some((_, written)) = found.wrote.filter(|_| me.run.is_none()) {
            let weight = (2 * object.index() as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            me.net_change =
                me.net_change.wrapping_add(written.wrapping_sub(found.value).wrapping_mul(weight));
        }
        self.note_meeting(thread, object);
    }

    fn note_meeting(&mut self, thread: usize, object: Object) {
        let change = self.last_change(object);
        let me = entry(&mut self.threads, thread);
        me.meets_loop |= change.thread != thread && change.is_in_loop;
        me.has_met_loop |= me.meets_loop;
    }

    /// The operation in progress has changed `object`.
    pub(crate) fn note_change(&mut self, thread: usize, object: Object) {
        self.note_meeting(thread, object);
        self.time += 1;
        let is_watched = self.watchers(thread, object).next().is_some();
        let me = &mut self.threads[thread];
        let change = Change { time: self.time, thread, is_in_loop: me.history.is_repeating() };
        *entry(&mut self.changes, object.index()) = change;
        me.has_written |= object >= Object::FIRST_MADE;
        me.has_news |= object >= Object::FIRST_MADE && !me.is_waiting;
        if !me.is_silent {
            return self.announce(thread, object);
        }
        if !me.unannounced.contains(&object) && !me.history.has_made(object) {
            me.unannounced.push(object);
        }
        let is_in_turn = me.run.is_some_and(|run| run.kind == RunKind::Turn);
        me.must_stand_aside |=
            cfg!(shuttle) && is_watched && is_in_turn && me.turns.is_multiple_of(4);
    }

    /// Before an operation: the thread's place among the turns, if it is to let the held threads look first.
    pub(crate) fn stands_aside(&mut self, thread: usize) -> Option<u32> {
        let must =
            self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.must_stand_aside));
        self.held.iter().filter(|_| must).map(|&other| self.threads[other].idle_rounds + 1).max()
    }

    pub(crate) fn end_thread(&mut self, thread: usize) {
        entry(&mut self.threads, thread);
        self.cut_run_short(thread, None);
        self.leave_wait(thread);
        self.note_change(thread, Object::EVERYTHING);
        self.note_change(thread, Object::FOREIGN);
    }

    /// Whether the thread passes its scheduling points with no switch.
    pub(crate) fn is_merged(&self, thread: usize) -> bool {
        matches!(self.scheduler, Scheduler::Search | Scheduler::Loom { .. })
            && self.threads.get(thread).is_some_and(|me| me.run.is_some())
    }

    /// Whether the thread's round has so far had only operations of the last one, or of a wait.
    #[cfg(shuttle)]
    pub(crate) fn is_repeating(&self, thread: usize) -> bool {
        self.threads.get(thread).is_some_and(|me| me.history.is_repeating())
    }

    /// Whether it has changed anything since this was last asked, other than in a wait.
    #[cfg(shuttle)]
    pub(crate) fn take_news(&mut self, thread: usize) -> bool {
        self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.has_news))
    }

    fn last_change(&self, object: Object) -> Change {
        self.changes.get(object.index()).copied().unwrap_or_default()
    }

    /// The held threads that a change of `object` by `thread` may free.
    fn watchers(&self, thread: usize, object: Object) -> impl Iterator<Item = usize> {
        let watches =
            move |other: &usize| self.threads[*other].watched.binary_search(&object).is_ok();
        self.held.iter().copied().filter(move |&other| other != thread).filter(watches)
    }

    fn announce(&mut self, thread: usize, object: Object) {
        let watchers: Vec<usize> = self.watchers(thread, object).collect();
        self.woken.extend(watchers);
    }

    fn leave_wait(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        if !std::mem::take(&mut me.is_waiting) {
            return;
        }
        me.run.take_if(|run| run.kind == RunKind::Turn);
        me.note_progress();
        self.break_silence(thread);
    }

    fn break_silence(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        me.is_silent = false;
        for object in std::mem::take(&mut me.unannounced) {
            self.announce(thread, object);
        }
    }

    /// The thread has reached `goal`, which shows that it is in no wait.
    fn cut_run_short(&mut self, thread: usize, goal: Option<Operation>) {
        let me = &mut self.threads[thread];
        if let Some(run) = me.run.take().filter(|run| run.is_trial()) {
            let pauses = me.history.round() - run.first_round;
            self.verdict = Some((thread, me.plan_for(Grant { pauses, goal })));
        }
    }
}

impl Looper {
    fn note_progress(&mut self) {
        (self.turns, self.idle_timeouts, self.idle_rounds) = (0, 0, 0);
        self.time_spun = Duration::ZERO;
        self.has_had_late_round = false;
    }

    /// Rule 4.
    fn plan_for(&self, grant: Grant) -> Plan {
        let failures = self.grants.iter().filter(|&&earlier| earlier == grant).count();
        let is_undone = self.has_met_loop && failures >= if self.net_change == 0 { 1 } else { 3 };
        if is_undone { Plan::Hold } else { Plan::Grant(grant) }
    }

    /// Whether another thread could come in the middle of its last round, which ends with a pause.
    fn has_long_round(&self) -> bool {
        self.history.last_round().filter(|it| it.object != Object::PLAIN).nth(2).is_some()
    }

    fn start_run(&mut self, rounds: u32, kind: RunKind) {
        self.history.forget_rounds();
        self.run = Some(Run { first_round: self.history.round(), rounds, kind });
    }
}

/// Pauses.
impl Loops {
    pub(crate) fn pause(
        &mut self,
        thread: usize,
        line: Option<Line>,
        pause: Pause,
        rules: &Rules,
    ) -> Next {
        let me = entry(&mut self.threads, thread);
        let is_empty = me.history.is_round_empty();
        if is_empty && pause == Pause::Eager {
            me.empty_pauses += 1;
            return if me.empty_pauses < EMPTY_PAUSES {
                Next::GoOn
            } else {
                self.hold_blindly(thread)
            };
        }
        me.empty_pauses = 0;
        if pause == Pause::Snooze && !matches!(self.scheduler, Scheduler::Reference { .. }) {
            return self.snooze(thread);
        }

        self.begin(thread, line, Object::PAUSE);
        if pause == Pause::Idle {
            self.cut_run_short(thread, self.threads[thread].history.last_operation());
            self.leave_wait(thread);
        }
        let me = &mut self.threads[thread];
        let has_written = std::mem::take(&mut me.has_written);
        if me.history.end_round(me.run.is_some()) {
            // loom runs each schedule many times over, and can't afford as many.
            let rounds = match self.scheduler {
                Scheduler::Loom { starts_again: true } => 1,
                Scheduler::Loom { .. } if !has_written => rules.timeouts_in_a_row.min(2),
                _ => rules.timeouts_in_a_row,
            };
            me.note_progress();
            me.early_pauses = rounds.saturating_sub(1);
        }
        if std::mem::take(&mut me.meets_loop) && has_written {
            (me.early_pauses, me.has_had_late_round) = (0, true);
        }

        let late_round = me.late_round.take().filter(|_| me.is_waiting && me.run.is_none());
        if late_round.is_some_and(|start| !self.has_changed_since(thread, |_| start)) {
            return self.hold(thread);
        }
        let me = &mut self.threads[thread];
        match (self.scheduler, me.run) {
            _ if pause == Pause::Idle => {
                me.idle_timeouts += 1;
                me.idle_rounds += 1;
                me.early_pauses = rules.timeouts_in_a_row;
                Next::GoOn
            }
            (Scheduler::Reference { pauses }, _) if me.history.round() <= pauses => Next::GoOn,
            (Scheduler::Reference { .. }, _) => self.hold_blindly(thread),
            (_, Some(run)) if me.history.round() < run.first_round + run.rounds => Next::GoOn,
            (_, Some(Run { kind: RunKind::Short, .. })) => Next::EndShortRun,
            (_, Some(run)) => self.end_run(thread, run),
            (_, None) if me.early_pauses == 0 && me.granted_pauses == 0 => Next::Plan,
            (_, None) => {
                me.early_pauses = me.early_pauses.saturating_sub(1);
                me.granted_pauses = me.granted_pauses.saturating_sub(1);
                Next::GoOn
            }
        }
    }

    pub(crate) fn follow(&mut self, thread: usize, plan: Plan, rules: &Rules) -> Next {
        let me = &mut self.threads[thread];
        match plan {
            Plan::Run => {
                me.start_run(short_run(rules), RunKind::Short);
                Next::GoOn
            }
            Plan::Grant(grant) => {
                me.granted_pauses = grant.pauses;
                me.grants.push(grant);
                (me.has_met_loop, me.net_change) = (false, 0);
                self.break_silence(thread);
                Next::GoOn
            }
            Plan::Hold => {
                me.history.take_for_wait(|_| true);
                self.hold(thread)
            }
        }
    }

    /// Whether the short run has had rounds that its later ones don't repeat, so that it needs no long one.
    #[cfg(shuttle)]
    pub(crate) fn has_run_changed(&self, thread: usize) -> bool {
        let me = &self.threads[thread];
        me.run.is_some_and(|run| me.history.last_change_before(run.second_half()).is_some())
    }

    pub(crate) fn end_short_run(&mut self, thread: usize, goes_on: bool, rules: &Rules) -> Next {
        let run = self.threads[thread].run.as_mut().expect("the thread is in a run");
        if goes_on {
            // A loop that has just as many rounds as the limit ends after its last pause.
            (run.rounds, run.kind) = (rules.loop_limit.max(run.rounds) + 1, RunKind::Long);
            return Next::GoOn;
        }
        let run = *run;
        self.end_run(thread, run)
    }

    /// For a run that has had all its rounds.
    fn end_run(&mut self, thread: usize, run: Run) -> Next {
        let me = &mut self.threads[thread];
        me.run = None;
        if run.kind == RunKind::Creep {
            return Next::GoOn;
        }
        if run.is_trial() {
            let plan = match me.history.last_change_before(run.second_half()) {
                Some((round, goal)) => {
                    me.plan_for(Grant { pauses: round - run.first_round, goal: Some(goal) })
                }
                None => Plan::Run,
            };
            self.verdict = Some((thread, plan));
            me.history.take_for_wait(|it| it.round >= run.second_half());
        }
        if me.history.rounds().any(|it| it.is_stale) {
            // Nobody need write again for it to see more.
            me.is_waiting = true;
            return Next::GoOn;
        }
        if self.scheduler == Scheduler::Search && me.has_long_round() && !me.has_had_late_round {
            (me.is_waiting, me.has_had_late_round, me.late_round) = (true, true, Some(self.time));
            return Next::GoOn;
        }
        self.hold(thread)
    }

    /// Such a loop needs no run. Its first round began with whatever the thread did before it.
    fn snooze(&mut self, thread: usize) -> Next {
        let has_more = self.has_more_to_see(thread);
        let me = &mut self.threads[thread];
        if me.run.is_some_and(|run| run.kind != RunKind::Turn) {
            // It is inside a call in the user's own loop, whose round goes on.
            return self.hold_blindly(thread);
        }
        let last = me.history.last_operation();
        me.history.take_for_wait(|it| it.is_repeat || Some(it.operation) == last);
        me.history.end_round(false);
        me.is_waiting = true;
        if has_more { Next::GoOn } else { self.hold(thread) }
    }

    /// Whether the last round has read a stale value, or one that another thread has changed since.
    pub(crate) fn has_more_to_see(&self, thread: usize) -> bool {
        self.has_changed_since(thread, |it| it.time)
    }

    /// The same, since the `time` for each of the round's operations.
    fn has_changed_since(&self, thread: usize, time: impl Fn(&Use) -> u32) -> bool {
        self.threads[thread].history.rounds().any(|it| {
            let change = self.last_change(it.object);
            it.is_stale || (change.thread != thread && change.time > time(it))
        })
    }

    /// Under loom: has the thread see no stale value while it repeats its last round.
    #[cfg(loom)]
    pub(crate) fn look_afresh(&mut self, thread: usize) {
        self.threads[thread].history.take_for_wait(|_| true);
        self.threads[thread].is_waiting = true;
    }

    /// Under loom: whether the thread is still in a wait whose rounds take many steps.
    #[cfg(loom)]
    pub(crate) fn is_in_dear_wait(&self, thread: usize) -> bool {
        self.threads[thread].is_waiting && self.threads[thread].is_dear()
    }
}

/// Holding.
impl Loops {
    fn hold(&mut self, thread: usize) -> Next {
        let me = &mut self.threads[thread];
        (me.is_waiting, me.is_silent, me.run) = (true, true, None);
        me.watched = me.history.rounds().map(|it| it.object).collect();
        me.watched.sort_unstable();
        me.watched.dedup();
        self.held.push(thread);
        Next::Hold
    }

    /// Holds a thread that is not known to be in a wait. In the reference, nothing wakes it.
    fn hold_blindly(&mut self, thread: usize) -> Next {
        let me = &mut self.threads[thread];
        me.watched.clear();
        if !matches!(self.scheduler, Scheduler::Reference { .. }) {
            me.watched.extend(me.history.rounds().map(|it| it.object));
            me.watched.extend([Object::EVERYTHING, Object::FOREIGN]);
            me.watched.sort_unstable();
        }
        self.held.push(thread);
        Next::Hold
    }

    /// A held thread goes on, because it was woken or else because it has a turn. Returns false for
    /// a livelock.
    pub(crate) fn resume(&mut self, thread: usize, is_turn: bool, rules: &Rules) -> bool {
        self.held.retain(|&other| other != thread);
        let reads_clock = self.has_read_clock(thread);
        let me = &mut self.threads[thread];
        let empty_pauses = std::mem::take(&mut me.empty_pauses);
        if !is_turn {
            return true;
        }
        let rounds = match self.scheduler {
            _ if reads_clock || !me.is_waiting => 1,
            Scheduler::Loom { .. } if me.is_dear() => 1,
            Scheduler::Loom { .. } => SHORT_RUN << me.turns.min(7),
            _ => 1 + me.turns / 4,
        };
        me.turns += 1;
        me.idle_rounds += rounds + empty_pauses / SHORT_RUN;
        if me.is_waiting && me.run.is_none() {
            me.start_run(rounds, RunKind::Turn);
        }
        let has_steps_left = !cfg!(loom) || me.turns <= LOOM_TURNS;
        has_steps_left && !self.is_stuck(thread, rules)
    }

    /// The timeout of `thread` has fired because no other could run. Those that are held get a late round,
    /// unless it is in a loop of timeouts itself.
    pub(crate) fn note_idle_timeout(&mut self, thread: usize) {
        if cfg!(loom) || self.threads[thread].idle_timeouts > 2 {
            return;
        }
        for &other in &self.held {
            if self.threads[other].has_long_round() {
                self.threads[other].late_round = Some(self.time);
                self.woken.push(other);
            }
        }
    }

    /// Whether a held thread should have its turn before any timeout, since it has something new to see.
    pub(crate) fn is_impatient(&self, thread: usize) -> bool {
        self.held.contains(&thread)
            && self.threads[thread].turns < SHORT_RUN / 4
            && self.has_more_to_see(thread)
    }

    /// Whether the thread has gone round for too long while no other could run.
    pub(crate) fn is_stuck(&self, thread: usize, rules: &Rules) -> bool {
        let most = rules.loop_limit.saturating_mul(10).max(1_000);
        self.threads.get(thread).is_some_and(|me| me.idle_rounds > most)
    }

    pub(crate) fn idle_rounds(&self, thread: usize) -> u32 {
        self.threads.get(thread).map_or(0, |me| me.idle_rounds)
    }

    /// Whether the thread's last round has looked at the clock.
    pub(crate) fn has_read_clock(&self, thread: usize) -> bool {
        self.threads
            .get(thread)
            .is_some_and(|me| me.history.last_round().any(|it| it.object == Object::CLOCK))
    }

    /// How much time passes at a yield. Where a timeout may fire at any time, so may a deadline that the
    /// round has looked at.
    pub(crate) fn time_at_yield(&self, thread: usize, rules: &Rules) -> Option<Duration> {
        let is_reading =
            self.has_read_clock(thread) && !self.threads[thread].history.is_round_empty();
        let creeps =
            is_reading && self.threads[thread].run.is_some_and(|run| run.kind == RunKind::Creep);
        (is_reading && rules.timeouts == Timeouts::AnyTime)
            .then(|| if creeps { self.creep(thread) } else { self.leap(thread) })
    }

    /// Whether the search is to try small steps for the thread's spin on the clock, which begins here.
    pub(crate) fn may_creep(&self, thread: usize) -> bool {
        let me = &self.threads[thread];
        self.scheduler == Scheduler::Search && me.time_spun.is_zero() && me.run.is_none()
    }

    pub(crate) fn start_creeping(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        me.run = Some(Run {
            first_round: me.history.round(),
            rounds: CREEPING_ROUNDS,
            kind: RunKind::Creep,
        });
    }

    /// How much time passes in the next round of a thread that spins on the clock, if its deadline may
    /// come at any time. It grows quickly, so that the loop has few rounds.
    pub(crate) fn leap(&self, thread: usize) -> Duration {
        (3 * self.threads[thread].time_spun).clamp(Duration::from_millis(1), FOR_EVER)
    }

    /// The same if deadlines must come in their order. It grows slowly, so that it overshoots none by much.
    pub(crate) fn creep(&self, thread: usize) -> Duration {
        (self.threads[thread].time_spun / 8).clamp(Duration::from_micros(10), FOR_EVER)
    }

    pub(crate) fn note_time_spun(&mut self, thread: usize, time: Duration) {
        self.threads[thread].time_spun += time;
    }
}

impl Looper {
    /// Whether its wait writes or locks.
    fn is_dear(&self) -> bool {
        self.unannounced.iter().any(|&object| object >= Object::FIRST_MADE)
    }
}

impl Run {
    /// Whether it is to tell what kind of loop this is.
    fn is_trial(self) -> bool {
        matches!(self.kind, RunKind::Short | RunKind::Long)
    }

    fn second_half(self) -> u32 {
        self.first_round + self.rounds / 2
    }
}

fn short_run(rules: &Rules) -> u32 {
    (rules.loop_limit / 4).clamp(4, SHORT_RUN)
}
