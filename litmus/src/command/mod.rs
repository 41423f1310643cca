//! The `jmm-litmus` command, for `.litmus` files and for any list of tests.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     jmm_litmus::command::main(&jmm_litmus::catalogue())
//! }
//! ```
//!
//! Built with `--cfg shuttle`, it takes only files, and prints every outcome of each.

#[cfg(not(shuttle))]
mod built_in;
mod files;
#[cfg(not(shuttle))]
mod machine;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::TypedValueParser;
use clap::{Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use crate::Test;
use crate::file::printable;

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const MISUSED: u8 = 2;

#[cfg_attr(
    not(shuttle),
    doc = "Runs litmus tests on this machine, and shows how often each outcome occurs."
)]
#[cfg_attr(shuttle, doc = "Prints every outcome of the tests in .litmus files.")]
///
/// The exit status is 1 if a test fails or a file is refused, and 2 if the arguments are wrong.
#[derive(Parser)]
#[command(version, disable_help_subcommand = true)]
struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Files in herd's C or Java dialect, or folders of them.
    #[cfg_attr(not(shuttle), doc = "Or parts of the names of built-in tests.")]
    #[arg(global = true, value_name = if cfg!(shuttle) { "FILE" } else { "FILE|NAME" })]
    #[arg(value_parser = clap::builder::OsStringValueParser::new().map(PathBuf::from))]
    names: Vec<PathBuf>,
    #[cfg(not(shuttle))]
    #[command(flatten)]
    machine: machine::Machine,
    /// Print one line of JSON for each test, and all else on standard error.
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print the names of the tests, and run nothing.
    List,
}

struct Streams<'a> {
    out: &'a mut dyn Write,
    err: &'a mut dyn Write,
}

impl Streams<'_> {
    /// Says what is wrong with the arguments.
    fn refuse(self, message: &str) -> io::Result<u8> {
        writeln!(self.err, "error: {}", printable(message)).map(|()| MISUSED)
    }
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
    let streams = Streams { out, err };
    let paths: usize = arguments.names.iter().filter(|name| is_path(name, tests)).count();
    if paths == 0 {
        #[cfg(not(shuttle))]
        return built_in::run(tests, &arguments, streams);
        #[cfg(shuttle)]
        return streams.refuse("name a `.litmus` file or a folder: the search takes nothing else");
    }
    match arguments.names.iter().find(|name| is_in_a_name(name, tests)) {
        Some(name) => streams.refuse(&format!(
            "`{0}` names built-in tests, which cannot run beside files; a folder is `./{0}`",
            name.display()
        )),
        None => files::run(&arguments, streams),
    }
}

/// Whether `argument` selects some of `tests`. That comes first, so that a command means the same
/// in every folder. Most names have a dot, but a dot alone is the current folder.
fn is_in_a_name(argument: &Path, tests: &[Test]) -> bool {
    let text = argument.to_string_lossy();
    text != "." && tests.iter().any(|test| test.name().contains(&*text))
}

fn is_path(argument: &Path, tests: &[Test]) -> bool {
    let has_separator = argument.to_string_lossy().contains(std::path::is_separator);
    !is_in_a_name(argument, tests)
        && (has_separator || files::has_extension(argument) || argument.exists())
}

/// It draws only on a terminal.
fn progress_bar(tests: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").expect("a valid template");
    ProgressBar::new(tests as u64).with_style(style)
}
