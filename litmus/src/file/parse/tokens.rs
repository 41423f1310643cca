//! Words, numbers, punctuation and comments. Each token also skips the blanks that follow it.

use std::cmp::Reverse;

use winnow::Parser;
use winnow::combinator::{alt, opt, repeat, terminated};
use winnow::error::ParserError;
use winnow::stream::Stateful;
use winnow::token::{any, literal, take_till, take_until, take_while};

use super::Compiler;
use crate::file::MAX_NESTING;

pub(super) type Input<'a> = Stateful<&'a str, Compiler>;
pub(super) type Parsed<T> = Result<T, Fault>;

/// A place in the text, as the number of bytes from there to the end. An earlier place is less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(Reverse<usize>);

impl Position {
    pub(super) fn of(input: &Input<'_>) -> Self {
        Self(Reverse(input.len()))
    }

    /// The number of bytes of `text` that come before it.
    pub(super) fn offset(self, text: &str) -> usize {
        let Self(Reverse(remaining)) = self;
        text.len() - remaining
    }

    /// The end of `text` counts as being on the last line that has anything on it.
    pub(super) fn line(self, text: &str) -> usize {
        let offset = self.offset(text).min(text.trim_end().len());
        text[..offset].matches('\n').count() + 1
    }

    /// Refuses the file, for something that starts here.
    pub(super) fn refuse<T>(self, cause: impl Into<String>) -> Parsed<T> {
        Err(Fault { at: self, cause: Some(cause.into()) })
    }
}

#[derive(Debug)]
pub(super) struct Fault {
    pub(super) at: Position,
    /// `None` means only that this alternative does not match, and that the next may be tried.
    pub(super) cause: Option<String>,
}

impl<'a> ParserError<Input<'a>> for Fault {
    type Inner = Self;

    fn from_input(input: &Input<'a>) -> Self {
        Self { at: Position::of(input), cause: None }
    }

    fn is_backtrack(&self) -> bool {
        self.cause.is_none()
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

/// Refuses the file, because what comes next is not `wanted`.
pub(super) fn expected<T>(input: &Input<'_>, wanted: &str) -> Parsed<T> {
    let word: String = input.chars().take_while(|&next| is_word_part(next)).collect();
    let found = match input.chars().next() {
        None => "the end of the file".to_owned(),
        Some(char::REPLACEMENT_CHARACTER) => "bytes that are not UTF-8".to_owned(),
        Some(next) if !next.is_ascii() => format!("`{next}` (U+{:04X})", u32::from(next)),
        Some(next) if word.is_empty() => format!("`{next}`"),
        Some(_) => format!("`{word}`"),
    };
    Position::of(input).refuse(format!("expected {wanted}, found {found}"))
}

/// Runs `parser`, and refuses the file if it does not match.
pub(super) fn require<'a, T>(
    input: &mut Input<'a>,
    wanted: &str,
    parser: impl Parser<Input<'a>, T, Fault>,
) -> Parsed<T> {
    opt(parser).parse_next(input)?.map_or_else(|| expected(input, wanted), Ok)
}

/// Runs `parser` one level deeper. Every recursion of the grammar passes through here.
pub(super) fn nested<'a, T>(
    input: &mut Input<'a>,
    parser: impl FnOnce(&mut Input<'a>) -> Parsed<T>,
) -> Parsed<T> {
    if input.state.depth == MAX_NESTING {
        return Position::of(input).refuse(format!("this nests over {MAX_NESTING} levels deep"));
    }
    input.state.depth += 1;
    let parsed = parser(input);
    input.state.depth -= 1;
    parsed
}

/// White space and comments of all three kinds.
pub(super) fn gap(input: &mut Input<'_>) -> Parsed<()> {
    repeat(0.., alt((space_or_c_comment, comment(ml_comment)))).parse_next(input)
}

/// What may follow a token. In a thread's code `(*` is no comment, as `if (*x)` shows.
fn blank(input: &mut Input<'_>) -> Parsed<()> {
    if input.state.in_code { repeat(0.., space_or_c_comment).parse_next(input) } else { gap(input) }
}

fn space_or_c_comment(input: &mut Input<'_>) -> Parsed<()> {
    let space = take_while(1.., char::is_whitespace).void();
    alt((space, comment(("//", rest_of_line).void()), comment(block_comment))).parse_next(input)
}

/// Remembers where `parser` matches, so that the test's hash can leave that out.
fn comment<'a>(mut parser: impl Parser<Input<'a>, (), Fault>) -> impl Parser<Input<'a>, (), Fault> {
    move |input: &mut Input<'a>| {
        let start = Position::of(input);
        parser.parse_next(input)?;
        let end = Position::of(input);
        input.state.comments.insert(start, end);
        Ok(())
    }
}

