//! A small concurrent program, as data.

use std::collections::BTreeMap;

use jmm::model::Timeouts;

use crate::calls::foreign::ForeignCall;
use crate::calls::{Call, Family, Section};

#[derive(Clone, Debug)]
pub struct Program {
    pub options: Options,
    /// The kinds of object that it needs.
    pub families: Vec<Family>,
    /// Whether a loop waits for the clock.
    pub waits_for_time: bool,
    /// The first runs on the main thread, once that has started the others.
    pub scripts: Vec<Script>,
}

/// The model's settings, and how the program is written.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub timeouts: Timeouts,
    pub notify_any: bool,
    pub spurious_wakeups: u32,
    pub weak_cas_failures: u32,
    /// Whether a data race is part of the outcome. Otherwise it fails the model.
    pub notes_races: bool,
    /// Whether each thread runs as a `Context` that it starts itself, as in a runtime.
    pub has_contexts: bool,
}

#[derive(Clone, Debug)]
pub struct Script {
    pub host: Host,
    pub statements: Vec<Statement>,
}

/// What runs a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    JmmThread,
    LoomThread,
    ShuttleThread,
    ShuttleTask,
}

#[derive(Clone)]
pub struct Statement {
    /// Which line of the interpreter makes its calls. Statements may share one, as behind a getter.
    pub line: u8,
    pub action: Action,
}

/// Each has a number as its result, which counts as true if it is positive.
#[derive(Clone, Debug)]
pub enum Action {
    Call(Call),
    /// Runs the statements while it holds something, if it gets that.
    Section(Section, Vec<Statement>),
    If(Call, Vec<Statement>),
    Loop(Loop),
    /// Runs the statements in a destructor, while a panic unwinds to a `catch_unwind`.
    Unwind(Vec<Statement>),
    /// Runs the statements on a thread of their own, and waits for that.
    Scope(Vec<Statement>),
}

/// Looks until it likes what it finds, with a pause after each look that fails.
#[derive(Clone, Debug)]
pub struct Loop {
    pub bound: Bound,
    /// A look runs one of these, each in turn. It succeeds if the last statement is true.
    pub looks: Vec<Vec<Statement>>,
    /// What follows a look that has failed, before the pause.
    pub undo: Vec<Statement>,
    pub pause: Pause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The outcome has only what the last look found.
    None,
    /// The outcome has what every look found.
    Tries(u32),
    /// It gives up after this many milliseconds on the model's clock.
    Deadline(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, arbitrary::Arbitrary)]
pub enum Pause {
    Yield,
    Spin,
    /// Twice as many spins in each round, up to four.
    BackOff,
    /// Spins in the first two rounds, and sleeps from then on.
    SpinThenSleep,
    Sleep,
    Park,
    /// A timed wait on an object that each round makes.
    NewLatch,
    ShuttlesYield,
}

impl Program {
    /// How many times any one thread may pause in loops that have a bound.
    pub fn bounded_pauses(&self) -> u32 {
        self.scripts.iter().map(|script| bounded_pauses(&script.statements)).max().unwrap_or(0)
    }

    pub fn has_loop(&self) -> bool {
        self.to_string().contains("Loop")
    }

    /// The same program with none of shuttle's threads, tasks or private channels. `None` if it has none anyway.
    pub fn with_less_of_shuttle(&self) -> Option<Self> {
        let mut twin = self.clone();
        for script in &mut twin.scripts {
            if matches!(script.host, Host::ShuttleThread | Host::ShuttleTask) {
                script.host = Host::LoomThread;
            }
            remove_private_channels(&mut script.statements);
        }
        (twin.to_string() != self.to_string()).then_some(twin)
    }

    /// The most tries of a loop that a wait on the same lines follows, and that so passes for part of it.
    /// A wait whose looks take turns has one more for each look after its first.
    pub fn tries_before_wait(&self) -> u32 {
        let most_in = |script: &Script| tries_before_wait(&script.statements, &mut BTreeMap::new());
        self.scripts.iter().map(most_in).max().unwrap_or(0)
    }
}

fn remove_private_channels(statements: &mut [Statement]) {
    for statement in statements {
        match &mut statement.action {
            Action::Call(Call::Foreign(call @ ForeignCall::PrivateChannel)) => {
                *call = ForeignCall::Nothing
            }
            Action::Call(_) | Action::Loop(_) => {}
            Action::Section(_, body)
            | Action::If(_, body)
            | Action::Unwind(body)
            | Action::Scope(body) => remove_private_channels(body),
        }
    }
}

/// `by_line` has how many calls there have been, each of which may time out after the same look, and how many tries.
fn tries_before_wait(statements: &[Statement], by_line: &mut BTreeMap<u8, (u32, u32)>) -> u32 {
    let mut most = 0;
    for Statement { line, action } in statements {
        let (calls, tries) = by_line.entry(*line).or_default();
        match action {
            Action::Loop(Loop { bound: Bound::Tries(count), .. }) => {
                *calls += count;
                *tries = *calls;
            }
            Action::Loop(Loop { bound: Bound::None, looks, .. }) if *tries > 0 => {
                most = most.max(*tries + looks.len() as u32 - 1);
            }
            Action::Call(_) | Action::Loop(_) => *calls += 1,
            Action::Section(_, body)
            | Action::If(_, body)
            | Action::Unwind(body)
            | Action::Scope(body) => {
                most = most.max(tries_before_wait(body, by_line));
            }
        }
    }
    most
}

fn bounded_pauses(statements: &[Statement]) -> u32 {
    let count = |statement: &Statement| match &statement.action {
        Action::Call(_) => 1,
        Action::Section(_, body)
        | Action::If(_, body)
        | Action::Unwind(body)
        | Action::Scope(body) => bounded_pauses(body),
        Action::Loop(Loop { bound: Bound::Tries(tries), .. }) => *tries,
        Action::Loop(Loop { bound: Bound::Deadline(_), .. }) => 4,
        Action::Loop(_) => 0,
    };
    statements.iter().map(count).sum()
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "  {:?}", self.options)?;
        for Script { host, statements } in &self.scripts {
            writeln!(f, "  {host:?}: {statements:?}")?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Statement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.action {
            Action::Call(call) => write!(f, "{call:?} @{}", self.line),
            action => write!(f, "{action:?} @{}", self.line),
        }
    }
}
