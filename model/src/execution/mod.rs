//! The state of one execution of a model, and of each of its threads. Nothing here calls an engine.

mod here;
mod storage;

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(crate) use here::{Here, Lent, current, set_current};
use storage::{Cells, Entries, Extension};

use crate::basics::{Found, Line, Object, Rules, Timeouts, describe_line};
use crate::facts::Facts;
use crate::loops::{Loops, Scheduler};

/// The clock starts here, so that a program can subtract from the time.
const START: Duration = Duration::from_secs(1 << 32);

/// An execution's id has its OS thread's number above this many bits.
const COUNT_BITS: u32 = 40;

/// A thread's place among those that wait until no other can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    Timeout {
        deadline: Duration,
    },
    /// A thread that is held in a loop. If it looks at the clock, that moves on to `at`.
    Spin {
        at: Duration,
        reads_clock: bool,
        idle_rounds: u32,
    },
    /// A thread whose panic can't get out.
    Panic,
}

impl Turn {
    /// The time to which it moves the clock.
    pub(crate) fn deadline(self) -> Option<Duration> {
        match self {
            Self::Timeout { deadline: at } | Self::Spin { at, reads_clock: true, .. } => Some(at),
            _ => None,
        }
    }

    /// The least goes first: by time, then those that move the clock, then by rounds spun.
    fn rank(self) -> (Duration, bool, u32) {
        match self {
            Self::Timeout { deadline } => (deadline, false, 0),
            Self::Spin { at, reads_clock, idle_rounds } => (at, !reads_clock, idle_rounds + 1),
            Self::Panic => (Duration::MAX, true, 0),
        }
    }
}

/// What a thread is blocked on, for a report.
pub(crate) trait Blocker {
    fn awaited(&self) -> String;

    /// Who is blocked and at which line, if not the engine's thread at its last call.
    fn who(&self) -> (Option<String>, Option<Line>) {
        (None, None)
    }
}

/// One of the engine's threads. The main one has the index 0.
#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) index: usize,
    pub(crate) name: RefCell<Option<String>>,
    /// Where it last called jmm, and whether that call is still to begin.
    pub(crate) line: Cell<Option<Line>>,
    pub(crate) is_line_new: Cell<bool>,
    /// How many calls it is inside that each run as one step, so that the engine must not switch threads.
    pub(crate) one_step_depth: Cell<u32>,
    /// How many calls of any kind it is inside.
    pub(crate) call_depth: Cell<u32>,
    /// Whether the operation in progress is merged into the last step. See [`crate::loops`].
    pub(crate) is_merged: Cell<bool>,
    pub(crate) last_access: Cell<Option<(Object, Found)>>,
    pub(crate) is_woken: Cell<bool>,
    pub(crate) turn: Cell<Option<Turn>>,
    /// While it is blocked in jmm: on what, and whether it has a timeout.
    pub(crate) blocked: RefCell<Option<(Rc<dyn Blocker>, bool)>>,
    /// It has caught a panic, and will resume that.
    pub(crate) has_caught_panic: Cell<bool>,
    pub(crate) has_ended: Cell<bool>,
    pub(crate) locals: Entries,
    pub(crate) cells: Cells,
    /// What runs at its end, last first. Never dropped without running, since the engine may be gone.
    pub(crate) destructors: RefCell<Vec<ManuallyDrop<Destructor>>>,
    pub(crate) calls: Extension,
}

impl Thread {
    pub(crate) fn label(&self) -> String {
        match &*self.name.borrow() {
            Some(name) => format!("{name:?}"),
            None => format!("thread {}", self.index),
        }
    }

    pub(crate) fn run_destructors(&self) {
        let next = || self.destructors.borrow_mut().pop();
        for destructor in std::iter::from_fn(next) {
            ManuallyDrop::into_inner(destructor)();
        }
        self.has_ended.set(true);
    }
}

/// A value in a trace, with the function that shows it.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) bits: u64,
    /// `None` for a pointer.
    pub(crate) show: fn(u64) -> Option<String>,
}

