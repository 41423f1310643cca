//! Expressions. Each gives the slot that will hold its value. Operands run from left to right.

use jmm::volatile::AccessMode;
use winnow::Parser;
use winnow::combinator::{self, Infix, alt, fail, opt};

use super::scope::Name;
use super::tokens::{
    Fault, Input, Parsed, Position, accept, expect, nested, number, require, symbol, word,
};
use super::{c, java};
use crate::file::Dialect;
use crate::file::code::{Location, Operator, Slot};

pub(super) fn expression(input: &mut Input<'_>) -> Parsed<Slot> {
    combinator::expression(|input: &mut Input<'_>| nested(input, operand))
        .infix(infix)
        .parse_next(input)
}

/// An operator, with C's precedence.
fn infix<'a>(input: &mut Input<'a>) -> Parsed<Infix<Input<'a>, Slot, Fault>> {
    macro_rules! binary {
        ($precedence:literal, |$a:ident, $b:ident| $left:ident $operator:ident $right:ident) => {
            Infix::Left($precedence, |input: &mut Input<'a>, $a, $b| {
                Ok(input.state.scope().compute($left, Operator::$operator, $right))
            })
        };
    }
    let start = Position::of(input);
    let long = alt(["||", "&&", "==", "!=", "<=", ">=", "<<", ">>"]);
    let short = alt(["|", "^", "&", "<", ">", "+", "-", "*", "/", "%", "?"]);
    let (text, ()) = (alt((long, short)), symbol("")).parse_next(input)?;
    Ok(match text {
        "||" | "&&" if input.state.dialect == Dialect::C => {
            let bitwise = &text[..1];
            return start.refuse(format!("`{text}` is not supported: use `{bitwise}`, or `if`"));
        }
        "<<" | ">>" | "%" | "?" => return start.refuse(format!("`{text}` is not supported")),
        // herd's Java has only the doubled spellings, and they are bitwise.
        "|" | "||" => binary!(1, |a, b| a Or b),
        "^" => binary!(2, |a, b| a Xor b),
        "&" | "&&" => binary!(3, |a, b| a And b),
        "==" => binary!(4, |a, b| a Equal b),
        "!=" => binary!(4, |a, b| a Unequal b),
        "<" => binary!(5, |a, b| a Less b),
        ">" => binary!(5, |a, b| b Less a),
        "<=" => binary!(5, |a, b| a AtMost b),
        ">=" => binary!(5, |a, b| b AtMost a),
        "+" => binary!(6, |a, b| a Add b),
        "-" => binary!(6, |a, b| a Subtract b),
        "*" => binary!(7, |a, b| a Multiply b),
        "/" => Infix::Left(7, divide),
        _ => return fail(input),
    })
}

/// The divisor must be a constant, so that no run can fail.
fn divide(input: &mut Input<'_>, dividend: Slot, divisor: Slot) -> Parsed<Slot> {
    if input.state.scope().constant_in(divisor).is_none_or(|divisor| divisor == 0) {
        return Position::of(input).refuse("a divisor must be a constant other than 0");
    }
    Ok(input.state.scope().compute(dividend, Operator::Divide, divisor))
}

fn operand(input: &mut Input<'_>) -> Parsed<Slot> {
    let start = Position::of(input);
    if let Some(value) = opt(number).parse_next(input)? {
        return Ok(input.state.scope().constant(value));
    }
    if input.starts_with("--") {
        return start.refuse("`--` is not supported");
    }
    if accept(input, "-")? {
        let value = nested(input, operand)?;
        return Ok(input.state.scope().negate(value));
    }
    if accept(input, "!")? {
        let value = nested(input, operand)?;
        let zero = input.state.scope().constant(0);
        return Ok(input.state.scope().compute(value, Operator::Equal, zero));
    }
    if accept(input, "(")? {
        let value = expression(input)?;
        expect(input, ")")?;
        return Ok(value);
    }
    if input.state.dialect == Dialect::C && accept(input, "*")? {
        let location = handle(input)?;
        return Ok(input.state.scope().access(location, AccessMode::Get, &[]));
    }
    let name = require(input, "an expression", word)?;
    if is_call(input) {
        return call(input, name, start)?
            .map_or_else(|| start.refuse("this call has no value"), Ok);
    }
    known_register(input, name, start)
}

pub(super) fn known_register(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Slot> {
    let cause = match (input.state.scope().names.get(name).copied(), input.state.dialect) {
        (Some(Name::Register(slot)), _) => return Ok(slot),
        (Some(_), Dialect::C) => format!("`{name}` is a pointer: its value is `*{name}`"),
        (Some(_), Dialect::Java) => format!("`{name}` is a handle: its value is `{name}.get()`"),
        (None, _) => format!("this thread has no register `{name}`"),
    };
    at.refuse(cause)
}

/// Whether the word that has just been read starts a call.
pub(super) fn is_call(input: &Input<'_>) -> bool {
    input.starts_with(['(', '.'])
}

/// The rest of a call whose first word is `name`. Returns its value, if it has one.
pub(super) fn call(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Option<Slot>> {
    match input.state.dialect {
        Dialect::C => c::call(input, name, at),
        Dialect::Java => java::call(input, name, at),
    }
}

/// The name of one of the thread's shared locations.
pub(super) fn handle(input: &mut Input<'_>) -> Parsed<Location> {
    let start = Position::of(input);
    let name = require(input, "the name of a location", word)?;
    known_handle(input, name, start)
}

pub(super) fn known_handle(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Location> {
    if let Some(&Name::Handle(location)) = input.state.scope().names.get(name) {
        return Ok(location);
    }
    let thread = input.state.threads;
    at.refuse(match input.state.dialect {
        Dialect::C => format!("`{name}` is not a parameter of `P{thread}`"),
        Dialect::Java => format!("the initial state has no `{thread}:{name}=` and a location"),
    })
}
