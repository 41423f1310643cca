//! The calls of the Java dialect: `VarHandle`'s access modes and fences.

use jmm::volatile::AccessMode;
use jmm::volatile::exact::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use jmm::volatile::exact::{Exchange, Update};

use super::expression::integer;
use super::pointer::Pointer;
use super::scope::{Name, Scope};
use super::tokens::{Input, Parsed, Position, accept, expect, require, word};
use crate::file::code::{Expected, Fence, Instruction, Mode, Slot};

/// The rest of a call whose first word is `name`. Returns its value, if it has one.
pub(super) fn call(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Option<Slot>> {
    if !accept(input, ".")? {
        return fence(input, name, at).map(|()| None);
    }
    let method = require(input, "the name of a method", word)?;
    if name == "VarHandle" {
        return fence(input, method, at).map(|()| None);
    }
    let Some(&Name::Handle(variable)) = input.state.scope().names.get(name) else {
        let thread = input.state.threads;
        return at.refuse(format!("the initial state has no `{thread}:{name}=` and a location"));
    };
    let address = Pointer::to(variable, input.state.scope()).address(&mut input.state, at)?;
    let Some(mode) = AccessMode::from_method_name(method) else {
        return at.refuse(format!("`{method}` is not one of `VarHandle`'s access modes"));
    };
    expect(input, "(")?;
    let mut operands: Vec<Slot> = Vec::new();
    for index in 0..mode.operands() {
        if index > 0 {
            expect(input, ",")?;
        }
        operands.push(integer(input)?);
    }
    expect(input, ")")?;
    Ok(access(input.state.scope(), method, address, &operands))
}

/// Splits the name of an access mode into its operation and the ordering that its suffix stands
/// for. An update with no suffix is volatile.
fn split(method: &str) -> (&str, Ordering) {
    for (suffix, order) in [
        ("Plain", Relaxed),
        ("Opaque", Relaxed),
        ("Acquire", Acquire),
        ("Release", Release),
        ("Volatile", SeqCst),
    ] {
        if let Some(operation) = method.strip_suffix(suffix) {
            return (operation, order);
        }
    }
    (method, SeqCst)
}

/// Emits a call of `method`, which is an access mode. Returns its value, if it has one.
fn access(scope: &mut Scope, method: &str, address: Slot, operands: &[Slot]) -> Option<Slot> {
    let (operation, order) = split(method);
    let mode = if matches!(method, "get" | "set") { Mode::PLAIN } else { Mode::atomic(order) };
    let mut update = |update: Update| scope.update(address, update, operands[0], order);
    Some(match operation {
        "get" => scope.load(address, mode),
        "set" => {
            scope.emit(Instruction::Store { mode, address, value: operands[0] });
            return None;
        }
        "getAndSet" => update(Update::Swap),
        "getAndAdd" => update(Update::Add),
        "getAndBitwiseAnd" => update(Update::And),
        "getAndBitwiseOr" => update(Update::Or),
        "getAndBitwiseXor" => update(Update::Xor),
        "compareAndExchange" | "compareAndSet" | "weakCompareAndSet" => {
            let failure = if order == Release { Relaxed } else { order };
            let is_weak = operation == "weakCompareAndSet";
            let how = Exchange { success: order, failure, is_weak };
            // It starts as the expected value, so it ends as the one that was found.
            let found = scope.slot(0);
            scope.emit(Instruction::Copy { from: operands[0], to: found });
            let wrote = scope.compare_exchange(address, Expected::InSlot(found), operands[1], how);
            if operation == "compareAndExchange" { found } else { wrote }
        }
        _ => unreachable!("`VarHandle` has no other operation"),
    })
}

fn fence(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<()> {
    let fence = match name {
        "fullFence" => Fence::Full,
        "acquireFence" | "loadLoadFence" => Fence::Acquire,
        "releaseFence" | "storeStoreFence" => Fence::Release,
        _ => return at.refuse(format!("`{name}` is not one of `VarHandle`'s fences")),
    };
    expect(input, "(")?;
    expect(input, ")")?;
    input.state.scope().emit(Instruction::Fence(fence));
    Ok(())
}
