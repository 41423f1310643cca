//! Why an access was refused.

use core::fmt;

use super::AccessMode;

/// Why a view could not be made, or an access was refused. Nothing was read or written.
///
/// ```
/// use jmm::Volatile;
/// use jmm::volatile::{AccessError, AccessMode};
///
/// let refused = Volatile::new(true).access(AccessMode::GetAndAdd, &[true]);
/// assert_eq!(refused, Err(AccessError::Unsupported(AccessMode::GetAndAdd)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AccessError {
    /// The address is null. Java's `NullPointerException`.
    Null,
    /// The address is not a multiple of the value's size. Java's `IllegalStateException`.
    Misaligned {
        /// The address.
        address: usize,
        /// The size of the value, in bytes.
        size: usize,
    },
    /// The array has no such element. Java's `ArrayIndexOutOfBoundsException`.
    OutOfBounds {
        /// The index that was asked for.
        index: usize,
        /// The array's length.
        length: usize,
    },
    /// The variable's type lacks this mode. Java's `UnsupportedOperationException`.
    Unsupported(AccessMode),
    /// The mode takes another number of [operands](AccessMode::operands). Java's
    /// `WrongMethodTypeException`.
    WrongOperands(AccessMode),
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("the address is null"),
            Self::Misaligned { address, size } => {
                write!(f, "address {address:#x} is not aligned to {size} bytes")
            }
            Self::OutOfBounds { index, length } => {
                write!(f, "index {index} is outside an array of length {length}")
            }
            Self::Unsupported(mode) => {
                write!(f, "a variable of this type has no {}", mode.method_name())
            }
            Self::WrongOperands(mode) => {
                write!(f, "{} takes {} operand(s)", mode.method_name(), mode.operands())
            }
        }
    }
}

impl core::error::Error for AccessError {}