/// One thing that the user's code has done.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) thread: usize,
    /// The search's number for its step.
    pub(crate) step: usize,
    pub(crate) line: Option<Line>,
    pub(crate) call: &'static str,
    pub(crate) mode: &'static str,
    pub(crate) object: Option<Object>,
    pub(crate) read: Option<Value>,
    pub(crate) written: Option<Value>,
    pub(crate) found: Option<Found>,
}

/// A panic that is on its way out, as far as anyone knows.
pub(crate) struct Panic {
    pub(crate) message: String,
    pub(crate) location: Option<String>,
    /// Known from its next call into jmm.
    pub(crate) thread: Option<usize>,
    /// How many rows the trace had.
    pub(crate) rows: usize,
}

pub(crate) struct Execution {
    /// Never 0, and never used twice in a process.
    pub(crate) id: u64,
    pub(crate) rules: Cell<Rules>,
    /// Whether anything has relied on [`Rules::step_by_step`].
    pub(crate) is_mode_fixed: Cell<bool>,
    /// What was known when it began, and that with what it has shown since.
    pub(crate) facts: Facts,
    pub(crate) learned: RefCell<Facts>,
    objects: Cell<u32>,
    pub(crate) threads: RefCell<Vec<Rc<Thread>>>,
    /// The thread that last called jmm.
    pub(crate) running: Cell<usize>,
    pub(crate) loops: RefCell<Loops>,
    pub(crate) now: Cell<Duration>,
    pub(crate) heavy_fences: Cell<u64>,
    pub(crate) has_raced: Cell<bool>,
    pub(crate) trace: RefCell<Vec<Row>>,
    pub(crate) panic: RefCell<Option<Panic>>,
    /// How many panics are unwinding in threads other than the one that runs. Only the search can tell.
    #[cfg(engine = "search")]
    pub(crate) panics_of_others: Cell<Option<usize>>,
    /// Set once a panic has left jmm's state unfit for destructors.
    pub(crate) has_failed: Cell<bool>,
    /// Advice for the report, each with the start of the failures that it is for.
    pub(crate) advice: RefCell<Vec<(&'static str, &'static str)>>,
    pub(crate) is_reported: Cell<bool>,
    pub(crate) statics: Entries,
    pub(crate) settings: Extension,
    /// What drops its statics. The search runs these, last first, once all threads have ended. Then it looks for leaks.
    #[cfg_attr(engine = "loom", allow(dead_code, reason = "only the search has statics"))]
    pub(crate) at_end: RefCell<Vec<ManuallyDrop<Destructor>>>,
    #[cfg_attr(engine = "loom", allow(dead_code, reason = "as above"))]
    pub(crate) find_leak: Cell<Option<FindLeak>>,
    pub(crate) calls: Extension,
    pub(crate) objects_of_arcs: Extension,
    /// The last owner of one of those has gone on without its edge from the other owners.
    pub(crate) has_withheld_edge: Cell<bool>,
    /// What a later layer must do for a thread that has stopped at one of the engine's own operations.
    pub(crate) at_foreign_stop: Cell<Option<fn(&Here)>>,
}

std::thread_local! {
    /// The last one is leaked, unless a search has passed: its destructors could not run outside a model.
    static LAST: RefCell<Option<ManuallyDrop<Rc<Execution>>>> = const { RefCell::new(None) };
    static OS_THREAD: Cell<u64> = const { Cell::new(u64::MAX / 2) };
}

/// A number for the calling OS thread. All that have begun no execution have the same, which is none of the others'.
#[inline]
pub(crate) fn os_thread() -> u64 {
    OS_THREAD.get()
}

/// The execution that was last begun on this OS thread.
pub(crate) fn last() -> Option<Rc<Execution>> {
    LAST.with_borrow(|last| last.as_deref().cloned())
}

/// For an OS thread that has done with models, and whose last execution has run nothing.
#[cfg(engine = "search")]
pub(crate) fn drop_last() {
    drop(LAST.take().map(ManuallyDrop::into_inner));
}

