//! A thread's compiled code, and its interpreter.
//!
//! Each thread has a private frame of integers: its registers, constants and intermediate values.
//! Instructions name slots of the frame, and locations in shared memory.

use std::mem::MaybeUninit;

use jmm::volatile::{AccessMode, ReadMode, Returned, WriteMode};
use jmm::{Volatile, barrier};

/// A frame of this size is copied in a few instructions. A larger one is allocated for each run.
const SMALL_FRAME: usize = 16;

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
    gap: MaybeUninit<[u8; 28]>,
}

impl Cell {
    pub(super) fn new(value: i32) -> Self {
        Self { value: Volatile::new(value), gap: MaybeUninit::uninit() }
    }

    /// Returns what Java's method does. Out of line, it leaves the interpreter's loop its registers.
    #[inline(never)]
    fn update(&self, mode: AccessMode, operands: [i32; 2]) -> i32 {
        match self.value.access(mode, &operands[..mode.operands()]) {
            Ok(Returned::Value(found)) => found,
            Ok(Returned::Success(wrote)) => wrote.into(),
            Ok(Returned::Void) | Err(_) => unreachable!("an `int` has every update"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    Load(ReadMode, Location, Slot),
    Store(WriteMode, Location, Slot),
    Update { mode: AccessMode, location: Location, operands: [Slot; 2], result: Slot },
    Fence(Fence),
    Copy { from: Slot, to: Slot },
    Compute { operator: Operator, operands: [Slot; 2], result: Slot },
    Jump(Label),
    JumpIfZero(Slot, Label),
}

impl Instruction {
    /// Loads and stores are decoded here and not as they run: the longer the gap between two
    /// accesses, the less often the processor reorders them.
    pub(super) fn access(mode: AccessMode, at: Location, given: &[Slot], result: Slot) -> Self {
        match mode {
            AccessMode::Get => Self::Load(ReadMode::Plain, at, result),
            AccessMode::GetOpaque => Self::Load(ReadMode::Opaque, at, result),
            AccessMode::GetAcquire => Self::Load(ReadMode::Acquire, at, result),
            AccessMode::GetVolatile => Self::Load(ReadMode::Volatile, at, result),
            AccessMode::Set => Self::Store(WriteMode::Plain, at, given[0]),
            AccessMode::SetOpaque => Self::Store(WriteMode::Opaque, at, given[0]),
            AccessMode::SetRelease => Self::Store(WriteMode::Release, at, given[0]),
            AccessMode::SetVolatile => Self::Store(WriteMode::Volatile, at, given[0]),
            _ => {
                let operands: [Slot; 2] = [given[0], given[mode.operands() - 1]];
                Self::Update { mode, location: at, operands, result }
            }
        }
    }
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
    /// Pads a small frame, so that it is copied as an array.
    pub(super) fn padded(mut self) -> Self {
        self.frame.resize(self.frame.len().max(SMALL_FRAME), 0);
        self
    }

    /// Runs the thread once on `memory`, and writes its reported registers to `out`.
    #[inline]
    pub(super) fn execute(&self, memory: &[Cell], out: &mut [i64]) {
        match <[i32; SMALL_FRAME]>::try_from(&*self.frame) {
            Ok(mut frame) => self.interpret(&mut frame, memory, out),
            Err(_) => self.interpret(&mut self.frame.clone(), memory, out),
        }
    }

    // A call's own stores would crowd the test's out of the store buffer, and so hide reorderings.
    #[inline(always)]
    fn interpret(&self, frame: &mut [i32], memory: &[Cell], out: &mut [i64]) {
        let mut next: usize = 0;
        while let Some(instruction) = self.instructions.get(next) {
            next += 1;
            match *instruction {
                Instruction::Load(mode, location, result) => {
                    frame[result.0] = memory[location.0].value.load_with(mode);
                }
                Instruction::Store(mode, location, value) => {
                    memory[location.0].value.store_with(frame[value.0], mode);
                }
                Instruction::Update { mode, location, operands, result } => {
                    let operands: [i32; 2] = operands.map(|slot| frame[slot.0]);
                    frame[result.0] = memory[location.0].update(mode, operands);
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
