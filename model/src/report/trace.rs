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

pub(super) fn text(execution: &Execution, steps: Option<&[usize]>) -> String {
    let panic = execution.panic.borrow();
    let mut rows = execution.trace.borrow().clone();
    rows.truncate(panic.as_ref().map_or(usize::MAX, |panic| panic.rows));
    if let Some(steps) = steps {
        let mut places = vec![0; steps.len() + 1];
        for (place, &step) in steps.iter().enumerate() {
            places[step] = place;
        }
        // The last row leads to the failure, so nothing that merely could come later is put there.
        let last = rows.last().map(|row| row.step);
        rows.sort_by_key(|row| (Some(row.step) == last, places.get(row.step).copied()));
    }

    let labels: Vec<String> = execution.threads.borrow().iter().map(|it| it.label()).collect();
    let mut names = Names::default();
    let mut table: Vec<Result<[String; 4], String>> = Vec::new();
    for line in shorten(&rows, fold(&rows)) {
        table.push(match line {
            Shown::Row(index) => {
                let row = &rows[index];
                let place =
                    row.line.filter(|line| is_users(line)).map_or_else(String::new, |line| {
                        format!("{}:{}", line.file().escape_debug(), line.line())
                    });
                let what = describe(&rows, index, &mut names);
                Ok([(index + 1).to_string(), labels[row.thread].clone(), place, what])
            }
            Shown::Rounds(count) => Err(format!("... and {count} more such rounds")),
            Shown::Gap(count) => Err(format!("... {count} more steps")),
        });
    }

    let width = |column: usize| table.iter().flatten().map(|it| it[column].chars().count()).max();
    let [numbers, threads, places] = [0, 1, 2].map(|column| width(column).unwrap_or(0));
    let mut text = String::from("the steps that led to the failure\n");
    for line in &table {
        _ = match line {
            Ok([number, thread, place, what]) => {
                writeln!(text, "  {number:>numbers$}  {thread:threads$}  {place:places$}  {what}")
            }
            Err(gap) => writeln!(text, "  {:numbers$}  {gap}", ""),
        };
    }
    _ = match panic.as_ref().map(|panic| (&panic.place, &panic.message)) {
        Some((Some(place), _)) => writeln!(text, "  then the panic at {place}"),
        Some((None, message)) => writeln!(text, "{message}"),
        None => Ok(()),
    };
    text
}

/// Objects and addresses, which are numbered as they first appear.
#[derive(Default)]
struct Names {
    objects: Vec<Object>,
    addresses: Vec<u64>,
}

fn number_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    let index = list.iter().position(|known| *known == item).unwrap_or(list.len());
    if index == list.len() {
        list.push(item);
    }
    index + 1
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
    let is_alike = |(a, b): (&Row, &Row)| {
        (a.thread, a.line, a.call, a.object) == (b.thread, b.line, b.call, b.object)
            && !b.found.is_some_and(|found| found.is_stale)
    };
    let (mut shown, mut start): (Vec<Shown>, usize) = (Vec::new(), 0);
    while start < rows.len() {
        let rounds = |length: usize| {
            let later = rows.iter().skip(start + length);
            1 + rows[start..].iter().zip(later).take_while(|&pair| is_alike(pair)).count() / length
        };
        let longest = (1..=ROUND).map(|length| (length, rounds(length))).filter(|it| it.1 > 3);
        let (length, rounds) = longest.rev().max_by_key(|it| it.0 * (it.1 - 2)).unwrap_or((1, 2));
        shown.extend((start..start + length).map(Shown::Row));
        shown.extend((rounds > 2).then_some(Shown::Rounds(rounds - 2)));
        start += length * (rounds - 1);
    }
    shown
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

    let (mut short, mut next): (Vec<Shown>, usize) = (Vec::new(), 0);
    for place in kept {
        short.extend((place > next).then(|| Shown::Gap(place - next)));
        short.push(shown[place]);
        next = place + 1;
    }
    short
}
