//! Running a program inside a model.
//!
//! A call into jmm goes by the line of its caller. Everything here passes that line on with
//! `#[track_caller]`, from the one place that chooses it: [`Player::statement`].

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use jmm::raw::Context;
use jmm::sync::CountDownLatch;
use jmm::thread::{self, Thread};
use jmm::time::Instant;

use crate::calls::{Holdings, Objects, TICK};
use crate::program::{Action, Bound, Host, Loop, Pause, Program, Statement};

/// What each thread's calls have returned, and then what is left in memory.
pub type Outcome = Vec<Vec<i64>>;

/// One thread of a program.
pub struct Player<'a> {
    pub objects: &'a Objects,
    /// The threads that it can name: those that were started before it, or for the main thread all others.
    others: &'a [Thread],
    context: RefCell<Option<Context>>,
    pub holdings: Holdings<'a>,
    results: RefCell<Vec<i64>>,
}

pub fn play(program: &Arc<Program>) -> Outcome {
    let objects = Arc::new(Objects::new(program));
    let mut outcome = thread::scope(|scope| {
        let count = program.scripts.len();
        let contexts = program.options.has_contexts.then(|| {
            Vec::from_iter((0..count).map(|index| Thread::unstarted(format!("script {index}"))))
        });
        let mut started = vec![thread::current()];
        let runner = |index: usize, started: &[Thread]| {
            let (program, objects) = (Arc::clone(program), Arc::clone(&objects));
            let mut others = contexts.clone().unwrap_or_else(|| started.to_vec());
            let own = (index == 0 || contexts.is_some()).then(|| others.remove(index));
            let own = own.filter(|_| contexts.is_some());
            move || run_script(&program, index, &objects, own, &others)
        };

        let mut joins: Vec<Box<dyn FnOnce() -> Vec<i64>>> = Vec::new();
        for (index, script) in program.scripts.iter().enumerate().skip(1) {
            let run = runner(index, &started);
            match script.host {
                Host::JmmThread => {
                    let handle = scope.spawn(run);
                    started.push(handle.thread().clone());
                    joins.push(Box::new(|| handle.join().unwrap()));
                }
                Host::LoomThread => {
                    let handle = jmm_loom::thread::spawn(run);
                    joins.push(Box::new(|| handle.join().unwrap()));
                }
                Host::ShuttleThread => {
                    let handle = shuttle::thread::spawn(run);
                    joins.push(Box::new(|| handle.join().unwrap()));
                }
                Host::ShuttleTask => {
                    let handle = shuttle::future::spawn(async move { run() });
                    joins.push(Box::new(|| shuttle::future::block_on(handle).unwrap()));
                }
            }
        }
        let mut outcome = vec![runner(0, &started)()];
        outcome.extend(joins.into_iter().map(|join| join()));
        outcome
    });
    outcome.push(objects.final_state());
    outcome.push(vec![jmm::model::has_raced().into()]);
    outcome
}

/// The same outcome, but with a data race.
pub fn with_race(outcome: &Outcome) -> Outcome {
    let mut raced = outcome.clone();
    *raced.last_mut().expect("that is where a race is noted") = vec![1];
    raced
}

fn run_script(
    program: &Program,
    index: usize,
    objects: &Objects,
    own: Option<Thread>,
    others: &[Thread],
) -> Vec<i64> {
    let context = own.map(|thread| Context::start(&thread).unwrap());
    let current = context.as_ref().map(|context| context.make_current().unwrap());
    let player = Player::new(objects, others, context);
    player.holdings.take_from(objects, index);
    player.statements(&program.scripts[index].statements);
    drop(current);
    player.results.take()
}

impl<'a> Player<'a> {
    fn new(objects: &'a Objects, others: &'a [Thread], context: Option<Context>) -> Self {
        let (holdings, results) = Default::default();
        Self { objects, others, context: RefCell::new(context), holdings, results }
    }

    /// One of the other threads, or this one if it knows none.
    pub fn other(&self, which: bool) -> Thread {
        let other = if which { self.others.last() } else { self.others.first() };
        other.cloned().unwrap_or_else(thread::current)
    }

