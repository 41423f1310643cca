//! Expressions. Their code runs from left to right, and each gives the slot that will hold its value.

use winnow::Parser;
use winnow::combinator::{self, Infix, alt, fail, opt, peek};

use super::pointer::Pointer;
use super::scope::Name;
use super::tokens::{
    Fault, Input, Parsed, Position, accept, accept_word, expect, is_assignment, nested, number,
    require, symbol, word,
};
use super::types::{int_type, is_part_of_a_type, star};
use super::{c, java};
use crate::file::Dialect;
use crate::file::code::{Mode, Operator, Slot};

/// An expression that has been compiled.
#[derive(Clone, Copy)]
pub(super) struct Expression<'a> {
    pub(super) value: Value<'a>,
    pub(super) at: Position,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Integer(Slot),
    /// With its name, if it is just a register.
    Register(Slot, &'a str),
    Pointer(Pointer),
    /// `*x` or `y[0]`, which has not been read, since it may follow `&` or come before `=`.
    Pointee(Pointer),
    Void,
}

impl Expression<'_> {
    /// The slot of its value, which must be an integer.
    fn integer(self, input: &mut Input<'_>) -> Parsed<Slot> {
        match self.value {
            Value::Integer(slot) | Value::Register(slot, _) => Ok(slot),
            Value::Pointee(pointer) => {
                let address = pointer.address(&mut input.state, self.at)?;
                Ok(input.state.scope().load(address, Mode::PLAIN))
            }
            Value::Pointer(pointer) => {
                let name = &input.state.shared(pointer.variable).name;
                self.at.refuse(format!("`{name}` is a pointer: its value is `*{name}`"))
            }
            Value::Void => self.at.refuse("this call has no value"),
        }
    }

    pub(super) fn pointer(self) -> Parsed<Pointer> {
        match self.value {
            Value::Pointer(pointer) => Ok(pointer),
            Value::Register(_, name) => {
                self.at.refuse(format!("`{name}` is a register, and not a pointer"))
            }
            _ => self.at.refuse("expected a pointer, which is one of the thread's parameters"),
        }
    }

    /// Reads it, if it is `*x` or the like.
    fn read(self, input: &mut Input<'_>) -> Parsed<Self> {
        match self.value {
            Value::Pointee(_) => Ok(Self { value: Value::Integer(self.integer(input)?), ..self }),
            _ => Ok(self),
        }
    }
}

/// Runs `parser`, which reads all of an expression that is no part of another. C orders the accesses
/// of one only where they need each other's values. Java's run from left to right.
pub(super) fn whole<'a, T>(
    input: &mut Input<'a>,
    parser: impl FnOnce(&mut Input<'a>) -> Parsed<T>,
) -> Parsed<T> {
    let start = input.state.scope().here();
    let parsed = parser(input)?;
    if input.state.dialect == Dialect::C {
        input.state.scope().leave_unordered(start);
    }
    Ok(parsed)
}

/// An expression whose value must be an integer.
pub(super) fn integer(input: &mut Input<'_>) -> Parsed<Slot> {
    expression(input)?.integer(input)
}

/// Its value is a [`Value::Pointee`] only if `=` comes next.
pub(super) fn expression<'a>(input: &mut Input<'a>) -> Parsed<Expression<'a>> {
    let operand = |input: &mut Input<'a>| {
        let operand = unary(input)?;
        if is_assignment(input) { Ok(operand) } else { operand.read(input) }
    };
    combinator::expression(operand).infix(infix).parse_next(input)
}

/// An operator, with C's precedence.
fn infix<'a>(input: &mut Input<'a>) -> Parsed<Infix<Input<'a>, Expression<'a>, Fault>> {
    macro_rules! binary {
        ($precedence:literal, |$a:ident, $b:ident| $left:ident $operator:ident $right:ident) => {
            Infix::Left($precedence, |input: &mut Input<'a>, $a, $b| {
                binary(input, $left, Operator::$operator, $right)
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
        "/" => binary!(7, |a, b| a Divide b),
        _ => return fail(input),
    })
}

fn binary<'a>(
    input: &mut Input<'a>,
    left: Expression<'a>,
    operator: Operator,
    right: Expression<'a>,
) -> Parsed<Expression<'a>> {
    let value = match (left.value, operator, right.value) {
        (Value::Pointer(pointer), Operator::Add | Operator::Subtract, _) => {
            let by = right.integer(input)?;
            Value::Pointer(pointer.moved(operator, by, input.state.scope()))
        }
        (_, Operator::Add, Value::Pointer(_)) => return binary(input, right, operator, left),
        _ => {
            let (first, second) = (left.integer(input)?, right.integer(input)?);
            let scope = input.state.scope();
            // The divisor must be a constant, so that no run can fail.
            if operator == Operator::Divide && matches!(scope.constant_in(second), None | Some(0)) {
                return right.at.refuse("a divisor must be a constant other than 0");
            }
            Value::Integer(scope.compute(first, operator, second))
        }
    };
    Ok(Expression { value, at: left.at })
}

