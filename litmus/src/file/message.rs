//! What the reader has to say about a file.

use std::fmt;

/// Why a file is refused, or a note on one that is not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The line that it is about, counting from one, unless it is about the whole file.
    pub line: Option<usize>,
    /// One line of text. Any control character that it quotes is escaped.
    pub text: String,
}

impl Message {
    pub(super) fn new(line: Option<usize>, text: &str) -> Self {
        Self { line, text: printable(text) }
    }

    pub(crate) fn of_file(text: impl ToString) -> Self {
        Self::new(None, &text.to_string())
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.text)
    }
}

impl std::error::Error for Message {}

/// `text`, with an escape for each character that a terminal would obey or hide.
pub(crate) fn printable(text: &str) -> String {
    // `escape_debug` would escape these too.
    const KEPT: [char; 3] = ['\\', '\'', '"'];
    let mut printable = String::new();
    for piece in text.split_inclusive(KEPT) {
        let (escaped, kept) = piece.split_at(piece.trim_end_matches(KEPT).len());
        printable.extend(escaped.escape_debug());
        printable.push_str(kept);
    }
    printable
}