    pub fn context(&self) -> std::cell::RefMut<'_, Context> {
        let context = self.context.borrow_mut();
        std::cell::RefMut::map(context, |context| context.get_or_insert_with(Context::new))
    }

    /// Returns the result of the last.
    pub fn statements(&self, statements: &[Statement]) -> i64 {
        statements.iter().fold(1, |_, statement| self.statement(statement))
    }

    fn statement(&self, Statement { line, action }: &Statement) -> i64 {
        #[allow(clippy::match_same_arms, reason = "each arm is another line")]
        let result = match line {
            0 => self.act(action),
            1 => self.act(action),
            2 => self.act(action),
            3 => self.act(action),
            4 => self.act(action),
            5 => self.act(action),
            6 => self.act(action),
            _ => self.act(action),
        };
        self.results.borrow_mut().push(result);
        result
    }

    #[track_caller]
    fn act(&self, action: &Action) -> i64 {
        match action {
            Action::Call(call) => call.make(self),
            Action::Section(section, body) => section.hold(self, &|| self.statements(body)),
            Action::If(call, body) if call.make(self) > 0 => self.statements(body),
            Action::If(..) => 0,
            Action::Loop(looping) => self.repeat(looping),
            Action::Unwind(body) => self.unwind(body),
            Action::Scope(body) => self.in_scope(body),
        }
    }

    #[track_caller]
    fn repeat(&self, Loop { bound, looks, undo, pause }: &Loop) -> i64 {
        let deadline = match bound {
            Bound::Deadline(millis) => Some(Instant::now() + Duration::from_millis(*millis)),
            _ => None,
        };
        let results_before = self.results.borrow().len();
        for round in 0.. {
            if self.statements(&looks[round as usize % looks.len()]) > 0 {
                return 1;
            }
            self.statements(undo);
            if !matches!(bound, Bound::Tries(_)) {
                self.results.borrow_mut().truncate(results_before);
            }
            if deadline.is_some() && Some(Instant::now()) >= deadline {
                break;
            }
            pause_in(round, *pause);
            if *bound == Bound::Tries(round + 1) {
                break;
            }
        }
        0
    }

    fn unwind(&self, body: &[Statement]) -> i64 {
        struct Finally<'a>(&'a dyn Fn() -> i64);
        impl Drop for Finally<'_> {
            fn drop(&mut self) {
                self.0();
            }
        }
        let throw = || {
            let _finally = Finally(&|| self.statements(body));
            if body.len() == 1 { panic!("an exception") } else { resume_unwind(Box::new(())) }
        };
        catch_unwind(AssertUnwindSafe::<_>(throw)).map_or(1, |()| 0)
    }

    #[track_caller]
    fn in_scope(&self, body: &[Statement]) -> i64 {
        let (objects, others) = (self.objects, self.others);
        let run = || {
            let player = Player::new(objects, others, None);
            player.statements(body);
            player.results.take()
        };
        let results = thread::scope(|scope| scope.spawn(run).join().unwrap());
        self.results.borrow_mut().extend(results);
        1
    }
}

#[track_caller]
fn pause_in(round: u32, pause: Pause) {
    match pause {
        Pause::Yield => thread::yield_now(),
        Pause::Spin => jmm::hint::spin_loop(),
        Pause::BackOff => {
            for _ in 0..1 << round.min(2) {
                jmm::hint::spin_loop();
            }
        }
        Pause::SpinThenSleep if round < 2 => jmm::hint::spin_loop(),
        // These three yield too, since an interrupt or a permit ends them before they pause.
        Pause::Sleep | Pause::SpinThenSleep => keep_interrupt(thread::sleep(TICK).is_err()),
        Pause::NewLatch => keep_interrupt(CountDownLatch::new(1).wait_timeout(TICK).is_err()),
        Pause::Park => {
            thread::park_timeout(TICK);
            thread::yield_now();
        }
        Pause::ShuttlesYield => shuttle::thread::yield_now(),
    }
}

#[track_caller]
fn keep_interrupt(was_interrupted: bool) {
    if was_interrupted {
        thread::current().interrupt();
        thread::yield_now();
    }
}
