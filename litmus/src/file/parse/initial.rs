//! The initial state, between the header and the threads.

use winnow::Parser;
use winnow::combinator::{alt, opt, peek};

use super::scope::Name;
use super::thread_prefix;
use super::tokens::{Input, Parsed, Position, accept, expect, number, require, symbol, word};
use super::types::{POINTERS, declared_name, int_type};

/// Returns each thread number that it mentions, and where.
pub(super) fn state(input: &mut Input<'_>) -> Parsed<Vec<(usize, Position)>> {
    require(input, "`{`, which starts the initial state", symbol("{"))?;
    let mut mentioned: Vec<(usize, Position)> = Vec::new();
    while !accept(input, "}")? {
        if accept(input, ";")? {
            continue;
        }
        int_type(input)?;
        let start = Position::of(input);
        if let Some(thread) = thread_prefix(input)? {
            mentioned.push((thread, start));
            register(input, thread)?;
        } else {
            variable(input)?;
        }
        require(input, "`;` or `}`", peek(alt((';', '}'))))?;
    }
    Ok(mentioned)
}

/// What follows `0:` in `0:r1=5`, `0:r1` or `0:X=x`.
fn register(input: &mut Input<'_>, thread: usize) -> Parsed<()> {
    let start = Position::of(input);
    let name = require(input, "a name", word)?;
    let meaning = if !accept(input, "=")? {
        Name::Register(input.state.scopes[thread].slot(0))
    } else if let Some(location) = opt(word).parse_next(input)? {
        Name::Handle(input.state.variable(location, start)?)
    } else {
        let value = require(input, "a number or a location", number)?;
        Name::Register(input.state.scopes[thread].slot(value))
    };
    input.state.bind(thread, name, meaning, start)
}

/// `x=1`, `[x]=1`, `x` or `y[2]={1,2}`.
fn variable(input: &mut Input<'_>) -> Parsed<()> {
    let start = Position::of(input);
    let is_bracketed = accept(input, "[")?;
    let name = declared_name(input)?;
    if is_bracketed {
        expect(input, "]")?;
    }
    let (variable, values) = if accept(input, "[")? {
        let (length, values) = array(input)?;
        if input.state.find_variable(name).is_some() {
            return start
                .refuse(format!("the array `{name}` must be declared once, before its use"));
        }
        (input.state.add_variable(name, Some(length), start)?, values)
    } else {
        let values = if accept(input, "=")? { vec![value(input)?] } else { Vec::new() };
        (input.state.variable(name, start)?, values)
    };
    let shared = &mut input.state.variables[variable.0];
    if shared.is_declared {
        return start.refuse(format!("the initial state has `{name}` twice"));
    }
    shared.is_declared = true;
    input.state.memory[shared.first.0..][..values.len()].copy_from_slice(&values);
    Ok(())
}

/// What follows the `[` in `y[3]={1,2}`. Returns the length, and the values that are given.
fn array(input: &mut Input<'_>) -> Parsed<(usize, Vec<i32>)> {
    let start = Position::of(input);
    let declared = opt(number).parse_next(input)?;
    expect(input, "]")?;
    let mut values: Vec<i32> = Vec::new();
    if accept(input, "=")? {
        require(input, "`{` and the array's values", symbol("{"))?;
        while !accept(input, "}")? {
            values.push(value(input)?);
            if !input.starts_with('}') {
                expect(input, ",")?;
            }
        }
    }
    let length = declared.map_or(values.len(), |length| length.max(0) as usize);
    if length == 0 {
        return start.refuse("an array needs at least one element");
    }
    if values.len() > length {
        return start.refuse(format!("this array of {length} has {} values", values.len()));
    }
    Ok((length, values))
}

fn value(input: &mut Input<'_>) -> Parsed<i32> {
    let start = Position::of(input);
    if opt(alt((word.void(), symbol("&")))).parse_next(input)?.is_some() {
        return start.refuse(format!("a location must start as a number: {POINTERS}"));
    }
    require(input, "a number", number)
}
