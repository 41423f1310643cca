//! One thread's names, and the code that has been compiled for it so far.

use std::collections::HashMap;

use jmm::volatile::exact::{Exchange, Ordering, Update};

use super::Variable;
use crate::file::code::{
    CompareExchange, Expected, Instruction, Label, Mode, Operator, Slot, Thread,
};
use crate::file::condition::STRAYED;

#[derive(Clone, Copy, Debug)]
pub(super) enum Name {
    Register(Slot),
    /// A C parameter or a Java `VarHandle`.
    Handle(Variable),
}

/// As in herd, a thread has one scope: a register outlives the block that declares it.
#[derive(Debug, Default)]
pub(super) struct Scope {
    pub(super) names: HashMap<String, Name>,
    pub(super) code: Thread,
    constants: HashMap<i32, Slot>,
}

/// A forward jump, whose target is not yet known.
#[must_use]
pub(super) struct Jump(Label);

impl Scope {
    /// A new slot, which starts as `value`.
    pub(super) fn slot(&mut self, value: i32) -> Slot {
        self.code.frame.push(value);
        Slot(self.code.frame.len() - 1)
    }

    pub(super) fn constant(&mut self, value: i32) -> Slot {
        if let Some(&slot) = self.constants.get(&value) {
            return slot;
        }
        let slot = self.slot(value);
        self.constants.insert(value, slot);
        slot
    }

    pub(super) fn constant_in(&self, slot: Slot) -> Option<i32> {
        let value = self.code.frame[slot.0];
        (self.constants.get(&value) == Some(&slot)).then_some(value)
    }

    /// What `name` stands for. An unknown one becomes a register that starts as zero.
    pub(super) fn declare(&mut self, name: &str) -> Name {
        if let Some(&known) = self.names.get(name) {
            return known;
        }
        let register = Name::Register(self.slot(0));
        self.names.insert(name.to_owned(), register);
        register
    }

    /// The register that says whether a pointer has gone out of bounds.
    pub(super) fn strayed(&mut self) -> Slot {
        let Name::Register(slot) = self.declare(STRAYED) else { unreachable!("no file names it") };
        slot
    }

    pub(super) fn may_stray(&self) -> bool {
        self.names.contains_key(STRAYED)
    }

    pub(super) fn emit(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    pub(super) fn compute(&mut self, left: Slot, operator: Operator, right: Slot) -> Slot {
        if let (Some(left), Some(right)) = (self.constant_in(left), self.constant_in(right)) {
            return self.constant(operator.apply(left, right));
        }
        let result = self.slot(0);
        self.emit(Instruction::Compute { operator, operands: [left, right], result });
        result
    }

    pub(super) fn negate(&mut self, value: Slot) -> Slot {
        let zero = self.constant(0);
        self.compute(zero, Operator::Subtract, value)
    }

    pub(super) fn load(&mut self, address: Slot, mode: Mode) -> Slot {
        let result = self.slot(0);
        self.emit(Instruction::Load { mode, address, result });
        result
    }

    /// Returns the slot of the old value.
    pub(super) fn update(
        &mut self,
        address: Slot,
        update: Update,
        operand: Slot,
        order: Ordering,
    ) -> Slot {
        let result = self.slot(0);
        self.emit(Instruction::Update { update, order, address, operand, result });
        result
    }

    /// Returns the slot that says whether it wrote.
    pub(super) fn compare_exchange(
        &mut self,
        address: Slot,
        expected: Expected,
        new: Slot,
        how: Exchange,
    ) -> Slot {
        let result = self.slot(0);
        let call = CompareExchange { how, address, expected, new, result };
        self.emit(Instruction::CompareExchange(call));
        result
    }

    /// Lets the search reorder the accesses from `start` on, which are those of one expression.
    pub(super) fn leave_unordered(&mut self, start: Label) {
        let range = start.0..self.here().0;
        let expression = &self.code.instructions[range.clone()];
        if expression.iter().filter_map(Instruction::address).count() > 1 {
            self.code.unordered.push(range);
        }
    }

    /// Where the next instruction goes.
    pub(super) fn here(&self) -> Label {
        Label(self.code.instructions.len())
    }

    pub(super) fn jump(&mut self) -> Jump {
        let place = self.here();
        self.emit(Instruction::Jump(place));
        Jump(place)
    }

    pub(super) fn jump_if_zero(&mut self, tested: Slot) -> Jump {
        let place = self.here();
        self.emit(Instruction::JumpIfZero(tested, place));
        Jump(place)
    }

    /// Makes `jump` go to the next instruction.
    pub(super) fn land(&mut self, Jump(place): Jump) {
        let here = self.here();
        match &mut self.code.instructions[place.0] {
            Instruction::Jump(target) | Instruction::JumpIfZero(_, target) => *target = here,
            _ => unreachable!("a `Jump` is the place of a jump"),
        }
    }
}
