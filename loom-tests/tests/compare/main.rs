//! The search and the one-step calls, compared on seeded programs with having no shortcut.
//!
//! 1. The search must give every outcome of the *reference*, which tries each thread at each step, and
//!    must fail if that does. Where the reference can finish, the search must give nothing else.
//!    Where it can't, it runs random schedules. With three threads or more, the search must then also
//!    give every outcome that it has with sleep sets as its only way to skip a schedule.
//! 2. The search must give every outcome that the shipped code has when that runs step by step, with
//!    no stand-in.
//! 3. With a bound on preemptions, it must give every outcome that the reference has within that bound, and
//!    none that it lacks with no bound.
//! 4. It must give every outcome that the program has on our own threads in place of shuttle's, and with no private
//!    channel. The reference takes the same edges from shuttle as the search does, so it can't show one too many.
//!
//! Some programs are searched on two cores, and with `JMM_CORES` all are.
//!
//! `cargo xtask compare` runs many more programs than the quick batch here.

#![cfg(shuttle)]
#![allow(clippy::unit_arg, reason = "`done` turns a call with no result into a number")]

mod calls;
mod chosen;
mod generate;
mod play;
mod program;

use std::collections::BTreeSet;
use std::io::Write;
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use jmm::model::{Builder, Method, Survey, Timeouts, configure};

use loom_tests as _;

use calls::Family;
use generate::{MOST_TRIES, generate};
use play::{Outcome, play, with_race};
use program::Program;

/// How many executions each kind of run may take. A program that the search does not finish is
/// counted, and not compared.
const SEARCH: usize = 1_000;
const REFERENCE: usize = 500;
const SLEEP_SETS: usize = 500;
const SAMPLE: usize = 100;
const STEP_BY_STEP: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Code {
    ByCall,
    StepByStep,
}

struct Run {
    survey: Survey,
    outcomes: BTreeSet<Outcome>,
}

fn run(builder: &Builder, program: &Arc<Program>, method: Method, code: Code, limit: usize) -> Run {
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let (program, seen) = (Arc::clone(program), Arc::clone(&outcomes));
    let survey = builder.survey(method, limit, move || {
        configure(|settings| {
            let options = program.options;
            settings.timeouts = options.timeouts;
            settings.notify_any = options.notify_any;
            settings.spurious_wakeups = options.spurious_wakeups;
            settings.weak_cas_failures = options.weak_cas_failures;
            settings.note_races = options.notes_races;
            // So that the longest loops here need the search's long run. A try may pause three times.
            settings.loop_limit = 3 * MOST_TRIES + 2;
            // As the manual says to, where it matters in which round a wait ends.
            settings.timeouts_in_a_row =
                settings.timeouts_in_a_row.max(program.tries_before_wait());
            if code == Code::StepByStep {
                settings.step_by_step = true;
                settings.shipped_volatile_arc = true;
                settings.cores = NonZero::new(2).unwrap();
            }
        });
        let outcome = play(&program);
        seen.lock().unwrap().insert(outcome);
    });
    Run { survey, outcomes: std::mem::take(&mut outcomes.lock().unwrap()) }
}

impl Run {
    fn is_whole(&self) -> bool {
        self.survey.is_complete || self.survey.failure.is_some()
    }

    /// What `other` has shown and this has not. A failure ends a run, so it excuses anything else.
    fn lacks(&self, other: &Self) -> Option<String> {
        if self.survey.failure.is_some() {
            return None;
        }
        let outcome = other.outcomes.difference(&self.outcomes).next();
        let failure =
            other.survey.failure.as_ref().map(|failure| format!("the failure {failure:?}"));
        failure.or_else(|| outcome.map(|outcome| format!("{outcome:?}")))
    }
}

/// How far a program has been compared.
enum Compared {
    Not,
    WithSample,
    WithWholeReference,
}

