//! Running every execution of a model.

use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{panic, thread};

use crate::engine::{self, Body};
use crate::execution::Facts;

/// Says how far a search has got, at this interval.
const PROGRESS: Duration = Duration::from_secs(10);

/// Returns the number of distinct executions.
pub fn check(body: impl Fn() + Send + Sync + 'static) -> usize {
    let body: Body = Arc::new(body);
    until_facts_settle(move |facts| engine::explore(&body, facts, None, progress()))
}

/// As [`check`], by any method. It stops after `limit` executions, and returns a failure.
#[cfg(engine = "search")]
pub fn survey(
    method: crate::Method,
    limit: usize,
    body: impl Fn() + Send + Sync + 'static,
) -> crate::Survey {
    let body: Body = Arc::new(body);
    until_facts_settle(move |facts| engine::survey(&body, facts, method, limit))
}

/// An execution that shows a new fact ends the search, since that has been too coarse.
fn until_facts_settle<R: Send + 'static>(
    explore: impl Fn(Facts) -> Result<R, Facts> + Clone + Send + 'static,
) -> R {
    let mut facts = Facts::default();
    loop {
        let explore = explore.clone();
        match on_own_thread(move || explore(facts)) {
            Ok(result) => return result,
            Err(more) => facts = more,
        }
    }
}

/// Runs the one execution that `schedule`, from a failure's report, describes.
pub fn replay(schedule: &str, body: impl Fn() + Send + Sync + 'static) {
    let (decisions, facts) = parse(schedule).unwrap_or_else(|| {
        panic!("jmm: {schedule:?} is not a schedule from the report of a failure");
    });
    let (body, decisions): (Body, String) = (Arc::new(body), decisions.to_owned());
    on_own_thread(move || _ = engine::explore(&body, facts, Some(&decisions), Box::new(|_| {})));
}

fn parse(schedule: &str) -> Option<(&str, Facts)> {
    let (mut parts, mut facts) = (schedule.trim().split('/'), Facts::default());
    let decisions: &str = parts.next()?;
    for part in parts {
        match part {
            "o" => facts.is_observed = true,
            "t" => facts.has_tries = true,
            "d" => facts.has_destructors = true,
            "c" => facts.reads_clock = true,
            _ => facts.interrupted = u64::from_str_radix(part.strip_prefix('i')?, 16).ok()?,
        }
    }
    Some((decisions, facts))
}

/// A failure can leave a thread of the model for ever in the middle of a panic, which std counts for
/// the whole OS thread.
fn on_own_thread<R: Send + 'static>(body: impl FnOnce() -> R + Send + 'static) -> R {
    let name: String = thread::current().name().unwrap_or("a model").to_owned();
    let thread = thread::Builder::new().name(name).spawn(body);
    let result = thread.expect("jmm: the system could not start a thread").join();
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// To be called with the number of executions so far.
fn progress() -> Box<dyn FnMut(usize) + Send> {
    let (start, mut next): (Instant, Duration) = (Instant::now(), PROGRESS);
    Box::new(move |executions: usize| {
        if executions.is_multiple_of(16) && start.elapsed() >= next {
            next = start.elapsed() + PROGRESS;
            let mut line = String::new();
            let (current, seconds) = (thread::current(), start.elapsed().as_secs());
            let name: &str = current.name().unwrap_or_default();
            _ = writeln!(line, "jmm: {name} has run {executions} executions in {seconds} s");
            // Not `eprintln!`, which a test harness holds back until the test has ended.
            _ = std::io::stderr().write_all(line.as_bytes());
        }
    })
}
