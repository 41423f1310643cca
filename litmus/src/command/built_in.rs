//! The command, on tests that are written in Rust.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Action, Arguments, FAILED, PASSED, Streams, progress_bar};
use crate::outcome::Tally;
use crate::{Report, Test, Verdict, hardware};

/// Runs or lists the tests that the arguments name.
pub(super) fn run(tests: &[Test], arguments: &Arguments, streams: Streams<'_>) -> io::Result<u8> {
    let filters: Vec<String> =
        arguments.names.iter().map(|name| name.to_string_lossy().into_owned()).collect();
    match (select(tests, &filters), &arguments.action) {
        (Err(message), _) => streams.refuse(&message),
        (Ok(tests), Some(Action::List)) => {
            tests.iter().try_for_each(|test| writeln!(streams.out, "{}", test.name()))?;
            Ok(PASSED)
        }
        (Ok(tests), None) => run_tests(&tests, arguments, streams),
    }
}

fn select<'a>(tests: &'a [Test], filters: &[String]) -> Result<Vec<&'a Test>, String> {
    let matches = |test: &Test, filter: &String| test.name().contains(filter);
    if let Some(unknown) = filters.iter().find(|f| !tests.iter().any(|test| matches(test, f))) {
        return Err(format!(
            "no test's name contains `{unknown}`, and it is no file; `list` prints the names"
        ));
    }
    if tests.is_empty() {
        return Err("there are no tests".to_owned());
    }
    let wanted = |test: &&Test| filters.is_empty() || filters.iter().any(|f| matches(test, f));
    Ok(tests.iter().filter(wanted).collect())
}

fn run_tests(tests: &[&Test], arguments: &Arguments, streams: Streams<'_>) -> io::Result<u8> {
    let Streams { out, err } = streams;
    let (options, cores) = (arguments.machine.options(), arguments.machine.cores());
    let bar = progress_bar(tests.len());
    let started = Instant::now();
    let mut reports = Vec::new();
    for test in tests {
        bar.set_message(test.name().to_owned());
        let report = hardware::run_on(&cores, test, options, Tally::new(test.outcomes()));
        bar.suspend(|| print(&report, arguments.json, out, err))?;
        bar.inc(1);
        reports.push(report);
    }
    bar.finish_and_clear();
    let summary = summary(&reports, started.elapsed());
    if arguments.json { writeln!(err, "{summary}") } else { writeln!(out, "{summary}") }?;
    Ok(if reports.iter().all(Report::passed) { PASSED } else { FAILED })
}

fn print(report: &Report, json: bool, out: &mut dyn Write, err: &mut dyn Write) -> io::Result<()> {
    if !json {
        return writeln!(out, "{report}\n");
    }
    if !report.passed() || report.caveat.is_some() {
        writeln!(err, "{}", report.headline())?;
    }
    writeln!(out, "{}", to_json(report))
}

fn to_json(report: &Report) -> Value {
    let outcomes = report.counts.iter().map(|(outcome, count)| {
        json!({ "values": outcome.values, "count": count, "verdict": outcome.verdict.to_string() })
    });
    json!({ "name": report.name, "samples": report.samples(), "outcomes": Value::from_iter(outcomes) })
}

fn summary(reports: &[Report], elapsed: Duration) -> String {
    let names = |wanted: fn(&Report) -> bool| -> Vec<&str> {
        reports.iter().filter(|report| wanted(report)).map(|report| &*report.name).collect()
    };
    let interesting = names(|report| report.seen(Verdict::Interesting).next().is_some());
    let failed = names(|report| !report.passed());
    let mut summary = String::new();
    for (title, names) in [("Interesting outcomes seen in", &interesting), ("FAILED", &failed)] {
        if !names.is_empty() {
            summary += &format!("{title}: {}\n", names.join(", "));
        }
    }
    let (passed, seconds) = (reports.len() - failed.len(), elapsed.as_secs_f64());
    summary + &format!("{passed} passed, {} failed, in {seconds:.1} s", failed.len())
}
