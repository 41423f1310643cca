//! Tests in herd's `.litmus` format, in its C and Java dialects.
//!
//! A file is compiled to a short list of instructions for each thread. One interpreter runs them,
//! with each access in the order that the file gives it: on the processor, or under the exhaustive
//! search when this crate is built with `--cfg shuttle`.
//!
//! ```
//! use jmm_litmus::file::{File, Observation};
//!
//! let file = File::parse(
//!     br"Java SB
//!     { 0:X=x; 0:Y=y; 1:X=x; 1:Y=y; }
//!     Thread0 { X.setVolatile(1); int r0 = Y.getVolatile(); }
//!     Thread1 { Y.setVolatile(1); int r0 = X.getVolatile(); }
//!     exists (0:r0=0 /\ 1:r0=0)",
//! )?;
//! let log = file.run(Default::default())?;
//! assert_eq!(log.observation(), Observation::Never, "{log}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod condition;
mod log;
mod message;
mod parse;
mod run;
#[cfg(shuttle)]
mod search;
#[cfg(shuttle)]
mod unordered;

use std::io::Read;
use std::path::Path;

use code::{Location, Thread};
use condition::{Condition, Item};
pub use log::{Log, Observation, State};
pub use message::Message;
pub(crate) use message::printable;

const MAX_BYTES: usize = 64 * 1024;
const MAX_THREADS: usize = 6;
const MAX_LOCATIONS: usize = 32;
/// Of statements, expressions and propositions within each other. The parser recurses this deep.
const MAX_NESTING: usize = 64;
/// The registers and locations that make up a final state.
const MAX_ITEMS: usize = 128;
const MAX_STATES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    C,
    Java,
}

/// The test in a `.litmus` file, ready to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    name: String,
    /// herd's tools use this to tell apart tests that have the same name. It is not the hash that herd7 computes.
    hash: String,
    dialect: Dialect,
    /// The first value of each shared location.
    memory: Vec<i32>,
    threads: Vec<Thread>,
    /// What a run records, in order. Each thread reports its own registers among these.
    items: Vec<Item>,
    /// The locations among `items`, which are read when all threads have ended.
    final_reads: Vec<Location>,
    condition: Condition,
    notes: Vec<Message>,
}

impl File {
    /// Compiles a file's contents: UTF-8, or UTF-16 with a byte-order mark.
    ///
    /// # Errors
    /// The first thing that is malformed, unsupported or over a limit.
    ///
    /// ```
    /// let error = jmm_litmus::file::File::parse(b"C spin\n{}\nP0 () { while (1); }").unwrap_err();
    /// assert_eq!(error.to_string(), "line 3: loops are not supported, and this is a `while`");
    /// ```
    pub fn parse(bytes: &[u8]) -> Result<Self, Message> {
        if bytes.len() > MAX_BYTES {
            let limit = MAX_BYTES / 1024;
            return Err(Message::of_file(format!("the file is over the limit of {limit} KiB")));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        parse::file(&text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// Reads and compiles the file at `path`.
    ///
    /// # Errors
    /// As [`parse`](Self::parse), or if the file cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Message> {
        let mut bytes: Vec<u8> = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(Message::of_file)?;
        Self::parse(&bytes)
    }

    /// The name on the first line. It may hold any character but white space.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Notes on the places where the file may not run as its author expects, or may have a misspelt name.
    #[must_use]
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }
}