impl Execution {
    /// Makes a new execution the [`last`]. The one before is returned, to be dropped once the engine
    /// is ready for what its destructors do.
    pub(crate) fn begin(facts: Facts, scheduler: Scheduler) -> (Rc<Self>, Option<Rc<Self>>) {
        static OS_THREADS: AtomicU64 = AtomicU64::new(1);
        // Relaxed: the addition alone makes each number unique.
        let first_id = || OS_THREADS.fetch_add(1, Relaxed) << COUNT_BITS;
        let (id, mut trace, mut loops) = match last() {
            Some(last) => {
                (last.id + 1, last.trace.take(), last.loops.replace(Loops::new(scheduler)))
            }
            None => (first_id(), Vec::new(), Loops::new(scheduler)),
        };
        set_current(None);
        OS_THREAD.set(id >> COUNT_BITS);
        trace.clear();
        loops.reset(scheduler);
        let new = Rc::new(Self {
            id,
            rules: Cell::default(),
            is_mode_fixed: Cell::new(false),
            loops: RefCell::new(loops),
            learned: RefCell::new(facts.clone()),
            facts,
            objects: Cell::new(Object::FIRST_MADE.0),
            threads: RefCell::new(Vec::with_capacity(8)),
            running: Cell::new(0),
            now: Cell::new(START),
            heavy_fences: Cell::new(0),
            has_raced: Cell::new(false),
            trace: RefCell::new(trace),
            panic: RefCell::new(None),
            #[cfg(engine = "search")]
            panics_of_others: Cell::new(None),
            has_failed: Cell::new(false),
            advice: RefCell::default(),
            is_reported: Cell::new(false),
            statics: Entries::default(),
            settings: Extension::default(),
            at_end: RefCell::default(),
            find_leak: Cell::new(None),
            calls: Extension::default(),
            objects_of_arcs: Extension::default(),
            has_withheld_edge: Cell::new(false),
            at_foreign_stop: Cell::new(None),
        });
        new.thread(0).name.replace(Some("main".to_owned()));
        let old = LAST.replace(Some(ManuallyDrop::new(Rc::clone(&new))));
        (new, old.map(ManuallyDrop::into_inner))
    }

    pub(crate) fn shares_os_thread_with(&self, id: u64) -> bool {
        self.id >> COUNT_BITS == id >> COUNT_BITS
    }

    /// Whether it has shown more than was known when it began.
    #[inline]
    pub(crate) fn has_new_facts(&self) -> bool {
        *self.learned.borrow() != self.facts
    }

    /// Whether it has taken a shortcut on a false assumption, and so may do what no real execution could. The other
    /// facts only show that the search has left orders out.
    #[cfg(engine = "search")]
    #[inline]
    pub(crate) fn took_invalid_shortcut(&self) -> bool {
        let key = |facts: &Facts| (facts.is_observed, facts.reads_clock, facts.interrupted);
        key(&self.learned.borrow()) != key(&self.facts)
    }

    /// For a race or a stale access: whether an edge that was [withheld](crate::machine::owners) may rule it out.
    /// If so, the search will start again and give such edges, and it reports no failure of this execution.
    pub(crate) fn may_lack_edge(&self) -> bool {
        let has_withheld_edge = self.has_withheld_edge.get();
        self.learned.borrow_mut().last_owner_matters |= has_withheld_edge;
        has_withheld_edge
    }

    /// A thread makes a call that never blocks, and so can tell whether another has got somewhere yet.
    pub(crate) fn note_try(&self) {
        self.learned.borrow_mut().has_tries = true;
    }

    pub(crate) fn new_facts(&self) -> Option<Facts> {
        self.has_new_facts().then(|| self.learned.borrow().clone())
    }

    #[cfg(engine = "search")]
    pub(crate) fn next_object(&self) -> Object {
        Object(self.objects.get())
    }

    /// Runs `body`, whose objects are never touched, so that they take no numbers.
    #[cfg(engine = "search")]
    pub(crate) fn without_objects(&self, body: impl FnOnce()) {
        let next = self.objects.get();
        body();
        self.objects.set(next);
    }

