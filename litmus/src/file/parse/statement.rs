//! The statements of a thread, which are the same in both dialects.

use jmm::volatile::AccessMode;
use winnow::Parser;
use winnow::combinator::opt;

use super::expression::{call, expression, handle, is_call};
use super::scope::Name;
use super::tokens::{
    Input, Parsed, Position, accept, accept_word, declared_name, expect, gap, int_type, nested,
    require, unsupported_type, word,
};
use crate::file::Dialect;
use crate::file::code::{Instruction, Slot};

pub(super) fn block(input: &mut Input<'_>) -> Parsed<()> {
    let start = Position::of(input);
    expect(input, "{")?;
    loop {
        gap(input)?;
        if accept(input, "}")? {
            return Ok(());
        }
        if input.is_empty() {
            return start.refuse("this `{` has no `}`");
        }
        statement(input)?;
    }
}

fn statement(input: &mut Input<'_>) -> Parsed<()> {
    gap(input)?;
    if input.starts_with('{') {
        return nested(input, block);
    }
    if accept_word(input, "if")? {
        return nested(input, conditional);
    }
    if int_type(input)? {
        declarations(input)?;
    } else if input.state.dialect == Dialect::C && accept(input, "*")? {
        plain_store(input)?;
    } else if !input.starts_with(';') {
        call_or_assignment(input)?;
    }
    expect(input, ";")
}

/// What follows `if`.
fn conditional(input: &mut Input<'_>) -> Parsed<()> {
    expect(input, "(")?;
    let tested = expression(input)?;
    expect(input, ")")?;
    let mut skip = input.state.scope().jump_if_zero(tested);
    statement(input)?;
    gap(input)?;
    if accept_word(input, "else")? {
        let over_else = input.state.scope().jump();
        input.state.scope().land(skip);
        skip = over_else;
        statement(input)?;
    }
    input.state.scope().land(skip);
    Ok(())
}

/// What follows the type in `int r0 = 1, r1`.
fn declarations(input: &mut Input<'_>) -> Parsed<()> {
    loop {
        let start = Position::of(input);
        if input.starts_with('*') {
            return start.refuse("a register that holds a pointer is not supported");
        }
        let name = declared_name(input)?;
        if accept(input, "=")? {
            assign(input, name, start)?;
        } else {
            register(input, name, start)?;
        }
        if !accept(input, ",")? {
            return Ok(());
        }
    }
}

/// What follows the star in `*x = 1`.
fn plain_store(input: &mut Input<'_>) -> Parsed<()> {
    let location = handle(input)?;
    expect(input, "=")?;
    let value = expression(input)?;
    input.state.scope().access(location, AccessMode::Set, &[value]);
    Ok(())
}

fn call_or_assignment(input: &mut Input<'_>) -> Parsed<()> {
    let start = Position::of(input);
    let name = require(input, "a statement", word)?;
    match name {
        "while" | "for" | "do" | "goto" => {
            start.refuse(format!("loops are not supported, and this is a `{name}`"))
        }
        "else" => start.refuse("this `else` has no `if`"),
        "return" | "switch" | "synchronized" => start.refuse(format!("`{name}` is not supported")),
        "exists" | "forall" => start.refuse(format!("the thread before `{name}` has no `}}`")),
        _ if is_call(input) => call(input, name, start).map(drop),
        _ if opt(word).parse_next(input)?.is_some() => unsupported_type(start, name),
        _ => {
            expect(input, "=")?;
            // As in herd, assigning to a register declares it. But this would look like a store.
            let is_declared = input.state.scope().names.contains_key(name);
            if !is_declared && input.state.find_location(name).is_some() {
                return not_a_register(name, start);
            }
            assign(input, name, start)
        }
    }
}

/// What follows `name =`.
fn assign(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<()> {
    let from = expression(input)?;
    let to = register(input, name, at)?;
    input.state.scope().emit(Instruction::Copy { from, to });
    Ok(())
}

/// The register called `name`, which is declared if it is new.
fn register(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Slot> {
    match input.state.scope().declare(name) {
        Name::Register(slot) => Ok(slot),
        Name::Handle(_) => not_a_register(name, at),
    }
}

fn not_a_register<T>(name: &str, at: Position) -> Parsed<T> {
    at.refuse(format!("`{name}` is a shared location, and `{name} =` does not store to it"))
}
