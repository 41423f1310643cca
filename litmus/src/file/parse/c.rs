//! The C dialect: a thread's parameters, and the calls of `<stdatomic.h>` in Java's access modes.
//!
//! Loads, stores and fences each have a mode that matches. Read-modify-writes lack three things:
//!
//! | C | Runs as | Which gives |
//! |---|---|---|
//! | A relaxed update | A load and a plain compare-and-set, until that succeeds | The same states |
//! | A compare-exchange that fails with a weaker order than Java's | A load in that order, and the compare-exchange only if it could succeed | The same states |
//! | An `acq_rel` update, or a failure stronger than its success | The next stronger mode | Perhaps fewer, so the file gets a note |
//!
//! The first two lose no state, because the load may read the very write that the update reads,
//! and then orders nothing more. They add none, because an extra load only constrains.

use jmm::volatile::AccessMode::{self, *};

use super::expression::{expression, handle, known_register};
use super::scope::{Jump, Name, Scope};
use super::tokens::{
    Input, Parsed, Position, accept, accept_word, declared_name, expect, int_type, require, word,
};
use crate::file::code::{Fence, Instruction, Location, Operator, Slot};

pub(super) const STRENGTHENED: &str = "jmm has no mode for this update's order, so it and any like \
                                       it run in a stronger one, which can hide states";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// `(atomic_int* x, volatile int *y)`. The type does not matter: `*x` is always a plain access.
pub(super) fn parameters(input: &mut Input<'_>) -> Parsed<()> {
    expect(input, "(")?;
    let mut has_more = !accept_word(input, "void")? && !input.starts_with(')');
    while has_more {
        let start = Position::of(input);
        let is_typed = int_type(input)?;
        if !is_typed || !accept(input, "*")? {
            let name = declared_name(input)?;
            return start.refuse(format!("a parameter is a pointer, such as `int* {name}`"));
        }
        if input.starts_with('*') {
            return start.refuse("a location that holds a pointer is not supported");
        }
        let name = declared_name(input)?;
        let location = input.state.location(name, start)?;
        input.state.bind(input.state.threads, name, Name::Handle(location), start)?;
        has_more = accept(input, ",")?;
    }
    expect(input, ")")
}

