//! The C dialect: a thread's parameters, and the calls of `<stdatomic.h>`.

use jmm::volatile::exact::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use jmm::volatile::exact::{Exchange, Update};
use winnow::Parser;
use winnow::combinator::{opt, peek, preceded};

use super::expression::{expression, integer};
use super::scope::Name;
use super::tokens::{Input, Parsed, Position, accept, accept_word, expect, require, symbol, word};
use super::types::{declared_name, int_type, star};
use crate::file::code::{Expected, Fence, Instruction, Mode, Slot};

const CONSUME: &str = "RC11 has no `memory_order_consume`, so this access runs as relaxed: \
                       a dependency on it orders nothing in the search";

/// `(atomic_int* x, volatile int *y)`. The type does not matter: `*x` is always a plain access.
pub(super) fn parameters(input: &mut Input<'_>) -> Parsed<()> {
    expect(input, "(")?;
    let is_void = opt(("void", symbol(""), peek(')'))).parse_next(input)?.is_some();
    let mut has_more = !is_void && !input.starts_with(')');
    while has_more {
        let start = Position::of(input);
        let is_typed = int_type(input)? || accept_word(input, "void")?;
        if !is_typed || !star(input)? {
            let name = declared_name(input)?;
            return start.refuse(format!("a parameter is a pointer, such as `int* {name}`"));
        }
        let name = declared_name(input)?;
        let variable = input.state.variable(name, start)?;
        input.state.bind(input.state.threads, name, Name::Handle(variable), start)?;
        has_more = accept(input, ",")?;
    }
    expect(input, ")")
}

/// The rest of a call of `name`. Returns its value, if it has one.
pub(super) fn call(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Option<Slot>> {
    let short = name.strip_suffix("_explicit").unwrap_or(name);
    let call = Call { is_explicit: short != name, at };
    expect(input, "(")?;
    let value = match short {
        "atomic_load" => Some(call.load(input)?),
        "atomic_exchange" => Some(call.update(input, Update::Swap, integer)?),
        "atomic_fetch_add" => Some(call.update(input, Update::Add, integer)?),
        "atomic_fetch_sub" => Some(call.update(input, Update::Add, negated_integer)?),
        "atomic_fetch_and" => Some(call.update(input, Update::And, integer)?),
        "atomic_fetch_or" => Some(call.update(input, Update::Or, integer)?),
        "atomic_fetch_xor" => Some(call.update(input, Update::Xor, integer)?),
        "atomic_compare_exchange_strong" | "atomic_compare_exchange_weak" => {
            Some(call.compare_exchange(input, short.ends_with("weak"))?)
        }
        "atomic_store" => {
            call.store(input)?;
            None
        }
        _ if name == "atomic_thread_fence" => {
            fence(input)?;
            None
        }
        _ => {
            return at.refuse(format!("`{name}` is not supported: only C11's `atomic_` calls are"));
        }
    };
    expect(input, ")")?;
    Ok(value)
}

fn order(input: &mut Input<'_>) -> Parsed<Ordering> {
    let start = Position::of(input);
    Ok(match require(input, "a memory order", word)? {
        "memory_order_relaxed" => Relaxed,
        "memory_order_consume" => {
            input.state.note(start, CONSUME);
            Relaxed
        }
        "memory_order_acquire" => Acquire,
        "memory_order_release" => Release,
        "memory_order_acq_rel" => AcqRel,
        "memory_order_seq_cst" => SeqCst,
        other => return start.refuse(format!("`{other}` is not a memory order")),
    })
}

fn fence(input: &mut Input<'_>) -> Parsed<()> {
    // C defines a consume fence as an acquire fence.
    let order = if accept_word(input, "memory_order_consume")? { Acquire } else { order(input)? };
    let fence = match order {
        Relaxed => return Ok(()),
        Acquire => Fence::Acquire,
        Release => Fence::Release,
        AcqRel => Fence::AcquireRelease,
        _ => Fence::Full,
    };
    input.state.scope().emit(Instruction::Fence(fence));
    Ok(())
}

/// A call whose arguments come next.
#[derive(Clone, Copy)]
struct Call {
    is_explicit: bool,
    at: Position,
}

impl Call {
    /// The next argument, or `seq_cst` for a short call.
    fn order(self, input: &mut Input<'_>) -> Parsed<Ordering> {
        if !self.is_explicit {
            return Ok(SeqCst);
        }
        expect(input, ",")?;
        order(input)
    }

    /// As [`order`](Self::order), for an access that only reads.
    fn read_order(self, input: &mut Input<'_>, access: &str) -> Parsed<Ordering> {
        match self.order(input)? {
            Release | AcqRel => self.at.refuse(format!("{access} cannot release")),
            order => Ok(order),
        }
    }

    fn load(self, input: &mut Input<'_>) -> Parsed<Slot> {
        let address = address(input)?;
        let order = self.read_order(input, "a load")?;
        Ok(input.state.scope().load(address, Mode::atomic(order)))
    }

    fn store(self, input: &mut Input<'_>) -> Parsed<()> {
        let address = address(input)?;
        expect(input, ",")?;
        let value = integer(input)?;
        let mode = match self.order(input)? {
            Acquire | AcqRel => return self.at.refuse("a store cannot acquire"),
            order => Mode::atomic(order),
        };
        input.state.scope().emit(Instruction::Store { mode, address, value });
        Ok(())
    }

    fn update(
        self,
        input: &mut Input<'_>,
        update: Update,
        operand: fn(&mut Input<'_>) -> Parsed<Slot>,
    ) -> Parsed<Slot> {
        let address = address(input)?;
        expect(input, ",")?;
        let operand = operand(input)?;
        let order = self.order(input)?;
        Ok(input.state.scope().update(address, update, operand, order))
    }

    fn compare_exchange(self, input: &mut Input<'_>, is_weak: bool) -> Parsed<Slot> {
        let address = address(input)?;
        expect(input, ",")?;
        let expected = expected(input)?;
        expect(input, ",")?;
        let new = integer(input)?;
        let success = self.order(input)?;
        let failure = self.read_order(input, "a compare-exchange that fails")?;
        let how = Exchange { success, failure, is_weak };
        Ok(input.state.scope().compare_exchange(address, expected, new, how))
    }
}

fn negated_integer(input: &mut Input<'_>) -> Parsed<Slot> {
    let value = integer(input)?;
    Ok(input.state.scope().negate(value))
}

/// An argument that is a pointer.
fn address(input: &mut Input<'_>) -> Parsed<Slot> {
    let argument = expression(input)?;
    argument.pointer()?.address(&mut input.state, argument.at)
}

/// The second argument of a compare-exchange, which may also be `&r0`.
fn expected(input: &mut Input<'_>) -> Parsed<Expected> {
    if let Some(name) = opt(peek(preceded(symbol("&"), word))).parse_next(input)?
        && let Some(&Name::Register(slot)) = input.state.scope().names.get(name)
    {
        (symbol("&"), word).parse_next(input)?;
        return Ok(Expected::InSlot(slot));
    }
    address(input).map(Expected::AtAddress)
}
