//! Reads, writes and updates in each access mode.
//!
//! All of Cranelift's atomic instructions are sequentially consistent, and take only integers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::FunctionBuilder;
use jmm::volatile::{AccessError, AccessMode, ReadMode, WriteMode};

use crate::{Emitter, Error, Target, continue_in};

/// A variable in memory. It must be aligned to its size.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// `I8` to `I64`, `F32` or `F64`. A reference is an `I64`.
    pub ty: Type,
    /// An address.
    pub base: Value,
    /// How many bytes after `base` the variable is.
    pub offset: i32,
    /// The flags of each access, such as an alias region, or a trap code for a null check.
    pub flags: MemFlagsData,
}

impl Place {
    /// A variable whose accesses can't trap.
    #[must_use]
    pub fn new(ty: Type, base: Value, offset: i32) -> Self {
        Self { ty, base, offset, flags: MemFlagsData::trusted() }
    }

    fn check(self, b: &FunctionBuilder, operands: &[Value]) -> Result<(), Error> {
        if ![I8, I16, I32, I64, F32, F64].contains(&self.ty) {
            return Err(Error::Type(self.ty));
        }
        let mut types = operands.iter().map(|&operand| b.func.dfg.value_type(operand));
        types.find(|&ty| ty != self.ty).map_or(Ok(()), |ty| Err(Error::Operand(ty)))
    }

    fn address(self, b: &mut FunctionBuilder) -> Value {
        b.ins().iadd_imm_s(self.base, i64::from(self.offset))
    }

    /// Returns the old value.
    fn update(self, b: &mut FunctionBuilder, operator: AtomicRmwOp, operand: Value) -> Value {
        let (address, operand) = (self.address(b), to_bits(b, operand));
        let old = b.ins().atomic_rmw(self.ty.as_int(), self.flags, operator, address, operand);
        cast(b, self.ty, old)
    }

    /// Returns the old value, and whether it had the bits of `expected`.
    fn exchange(self, b: &mut FunctionBuilder, expected: Value, new: Value) -> (Value, Value) {
        let (address, expected, new) = (self.address(b), to_bits(b, expected), to_bits(b, new));
        let old = b.ins().atomic_cas(self.flags, address, expected, new);
        (cast(b, self.ty, old), b.ins().icmp(IntCC::Equal, old, expected))
    }

    /// Returns the old value.
    fn add_float(self, b: &mut FunctionBuilder, amount: Value) -> Value {
        let (attempt, added) = (b.create_block(), b.create_block());
        let guess = b.append_block_param(attempt, self.ty);
        let first = b.ins().load(self.ty, self.flags, self.base, self.offset);
        b.ins().jump(attempt, &[first.into()]);
        b.switch_to_block(attempt);
        let sum = b.ins().fadd(guess, amount);
        let (old, succeeded) = self.exchange(b, guess, sum);
        b.ins().brif(succeeded, added, &[], attempt, &[old.into()]);
        b.seal_block(attempt);
        continue_in(b, added);
        old
    }
}

fn cast(b: &mut FunctionBuilder, ty: Type, value: Value) -> Value {
    if b.func.dfg.value_type(value) == ty {
        return value;
    }
    b.ins().bitcast(ty, MemFlagsData::new(), value)
}

fn to_bits(b: &mut FunctionBuilder, value: Value) -> Value {
    cast(b, b.func.dfg.value_type(value).as_int(), value)
}

impl Emitter {
    /// Reads a variable. Cranelift may merge a plain read with an earlier access, and no other.
    ///
    /// # Errors
    /// If the place's type has no access modes.
    pub fn load(
        &self,
        b: &mut FunctionBuilder,
        place: Place,
        mode: ReadMode,
    ) -> Result<Value, Error> {
        place.check(b, &[])?;
        Ok(self.read(b, place, mode))
    }

    /// Writes a variable. Cranelift may delete a plain write that another follows, and no other.
    ///
    /// # Errors
    /// If the place's type has no access modes, or is not the value's.
    pub fn store(
        &self,
        b: &mut FunctionBuilder,
        place: Place,
        value: Value,
        mode: WriteMode,
    ) -> Result<(), Error> {
        place.check(b, &[value])?;
        self.write(b, place, value, mode);
        Ok(())
    }