/// The rest of a call of `name`. Returns its value, if it has one.
pub(super) fn call(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Option<Slot>> {
    let short: &str = name.strip_suffix("_explicit").unwrap_or(name);
    let call = Call { is_explicit: short != name, at };
    let mut update = |update: Update| call.update(input, update).map(Some);
    match short {
        "atomic_exchange" => update(Update::Exchange),
        "atomic_fetch_add" => update(Update::Add),
        "atomic_fetch_sub" => update(Update::Subtract),
        "atomic_fetch_and" => update(Update::And),
        "atomic_fetch_or" => update(Update::Or),
        "atomic_fetch_xor" => update(Update::Xor),
        "atomic_load" => call.load(input).map(Some),
        "atomic_store" => call.store(input).map(|()| None),
        "atomic_compare_exchange_strong" => call.compare_exchange(input).map(Some),
        "atomic_compare_exchange_weak" => {
            at.refuse(format!("`{name}` is not supported: use the strong one"))
        }
        _ if name == "atomic_thread_fence" => fence(input).map(|()| None),
        _ => at.refuse(format!("`{name}` is not supported: only C11's `atomic_` calls are")),
    }
}

fn order(input: &mut Input<'_>) -> Parsed<Order> {
    let start = Position::of(input);
    Ok(match require(input, "a memory order", word)? {
        "memory_order_relaxed" => Order::Relaxed,
        "memory_order_acquire" | "memory_order_consume" => Order::Acquire,
        "memory_order_release" => Order::Release,
        "memory_order_acq_rel" => Order::AcqRel,
        "memory_order_seq_cst" => Order::SeqCst,
        other => return start.refuse(format!("`{other}` is not a memory order")),
    })
}

fn fence(input: &mut Input<'_>) -> Parsed<()> {
    expect(input, "(")?;
    let fence = match order(input)? {
        Order::Relaxed => return expect(input, ")"),
        Order::Acquire => Fence::Acquire,
        Order::Release => Fence::Release,
        Order::AcqRel => Fence::AcquireRelease,
        Order::SeqCst => Fence::Full,
    };
    input.state.scope().emit(Instruction::Fence(fence));
    expect(input, ")")
}

#[derive(Clone, Copy)]
enum Update {
    Exchange,
    Add,
    Subtract,
    And,
    Or,
    Xor,
}

/// Java's modes for one update: acquire, release and volatile.
type Modes = [AccessMode; 3];

/// Where a compare-exchange finds the value that it expects, and leaves the one that it saw.
#[derive(Clone, Copy)]
enum Expected {
    /// `&r0`
    Register(Slot),
    Shared(Location),
}

/// A call whose name has been read, and whose arguments come next.
#[derive(Clone, Copy)]
struct Call {
    is_explicit: bool,
    at: Position,
}

impl Call {
    /// The next argument, or `seq_cst` for a short call.
    fn order(self, input: &mut Input<'_>) -> Parsed<Order> {
        if !self.is_explicit {
            return Ok(Order::SeqCst);
        }
        expect(input, ",")?;
        order(input)
    }

    /// The last argument, which is the order of a read.
    fn read_mode(self, input: &mut Input<'_>, read: &str) -> Parsed<AccessMode> {
        let mode = match self.order(input)? {
            Order::Relaxed => GetOpaque,
            Order::Acquire => GetAcquire,
            Order::SeqCst => GetVolatile,
            Order::Release | Order::AcqRel => {
                return self.at.refuse(format!("{read} cannot release"));
            }
        };
        expect(input, ")").map(|()| mode)
    }

    /// The one of `modes` for an update in `order`, or `None` for a relaxed update.
    fn update_mode(self, input: &mut Input<'_>, order: Order, modes: Modes) -> Option<AccessMode> {
        let [acquire, release, volatile] = modes;
        match order {
            Order::Relaxed => None,
            Order::Acquire => Some(acquire),
            Order::Release => Some(release),
            Order::SeqCst => Some(volatile),
            Order::AcqRel => {
                input.state.strengthened.get_or_insert(self.at);
                Some(volatile)
            }
        }
    }

    fn load(self, input: &mut Input<'_>) -> Parsed<Slot> {
        let location = first_argument(input)?;
        let mode = self.read_mode(input, "a load")?;
        Ok(input.state.scope().access(location, mode, &[]))
    }

    fn store(self, input: &mut Input<'_>) -> Parsed<()> {
        let location = first_argument(input)?;
        let value = next_argument(input)?;
        let mode = match self.order(input)? {
            Order::Relaxed => SetOpaque,
            Order::Release => SetRelease,
            Order::SeqCst => SetVolatile,
            Order::Acquire | Order::AcqRel => return self.at.refuse("a store cannot acquire"),
        };
        input.state.scope().access(location, mode, &[value]);
        expect(input, ")")
    }

    fn update(self, input: &mut Input<'_>, update: Update) -> Parsed<Slot> {
        let location = first_argument(input)?;
        let mut operand = next_argument(input)?;
        let order = self.order(input)?;
        expect(input, ")")?;
        if matches!(update, Update::Subtract) {
            operand = input.state.scope().negate(operand);
        }
        let (operator, modes): (Option<Operator>, Modes) = match update {
            Update::Exchange => (None, [GetAndSetAcquire, GetAndSetRelease, GetAndSet]),
            Update::Add | Update::Subtract => {
                (Some(Operator::Add), [GetAndAddAcquire, GetAndAddRelease, GetAndAdd])
            }
            Update::And => (
                Some(Operator::And),
                [GetAndBitwiseAndAcquire, GetAndBitwiseAndRelease, GetAndBitwiseAnd],
            ),
            Update::Or => (
                Some(Operator::Or),
                [GetAndBitwiseOrAcquire, GetAndBitwiseOrRelease, GetAndBitwiseOr],
            ),
            Update::Xor => (
                Some(Operator::Xor),
                [GetAndBitwiseXorAcquire, GetAndBitwiseXorRelease, GetAndBitwiseXor],
            ),
        };
        let mode: Option<AccessMode> = self.update_mode(input, order, modes);
        let scope: &mut Scope = input.state.scope();
        if let Some(mode) = mode {
            return Ok(scope.access(location, mode, &[operand]));
        }
        let retry = scope.here();
        let old = scope.access(location, GetOpaque, &[]);
        let new = operator.map_or(operand, |operator| scope.compute(old, operator, operand));
        let wrote = scope.access(location, WeakCompareAndSetPlain, &[old, new]);
        scope.emit(Instruction::JumpIfZero(wrote, retry));
        Ok(old)
    }

    /// Returns whether it wrote. A failure leaves the value that it saw in the second argument.
    fn compare_exchange(self, input: &mut Input<'_>) -> Parsed<Slot> {
        const MODES: Modes =
            [CompareAndExchangeAcquire, CompareAndExchangeRelease, CompareAndExchange];
        let location = first_argument(input)?;
        let place: Expected = expected_argument(input)?;
        let new = next_argument(input)?;
        let success = self.order(input)?;
        let failure = self.read_mode(input, "a compare-exchange that fails")?;
        // One access serves for both results, so it is at least as strong as the failure.
        let order = match (success, failure) {
            (_, GetVolatile) => Order::SeqCst,
            (Order::Relaxed, GetAcquire) => Order::Acquire,
            (Order::Release, GetAcquire) => Order::AcqRel,
            _ => success,
        };
        if order != success {
            input.state.strengthened.get_or_insert(self.at);
        }
        let mode: Option<AccessMode> = self.update_mode(input, order, MODES);

        let scope: &mut Scope = input.state.scope();
        let expected = match place {
            Expected::Register(slot) => slot,
            Expected::Shared(location) => scope.access(location, Get, &[]),
        };
        let seen = compare_exchange(scope, location, [expected, new], mode, failure);
        let wrote = scope.compute(seen, Operator::Equal, expected);
        let failed = scope.compute(seen, Operator::Unequal, expected);
        let done = scope.jump_if_zero(failed);
        match place {
            Expected::Register(to) => scope.emit(Instruction::Copy { from: seen, to }),
            Expected::Shared(location) => _ = scope.access(location, Set, &[seen]),
        }
        scope.land(done);
        Ok(wrote)
    }
}

/// Emits a strong compare-exchange, which is relaxed if it has no `mode`, and which fails as a read
/// in the mode `failure`. Returns the value that it saw.
fn compare_exchange(
    scope: &mut Scope,
    location: Location,
    operands @ [expected, _]: [Slot; 2],
    mode: Option<AccessMode>,
    failure: AccessMode,
) -> Slot {
    if let (Some(mode @ CompareAndExchangeRelease), GetOpaque)
    | (Some(mode @ CompareAndExchangeAcquire), GetAcquire)
    | (Some(mode @ CompareAndExchange), GetVolatile) = (mode, failure)
    {
        return scope.access(location, mode, &operands);
    }
    let retry = scope.here();
    let seen = scope.access(location, failure, &[]);
    let could_succeed = scope.compute(seen, Operator::Equal, expected);
    let fails: Jump = scope.jump_if_zero(could_succeed);
    if let Some(mode) = mode {
        let from = scope.access(location, mode, &operands);
        scope.emit(Instruction::Copy { from, to: seen });
    } else {
        let wrote = scope.access(location, WeakCompareAndSetPlain, &operands);
        scope.emit(Instruction::JumpIfZero(wrote, retry));
    }
    scope.land(fails);
    seen
}

fn first_argument(input: &mut Input<'_>) -> Parsed<Location> {
    expect(input, "(")?;
    handle(input)
}

fn next_argument(input: &mut Input<'_>) -> Parsed<Slot> {
    expect(input, ",")?;
    expression(input)
}

fn expected_argument(input: &mut Input<'_>) -> Parsed<Expected> {
    expect(input, ",")?;
    let start = Position::of(input);
    if !accept(input, "&")? {
        return handle(input).map(Expected::Shared);
    }
    let name = require(input, "a register", word)?;
    known_register(input, name, start).map(Expected::Register)
}
