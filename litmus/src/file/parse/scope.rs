//! One thread's names, and the code that has been compiled for it so far.

use std::collections::HashMap;

use jmm::volatile::AccessMode;

use crate::file::code::{Instruction, Label, Location, Operator, Slot, Thread};

#[derive(Clone, Copy, Debug)]
pub(super) enum Name {
    Register(Slot),
    /// A C parameter or a Java `VarHandle`.
    Handle(Location),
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

    pub(super) fn emit(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    pub(super) fn compute(&mut self, left: Slot, operator: Operator, right: Slot) -> Slot {
        let result = self.slot(0);
        self.emit(Instruction::Compute { operator, operands: [left, right], result });
        result
    }

    pub(super) fn negate(&mut self, value: Slot) -> Slot {
        let zero = self.constant(0);
        self.compute(zero, Operator::Subtract, value)
    }

    /// Returns the slot of the result, which stays zero if `mode` has none.
    pub(super) fn access(&mut self, location: Location, mode: AccessMode, given: &[Slot]) -> Slot {
        let result = self.slot(0);
        self.emit(Instruction::access(mode, location, given, result));
        result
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
