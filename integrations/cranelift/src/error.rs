//! Why the emitter refused.

use std::fmt;

use cranelift_codegen::ir::Type;
use jmm::volatile::AccessError;

/// Why the emitter refused. It emitted nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The target, which has this name in Cranelift, is neither x86-64 nor AArch64.
    Target(&'static str),
    /// A place has this type, and not one of `I8` to `I64`, `F32` and `F64`.
    Type(Type),
    /// An operand has this type, and not its place's.
    Operand(Type),
    /// The type lacks the mode, or the mode takes another number of operands.
    Access(AccessError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(name) => write!(f, "the target is {name}, and not x86-64 or AArch64"),
            Self::Type(ty) => write!(f, "a variable of type {ty} has no access modes"),
            Self::Operand(ty) => write!(f, "an operand has type {ty}, which is not its variable's"),
            Self::Access(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
