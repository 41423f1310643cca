//! The parser, and here the outline of a file: its header and its threads.
//!
//! It compiles as it reads. So it backtracks only over tokens, and never over anything that has
//! emitted code or declared a name.

mod c;
mod condition;
mod expression;
mod initial;
mod java;
mod pointer;
mod scope;
mod statement;
mod tokens;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use scope::{Name, Scope};
use tokens::{
    Input, Parsed, Position, accept_word, expected, gap, require, rest_of_line, symbol, word,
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
    variables: Vec<Shared>,
    /// The first value of each location.
    memory: Vec<i32>,
    /// One for each thread that there may be, since the initial state comes before the threads.
    scopes: [Scope; MAX_THREADS],
    /// How many threads have been read, and so the number of the one being read.
    threads: usize,
    in_code: bool,
    depth: usize,
    /// The registers and locations that have been named since the last thread.
    items: BTreeSet<Item>,
    /// Each note, and the first place that it applies to.
    notes: Vec<(Position, String)>,
    /// Where each comment starts and ends.
    comments: BTreeMap<Position, Position>,
}

/// An index into [`Compiler::variables`].
#[derive(Clone, Copy, Debug)]
struct Variable(usize);

/// A shared integer, which takes one location, or an array, which takes several in a row.
#[derive(Debug)]
struct Shared {
    name: String,
    first: Location,
    /// `None` unless it is an array.
    elements: Option<usize>,
    /// Whether the initial state has declared it, and not just mentioned it.
    is_declared: bool,
}

impl Shared {
    fn length(&self) -> usize {
        self.elements.unwrap_or(1)
    }

    fn element(&self, index: i32, at: Position) -> Parsed<Location> {
        let (name, length) = (&self.name, self.length());
        match usize::try_from(index) {
            Ok(index) if index < length => Ok(Location(self.first.0 + index)),
            _ => at.refuse(format!("`{name}` has no element {index}: its length is {length}")),
        }
    }
}

impl Compiler {
    /// The scope of the thread being read.
    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes[self.threads]
    }

    fn shared(&self, variable: Variable) -> &Shared {
        &self.variables[variable.0]
    }

    fn find_variable(&self, name: &str) -> Option<Variable> {
        self.variables.iter().position(|shared| shared.name == name).map(Variable)
    }

    /// The variable called `name`, which is added if it is new.
    fn variable(&mut self, name: &str, at: Position) -> Parsed<Variable> {
        match self.find_variable(name) {
            Some(variable) => Ok(variable),
            None => self.add_variable(name, None, at),
        }
    }

    /// Adds a variable that starts as zero.
    fn add_variable(
        &mut self,
        name: &str,
        elements: Option<usize>,
        at: Position,
    ) -> Parsed<Variable> {
        let first = Location(self.memory.len());
        let shared = Shared { name: name.to_owned(), first, elements, is_declared: false };
        let end = first.0 + shared.length();
        if end > MAX_LOCATIONS {
            return at.refuse(format!("`{name}` is over the limit of {MAX_LOCATIONS} locations"));
        }
        self.memory.resize(end, 0);
        self.variables.push(shared);
        Ok(Variable(self.variables.len() - 1))
    }

    /// Tells the user `text`, unless the file has that note already.
    fn note(&mut self, at: Position, text: &str) {
        if self.notes.iter().all(|(_, known)| known != text) {
            self.notes.push((at, text.to_owned()));
        }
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
        variables: Vec::new(),
        memory: Vec::new(),
        scopes: Default::default(),
        threads: 0,
        in_code: false,
        depth: 0,
        items: BTreeSet::new(),
        notes: Vec::new(),
        comments: BTreeMap::new(),
    };
    whole(Input { input: text, state }).map_err(|fault| {
        let cause: String = fault.cause.expect("a parser that must match is given a cause");
        Message::new(Some(fault.at.line(text)), &cause)
    })
}

fn whole(mut input: Input<'_>) -> Parsed<File> {
    let text: &str = input.input;
    let name = header(&mut input)?;
    let body = Position::of(&input);
    let mentioned = initial::state(&mut input)?;
    threads(&mut input)?;
    let condition = condition::clauses(&mut input)?;

    let mut compiler: Compiler = input.state;
    if let Some((thread, at)) = mentioned.iter().find(|(thread, _)| *thread >= compiler.threads) {
        return at.refuse(format!("there is no thread {thread}"));
    }
    let hash = hash(text, body, &compiler.comments);
    let (items, final_reads) = record_items(&mut compiler);
    let note = |(at, note): &(Position, String)| Message::new(Some(at.line(text)), note);
    Ok(File {
        name: name.to_owned(),
        hash,
        dialect: compiler.dialect,
        memory: compiler.memory,
        threads: compiler.scopes.into_iter().take(compiler.threads).map(|it| it.code).collect(),
        items,
        final_reads,
        condition,
        notes: compiler.notes.iter().map(note).collect(),
    })
}

/// Has each thread report its own items. Returns all the items, and the locations among them.
fn record_items(compiler: &mut Compiler) -> (Vec<Item>, Vec<Location>) {
    let mut items = std::mem::take(&mut compiler.items);
    for (thread, scope) in compiler.scopes.iter().enumerate() {
        if scope.may_stray() {
            items.insert(Item::strayed(thread));
        }
    }
    let mut final_reads: Vec<Location> = Vec::new();
    for item in &items {
        let (name, index) = match item {
            Item::Register { thread, name } => {
                let scope = &mut compiler.scopes[*thread];
                let Name::Register(slot) = scope.names[name] else { unreachable!("a register") };
                scope.code.reported.push(slot);
                continue;
            }
            Item::Location(name) => (name, 0),
            Item::Element(name, index) => (name, *index),
        };
        let variable = compiler.find_variable(name).expect("naming a location adds it");
        final_reads.push(Location(compiler.shared(variable).first.0 + index));
    }
    (items.into_iter().collect(), final_reads)
}

/// A digest of `text` from `start` on, without its comments and white space.
fn hash(text: &str, start: Position, comments: &BTreeMap<Position, Position>) -> String {
    let mut kept = String::new();
    let mut from = start.offset(text);
    for (comment, end) in comments.range(start..) {
        kept.push_str(&text[from..comment.offset(text)]);
        from = end.offset(text);
    }
    kept.push_str(&text[from..]);
    kept.retain(|character| !character.is_whitespace());
    format!("{:x}", md5::compute(kept))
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

fn threads(input: &mut Input<'_>) -> Parsed<()> {
    let prefix = match input.state.dialect {
        Dialect::C => "P",
        Dialect::Java => "Thread",
    };
    let is_thread = |name: &str| name.strip_prefix(prefix).is_some_and(|n| n.parse::<u8>().is_ok());
    loop {
        let has_type = input.state.dialect == Dialect::C && accept_word(input, "void")?;
        if has_type {
            types::star(input)?;
        }
        let has_name = opt(peek(word.verify(is_thread))).parse_next(input)?.is_some();
        if input.state.threads > 0 && !has_type && !has_name {
            return Ok(());
        }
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
}
