//! The harness that runs one model under either loom or shuttle. Empty without their `cfg`.

/// So that a model checks that each variable is made before it is used.
#[cfg(shuttle)]
#[global_allocator]
static ALLOCATOR: jmm::model::Allocator = jmm::model::Allocator::new();

#[cfg(shuttle)]
pub mod crowd;
#[cfg(any(loom, shuttle))]
pub mod executor;
#[cfg(any(loom, shuttle))]
mod lock;
#[cfg(any(loom, shuttle))]
mod model;
#[cfg(any(loom, shuttle))]
mod race;
#[cfg(any(loom, shuttle))]
mod tier;

#[cfg(any(loom, shuttle))]
pub use {
    jmm::model::Cell as Data,
    lock::Lock,
    model::{Model, tally, thread},
    race::{beside, race},
    tier::Tier,
};