/// An operand, with the operators and casts that come before it.
fn unary<'a>(input: &mut Input<'a>) -> Parsed<Expression<'a>> {
    let at = Position::of(input);
    nested(input, unary_value).map(|value| Expression { value, at })
}

fn unary_value<'a>(input: &mut Input<'a>) -> Parsed<Value<'a>> {
    let start = Position::of(input);
    let is_c = input.state.dialect == Dialect::C;
    if let Some(value) = opt(number).parse_next(input)? {
        return Ok(Value::Integer(input.state.scope().constant(value)));
    }
    if input.starts_with("--") {
        return start.refuse("`--` is not supported");
    }
    if accept(input, "-")? {
        let value = unary(input)?.integer(input)?;
        return Ok(Value::Integer(input.state.scope().negate(value)));
    }
    if accept(input, "!")? {
        let value = unary(input)?.integer(input)?;
        let zero = input.state.scope().constant(0);
        return Ok(Value::Integer(input.state.scope().compute(value, Operator::Equal, zero)));
    }
    if is_c && accept(input, "*")? {
        return unary(input)?.pointer().map(Value::Pointee);
    }
    if is_c && accept(input, "&")? {
        return match unary(input)?.value {
            Value::Pointee(pointer) => Ok(Value::Pointer(pointer)),
            _ => start.refuse("`&` needs an array's element, or a compare-exchange's register"),
        };
    }
    let operand = if accept(input, "(")? {
        let starts_a_type = |word: &str| word == "void" || is_part_of_a_type(word);
        if opt(peek(word.verify(starts_a_type))).parse_next(input)?.is_some() {
            return cast(input);
        }
        let inner = expression(input)?;
        expect(input, ")")?;
        inner
    } else {
        Expression { value: name_or_call(input)?, at: start }
    };
    if !(is_c && accept(input, "[")?) {
        return Ok(operand.value);
    }
    let (array, index) = (operand.pointer()?, integer(input)?);
    expect(input, "]")?;
    Ok(Value::Pointee(array.subscripted(index, input.state.scope())))
}

/// What follows the `(` of a cast. No cast changes a value.
fn cast<'a>(input: &mut Input<'a>) -> Parsed<Value<'a>> {
    int_type(input)?;
    let is_void = accept_word(input, "void")?;
    let is_pointer = star(input)?;
    expect(input, ")")?;
    let operand = unary(input)?;
    if is_pointer {
        operand.pointer().map(Value::Pointer)
    } else if is_void {
        operand.read(input).map(|_| Value::Void)
    } else {
        operand.integer(input).map(Value::Integer)
    }
}

fn name_or_call<'a>(input: &mut Input<'a>) -> Parsed<Value<'a>> {
    let at = Position::of(input);
    let name = require(input, "an expression", word)?;
    let (dialect, thread) = (input.state.dialect, input.state.threads);
    if input.starts_with(['(', '.']) {
        let value = match dialect {
            Dialect::C => c::call(input, name, at)?,
            Dialect::Java => java::call(input, name, at)?,
        };
        return Ok(value.map_or(Value::Void, Value::Integer));
    }
    match (input.state.scope().names.get(name).copied(), dialect) {
        (Some(Name::Register(slot)), _) => Ok(Value::Register(slot, name)),
        (Some(Name::Handle(variable)), Dialect::C) => {
            Ok(Value::Pointer(Pointer::to(variable, input.state.scope())))
        }
        (Some(Name::Handle(_)), Dialect::Java) => {
            at.refuse(format!("`{name}` is a handle: its value is `{name}.get()`"))
        }
        (None, Dialect::C) => at
            .refuse(format!("`{name}` is not a parameter of `P{thread}`, or one of its registers")),
        (None, Dialect::Java) => at.refuse(format!("this thread has no register `{name}`")),
    }
}
