//! Types, in declarations and in casts. Every value is a 32-bit integer, whatever its type.

use winnow::Parser;
use winnow::combinator::{alt, opt, repeat};

use super::tokens::{Input, Parsed, Position, accept, expect, require, symbol, word};

pub(super) const POINTERS: &str = "a location or a register that holds a pointer is not supported";

const QUALIFIERS: [&str; 3] = ["volatile", "const", "_Atomic"];

/// These and [`OTHER_INTEGERS`] may also start with `atomic_`.
const INTS: [&str; 3] = ["int", "signed", "int32_t"];

#[rustfmt::skip]
const OTHER_INTEGERS: [&str; 22] = [
    "unsigned", "char", "short", "long", "uint", "ulong", "llong", "ullong", "size_t",
    "int8_t", "int16_t", "int64_t", "intptr_t", "__int128", "__int128_t",
    "uint8_t", "uint16_t", "uint32_t", "uint64_t", "uintptr_t", "__uint128", "__uint128_t",
];

fn is_other_integer(word: &str) -> bool {
    OTHER_INTEGERS.contains(&word.strip_prefix("atomic_").unwrap_or(word))
}

pub(super) fn is_part_of_a_type(word: &str) -> bool {
    QUALIFIERS.contains(&word)
        || INTS.contains(&word.strip_prefix("atomic_").unwrap_or(word))
        || is_other_integer(word)
}

/// An integer type, such as `volatile int` or `_Atomic(long)`. Returns whether there was one.
pub(super) fn int_type(input: &mut Input<'_>) -> Parsed<bool> {
    let last = type_words(input)?;
    if last == Some("_Atomic") && accept(input, "(")? {
        if type_words(input)?.is_none() {
            let start = Position::of(input);
            return unsupported_type(start, require(input, "a type", word)?);
        }
        if input.starts_with('*') {
            return Position::of(input).refuse(POINTERS);
        }
        expect(input, ")")?;
        type_words(input)?;
    }
    Ok(last.is_some())
}

/// Returns the last word, if there is any.
fn type_words<'a>(input: &mut Input<'a>) -> Parsed<Option<&'a str>> {
    let start = Position::of(input);
    let mut last = None;
    while let Some(next) = opt(word.verify(is_part_of_a_type)).parse_next(input)? {
        if is_other_integer(next) {
            input.state.note(start, &format!("the type `{next}` runs as a 32-bit signed integer"));
        }
        last = Some(next);
    }
    Ok(last)
}

/// The `*` or `* const` of a pointer type. Returns whether there was one.
pub(super) fn star(input: &mut Input<'_>) -> Parsed<bool> {
    if !accept(input, "*")? {
        return Ok(false);
    }
    let () = repeat(0.., word.verify(|word: &str| QUALIFIERS.contains(&word))).parse_next(input)?;
    if input.starts_with('*') { Position::of(input).refuse(POINTERS) } else { Ok(true) }
}

/// The name that a declaration gives. If it is followed by another, it is a type that we lack.
pub(super) fn declared_name<'a>(input: &mut Input<'a>) -> Parsed<&'a str> {
    let start = Position::of(input);
    if input.starts_with('*') {
        return start.refuse(POINTERS);
    }
    let name = require(input, "a name", word)?;
    if opt(alt((word.void(), symbol("*")))).parse_next(input)?.is_some() {
        return unsupported_type(start, name);
    }
    Ok(name)
}

pub(super) fn unsupported_type<T>(at: Position, name: &str) -> Parsed<T> {
    at.refuse(format!("the type `{name}` is not supported: every value is an integer"))
}
