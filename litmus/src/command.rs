//! The `jmm-litmus` command, for any list of tests.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     jmm_litmus::command::main(&jmm_litmus::catalogue())
//! }
//! ```

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::{Options, Report, Test, Verdict};

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const MISUSED: u8 = 2;

/// Runs litmus tests on this machine, and shows how often each outcome occurs.
///
/// The exit status is 1 if a test fails, and 2 if the arguments are wrong.
#[derive(Parser)]
#[command(version, disable_help_subcommand = true)]
struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Take only the tests whose names contain one of these.
    #[arg(global = true, value_name = "NAME")]
    filters: Vec<String>,
    /// How long to run each test [default: 0.5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    time: Option<Duration>,
    /// How long an actor may take before it counts as stuck [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    patience: Option<Duration>,
    /// Print one line of JSON for each test, and all else on standard error.
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print the names of the tests, and run nothing.
    List,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, such as 2 or 0.25")
}

/// Runs the command on `tests`, with the process's arguments and streams.
#[must_use]
pub fn main(tests: &[Test]) -> ExitCode {
    match run(tests, std::env::args_os(), &mut io::stdout(), &mut io::stderr()) {
        Ok(status) => status.into(),
        Err(error) => {
            if error.kind() != io::ErrorKind::BrokenPipe {
                eprintln!("error: cannot write the results: {error}");
            }
            FAILED.into()
        }
    }
}

/// As [`main`], with the given arguments, of which the first is the program's name. Returns the
/// exit status.
///
/// # Errors
/// If a stream cannot be written.
pub fn run(
    tests: &[Test],
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    out: &mut dyn Write,
    err: &mut dyn Write,
) -> io::Result<u8> {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() => return write!(err, "{error}").map(|()| MISUSED),
        Err(help) => return write!(out, "{help}").map(|()| PASSED),
    };
    match (select(tests, &arguments.filters), &arguments.action) {
        (Err(message), _) => writeln!(err, "error: {message}").map(|()| MISUSED),
        (Ok(tests), Some(Action::List)) => {
            tests.iter().try_for_each(|test| writeln!(out, "{}", test.name())).map(|()| PASSED)
        }
        (Ok(tests), None) => run_tests(&tests, &arguments, out, err),
    }
}

fn select<'a>(tests: &'a [Test], filters: &[String]) -> Result<Vec<&'a Test>, String> {
    let matches = |test: &Test, filter: &String| test.name().contains(filter);
    if let Some(unknown) = filters.iter().find(|f| !tests.iter().any(|test| matches(test, f))) {
        return Err(format!("no test's name contains `{unknown}`; `list` prints the names"));
    }
    if tests.is_empty() {
        return Err("there are no tests".to_owned());
    }
    let wanted = |test: &&Test| filters.is_empty() || filters.iter().any(|f| matches(test, f));
    Ok(tests.iter().filter(wanted).collect())
}

fn run_tests(
    tests: &[&Test],
    arguments: &Arguments,
    out: &mut dyn Write,
    err: &mut dyn Write,
) -> io::Result<u8> {
    let defaults = Options::default();
    let options = Options {
        time: arguments.time.unwrap_or(defaults.time),
        patience: arguments.patience.unwrap_or(defaults.patience),
    };
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").expect("a valid template");
    // It draws only on a terminal.
    let bar = ProgressBar::new(tests.len() as u64).with_style(style);
    let started = Instant::now();
    let mut reports = Vec::new();
    for test in tests {
        bar.set_message(test.name().to_owned());
        let report = test.run(options);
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
