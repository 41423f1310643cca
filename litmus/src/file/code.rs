//! A thread's compiled code, and its interpreter.
//!
//! Each thread has a private frame of integers: its registers, constants and intermediate values.
//! Instructions name slots of the frame, and only `Access` touches shared memory.

use jmm::volatile::{AccessMode, Returned};
use jmm::{Volatile, barrier};
use smallvec::SmallVec;

/// An index into a thread's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(pub(super) usize);

/// An index into shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Location(pub(super) usize);

/// An index into a thread's instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(pub(super) usize);

/// A shared location. It takes half a cache line, and samples lie at every offset, so neighbours
/// share a line in some samples and not in others.
#[repr(C)]
pub(super) struct Cell {
    pub(super) value: Volatile<i32>,
    gap: [u8; 28],
}

impl Cell {
    pub(super) fn new(value: i32) -> Self {
        Self { value: Volatile::new(value), gap: [0; 28] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    /// `mode` says how many of the operands count, and whether there is a result.
    Access {
        mode: AccessMode,
        location: Location,
        operands: [Slot; 2],
        result: Slot,
    },
    Fence(Fence),
    Copy {
        from: Slot,
        to: Slot,
    },
    Compute {
        operator: Operator,
        operands: [Slot; 2],
        result: Slot,
    },
    Jump(Label),
    JumpIfZero(Slot, Label),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fence {
    Acquire,
    Release,
    AcquireRelease,
    Full,
}

impl Fence {
    fn issue(self) {
        match self {
            Self::Acquire => barrier::acquire(),
            Self::Release => barrier::release(),
            // jmm's LoadStore barrier is an acquire-release fence.
            Self::AcquireRelease => barrier::load_store(),
            Self::Full => barrier::full(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// The parser admits only a constant divisor other than zero.
    Divide,
    And,
    Or,
    Xor,
    Equal,
    Unequal,
    Less,
    AtMost,
}

impl Operator {
    fn apply(self, left: i32, right: i32) -> i32 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Equal => (left == right).into(),
            Self::Unequal => (left != right).into(),
            Self::Less => (left < right).into(),
            Self::AtMost => (left <= right).into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Thread {
    pub(super) instructions: Vec<Instruction>,
    /// What the frame holds at the start.
    pub(super) frame: Vec<i32>,
    /// The registers whose last values are recorded.
    pub(super) reported: Vec<Slot>,
}

impl Thread {
    /// Runs the thread once on `memory`, and writes its reported registers to `out`.
    pub(super) fn execute(&self, memory: &[Cell], out: &mut [i64]) {
        let mut frame: SmallVec<[i32; 32]> = SmallVec::from_slice(&self.frame);
        let frame: &mut [i32] = &mut frame;
        let mut next: usize = 0;
        while let Some(instruction) = self.instructions.get(next) {
            next += 1;
            match *instruction {
                Instruction::Access { mode, location, operands, result } => {
                    let operands: [i32; 2] = operands.map(|slot| frame[slot.0]);
                    let cell: &Volatile<i32> = &memory[location.0].value;
                    let returned = cell.access(mode, &operands[..mode.operands()]);
                    match returned.expect("an `int` has every access mode") {
                        Returned::Void => {}
                        Returned::Value(value) => frame[result.0] = value,
                        Returned::Success(wrote) => frame[result.0] = wrote.into(),
                    }
                }
                Instruction::Fence(fence) => fence.issue(),
                Instruction::Copy { from, to } => frame[to.0] = frame[from.0],
                Instruction::Compute { operator, operands: [left, right], result } => {
                    frame[result.0] = operator.apply(frame[left.0], frame[right.0]);
                }
                Instruction::Jump(target) => next = target.0,
                Instruction::JumpIfZero(tested, target) => {
                    if frame[tested.0] == 0 {
                        next = target.0;
                    }
                }
            }
        }
        for (value, slot) in out.iter_mut().zip(&self.reported) {
            *value = frame[slot.0].into();
        }
    }
}
