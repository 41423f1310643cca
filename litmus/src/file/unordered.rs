//! Running the accesses of one C expression in each order, under the search.
//!
//! C orders an access after those that compute its operands, and says nothing more. So in
//! `atomic_load(x) - atomic_load(x)` either load may come first.

use jmm::volatile::exact::Ordering;

use super::code::{Cell, CompareExchange, Element, Expected, Instruction, Slot};

/// Runs the instructions of one expression, in an order that the search chooses.
pub(super) fn execute(expression: &[Instruction], frame: &mut [i32], memory: &[Cell]) {
    let mut waiting: Vec<&Instruction> = expression.iter().collect();
    let mut is_known = vec![true; frame.len()];
    for result in expression.iter().filter_map(result) {
        is_known[result.0] = false;
    }
    while !waiting.is_empty() {
        let is_ready = |&index: &usize| inputs(waiting[index]).iter().all(|slot| is_known[slot.0]);
        let ready: Vec<usize> = (0..waiting.len()).filter(is_ready).collect();
        let next =
            match ready.iter().find(|&&index| may_go_first(index, &waiting, frame, &is_known)) {
                Some(&index) => index,
                None => ready[jmm::model::choose(ready.len())],
            };
        let instruction = waiting.remove(next);
        instruction.execute(frame, memory);
        if let Some(result) = result(instruction) {
            is_known[result.0] = true;
        }
    }
}

/// Whether running `waiting[index]` before all the others loses no execution.
///
/// That holds for arithmetic. It also holds for a relaxed load among relaxed loads of other
/// locations, since RC11 gives their order no meaning. An access that needs the load's value comes
/// after it in any order. So a sum of `n` locations is not tried `n!` times.
fn may_go_first(index: usize, waiting: &[&Instruction], frame: &[i32], is_known: &[bool]) -> bool {
    if waiting[index].address().is_none() {
        return true;
    }
    let relaxed_load_of = |instruction: &Instruction| match *instruction {
        Instruction::Load { mode, address, .. }
            if mode.order == Ordering::Relaxed && is_known[address.0] =>
        {
            Some(frame[address.0])
        }
        _ => None,
    };
    let Some(location) = relaxed_load_of(waiting[index]) else { return false };
    let mut dependent: Vec<Slot> = result(waiting[index]).into_iter().collect();
    for (other, instruction) in waiting.iter().enumerate() {
        if inputs(instruction).iter().any(|slot| dependent.contains(slot)) {
            dependent.extend(result(instruction));
        } else if other != index
            && instruction.address().is_some()
            && relaxed_load_of(instruction).is_none_or(|its| its == location)
        {
            return false;
        }
    }
    true
}

/// The slots that it reads.
fn inputs(instruction: &Instruction) -> Vec<Slot> {
    match *instruction {
        Instruction::Load { address, .. } => vec![address],
        Instruction::Store { address, value, .. } => vec![address, value],
        Instruction::Update { address, operand, .. } => vec![address, operand],
        Instruction::CompareExchange(CompareExchange { address, expected, new, .. }) => {
            let (Expected::InSlot(expected) | Expected::AtAddress(expected)) = expected;
            vec![address, expected, new]
        }
        Instruction::Element(Element { index, .. }) => vec![index],
        Instruction::Compute { operands, .. } => operands.to_vec(),
        Instruction::Fence(_)
        | Instruction::Copy { .. }
        | Instruction::Jump(_)
        | Instruction::JumpIfZero(..) => unreachable!("it is no part of a larger expression"),
    }
}

fn result(instruction: &Instruction) -> Option<Slot> {
    match *instruction {
        Instruction::Load { result, .. }
        | Instruction::Update { result, .. }
        | Instruction::CompareExchange(CompareExchange { result, .. })
        | Instruction::Element(Element { result, .. })
        | Instruction::Compute { result, .. } => Some(result),
        _ => None,
    }
}
