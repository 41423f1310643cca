//! Volatile variables, with all of `VarHandle`'s access modes.
//!
//! | The variable | Type |
//! |---|---|
//! | a primitive, or a small `Copy` type | [`Volatile`] |
//! | a raw pointer | [`VolatilePtr`] |
//! | a counted reference, or null | `VolatileArc` |
//! | a field or array element in a runtime's own heap | [`View`], [`PtrView`] |
//!
//! A method with no suffix is volatile: all such accesses fall in one order that every thread
//! agrees on, and a write happens-before each later read of that variable. Its twin that ends in
//! `_with` takes a mode, and the mode's type admits only what Java has. A constant mode costs
//! nothing. An interpreter passes an [`AccessMode`] to `access`.
//!
//! | Java | Here | Modes |
//! |---|---|---|
//! | `get…` | `load` | [`ReadMode`] |
//! | `set…` | `store` | [`WriteMode`] |
//! | `compareAndSet`, `compareAndExchange…` | `compare_exchange` | [`UpdateMode`] |
//! | `weakCompareAndSet…` | `compare_exchange_weak` | [`WeakMode`] |
//! | `getAndSet…` | `swap` | [`UpdateMode`] |
//! | `getAndAdd…` | `fetch_add` | [`UpdateMode`] |
//! | `getAndBitwiseOr…`, `And…`, `Xor…` | `fetch_or`, `fetch_and`, `fetch_xor` | [`UpdateMode`] |
//! | `AtomicLong.getAndUpdate` and its like | `fetch_update`, `fetch_sub`, `fetch_min`, `fetch_max` | volatile only |

mod access_mode;
mod cell;
mod error;
#[doc(hidden)]
pub mod exact;
mod methods;
mod mode;
#[cfg(feature = "std")]
mod packed_arc;
mod primitive;
#[cfg(feature = "std")]
mod reference;
#[cfg(model)]
mod stand_in;
mod view;

pub use access_mode::{AccessMode, Returned};
pub use cell::{Volatile, VolatilePtr};
pub use error::AccessError;
pub use mode::{ReadMode, UpdateMode, WeakMode, WriteMode};
pub use primitive::{Bitwise, Numeric, Primitive};
#[cfg(feature = "std")]
pub use reference::{ArcGuard, VolatileArc};
pub use view::{PtrView, View};
