//! The statements of a thread, which are the same in both dialects.

use winnow::Parser;
use winnow::combinator::opt;
use winnow::stream::Stream;

use super::expression::{Value, expression, integer, whole};
use super::scope::Name;
use super::tokens::{
    Input, Parsed, Position, accept, accept_word, expect, gap, is_assignment, nested, word,
};
use super::types::{declared_name, int_type, unsupported_type};
use crate::file::code::{Instruction, Mode, Slot};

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
    } else if !input.starts_with(';') {
        simple(input)?;
    }
    expect(input, ";")
}

/// What follows `if`.
fn conditional(input: &mut Input<'_>) -> Parsed<()> {
    expect(input, "(")?;
    let tested = whole(input, integer)?;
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
        let name = declared_name(input)?;
        if input.starts_with('[') {
            return start.refuse(format!("the array `{name}` must be in the initial state"));
        }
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

/// An assignment or an expression.
fn simple(input: &mut Input<'_>) -> Parsed<()> {
    let (start, before) = (Position::of(input), input.checkpoint());
    let Some(name) = opt(word).parse_next(input)? else { return whole(input, store_or_expression) };
    match name {
        "while" | "for" | "do" | "goto" => {
            start.refuse(format!("loops are not supported, and this is a `{name}`"))
        }
        "else" => start.refuse("this `else` has no `if`"),
        "return" | "switch" | "synchronized" => start.refuse(format!("`{name}` is not supported")),
        "exists" | "forall" => start.refuse(format!("the thread before `{name}` has no `}}`")),
        _ if opt(word).parse_next(input)?.is_some() => unsupported_type(start, name),
        _ if is_assignment(input) => {
            expect(input, "=")?;
            // As in herd, assigning to a register declares it. But this would look like a store.
            let is_declared = input.state.scope().names.contains_key(name);
            if !is_declared && input.state.find_variable(name).is_some() {
                return not_a_register(name, start);
            }
            assign(input, name, start)
        }
        _ => {
            input.reset(&before);
            whole(input, store_or_expression)
        }
    }
}

/// `*x = 1`, or an expression whose value is not used.
fn store_or_expression(input: &mut Input<'_>) -> Parsed<()> {
    let first = expression(input)?;
    if let Value::Pointee(pointer) = first.value {
        let address = pointer.address(&mut input.state, first.at)?;
        expect(input, "=")?;
        let value = integer(input)?;
        input.state.scope().emit(Instruction::Store { mode: Mode::PLAIN, address, value });
    }
    Ok(())
}

/// What follows `name =`.
fn assign(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<()> {
    let from = whole(input, integer)?;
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