    /// Any of `VarHandle`'s modes, as [`jmm::Volatile::access`] does it. A write has no result,
    /// and that of a compare-and-set is an `I8`, zero or one.
    ///
    /// Every update is as strong as a volatile one, and a weak one never fails spuriously.
    ///
    /// # Errors
    /// If the place's type lacks the mode, or the operands are wrong in number or type.
    pub fn access(
        &self,
        b: &mut FunctionBuilder,
        place: Place,
        mode: AccessMode,
        operands: &[Value],
    ) -> Result<Option<Value>, Error> {
        use AccessMode::*;
        place.check(b, operands)?;
        if operands.len() != mode.operands() {
            return Err(Error::Access(AccessError::WrongOperands(mode)));
        }
        let read = |b: &mut FunctionBuilder, mode| Some(self.read(b, place, mode));
        let write = |b: &mut FunctionBuilder, mode| {
            self.write(b, place, operands[0], mode);
            None
        };
        let update =
            |b: &mut FunctionBuilder, operator| Some(place.update(b, operator, operands[0]));
        Ok(match mode {
            Get => read(b, ReadMode::Plain),
            GetOpaque => read(b, ReadMode::Opaque),
            GetAcquire => read(b, ReadMode::Acquire),
            GetVolatile => read(b, ReadMode::Volatile),
            Set => write(b, WriteMode::Plain),
            SetOpaque => write(b, WriteMode::Opaque),
            SetRelease => write(b, WriteMode::Release),
            SetVolatile => write(b, WriteMode::Volatile),
            CompareAndExchange | CompareAndExchangeAcquire | CompareAndExchangeRelease => {
                Some(place.exchange(b, operands[0], operands[1]).0)
            }
            CompareAndSet
            | WeakCompareAndSet
            | WeakCompareAndSetPlain
            | WeakCompareAndSetAcquire
            | WeakCompareAndSetRelease => Some(place.exchange(b, operands[0], operands[1]).1),
            GetAndSet | GetAndSetAcquire | GetAndSetRelease => update(b, AtomicRmwOp::Xchg),
            GetAndAdd | GetAndAddAcquire | GetAndAddRelease if place.ty.is_float() => {
                Some(place.add_float(b, operands[0]))
            }
            GetAndAdd | GetAndAddAcquire | GetAndAddRelease => update(b, AtomicRmwOp::Add),
            _ if place.ty.is_float() => return Err(Error::Access(AccessError::Unsupported(mode))),
            GetAndBitwiseOr | GetAndBitwiseOrAcquire | GetAndBitwiseOrRelease => {
                update(b, AtomicRmwOp::Or)
            }
            GetAndBitwiseAnd | GetAndBitwiseAndAcquire | GetAndBitwiseAndRelease => {
                update(b, AtomicRmwOp::And)
            }
            GetAndBitwiseXor | GetAndBitwiseXorAcquire | GetAndBitwiseXorRelease => {
                update(b, AtomicRmwOp::Xor)
            }
        })
    }

    pub(crate) fn read(&self, b: &mut FunctionBuilder, place: Place, mode: ReadMode) -> Value {
        if let ReadMode::Acquire | ReadMode::Volatile = mode {
            let address = place.address(b);
            let bits = b.ins().atomic_load(place.ty.as_int(), place.flags, address);
            return cast(b, place.ty, bits);
        }
        if mode == ReadMode::Opaque {
            // Otherwise an earlier access could stand in for this one, and a loop would spin on it.
            b.ins().sequence_point();
        }
        b.ins().load(place.ty, place.flags, place.base, place.offset)
    }

    pub(crate) fn write(&self, b: &mut FunctionBuilder, at: Place, value: Value, mode: WriteMode) {
        match (self.target, mode) {
            (_, WriteMode::Plain) => {
                b.ins().store(at.flags, value, at.base, at.offset);
            }
            // Every store is a release on x86-64, where `atomic_store` would add an `mfence`.
            (_, WriteMode::Opaque) | (Target::X86_64, WriteMode::Release) => {
                b.ins().sequence_point();
                b.ins().store(at.flags, value, at.base, at.offset);
                b.ins().sequence_point();
            }
            // A swap, as in jmm. `stlr` would do on Arm hardware, but qemu lets an `ldar` pass it.
            (_, WriteMode::Volatile) => {
                at.update(b, AtomicRmwOp::Xchg, value);
            }
            (Target::Aarch64, WriteMode::Release) => {
                let (address, bits) = (at.address(b), to_bits(b, value));
                // Cranelift deletes even an atomic store, if it knows that the value is there already.
                b.ins().sequence_point();
                b.ins().atomic_store(at.flags, bits, address);
            }
        }
    }
}
