//! What an atomic may hold, and what can be done to it in one step.

/// A read-modify-write on a value's bits, taken as an unsigned integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    /// Wraps.
    Add,
    And,
    Or,
    Xor,
}

/// Fails the build, when called in a `const` block, unless one instruction can access a `T`.
pub(super) const fn assert_lock_free<T>() {
    let size = size_of::<T>();
    assert!(
        matches!(size, 1 | 2 | 4) || (size == 8 && cfg!(target_has_atomic = "64")),
        "a volatile value must be lock-free: 1, 2, 4 or, where the target has 64-bit atomics, 8 \
         bytes. Put any other type in an `Arc`, and use `jmm::VolatileArc`"
    );
    assert!(
        align_of::<T>() >= size || align_of::<T>() >= align_of::<u64>(),
        "a volatile value must be aligned to its size to be lock-free. Give the type \
         `#[repr(align(N))]`, where N is its size, or use `jmm::VolatileArc`"
    );
}
