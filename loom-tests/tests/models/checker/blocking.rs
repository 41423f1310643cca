//! The search's reduction loses nothing. Seeded programs with locks, waits, parks, interrupts and
//! volatiles have the same outcomes under it as in an interpreter that tries every interleaving.

use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jmm::Volatile;
use jmm::raw::{Context, Header};
use jmm::thread::Thread;
use loom_tests::{Data, beside, tally};

/// The first field is a lock, a variable or a thread.
#[derive(Clone, Copy, Debug)]
enum Op {
    Enter(usize),
    /// If it fails, so many operations are skipped. With a timeout, it may first block.
    TryEnter(usize, Option<Duration>, usize),
    Exit(usize),
    Wait(usize, Option<Duration>),
    Notify(usize),
    NotifyAll(usize),
    Park(Option<Duration>),
    Unpark(usize),
    Interrupt(usize),
    Interrupted,
    Load(usize),
    Add(usize),
    /// From 0 to 2.
    Exchange(usize),
    /// The next operation runs only if the variable is 0.
    IfZero(usize),
}

type Program = Vec<Vec<Op>>;
/// What each thread has learnt. Taking a lock logs how many have had it before.
type Logs = Vec<Vec<u8>>;

const BUSY: u8 = 100;
const NOTIFIED: u8 = 101;
const TIMED_OUT: u8 = 102;
const INTERRUPTED: u8 = 103;

fn generate(seed: u64, shape: &[usize]) -> Program {
    let rng = &mut Rng::with_seed(seed);
    let thread = |&parts: &usize| (0..parts).flat_map(|_| part(rng, shape.len(), 0)).collect();
    shape.iter().map(thread).collect()
}

fn timeout(rng: &mut Rng) -> Option<Duration> {
    rng.bool().then_some(Duration::from_secs(1))
}

/// A few operations, which take no lock below `lowest`.
fn part(rng: &mut Rng, threads: usize, lowest: usize) -> Vec<Op> {
    let (variable, thread) = (rng.usize(..2), rng.usize(..threads));
    match rng.u8(..if lowest < 2 { 16 } else { 9 }) {
        0 => vec![Op::Load(variable)],
        1 | 2 => vec![Op::Add(variable)],
        3 => vec![Op::Exchange(variable)],
        4 => vec![Op::IfZero(variable), Op::Park(timeout(rng))],
        5 => vec![Op::Add(variable), Op::Unpark(thread)],
        6 => vec![Op::Park(timeout(rng)), Op::Load(variable)],
        7 => vec![Op::Interrupt(thread)],
        8 => vec![Op::Interrupted],
        _ => {
            let lock = lowest.max(usize::from(rng.u8(..4) == 0));
            let mut inside = match rng.u8(..8) {
                0 => vec![],
                1 => vec![Op::Wait(lock, timeout(rng))],
                2 | 3 => vec![Op::IfZero(variable), Op::Wait(lock, timeout(rng))],
                4 => vec![Op::Add(variable), Op::Notify(lock)],
                5 => vec![Op::Add(variable), Op::NotifyAll(lock)],
                _ => part(rng, threads, lock + 1),
            };
            inside.push(Op::Exit(lock));
            let attempt = Op::TryEnter(lock, timeout(rng), inside.len());
            inside.insert(0, if rng.u8(..4) == 0 { attempt } else { Op::Enter(lock) });
            inside
        }
    }
}

struct Shared {
    locks: [(Header, Data<u8>); 2],
    variables: [Volatile<u8>; 2],
    threads: Vec<Thread>,
}

fn perform(ops: &[Op], cx: &Context, Shared { locks, variables, threads }: &Shared) -> Vec<u8> {
    let (mut log, mut next) = (Vec::new(), 0);
    let turn = |lock: usize| locks[lock].1.replace(locks[lock].1.get() + 1);
    while let Some(&op) = ops.get(next) {
        next += 1;
        // An attempt that fails orders nothing, so it would not fall in one order with the volatiles.
        jmm::barrier::full();
        match op {
            Op::Enter(lock) => log.push((locks[lock].0.enter(cx), turn(lock)).1),
            Op::TryEnter(lock, timeout, skipped) => {
                let header = &locks[lock].0;
                let timed = |_| header.enter_interruptibly(cx, timeout);
                match timeout.map_or_else(|| Ok(header.try_enter(cx)), timed) {
                    Ok(true) => log.push(turn(lock)),
                    failed => {
                        log.push(failed.map_or(INTERRUPTED, |_| BUSY));
                        next += skipped;
                    }
                }
            }
            Op::Exit(lock) => locks[lock].0.exit(cx).unwrap(),
            Op::Wait(lock, timeout) => {
                let ended = locks[lock].0.wait(cx, timeout).map(|outcome| outcome.timed_out());
                log.push(ended.map_or(INTERRUPTED, |it| if it { TIMED_OUT } else { NOTIFIED }));
                log.push(turn(lock));
            }
            Op::Notify(lock) => locks[lock].0.notify(cx).unwrap(),
            Op::NotifyAll(lock) => locks[lock].0.notify_all(cx).unwrap(),
            Op::Park(timeout) => cx.park(timeout),
            Op::Unpark(thread) => threads[thread].unpark(),
            Op::Interrupt(thread) => threads[thread].interrupt(),
            Op::Interrupted => log.push(cx.interrupted().into()),
            Op::Load(at) => log.push(variables[at].load()),
            Op::Add(at) => log.push(variables[at].fetch_add(1)),
            Op::Exchange(at) => log.push(variables[at].compare_exchange(0, 2).is_ok().into()),
            Op::IfZero(at) => next += usize::from(variables[at].load() != 0),
        }
    }
    log
}