/// `effort` multiplies the number of executions that the search and the random schedules may take.
fn compare(program: Program, seed: u64, effort: usize) -> Result<Compared, String> {
    let program = &Arc::new(program);
    let mut builder = Builder::new().preemptions(None);
    if seed % 8 == 7 {
        builder = builder.cores(2);
    }
    let search_of = |program| run(&builder, program, Method::Search, Code::ByCall, effort * SEARCH);
    let search = search_of(program);
    if !search.is_whole() {
        return Ok(Compared::Not);
    }
    // In a loop, shuttle's calls are counted in their own way.
    if let Some(twin) = program.with_less_of_shuttle().filter(|_| !program.has_loop())
        && let Some(lost) = search.lacks(&search_of(&Arc::new(twin)))
    {
        return Err(format!("shuttle's threads or channels have hidden {lost}"));
    }
    let run = |method, code, limit| run(&builder, program, method, code, limit);

    let pauses = program.bounded_pauses() + 1;
    // Half the seeds have a bound, of 0 to 2. A chosen program has each.
    // Where a spin on the clock overshoots depends on the rounds before it, which the two count in their own ways.
    let is_wanted =
        |&bound: &u32| !program.waits_for_time && (effort > 1 || seed % 6 == u64::from(bound));
    for bound in (0..3).filter(is_wanted) {
        let builder = builder.clone().preemptions(Some(bound));
        compare_bounded(&builder, program, &search, Method::Sample { pauses, seed }, effort)
            .map_err(|mismatch| format!("with a bound of {bound}, {mismatch}"))?;
    }
    let sample = |code: Code, limit: usize| run(Method::Sample { pauses, seed }, code, limit);
    let mut reference = sample(Code::ByCall, SAMPLE / 10);
    if reference.survey.estimate < REFERENCE as f64 {
        reference = run(Method::Reference { pauses }, Code::ByCall, REFERENCE);
    }
    if reference.survey.is_complete && !program.waits_for_time && reference.lacks(&search).is_some()
    {
        // The search may follow a wait for more rounds than this has.
        reference = run(Method::Reference { pauses: pauses + 3 }, Code::ByCall, 100 * REFERENCE);
    }
    if !reference.is_whole() && search.survey.failure.is_none() {
        let sample = sample(Code::ByCall, effort * SAMPLE);
        reference.outcomes.extend(sample.outcomes);
        reference.survey.failure = sample.survey.failure;
    }
    if let Some(lost) = search.lacks(&reference) {
        return Err(format!("the search has lost {lost}"));
    }
    if !reference.is_whole() && program.scripts.len() > 2 {
        let sleep_sets = run(Method::SleepSets, Code::ByCall, effort * SLEEP_SETS);
        if let Some(lost) = search.lacks(&sleep_sets) {
            return Err(format!("reversing only races has lost {lost}"));
        }
    }
    // Time creeps while threads spin, for more rounds than the reference lets any other wait.
    if let Some(invented) =
        reference.lacks(&search).filter(|_| reference.survey.is_complete && !program.waits_for_time)
    {
        return Err(format!("the search has invented {invented}"));
    }

    // Step by step, any timeout may fire.
    if program.options.timeouts == Timeouts::AnyTime && search.survey.failure.is_none() {
        let mut shipped = run(Method::Search, Code::StepByStep, effort * STEP_BY_STEP);
        if !shipped.is_whole() && search.lacks(&shipped).is_none() {
            shipped = sample(Code::StepByStep, effort * SAMPLE / 2);
        }
        // The shipped `VolatileArc` compares addresses, which the allocator may or may not reuse.
        shipped.survey.failure.take_if(|failure| {
            program.families.contains(&Family::References)
                && failure.contains("on the same schedule")
        });
        // It also has edges that no call promises, which may hide a race.
        shipped.outcomes.retain(|outcome| !search.outcomes.contains(&with_race(outcome)));
        if let Some(lost) = search.lacks(&shipped) {
            return Err(format!("one step for each call has lost {lost}"));
        }
    }
    Ok(if reference.is_whole() { Compared::WithWholeReference } else { Compared::WithSample })
}

fn compare_bounded(
    builder: &Builder,
    program: &Arc<Program>,
    unbounded: &Run,
    sample: Method,
    effort: usize,
) -> Result<(), String> {
    let run = |method, limit| run(builder, program, method, Code::ByCall, effort * limit);
    let search = run(Method::Search, SEARCH / 2);
    if let Some(lost) = unbounded.lacks(&search) {
        return Err(format!("the search has found what it loses with none: {lost}"));
    }
    if !search.is_whole() {
        return Ok(());
    }
    let mut reference =
        run(Method::Reference { pauses: program.bounded_pauses() + 1 }, REFERENCE / 2);
    if !reference.is_whole() {
        reference.outcomes.extend(run(sample, SAMPLE / 2).outcomes);
    }
    if let Some(lost) = search.lacks(&reference) {
        return Err(format!("the search has lost {lost}"));
    }
    // The two count a loop's pauses in their own ways.
    match reference.lacks(&search).filter(|_| reference.survey.is_complete && !program.has_loop()) {
        Some(extra) => Err(format!("the search has gone beyond it, to {extra}")),
        None => Ok(()),
    }
}

/// Returns how many programs were compared in each way, in the order of [`Compared`].
fn compare_all(seeds: Range<u64>) -> [usize; 3] {
    let (mut counts, mut mismatches) = ([0; 3], Vec::new());
    for seed in seeds {
        match compare(generate(seed), seed, 1) {
            Ok(compared) => counts[compared as usize] += 1,
            Err(mismatch) => {
                // Not `eprintln!`, whose text the harness would bury among the expected failures.
                _ = write!(std::io::stderr(), "seed {seed}: {mismatch}\n{}", generate(seed));
                mismatches.push(seed);
            }
        }
    }
    assert!(mismatches.is_empty(), "these seeds have mismatches: {mismatches:?}");
    counts
}

#[test]
fn the_quick_batch_has_no_mismatch() {
    let [not, with_sample, with_whole_reference] = compare_all(0..1_000);
    assert!(
        not < 150 && with_whole_reference > 250,
        "{not}, {with_sample}, {with_whole_reference}"
    );
}

#[test]
fn the_chosen_programs_have_no_mismatch() {
    for program in chosen::chosen() {
        match compare(program.clone(), 0, 20) {
            Ok(Compared::Not) => panic!("this is too large:\n{program}"),
            Ok(_) => {}
            Err(mismatch) => panic!("{mismatch}\n{program}"),
        }
    }
}

/// For `cargo xtask compare`, which reads the last line.
#[test]
#[ignore = "it takes its seeds from the environment"]
fn the_given_seeds_have_no_mismatch() {
    let seeds = std::env::var("JMM_SEEDS").unwrap_or_else(|_| "1000..2000".to_owned());
    let (first, end) = seeds.split_once("..").expect("JMM_SEEDS is like 10..20");
    let [not, with_sample, whole] = compare_all(first.parse().unwrap()..end.parse().unwrap());
    println!("compared {whole} {with_sample} {not}");
}
