//! What follows the threads: `locations`, `filter` and the condition, each of which is optional.

use std::collections::BTreeSet;

use winnow::Parser;
use winnow::combinator::{alt, opt, peek, separated};

use super::scope::Name;
use super::thread_prefix;
use super::tokens::{
    Input, Parsed, Position, accept, accept_word, expect, expected, nested, number, require,
    symbol, word,
};
use crate::file::MAX_ITEMS;
use crate::file::condition::{Condition, Item, Proposition, Quantifier};

/// Reads to the end of the file.
pub(super) fn clauses(input: &mut Input<'_>) -> Parsed<Condition> {
    let mut shown: BTreeSet<Item> = BTreeSet::new();
    if accept_word(input, "locations")? {
        expect(input, "[")?;
        while !accept(input, "]")? {
            shown.insert(item(input)?);
            if !input.starts_with(']') {
                expect(input, ";")?;
            }
        }
    }
    let mut filter = Proposition::Constant(true);
    if accept_word(input, "filter")? {
        filter = disjunction(input)?;
    }
    let (quantifier, proposition) = if input.is_empty() {
        (Quantifier::Forall, Proposition::Constant(true))
    } else {
        (quantifier(input)?, disjunction(input)?)
    };
    accept(input, ";")?;
    if !input.is_empty() {
        return expected(input, r"`/\`, `\/` or the end of the file");
    }
    proposition.add_items_to(&mut shown);
    Ok(Condition { quantifier, proposition, filter, shown })
}

fn quantifier(input: &mut Input<'_>) -> Parsed<Quantifier> {
    let is_negated = negation(input)?;
    if accept_word(input, "exists")? {
        Ok(if is_negated { Quantifier::NotExists } else { Quantifier::Exists })
    } else if is_negated {
        expected(input, "`exists`")
    } else if accept_word(input, "forall")? {
        Ok(Quantifier::Forall)
    } else {
        expected(input, "a thread, `exists`, `~exists` or `forall`")
    }
}

fn negation(input: &mut Input<'_>) -> Parsed<bool> {
    Ok(accept(input, "~")? || accept_word(input, "not")?)
}

fn disjunction(input: &mut Input<'_>) -> Parsed<Proposition> {
    let parts = separated(1.., conjunction, symbol(r"\/")).parse_next(input)?;
    Ok(joined(parts, Proposition::Any))
}

fn conjunction(input: &mut Input<'_>) -> Parsed<Proposition> {
    let parts = separated(1.., implication, symbol(r"/\")).parse_next(input)?;
    Ok(joined(parts, Proposition::All))
}

fn joined(mut parts: Vec<Proposition>, join: fn(Vec<Proposition>) -> Proposition) -> Proposition {
    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
}

/// As in herd, `=>` binds more tightly than `/\`.
fn implication(input: &mut Input<'_>) -> Parsed<Proposition> {
    let premise = nested(input, simple)?;
    if !accept(input, "=>")? {
        return Ok(premise);
    }
    Ok(Proposition::Implies(Box::new([premise, nested(input, implication)?])))
}

fn simple(input: &mut Input<'_>) -> Parsed<Proposition> {
    if negation(input)? {
        return Ok(Proposition::Not(Box::new(nested(input, simple)?)));
    }
    if accept(input, "(")? {
        let inner = disjunction(input)?;
        require(input, r"`/\`, `\/` or `)`", symbol(")"))?;
        return Ok(inner);
    }
    if let Some(truth) = opt(word.parse_to::<bool>()).parse_next(input)? {
        return Ok(Proposition::Constant(truth));
    }
    let left = item(input)?;
    let equal = alt((symbol("=="), symbol("="))).value(true);
    let unequal = alt((symbol("!="), symbol("<>"))).value(false);
    let is_equal = require(input, "`=` or `!=`", alt((equal, unequal)))?;
    let start = Position::of(input);
    let is_register = peek(thread_prefix).parse_next(input)?.is_some();
    let comparison = if is_register || input.starts_with('[') {
        Proposition::Same(left, item(input)?)
    } else if let Some(name) = opt(word).parse_next(input)? {
        // herd would compare with the address of the location.
        return start.refuse(format!("pointers are not supported: the value is `[{name}]`"));
    } else {
        Proposition::Equals(left, require(input, "a number", number)?)
    };
    Ok(if is_equal { comparison } else { Proposition::Not(Box::new(comparison)) })
}

/// `0:r1`, `x`, `[x]` or `y[1]`. It will be recorded in each run.
fn item(input: &mut Input<'_>) -> Parsed<Item> {
    let start = Position::of(input);
    let item = match thread_prefix(input)? {
        Some(thread) => register(input, thread, start)?,
        None => location(input)?,
    };
    input.state.items.insert(item.clone());
    if input.state.items.len() > MAX_ITEMS {
        return start
            .refuse(format!("`{item}` is over the limit of {MAX_ITEMS} values in a state"));
    }
    Ok(item)
}

/// What follows `0:`.
fn register(input: &mut Input<'_>, thread: usize, at: Position) -> Parsed<Item> {
    let name = require(input, "a register", word)?;
    if thread >= input.state.threads {
        return at.refuse(format!("there is no thread {thread}"));
    }
    if !input.state.scopes[thread].names.contains_key(name) {
        input.state.note(at, &format!("thread {thread} has no register `{name}`, so it is 0"));
    }
    match input.state.scopes[thread].declare(name) {
        Name::Register(_) => Ok(Item::Register { thread, name: name.to_owned() }),
        Name::Handle(_) => at.refuse(format!("`{thread}:{name}` is a pointer, and not a register")),
    }
}

fn location(input: &mut Input<'_>) -> Parsed<Item> {
    let start = Position::of(input);
    let is_bracketed = accept(input, "[")?;
    let name = require(input, "a register, such as `0:r1`, or a location", word)?;
    if input.state.find_variable(name).is_none() {
        input.state.note(start, &format!("no thread has the location `{name}`, so it is 0"));
    }
    let variable = input.state.variable(name, start)?;
    let item = if accept(input, "[")? {
        let index = require(input, "an index", number)?;
        expect(input, "]")?;
        input.state.shared(variable).element(index, start)?;
        Item::Element(name.to_owned(), index as usize)
    } else if input.state.shared(variable).elements.is_some() {
        return start.refuse(format!("`{name}` is an array: name an element, such as `{name}[0]`"));
    } else {
        Item::Location(name.to_owned())
    };
    if is_bracketed {
        expect(input, "]")?;
    }
    Ok(item)
}