pub(super) fn rest_of_line<'a>(input: &mut Input<'a>) -> Parsed<&'a str> {
    take_till(0.., '\n').parse_next(input)
}

fn block_comment(input: &mut Input<'_>) -> Parsed<()> {
    let start = Position::of(input);
    literal("/*").parse_next(input)?;
    let rest: Parsed<()> = (take_until(0.., "*/"), "*/").void().parse_next(input);
    rest.or_else(|_| start.refuse("this `/*` has no `*/`"))
}

/// `(* ... *)`, which nests.
fn ml_comment(input: &mut Input<'_>) -> Parsed<()> {
    let start = Position::of(input);
    literal("(*").parse_next(input)?;
    let mut depth: isize = 1;
    while depth > 0 {
        let step: Parsed<isize> =
            alt(("(*".value(1), "*)".value(-1), any.value(0))).parse_next(input);
        depth += step.or_else(|_| start.refuse("this `(*` has no `*)`"))?;
    }
    Ok(())
}

pub(super) fn symbol<'a>(text: &'static str) -> impl Parser<Input<'a>, (), Fault> {
    (text, blank).void()
}

/// Takes the punctuation `text` if it comes next, and returns whether it did.
pub(super) fn accept(input: &mut Input<'_>, text: &'static str) -> Parsed<bool> {
    Ok(opt(symbol(text)).parse_next(input)?.is_some())
}

/// Takes the punctuation `text`, which must come next.
pub(super) fn expect(input: &mut Input<'_>, text: &'static str) -> Parsed<()> {
    if accept(input, text)? { Ok(()) } else { expected(input, &format!("`{text}`")) }
}

fn is_word_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// An identifier or a keyword.
pub(super) fn word<'a>(input: &mut Input<'a>) -> Parsed<&'a str> {
    let letters = take_while(1.., is_word_part)
        .verify(|word: &str| !word.starts_with(|first: char| first.is_ascii_digit()));
    terminated(letters, blank).parse_next(input)
}

/// Takes the word `keyword` if it comes next, and returns whether it did.
pub(super) fn accept_word(input: &mut Input<'_>, keyword: &str) -> Parsed<bool> {
    Ok(opt(word.verify(|word: &str| word == keyword)).parse_next(input)?.is_some())
}

/// A decimal or hexadecimal integer, with any minus sign.
pub(super) fn number(input: &mut Input<'_>) -> Parsed<i32> {
    let start = Position::of(input);
    let digits = take_while(1.., is_word_part)
        .verify(|digits: &str| digits.starts_with(|first: char| first.is_ascii_digit()));
    let (minus, digits, ()) = (opt(symbol("-")), digits, blank).parse_next(input)?;
    let sign = if minus.is_some() { "-" } else { "" };
    let (radix, magnitude) = digits.strip_prefix("0x").map_or((10, digits), |hex| (16, hex));
    i32::from_str_radix(&format!("{sign}{magnitude}"), radix)
        .or_else(|_| start.refuse(format!("`{sign}{digits}` is not a 32-bit integer")))
}

/// Whether `=` comes next, and not `==`.
pub(super) fn is_assignment(input: &Input<'_>) -> bool {
    input.starts_with('=') && !input.starts_with("==")
}