    pub(crate) fn new_object(&self) -> Object {
        Object(self.objects.replace(self.objects.get() + 1))
    }

    pub(crate) fn thread(&self, index: usize) -> Rc<Thread> {
        let mut threads = self.threads.borrow_mut();
        while threads.len() <= index {
            let index = threads.len();
            threads.push(Rc::new(Thread { index, ..Thread::default() }));
        }
        Rc::clone(&threads[index])
    }

    /// When a thread that is held in a loop goes on, if none can run. Time passes while all threads spin,
    /// so one that looks at the clock waits a little longer each time. Any other goes after each timeout.
    pub(crate) fn turn_of(&self, thread: usize) -> Turn {
        let (now, loops) = (self.now.get(), self.loops.borrow());
        let reads_clock = loops.keeps_time(thread);
        let at = if !reads_clock {
            let threads = self.threads.borrow();
            threads.iter().filter_map(|other| other.turn.get()?.deadline()).min().unwrap_or(now)
        } else if cfg!(engine = "loom") || self.rules.get().timeouts == Timeouts::AnyTime {
            now + loops.large_time_step(thread)
        } else {
            now + loops.small_time_step(thread)
        };
        Turn::Spin { at, reads_clock, idle_rounds: loops.idle_rounds(thread) }
    }

    /// For a thread that is about to be held. Returns the turn that it is to wait for. If it and another
    /// thread both spin on the clock, `takes_clock` chooses whether this one's turns move that.
    pub(crate) fn prepare_to_hold(
        &self,
        thread: &Thread,
        takes_clock: impl FnOnce() -> bool,
    ) -> Turn {
        let has_rival = self.loops.borrow_mut().offer_clock(thread.index, &self.rules.get());
        if has_rival && takes_clock() {
            self.loops.borrow_mut().take_clock(thread.index);
        }
        thread.is_woken.set(false);
        self.turn_of(thread.index)
    }

    /// Moves the clock on for a thread that spins.
    pub(crate) fn pass_time_until(&self, thread: usize, time: Duration) {
        let mut loops = self.loops.borrow_mut();
        loops.note_time_spun(thread, time.saturating_sub(self.now.get()));
        if time > self.now.get() {
            self.now.set(time);
            loops.note_change(thread, Object::CLOCK);
        }
    }

    /// The thread that goes on if none can run.
    pub(crate) fn next_turn(&self) -> Option<usize> {
        let threads = self.threads.borrow();
        let loops = self.loops.borrow();
        let rank = |thread: &Rc<Thread>| {
            let can_wait = !loops.goes_before_timeouts(thread.index);
            Some((can_wait, thread.turn.get()?.rank(), thread.index))
        };
        threads.iter().filter_map(rank).min().map(|(.., thread)| thread)
    }

    /// For what a thread has done with no line of its own, such as a drop. `line` is that of its last call.
    pub(crate) fn describe_after(&self, thread: usize, line: Option<Line>) -> String {
        self.thread(thread).label() + &describe_line(" after its call at ", line)
    }

    /// For a failure that jmm raises itself, and that no panic hook sees.
    pub(crate) fn note_failure(&self, message: String, thread: Option<usize>) {
        let rows = self.trace.borrow().len();
        self.panic.borrow_mut().get_or_insert(Panic { message, location: None, thread, rows });
    }

    /// As [`note_failure`](Self::note_failure), for one that counts even if a panic that is unwinding is caught.
    pub(crate) fn note_further_failure(&self, mut message: String, thread: usize) {
        if let Some(first) = self.panic.take() {
            message += &format!("\nwhile this panic unwinds: {}", first.message);
        }
        self.note_failure(message, Some(thread));
    }

    pub(crate) fn advise(&self, advice: &'static str) {
        self.advise_if("", advice);
    }

    pub(crate) fn advise_if(&self, failure: &'static str, advice: &'static str) {
        if !self.advice.borrow().contains(&(failure, advice)) {
            self.advice.borrow_mut().push((failure, advice));
        }
    }
}

type Destructor = Box<dyn FnOnce()>;
type FindLeak = fn(&Execution) -> Option<String>;
