//! The command, on `.litmus` files.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{Action, Arguments, FAILED, PASSED, Streams, progress_bar};
use crate::file::{File, Log, Message, printable};

/// Runs or lists every file that the arguments name, whatever becomes of the others.
pub(super) fn run(arguments: &Arguments, mut streams: Streams<'_>) -> io::Result<u8> {
    let found: Vec<Found> = arguments.names.iter().flat_map(|path| find(path)).collect();
    let bar = progress_bar(found.len());
    let mut status = PASSED;
    for Found { path, error } in found {
        bar.set_message(printable(&path.to_string_lossy()));
        let file: Result<File, Message> = error.map_or_else(|| File::read(&path), Err);
        let result: Result<Output, Message> = file.and_then(|file| output(&path, &file, arguments));
        if result.is_err() {
            status = FAILED;
        }
        bar.suspend(|| match result {
            Ok(Output { text, notes }) => {
                notes.iter().try_for_each(|note| tell(&mut streams, "note", &path, note))?;
                writeln!(streams.out, "{text}")
            }
            Err(error) => tell(&mut streams, "error", &path, &error),
        })?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    Ok(status)
}

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("litmus"))
}

/// A file to read, or a folder and what is wrong with it.
struct Found {
    path: PathBuf,
    error: Option<Message>,
}

/// `path` itself, or if it is a folder the `.litmus` files below it, in order of their names.
fn find(path: &Path) -> Vec<Found> {
    if !path.is_dir() {
        return vec![Found { path: path.to_owned(), error: None }];
    }
    // Editors and macOS leave hidden files that end in `.litmus` and are no tests.
    let visible = WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter();
    let visible = visible.filter_entry(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut found: Vec<Found> = Vec::new();
    for entry in visible {
        match entry {
            Ok(entry) if entry.file_type().is_dir() || !has_extension(entry.path()) => {}
            Ok(entry) => found.push(Found { path: entry.into_path(), error: None }),
            Err(error) => {
                found.push(Found { path: path.to_owned(), error: Some(Message::of_file(error)) });
            }
        }
    }
    if found.is_empty() {
        let error = Message::of_file("this folder has no `.litmus` file");
        found.push(Found { path: path.to_owned(), error: Some(error) });
    }
    found
}

struct Output {
    text: String,
    notes: Vec<Message>,
}

fn output(path: &Path, file: &File, arguments: &Arguments) -> Result<Output, Message> {
    let mut notes: Vec<Message> = file.notes().to_vec();
    if let Some(Action::List) = arguments.action {
        return Ok(Output { text: printable(file.name()), notes });
    }
    #[cfg(not(shuttle))]
    let log = arguments.machine.run(file);
    #[cfg(shuttle)]
    let log = file.run(crate::Options::default());
    let log: Log = log.map_err(|failure| Message::of_file(format!("the test {failure}")))?;
    notes.extend(log.caveat.iter().map(Message::of_file));
    if log.left_out > 0 {
        notes.push(Message::of_file(format!(
            "left out {} of the runs, where the `i` of a `y[i]` was out of bounds or, as in herd7, \
             that of a `y + i` was not 0",
            log.left_out
        )));
    }
    let text = if arguments.json { to_json(path, &log).to_string() } else { format!("{log}\n") };
    Ok(Output { text, notes })
}

fn to_json(path: &Path, log: &Log) -> Value {
    let outcomes = log.states.iter().map(
        |state| json!({ "values": state.values, "count": state.count, "satisfies": state.satisfies }),
    );
    json!({
        "name": log.name,
        "file": path.to_string_lossy(),
        "locations": log.locations,
        "samples": log.samples(),
        "outcomes": Value::from_iter(outcomes),
        "observation": log.observation().to_string(),
        "raced": log.raced,
    })
}

/// Writes `kind: path:line: text`, which editors can follow.
fn tell(streams: &mut Streams<'_>, kind: &str, path: &Path, message: &Message) -> io::Result<()> {
    let path = printable(&path.to_string_lossy());
    let line = message.line.map_or(String::new(), |line| format!(":{line}"));
    writeln!(streams.err, "{kind}: {path}{line}: {}", message.text)
}
