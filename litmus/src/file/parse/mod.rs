//! The parser, and here the outline of a file: its header, initial state and threads.
//!
//! It compiles as it reads. So it backtracks only over tokens, and never over anything that has
//! emitted code or declared a name.

mod c;
mod condition;
mod expression;
mod java;
mod scope;
mod statement;
mod tokens;

use std::collections::BTreeSet;

use scope::{Name, Scope};
use tokens::{
    Input, Parsed, Position, accept, accept_word, declared_name, expect, expected, gap, int_type,
    number, require, rest_of_line, symbol, word,
};
use winnow::Parser;
use winnow::combinator::{alt, not, opt, peek, repeat, terminated};
use winnow::token::{none_of, take_till, take_while};

use super::code::Location;
use super::condition::Item;
use super::{Dialect, File, MAX_LOCATIONS, MAX_THREADS, Message};

/// What has been read so far.
#[derive(Debug)]
struct Compiler {
    dialect: Dialect,
    locations: Vec<Shared>,
    /// One for each thread that there may be, since the initial state comes before the threads.
    scopes: [Scope; MAX_THREADS],
    /// How many threads have been read, and so the number of the one being read.
    threads: usize,
    in_code: bool,
    depth: usize,
    /// The registers and locations that have been named since the last thread.
    items: BTreeSet<Item>,
    /// The first update that needs a mode which jmm lacks.
    strengthened: Option<Position>,
}

#[derive(Debug)]
struct Shared {
    name: String,
    /// What the initial state gives it, if anything.
    first_value: Option<i32>,
}

impl Compiler {
    /// The scope of the thread being read.
    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes[self.threads]
    }

    fn find_location(&self, name: &str) -> Option<Location> {
        self.locations.iter().position(|shared| shared.name == name).map(Location)
    }

    /// The location called `name`, which is added if it is new.
    fn location(&mut self, name: &str, at: Position) -> Parsed<Location> {
        if let Some(location) = self.find_location(name) {
            return Ok(location);
        }
        if self.locations.len() == MAX_LOCATIONS {
            return at.refuse(format!("`{name}` is over the limit of {MAX_LOCATIONS} locations"));
        }
        self.locations.push(Shared { name: name.to_owned(), first_value: None });
        Ok(Location(self.locations.len() - 1))
    }

    /// Gives a thread a name that it must not have yet.
    fn bind(&mut self, thread: usize, name: &str, meaning: Name, at: Position) -> Parsed<()> {
        match self.scopes[thread].names.insert(name.to_owned(), meaning) {
            None => Ok(()),
            Some(_) => at.refuse(format!("thread {thread} is given `{name}` twice")),
        }
    }
}

/// Compiles `text`, whose lines end in `\n`.
pub(super) fn file(text: &str) -> Result<File, Message> {
    let state = Compiler {
        dialect: Dialect::C,
        locations: Vec::new(),
        scopes: Default::default(),
        threads: 0,
        in_code: false,
        depth: 0,
        items: BTreeSet::new(),
        strengthened: None,
    };
    whole(Input { input: text, state }).map_err(|fault| {
        let cause: String = fault.cause.expect("a parser that must match is given a cause");
        Message::new(Some(fault.at.line(text)), &cause)
    })
}

fn whole(mut input: Input<'_>) -> Parsed<File> {
    let text: &str = input.input;
    let name = header(&mut input)?;
    let mentioned: Vec<(usize, Position)> = initial_state(&mut input)?;
    threads(&mut input)?;
    let condition = condition::clauses(&mut input)?;

    let mut compiler: Compiler = input.state;
    if let Some((thread, at)) = mentioned.iter().find(|(thread, _)| *thread >= compiler.threads) {
        return at.refuse(format!("there is no thread {thread}"));
    }
    let items: Vec<Item> = std::mem::take(&mut compiler.items).into_iter().collect();
    let mut final_reads: Vec<Location> = Vec::new();
    for item in &items {
        match item {
            Item::Register { thread, name } => {
                let scope: &mut Scope = &mut compiler.scopes[*thread];
                let Name::Register(slot) = scope.names[name] else { unreachable!("a register") };
                scope.code.reported.push(slot);
            }
            Item::Location(name) => final_reads.extend(compiler.find_location(name)),
        }
    }
    let note = |at: Position| Message::new(Some(at.line(text)), c::STRENGTHENED);
    Ok(File {
        name: name.to_owned(),
        dialect: compiler.dialect,
        memory: compiler.locations.iter().map(|shared| shared.first_value.unwrap_or(0)).collect(),
        threads: compiler.scopes.into_iter().take(compiler.threads).map(|it| it.code).collect(),
        items,
        final_reads,
        condition,
        notes: compiler.strengthened.map(note).into_iter().collect(),
    })
}

