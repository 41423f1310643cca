//! Running every execution of a model.

use std::io::Write as _;
use std::num::NonZero;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crate::engine;
use crate::facts::Facts;
use crate::team::{Body, Ending, Options, Team};

/// Says how far a search has got, at this interval.
pub(crate) const PROGRESS: Duration = Duration::from_secs(10);

impl Options {
    /// With the bound of `LOOM_MAX_PREEMPTIONS` and the cores of `JMM_CORES`.
    pub fn from_environment() -> Self {
        Self {
            preemptions: number_in_environment("LOOM_MAX_PREEMPTIONS"),
            cores: number_in_environment("JMM_CORES").unwrap_or(NonZero::<usize>::MIN),
            ..Self::default()
        }
    }
}

/// A variable that is empty counts as not set, since that is how CI services leave one out.
pub fn number_in_environment<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var_os(name)?;
    let text = text.to_string_lossy();
    if text.trim().is_empty() {
        return None;
    }
    match text.trim().parse() {
        Ok(number) => Some(number),
        Err(_) => panic!("jmm: {name} is {text:?}, which is not a number that it can be"),
    }
}

/// Returns the number of distinct executions. A run that has left any out says so.
pub fn check(options: &Options, body: impl Fn() + Send + Sync + 'static) -> usize {
    let team = search_until_facts_settle(options, Arc::new(body), Facts::at_first(options));
    let is_cut_short = match team.take_ending() {
        Some(Ending::Failure(payload)) => panic::resume_unwind(payload),
        ending => ending.is_some(),
    };
    if let Some(gaps) = team.gaps(is_cut_short) {
        say(&format!("passed {} executions, but not every one: {gaps}", team.distinct()));
    }
    team.distinct()
}

/// As [`check`], but it returns a failure, and says nothing of its own.
#[cfg(engine = "search")]
pub fn survey(options: &Options, body: impl Fn() + Send + Sync + 'static) -> crate::Survey {
    let team = search_until_facts_settle(options, Arc::new(body), Facts::at_first(options));
    let ending = team.take_ending();
    let failure = match &ending {
        Some(Ending::Failure(payload)) => Some(crate::panics::text_of(&**payload).to_owned()),
        _ => None,
    };
    crate::Survey { is_complete: ending.is_none(), failure, estimate: team.estimate() }
}

/// Runs the one execution that `schedule`, from a failure's report, describes.
pub fn replay(options: &Options, schedule: &str, body: impl Fn() + Send + Sync + 'static) {
    let (decisions, facts) = schedule.trim().split_once('/').unwrap_or((schedule.trim(), ""));
    let facts = facts.parse().unwrap_or_else(|()| {
        panic!("jmm: {schedule:?} is not a schedule from the report of a failure");
    });
    let options = Options { cores: NonZero::<usize>::MIN, ..options.clone() };
    let mut team = Team::new(options, Arc::new(body), facts);
    team.schedule = Some(decisions.to_owned());
    let team = Arc::new(team);
    work(&team, Instant::now());
    if let Some(Ending::Failure(payload)) = team.take_ending() {
        panic::resume_unwind(payload);
    }
}

/// An execution that shows a new fact ends the search, since that has been too coarse. This starts it again
/// until none does.
pub(crate) fn search_until_facts_settle(
    options: &Options,
    body: Body,
    mut facts: Facts,
) -> Arc<Team> {
    let start = Instant::now();
    loop {
        let team = Arc::new(Team::new(options.clone(), Arc::clone(&body), facts));
        work(&team, start);
        match team.new_facts() {
            Some(more) => facts = more,
            None => return team,
        }
    }
}

/// Each core gets a new OS thread. A failure can leave a thread of the model for ever in the middle of a panic,
/// which std counts for the whole OS thread.
fn work(team: &Arc<Team>, start: Instant) {
    let name = thread::current().name().unwrap_or("a model").to_owned();
    let (is_working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        for core in 0..team.cores() {
            let is_working = is_working.clone();
            let explore = move || {
                let _is_working = is_working;
                let explore = panic::AssertUnwindSafe(|| engine::explore(team, core));
                if let Err(payload) = panic::catch_unwind(explore) {
                    team.end(Ending::Failure(payload));
                }
            };
            let builder = thread::Builder::new().name(name.clone());
            if let Err(error) = builder.spawn_scoped(scope, explore) {
                team.end(Ending::Limit);
                panic!("jmm: the system could not start a thread: {error}");
            }
        }
        drop(is_working);
        while ended.recv_timeout(PROGRESS) == Err(mpsc::RecvTimeoutError::Timeout) {
            let (executions, seconds) = (team.distinct(), start.elapsed().as_secs());
            let part = team.part_done().map(|part| format!(", about {:.1}% of all", 100.0 * part));
            say(&format!(
                "has run {executions} executions in {seconds} s{}",
                part.unwrap_or_default()
            ));
        }
    });
}

/// Prints one line about the calling test.
pub(crate) fn say(news: &str) {
    let current = thread::current();
    let line = format!("jmm: {} {news}\n", current.name().unwrap_or("a model").escape_debug());
    // Not `eprintln!`, which a test harness holds back, and shows only if the test fails.
    _ = std::io::stderr().write_all(line.as_bytes());
}
