//! Many pinned threads doing everything at once: briefly in the stress test, and at length in the soak.

#[path = "../../loom-tests/src/lock.rs"]
mod lock;
mod round;
mod soak;
#[path = "../behaviour/support.rs"]
mod support;
mod worker;

use std::sync::Arc;

#[test]
fn thirty_two_threads_revoke_inflate_and_deflate_and_lose_no_update() {
    let _alone = support::alone();
    let (table, before) = (Arc::default(), jmm::stats());
    for seed in 0..3 {
        round::run(seed, &table);
    }
    let after = jmm::stats();
    println!("{after:?}");
    assert_eq!(after.revocations > before.revocations, support::has_bias());
    assert_eq!(after.heavy_fences > before.heavy_fences, support::has_bias());
    assert!(after.inflations > before.inflations && after.deflations > before.deflations);
    assert_eq!(after.live_monitors, 0);
}