/// The dialect and the name, which it returns, and then any description.
fn header<'a>(input: &mut Input<'a>) -> Parsed<&'a str> {
    gap(input)?;
    let start = Position::of(input);
    let letters = take_while(1.., |next: char| next.is_ascii_alphanumeric() || next == '_');
    input.state.dialect = match require(input, "`C` or `Java`, and the test's name", letters)? {
        "C" => Dialect::C,
        "Java" | "JAVA" => Dialect::Java,
        other => {
            return start.refuse(format!("the dialect `{other}` is not supported: use C or Java"));
        }
    };
    let spaces = take_while(1.., |next: char| next.is_whitespace() && next != '\n');
    let name = take_till(1.., |next: char| next.is_whitespace() || next == '{');
    let (_, name) = require(input, "the test's name", (spaces, name))?;
    description(input)?;
    Ok(name)
}

/// As in herd, any text may come before the initial state. A `{` is part of it only in a comment,
/// in quotes or in a `Key=value` line. It stops at a thread, so that a missing state is named.
fn description(input: &mut Input<'_>) -> Parsed<()> {
    let quoted = ('"', take_till(0.., ['"', '\n']), '"').void();
    let setting = (word, '=', rest_of_line).void();
    let thread = alt((("P0", gap, '(').void(), ("Thread0", gap, '{').void()));
    let piece = alt((quoted, setting, word.void(), none_of('{').void()));
    gap(input)?;
    repeat(0.., (not(thread), piece, gap)).parse_next(input)
}

/// Returns each thread number that it mentions, and where.
fn initial_state(input: &mut Input<'_>) -> Parsed<Vec<(usize, Position)>> {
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
            initial_register(input, thread)?;
        } else {
            initial_location(input)?;
        }
        require(input, "`;` or `}`", peek(alt((';', '}'))))?;
    }
    Ok(mentioned)
}

/// `1:` or `P1:`, if that comes next.
fn thread_prefix(input: &mut Input<'_>) -> Parsed<Option<usize>> {
    let start = Position::of(input);
    let digits = take_while(1.., |next: char| next.is_ascii_digit());
    let prefix = opt((opt('P'), digits, gap, symbol(":"))).parse_next(input)?;
    let Some((_, digits, (), ())) = prefix else { return Ok(None) };
    match digits.parse() {
        Ok(thread) if thread < MAX_THREADS => Ok(Some(thread)),
        _ => start.refuse(format!("thread {digits} is over the limit of {MAX_THREADS} threads")),
    }
}

/// What follows `0:` in `0:r1=5`, `0:r1` or `0:X=x`.
fn initial_register(input: &mut Input<'_>, thread: usize) -> Parsed<()> {
    let start = Position::of(input);
    let name = require(input, "a name", word)?;
    let meaning = if !accept(input, "=")? {
        Name::Register(input.state.scopes[thread].slot(0))
    } else if let Some(location) = opt(word).parse_next(input)? {
        Name::Handle(input.state.location(location, start)?)
    } else {
        let value = require(input, "a number or a location", number)?;
        Name::Register(input.state.scopes[thread].slot(value))
    };
    input.state.bind(thread, name, meaning, start)
}

/// `x=1`, `[x]=1` or `x`.
fn initial_location(input: &mut Input<'_>) -> Parsed<()> {
    const POINTERS: &str = "a location that holds a pointer is not supported";
    let start = Position::of(input);
    if input.starts_with('*') {
        return start.refuse(POINTERS);
    }
    let is_bracketed = accept(input, "[")?;
    let name = declared_name(input)?;
    if is_bracketed {
        expect(input, "]")?;
    }
    let mut value: i32 = 0;
    if accept(input, "=")? {
        if opt(alt((word.void(), symbol("&")))).parse_next(input)?.is_some() {
            return start.refuse(format!("`{name}` must start as a number: {POINTERS}"));
        }
        value = require(input, "a number", number)?;
    }
    let location = input.state.location(name, start)?;
    match input.state.locations[location.0].first_value.replace(value) {
        None => Ok(()),
        Some(_) => start.refuse(format!("the initial state has `{name}` twice")),
    }
}

fn threads(input: &mut Input<'_>) -> Parsed<()> {
    let prefix = match input.state.dialect {
        Dialect::C => "P",
        Dialect::Java => "Thread",
    };
    let is_thread = |name: &str| name.strip_prefix(prefix).is_some_and(|n| n.parse::<u8>().is_ok());
    while input.state.threads == 0 || opt(peek(word.verify(is_thread))).parse_next(input)?.is_some()
    {
        if input.state.threads == MAX_THREADS {
            let cause = format!("this thread is over the limit of {MAX_THREADS} threads");
            return Position::of(input).refuse(cause);
        }
        let name = format!("{prefix}{}", input.state.threads);
        if !accept_word(input, &name)? {
            return expected(input, &format!("the thread `{name}`"));
        }
        if input.state.dialect == Dialect::C {
            c::parameters(input)?;
        }
        input.state.in_code = true;
        terminated(statement::block, gap).parse_next(input)?;
        input.state.in_code = false;
        input.state.threads += 1;
    }
    Ok(())
}
