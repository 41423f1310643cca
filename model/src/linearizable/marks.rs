//! Where a call begins and ends in real time.
//!
//! Each mark is a step. All that a history keeps of time is which ends came before which beginnings, so an end conflicts
//! with each other thread's beginnings, and with nothing else. The search then runs each such order.
//!
//! Marks give no happens-before, so a weaker access may miss the write of a call that has ended. But the one order of all
//! `SeqCst` events keeps to real time: those before an end come before those after a later beginning. The memory model
//! chains all marks as they run. That says no more, as any way along the chain from one call's events to another's leaves
//! by an end and arrives by a later beginning.
//!
//! A mark can't share a step with its call's first or last access. If it did, a call that first reads another's last write
//! would always begin after that one's end. Its `SeqCst` events would then never come earlier, which a relaxed write allows.

use crate::basics::Object;
use crate::engine::{self, ConflictPoint};
use crate::execution::Here;
use crate::machine::looping;

/// For each of a scenario's threads, an object that its ends write.
pub(super) struct Marks(Vec<Object>);

impl Marks {
    pub(super) fn new(here: &Here, threads: usize) -> Self {
        Self((0..threads).map(|_| here.execution.new_object()).collect())
    }

    pub(super) fn begin(&self, here: &Here) {
        step(here);
        for &object in &self.0 {
            ConflictPoint::new(object).read(here);
        }
    }

    pub(super) fn end(&self, here: &Here, thread: usize) {
        step(here);
        ConflictPoint::new(self.0[thread]).write(here);
    }
}

fn step(here: &Here) {
    looping::step_if_due(here, || engine::step_for_search(here));
    engine::order_in_time(here);
}

/// At each edge of a call, with or without a mark. The thread does something new, so that a loop in one call is not taken
/// for more rounds of the last call's.
pub(super) fn leave_loops(here: &Here) {
    here.thread.line.set(None);
    looping::begin(here, here.execution.new_object());
}
