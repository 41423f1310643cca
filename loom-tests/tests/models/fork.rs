//! `Fork::before` shuts other threads out of the sections in which internal locks are held.

use std::sync::Arc;

use jmm::runtime::Fork;
use loom_tests::{Data, Model, beside};

/// Returns how many of the threads had been through their sections at the fork. A section
/// that is not ordered with it is a data race.
fn fork_beside(threads: usize) -> u8 {
    jmm::model::configure(|settings| settings.tuning.kept_blocks = 1);
    let in_section = jmm::model::sections();
    let data: Vec<_> = (0..threads).map(|_| Arc::new(Data::new(0_u8))).collect();
    let write = move |data: &Data<u8>| {
        in_section(&mut || {
            in_section(&mut || ());
            data.set(1);
        });
    };
    let others: Vec<_> = data.iter().map(|data| beside(data, write)).collect();
    let fork = Fork::before();
    let seen = data.iter().map(|data| data.get()).sum();
    fork.in_parent();
    others.into_iter().for_each(|other| other.join().unwrap());
    seen
}

#[test]
fn a_section_is_wholly_before_a_fork_or_after_it() {
    Model::threads(2).only_step_by_step().expect([0, 1], || fork_beside(1));
}

/// One of the threads may find no block to announce in.
#[cfg(shuttle)]
#[test]
fn so_is_one_that_shares_its_count() {
    Model::threads(3).only_step_by_step().expect([0, 1, 2], || fork_beside(2));
}