/// `None` for a deadlock.
fn searched(program: &Program, step_by_step: bool) -> Option<BTreeSet<Logs>> {
    let program = program.clone();
    let body = move || {
        let contexts = Vec::from_iter(program.iter().map(|_| Context::new()));
        let threads = contexts.iter().map(|cx| cx.thread().clone()).collect();
        let (locks, variables) = Default::default();
        let shared = Arc::new(Shared { locks, variables, threads });
        let start =
            |(ops, cx): (Vec<Op>, _)| beside(&shared, move |it| (perform(&ops, &cx, it), cx));
        let running = Vec::from_iter(program.iter().cloned().zip(contexts).map(start));
        let ended = Vec::from_iter(running.into_iter().map(|thread| thread.join().unwrap()));
        ended.into_iter().map(|(log, _)| log).collect()
    };
    let is_deadlock = |panic: &String| panic.starts_with("deadlock");
    catch_unwind(AssertUnwindSafe(|| tally(step_by_step, body).0))
        .inspect_err(|panic| assert!(panic.downcast_ref().is_some_and(is_deadlock)))
        .ok()
}

/// How far a thread is through its operation.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Stage {
    #[default]
    Start,
    /// It has found no interrupt, and has yet to release its lock for a wait.
    Looked,
    /// In a wait set or a lock's queue, or parked.
    Blocked,
    /// It has left a wait set, and needs the lock.
    Returning { is_notified: bool },
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Actor {
    next: usize,
    stage: Stage,
    has_permit: bool,
    is_interrupted: bool,
    log: Vec<u8>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Machine {
    actors: Vec<Actor>,
    is_held: [bool; 2],
    turns: [u8; 2],
    wait_sets: [Vec<usize>; 2],
    variables: [u8; 2],
}

impl Machine {
    fn take(&mut self, me: usize, lock: usize) -> Option<()> {
        (!std::mem::replace(&mut self.is_held[lock], true)).then_some(())?;
        self.actors[me].log.push(self.turns[lock]);
        self.turns[lock] += 1;
        Some(())
    }

    fn notify(&mut self, lock: usize, at_most: usize) {
        let count = self.wait_sets[lock].len().min(at_most);
        for waiter in self.wait_sets[lock].drain(..count) {
            self.actors[waiter].stage = Stage::Returning { is_notified: true };
        }
    }

    fn pause(mut self, me: usize, stage: Stage) -> Option<Self> {
        self.actors[me].stage = stage;
        Some(self)
    }

    /// `None` if thread `me` is blocked.
    fn step(mut self, me: usize, op: Op) -> Option<Self> {
        let actor = &mut self.actors[me];
        let is_interrupted = actor.is_interrupted;
        match (op, actor.stage) {
            (Op::Enter(lock), _) => self.take(me, lock)?,
            (Op::TryEnter(_, Some(_), skipped), Stage::Start) if is_interrupted => {
                (actor.is_interrupted, actor.next) = (false, actor.next + skipped);
                actor.log.push(INTERRUPTED);
            }
            (Op::TryEnter(_, Some(_), _), Stage::Start) => return self.pause(me, Stage::Blocked),
            (Op::TryEnter(lock, ..), _) if !self.is_held[lock] => self.take(me, lock)?,
            (Op::TryEnter(_, timeout, skipped), _) => {
                let is_ended = timeout.is_some() && std::mem::take(&mut actor.is_interrupted);
                actor.log.push(if is_ended { INTERRUPTED } else { BUSY });
                actor.next += skipped;
            }
            (Op::Exit(lock), _) => self.is_held[lock] = false,
            (Op::Wait(lock, _), Stage::Start) if is_interrupted => {
                self.is_held[lock] = false;
                self.actors[me].stage = Stage::Returning { is_notified: false };
                return self.step(me, op);
            }
            (Op::Wait(..), Stage::Start) => return self.pause(me, Stage::Looked),
            (Op::Wait(lock, _), Stage::Looked) => {
                self.is_held[lock] = false;
                self.wait_sets[lock].push(me);
                return self.pause(me, Stage::Blocked);
            }
            (Op::Wait(lock, timeout), Stage::Blocked) => {
                (is_interrupted || timeout.is_some()).then_some(())?;
                self.wait_sets[lock].retain(|&waiter| waiter != me);
                return self.pause(me, Stage::Returning { is_notified: false });
            }
            (Op::Wait(lock, _), Stage::Returning { is_notified }) => {
                actor.is_interrupted &= is_notified;
                let ended = if is_interrupted { INTERRUPTED } else { TIMED_OUT };
                actor.log.push(if is_notified { NOTIFIED } else { ended });
                self.take(me, lock)?;
            }
            (Op::Notify(lock), _) => self.notify(lock, 1),
            (Op::NotifyAll(lock), _) => self.notify(lock, usize::MAX),
            (Op::Park(timeout), _) => {
                let has_permit = std::mem::take(&mut actor.has_permit);
                (has_permit || is_interrupted || timeout.is_some()).then_some(())?;
            }
            (Op::Unpark(thread), _) => self.actors[thread].has_permit = true,
            (Op::Interrupt(thread), _) => self.actors[thread].is_interrupted = true,
            (Op::Interrupted, _) => {
                actor.log.push(std::mem::take(&mut actor.is_interrupted).into())
            }
            (Op::Load(at), _) => actor.log.push(self.variables[at]),
            (Op::Add(at), _) => {
                actor.log.push(self.variables[at]);
                self.variables[at] += 1;
            }
            (Op::Exchange(at), _) => {
                actor.log.push((self.variables[at] == 0).into());
                self.variables[at] += 2 * u8::from(self.variables[at] == 0);
            }
            (Op::IfZero(at), _) => actor.next += usize::from(self.variables[at] != 0),
        }
        self.actors[me].next += 1;
        self.pause(me, Stage::Start)
    }
}

/// `None` if any interleaving deadlocks.
fn interpreted(program: &Program) -> Option<BTreeSet<Logs>> {
    let actors = vec![Actor::default(); program.len()];
    let mut states = vec![Machine { actors, ..Machine::default() }];
    let (mut visited, mut outcomes) = (HashSet::new(), BTreeSet::new());
    while let Some(machine) = states.pop() {
        if !visited.insert(machine.clone()) {
            continue;
        }
        let next = |me: usize| Some((me, *program[me].get(machine.actors[me].next)?));
        let (ops, before) = (Vec::from_iter((0..program.len()).filter_map(next)), states.len());
        states.extend(ops.iter().filter_map(|&(me, op)| machine.clone().step(me, op)));
        if ops.is_empty() {
            outcomes.insert(machine.actors.into_iter().map(|actor| actor.log).collect());
        } else if states.len() == before {
            return None;
        }
    }
    Some(outcomes)
}

/// Compares `count` programs that always end, and one in eight of those on the way that may not.
fn compare(shape: &[usize], count: usize, step_by_step: bool) {
    let programs = (0..).map(|seed| (seed, generate(seed, shape)));
    let mut left = count;
    for (seed, program) in programs {
        let expected = interpreted(&program);
        if expected.is_some() || seed % 8 == 0 {
            let found = searched(&program, step_by_step);
            let differences = found.as_ref().zip(expected.as_ref()).map(|(a, b)| (a - b, b - a));
            assert!(found == expected, "{seed}: {program:?}\ninvented, missed: {differences:?}");
        }
        left -= usize::from(expected.is_some());
        if left == 0 {
            break;
        }
    }
}

#[test]
fn two_threads_have_every_outcome_of_the_interpreter() {
    compare(&[2, 2], 1000, false);
    compare(&[3, 3], 500, false);
}

#[test]
fn three_threads_have_every_outcome_of_the_interpreter() {
    compare(&[1, 1, 1], 700, false);
    compare(&[2, 2, 1], 600, false);
}

#[test]
fn four_threads_have_every_outcome_of_the_interpreter() {
    compare(&[1, 1, 1, 1], 200, false);
}

#[test]
fn step_by_step_the_shipped_code_has_every_outcome_of_the_interpreter() {
    compare(&[1, 1], 300, true);
}
