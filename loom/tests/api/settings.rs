use std::time::Duration;

use loom::model::Timeouts;
use loom::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::{both, outcomes, outcomes_with, unbounded};

/// The order of two threads' two steps each.
pub fn interleaving() -> usize {
    let digits = AtomicUsize::new(0);
    let side = |digit| {
        let places = [digits.fetch_add(1, SeqCst), digits.fetch_add(1, SeqCst)];
        places.map(|place| digit * 10_usize.pow(3 - place as u32)).iter().sum::<usize>()
    };
    let (theirs, mine) = both(|| side(2), || side(1));
    theirs + mine
}

#[test]
fn a_bound_shows_each_order_that_is_within_it() {
    let within = |bound| {
        let mut builder = unbounded();
        builder.preemption_bound = Some(bound);
        outcomes_with(&builder, interleaving)
    };
    assert_eq!(within(0), [1122]);
    assert_eq!(within(1), [1122, 1221, 2211]);
    assert_eq!(within(2), [1122, 1212, 1221, 2112, 2211]);
    assert_eq!(outcomes(interleaving), [1122, 1212, 1221, 2112, 2121, 2211]);
}

#[test]
fn limits_cut_the_search_short() {
    let mut builder = unbounded();
    builder.cores = 1;
    builder.max_permutations = Some(3);
    assert_eq!(outcomes_with(&builder, || loom::choose(100)).len(), 3);
    builder.max_permutations = None;
    builder.max_duration = Some(Duration::ZERO);
    assert!(outcomes_with(&builder, || loom::choose(1000)).len() < 1000);
}

#[test]
fn only_what_is_explored_varies() {
    let mut builder = unbounded();
    builder.expect_explicit_explore = true;
    let seen = outcomes_with(&builder, || {
        let before = loom::choose(2);
        loom::explore();
        let during = loom::choose(2);
        loom::skip_branch();
        loom::explore();
        [before, during, loom::choose(2)]
    });
    assert_eq!(seen, [[0, 0, 0], [0, 1, 0]]);
}

#[test]
fn timeouts_can_be_held_back() {
    let mut builder = unbounded();
    for timeouts in [Timeouts::WhenIdle, Timeouts::Never] {
        builder.timeouts = timeouts;
        assert_eq!(outcomes_with(&builder, crate::locks::timed_wait), [(true, false)]);
    }
}
