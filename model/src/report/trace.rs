//! The steps of a failed execution, as a table.

use std::fmt::Write;

use crate::basics::{Object, is_users};
use crate::execution::{Execution, Row, Value};
use crate::heap;

/// A longer trace shows only what lies near a switch of threads or a stale access, and its end.
const LONG: usize = 60;
const NEAR: usize = 2;
const END: usize = 20;
/// If that is still more than this, its middle is left out.
const LONGEST: usize = 200;
/// The most rows in one round of a loop that is folded.
const ROUND: usize = 16;
/// A loop with fewer rounds is shown whole.
const FEWEST_FOLDED_ROUNDS: usize = 4;

pub(super) fn text(execution: &Execution, steps: Option<&[usize]>) -> String {
    let panic = execution.panic.borrow();
    let mut rows = execution.trace.borrow().clone();
    if let Some(panic) = &*panic {
        rows.truncate(panic.rows);
    }
    if let Some(steps) = steps {
        sort_by_steps(&mut rows, steps);
    }

    let mut text = String::from("the steps that led to the failure\n");
    write_table(&mut text, &table(execution, &rows));
    if let Some(panic) = &*panic {
        _ = match &panic.location {
            Some(location) => writeln!(text, "  then the panic at {location}"),
            None => writeln!(text, "{}", panic.message),
        };
    }
    text
}

/// Puts the rows in the order that `steps` gives.
fn sort_by_steps(rows: &mut [Row], steps: &[usize]) {
    let mut positions = vec![0; steps.len() + 1];
    for (position, &step) in steps.iter().enumerate() {
        positions[step] = position;
    }
    // The last row leads to the failure, so nothing that merely could come later is put there.
    let last = rows.last().map(|row| row.step);
    rows.sort_by_key(|row| (Some(row.step) == last, positions.get(row.step).copied()));
}

/// One line of the table.
enum TableLine {
    Step {
        number: String,
        thread: String,
        location: String,
        what: String,
    },
    /// It stands for steps that are left out.
    Omission(String),
}

fn table(execution: &Execution, rows: &[Row]) -> Vec<TableLine> {
    let labels: Vec<String> = execution.threads.borrow().iter().map(|it| it.label()).collect();
    let mut names = Names::default();
    let mut table = Vec::new();
    for shown in shorten(rows, fold(rows)) {
        table.push(match shown {
            Shown::Row(index) => TableLine::Step {
                number: (index + 1).to_string(),
                thread: labels[rows[index].thread].clone(),
                location: location_of(&rows[index]),
                what: describe(rows, index, &mut names),
            },
            Shown::Rounds(count) => {
                TableLine::Omission(format!("... and {count} more such rounds"))
            }
            Shown::Gap(count) => TableLine::Omission(format!("... {count} more steps")),
        });
    }
    table
}

fn location_of(row: &Row) -> String {
    match row.line {
        Some(line) if is_users(line) => format!("{}:{}", line.file().escape_debug(), line.line()),
        _ => String::new(),
    }
}

fn write_table(text: &mut String, table: &[TableLine]) {
    // The widths of the first three columns.
    let (mut numbers, mut threads, mut locations) = (0, 0, 0);
    for line in table {
        if let TableLine::Step { number, thread, location, .. } = line {
            numbers = number.chars().count().max(numbers);
            threads = thread.chars().count().max(threads);
            locations = location.chars().count().max(locations);
        }
    }
    for line in table {
        _ = match line {
            TableLine::Step { number, thread, location, what } => {
                writeln!(
                    text,
                    "  {number:>numbers$}  {thread:threads$}  {location:locations$}  {what}"
                )
            }
            TableLine::Omission(note) => writeln!(text, "  {:numbers$}  {note}", ""),
        };
    }
}

/// Objects and addresses, which are numbered as they first appear.
#[derive(Default)]
struct Names {
    objects: Vec<Object>,
    addresses: Vec<u64>,
}

fn number_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    if let Some(index) = list.iter().position(|known| *known == item) {
        return index + 1;
    }
    list.push(item);
    list.len()
}

impl Names {
    /// An address differs from run to run. Its low bits are often a tag.
    fn show(&mut self, Value { bits, show }: Value) -> String {
        if let Some(text) = show(bits).filter(|_| !heap::contains(bits as usize)) {
            return text;
        }
        let (address, tag) = (bits & !7, bits & 7);
        let base = match address {
            0 => "null".to_owned(),
            _ => format!("pointer {}", number_in(&mut self.addresses, address)),
        };
        if tag == 0 { base } else { format!("{base} + {tag}") }
    }
}

