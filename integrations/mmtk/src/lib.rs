//! Runs [MMTk](mmtk)'s collectors on [`jmm`]'s safepoints and object headers.
//!
//! | MMTk asks a runtime for | Use |
//! |---|---|
//! | `Collection`: stop, resume, block, spawn | the methods of the same names on [`Binding`] |
//! | `ActivePlan` | [`Mutators`] |
//! | `ObjectModel`'s metadata | the constants in [`layout`] |
//! | `Scanning`: a thread's roots | [`Binding::data_of`] |
//! | `Scanning`: weak references | [`Binding::release_dead_locks`] and [`Binding::forward_tracked_locks`] |
//!
//! Each language thread is a [`Thread`]. The manual's page is `docs/mmtk.md`, and `jmm-demo` is a
//! whole binding.

mod binding;
pub mod layout;
mod thread;
mod tracking;

pub use binding::{Binding, Mutators};
pub use thread::{Member, Thread};

/// An MMTk binding whose objects each have a [`Header`](jmm::raw::Header), at the address that its
/// `ObjectModel::ref_to_header` gives.
pub trait Runtime: mmtk::vm::VMBinding {
    /// What each thread carries, such as its roots. It starts with none, since a thread that has
    /// yet to run is not scanned.
    type ThreadData: Default + Send + 'static;

    /// The process's one binding. MMTk's callbacks have no other way to reach it.
    fn binding() -> &'static Binding<Self>;
}
