//! Monitors that share nothing, each inflated and deflated by a thread of its own.

use std::time::Duration;

use crossbeam_utils::CachePadded;
use jmm::raw::{Context, Header};

use crate::crew;

/// An operation is one inflation and deflation by each thread. A wait that is cancelled at once
/// does that with no second thread and no system call.
pub fn inflate(threads: usize, operations: u64) -> Duration {
    let before = jmm::stats();
    let (times, _) = crew::run(threads, |_| {
        let (header, mut cx) = (CachePadded::new(Header::new()), Context::new());
        crew::time(operations, || {
            header.enter(&cx);
            header.begin_wait(&mut cx).expect("it is held").cancel(&header);
        })
    });
    let (after, all) = (jmm::stats(), threads as u64 * operations);
    assert_eq!(after.inflations - before.inflations, all);
    assert_eq!(after.deflations - before.deflations, all);
    times.into_iter().max().expect("a thread ran")
}