fn describe(rows: &[Row], index: usize, names: &mut Names) -> String {
    let row = &rows[index];
    let mut text = row.call.to_owned();
    if let Some(object) = row.object {
        _ = write!(text, " #{}", number_in(&mut names.objects, object));
    }
    if !row.mode.is_empty() {
        _ = write!(text, " ({})", row.mode);
    }
    _ = match (row.read.map(|it| names.show(it)), row.written.map(|it| names.show(it))) {
        (Some(read), Some(written)) => write!(text, ": reads {read}, writes {written}"),
        (Some(read), None) => write!(text, ": reads {read}"),
        (None, Some(written)) => write!(text, ": writes {written}"),
        (None, None) => Ok(()),
    };
    if let Some(found) = row.found.filter(|found| found.is_stale) {
        let source = match source_of(rows, index) {
            Some(source) => format!("the write of step {}", source + 1),
            None if found.source == 0 => "the first value".to_owned(),
            None => "an earlier write".to_owned(),
        };
        let verb = if found.wrote.is_some() { "goes straight after" } else { "sees" };
        _ = write!(text, "  STALE: it {verb} {source}");
    }
    text
}

/// The row of the write that a stale access found.
fn source_of(rows: &[Row], index: usize) -> Option<usize> {
    let found = rows[index].found.filter(|found| found.is_stale)?;
    let number = |row: &Row| Some(row.found?.wrote?.0);
    rows.iter().position(|it| it.object == rows[index].object && number(it) == Some(found.source))
}

#[derive(Clone, Copy)]
enum Shown {
    Row(usize),
    Rounds(usize),
    Gap(usize),
}

/// Shows only the first and the last round of a loop.
fn fold(rows: &[Row]) -> Vec<Shown> {
    let mut shown = Vec::new();
    let mut start = 0;
    while start < rows.len() {
        let Some(Fold { length, hidden_rounds }) = best_fold(&rows[start..]) else {
            shown.push(Shown::Row(start));
            start += 1;
            continue;
        };
        shown.extend((start..start + length).map(Shown::Row));
        shown.push(Shown::Rounds(hidden_rounds));
        // This goes on at the last round.
        start += length * (1 + hidden_rounds);
    }
    shown
}

/// A loop in the trace.
struct Fold {
    /// The rows in one round.
    length: usize,
    /// All but the first and the last.
    hidden_rounds: usize,
}

/// Of the loops that `rows` starts with, the one that hides the most rows. The shortest round wins a tie.
fn best_fold(rows: &[Row]) -> Option<Fold> {
    let mut best = None;
    let mut most_hidden_rows = 0;
    for length in 1..=ROUND {
        let pairs = rows.iter().zip(rows.iter().skip(length));
        let repeated_rows = pairs.take_while(|(earlier, later)| is_alike(earlier, later)).count();
        let rounds = 1 + repeated_rows / length;
        if rounds < FEWEST_FOLDED_ROUNDS {
            continue;
        }
        let hidden_rounds = rounds - 2;
        if length * hidden_rounds > most_hidden_rows {
            most_hidden_rows = length * hidden_rounds;
            best = Some(Fold { length, hidden_rounds });
        }
    }
    best
}

/// A stale access is never hidden.
fn is_alike(a: &Row, b: &Row) -> bool {
    (a.thread, a.line, a.call, a.object) == (b.thread, b.line, b.call, b.object)
        && !b.found.is_some_and(|found| found.is_stale)
}

fn shorten(rows: &[Row], shown: Vec<Shown>) -> Vec<Shown> {
    if shown.len() <= LONG {
        return shown;
    }
    let sources: Vec<usize> = (0..rows.len()).filter_map(|it| source_of(rows, it)).collect();
    let matters = |line: &Shown| {
        let &Shown::Row(index) = line else { return true };
        let near = &rows[index.saturating_sub(NEAR)..rows.len().min(index + NEAR + 1)];
        near.iter().any(|row| row.thread != rows[index].thread)
            || rows[index].found.is_some_and(|found| found.is_stale)
            || sources.contains(&index)
    };
    let mut kept: Vec<usize> =
        (0..shown.len()).filter(|&it| it + END >= shown.len() || matters(&shown[it])).collect();
    if kept.len() > LONGEST {
        kept.drain(END..kept.len() + END - LONGEST);
    }

    let mut short = Vec::new();
    let mut next = 0;
    for index in kept {
        if index > next {
            short.push(Shown::Gap(index - next));
        }
        short.push(shown[index]);
        next = index + 1;
    }
    short
}
