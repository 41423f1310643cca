//! The calls of the Java dialect: `VarHandle`'s access modes and fences.

use jmm::volatile::AccessMode;

use super::expression::{expression, known_handle};
use super::tokens::{Input, Parsed, Position, accept, expect, require, word};
use crate::file::code::{Fence, Instruction, Slot};

/// The rest of a call whose first word is `name`. Returns its value, if it has one.
pub(super) fn call(input: &mut Input<'_>, name: &str, at: Position) -> Parsed<Option<Slot>> {
    if !accept(input, ".")? {
        return fence(input, name, at).map(|()| None);
    }
    let method = require(input, "the name of a method", word)?;
    if name == "VarHandle" {
        return fence(input, method, at).map(|()| None);
    }
    let location = known_handle(input, name, at)?;
    if method.starts_with("weakCompareAndSet") {
        return at.refuse(format!("`{method}` is not supported: use `compareAndExchange`"));
    }
    let Some(mode) = AccessMode::from_method_name(method) else {
        return at.refuse(format!("`{method}` is not one of `VarHandle`'s access modes"));
    };
    expect(input, "(")?;
    let mut operands: Vec<Slot> = Vec::new();
    for index in 0..mode.operands() {
        if index > 0 {
            expect(input, ",")?;
        }
        operands.push(expression(input)?);
    }
    expect(input, ")")?;
    let result = input.state.scope().access(location, mode, &operands);
    Ok((!method.starts_with("set")).then_some(result))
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
