//! A thread's compiled code, and its interpreter.
//!
//! Each thread has a private frame of integers: its registers, constants and intermediate values.
//! Instructions name slots of the frame. An *address* is an index into shared memory, and is kept
//! in a slot like any other value, so a file's address dependencies are real ones on hardware.

use std::mem::MaybeUninit;
use std::ops::Range;

use jmm::barrier;
use jmm::volatile::exact::{Exchange, Int, Ordering, Update};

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
    value: Int,
    gap: MaybeUninit<[u8; 28]>,
}

impl Cell {
    pub(super) fn new(value: i32) -> Self {
        Self { value: Int::new(value), gap: MaybeUninit::uninit() }
    }

    #[inline]
    pub(super) fn load(&self, mode: Mode) -> i32 {
        self.value.load(mode.order, mode.is_plain)
    }

    #[inline]
    fn store(&self, value: i32, mode: Mode) {
        self.value.store(value, mode.order, mode.is_plain);
    }

    /// It is not inlined, so that the interpreter's loop can keep its own values in registers.
    #[inline(never)]
    fn update(&self, update: Update, operand: i32, order: Ordering) -> i32 {
        self.value.update(update, operand, order)
    }
}

/// How a load or a store is ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mode {
    pub(super) order: Ordering,
    is_plain: bool,
}

impl Mode {
    /// It runs as a relaxed access, since one that is not atomic must not race in Rust.
    pub(super) const PLAIN: Self = Self { order: Ordering::Relaxed, is_plain: true };

    pub(super) const fn atomic(order: Ordering) -> Self {
        Self { order, is_plain: false }
    }
}

/// Each `result` is a slot that no other instruction writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    Load { mode: Mode, address: Slot, result: Slot },
    Store { mode: Mode, address: Slot, value: Slot },
    Update { update: Update, order: Ordering, address: Slot, operand: Slot, result: Slot },
    CompareExchange(CompareExchange),
    Fence(Fence),
    Element(Element),
    Copy { from: Slot, to: Slot },
    Compute { operator: Operator, operands: [Slot; 2], result: Slot },
    Jump(Label),
    JumpIfZero(Slot, Label),
}

impl Instruction {
    /// Returns the instruction to go on from, if that is not the next.
    // A call's own stores would crowd the test's out of the store buffer, and so hide reorderings.
    #[inline(always)]
    pub(super) fn execute(&self, frame: &mut [i32], memory: &[Cell]) -> Option<Label> {
        match *self {
            Self::Load { mode, address, result } => {
                frame[result.0] = cell(address, frame, memory).load(mode);
            }
            Self::Store { mode, address, value } => {
                cell(address, frame, memory).store(frame[value.0], mode);
            }
            Self::Update { update, order, address, operand, result } => {
                let operand = frame[operand.0];
                frame[result.0] = cell(address, frame, memory).update(update, operand, order);
            }
            Self::CompareExchange(ref call) => call.execute(frame, memory),
            Self::Fence(fence) => fence.issue(),
            Self::Element(ref element) => element.execute(frame),
            Self::Copy { from, to } => frame[to.0] = frame[from.0],
            Self::Compute { operator, operands: [left, right], result } => {
                frame[result.0] = operator.apply(frame[left.0], frame[right.0]);
            }
            Self::Jump(target) => return Some(target),
            Self::JumpIfZero(tested, target) => return (frame[tested.0] == 0).then_some(target),
        }
        None
    }

    /// The slot of the address that it accesses, unless it accesses none.
    pub(super) fn address(&self) -> Option<Slot> {
        match *self {
            Self::Load { address, .. }
            | Self::Store { address, .. }
            | Self::Update { address, .. }
            | Self::CompareExchange(CompareExchange { address, .. }) => Some(address),
            _ => None,
        }
    }
}

#[inline(always)]
fn cell<'a>(address: Slot, frame: &[i32], memory: &'a [Cell]) -> &'a Cell {
    &memory[frame[address.0] as usize]
}

/// C's compare-exchange. Its result is 1 if it writes, and otherwise 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CompareExchange {
    pub(super) how: Exchange,
    pub(super) address: Slot,
    pub(super) expected: Expected,
    pub(super) new: Slot,
    pub(super) result: Slot,
}

/// Where a compare-exchange finds the value that it expects. If it fails, it leaves there the value
/// that it saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    InSlot(Slot),
    /// In shared memory, where both accesses are plain.
    AtAddress(Slot),
}

impl CompareExchange {
    #[inline(never)]
    fn execute(&self, frame: &mut [i32], memory: &[Cell]) {
        let expected = match self.expected {
            Expected::InSlot(slot) => frame[slot.0],
            Expected::AtAddress(address) => cell(address, frame, memory).load(Mode::PLAIN),
        };
        let target = &cell(self.address, frame, memory).value;
        let outcome = target.compare_exchange(expected, frame[self.new.0], self.how);
        frame[self.result.0] = outcome.is_ok().into();
        if let Err(seen) = outcome {
            match self.expected {
                Expected::InSlot(slot) => frame[slot.0] = seen,
                Expected::AtAddress(address) => {
                    cell(address, frame, memory).store(seen, Mode::PLAIN);
                }
            }
        }
    }
}

/// Computes the address of an element of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Element {
    pub(super) first: Location,
    pub(super) length: usize,
    pub(super) index: Slot,
    /// Is set to 1 if the index is out of bounds. The run then goes on with the first element, and
    /// is not counted.
    pub(super) strayed: Slot,
    pub(super) result: Slot,
}

impl Element {
    #[inline]
    fn execute(&self, frame: &mut [i32]) {
        let mut index = frame[self.index.0];
        if !(0..self.length as i32).contains(&index) {
            frame[self.strayed.0] = 1;
            index = 0;
        }
        frame[self.result.0] = self.first.0 as i32 + index;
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
    pub(super) fn apply(self, left: i32, right: i32) -> i32 {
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
    /// The instructions of each C expression that has several accesses, in order. Hardware runs them
    /// as they stand, which is one of the orders that C allows. The search tries the others too.
    pub(super) unordered: Vec<Range<usize>>,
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

    #[inline(always)]
    fn interpret(&self, frame: &mut [i32], memory: &[Cell], out: &mut [i64]) {
        let mut next = 0;
        while let Some(instruction) = self.instructions.get(next) {
            #[cfg(shuttle)]
            if let Ok(found) = self.unordered.binary_search_by_key(&next, |range| range.start) {
                let range = self.unordered[found].clone();
                next = range.end;
                super::unordered::execute(&self.instructions[range], frame, memory);
                continue;
            }
            next = instruction.execute(frame, memory).map_or(next + 1, |target| target.0);
        }
        for (value, slot) in out.iter_mut().zip(&self.reported) {
            *value = frame[slot.0].into();
        }
    }
}
