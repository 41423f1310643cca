//! The scenario of a failure, as a table of threads, calls and results.

use std::fmt::Write;

use super::history::{History, RecordedCall};
use super::play::{CheckContext, Mode};
use super::scenario::Scenario;
use super::subject::Outcome;

/// The name of one of a scenario's threads.
pub(super) fn name_of(thread: usize) -> String {
    format!("thread {}", thread + 1)
}

pub(super) fn text(
    context: &CheckContext,
    scenario: &Scenario,
    mode: Mode,
    history: &History,
) -> String {
    let mut rows = vec![["thread", "call", "result", "from", "to"].map(str::to_owned)];
    rows.extend(history.calls.iter().map(|call| row(context, scenario, call)));
    // With no marks, the times would say nothing.
    let columns = if mode == Mode::Timed { 5 } else { 3 };
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();

    let mut text = String::from(match mode {
        Mode::Specification => "the specification has failed, with these calls on one thread\n",
        _ => "the scenario that has failed\n",
    });
    for row in &rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate().take(columns) {
            _ = write!(line, "  {cell:0$}", width(column).unwrap_or(0));
        }
        _ = writeln!(text, "{}", line.trim_end());
    }
    text
}

fn row(context: &CheckContext, scenario: &Scenario, call: &RecordedCall) -> [String; 5] {
    let thread = match call.part {
        _ if scenario.threads.is_empty() => "main".to_owned(),
        0 => "main, before".to_owned(),
        part if part > scenario.threads.len() => "main, after".to_owned(),
        part => name_of(part - 1),
    };
    let result = match (call.begin, call.outcome) {
        (None, _) => "(has not begun)".to_owned(),
        (_, Outcome::Blocks) => "(has not returned)".to_owned(),
        (_, Outcome::Returns(number)) => context.results.show(number),
    };
    let time = |time: Option<usize>| time.map(|time| time.to_string()).unwrap_or_default();
    [thread, context.operations[call.operation].clone(), result, time(call.begin), time(call.end)]
}
