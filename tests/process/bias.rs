//! When locks become biased, and what taking a bias away costs.

use jmm::raw::{Context, Header};
use jmm::{LockState, stats};

use crate::support::{alone, bias, has_bias, held_in, inflate};

/// Runs `test` alone with two new threads, where there is bias.
fn with_bias(test: impl FnOnce(Context, Context)) {
    let _alone = alone();
    if has_bias() {
        test(Context::new(), Context::new());
    }
}

fn lock_once(header: &Header, cx: &Context) {
    assert!(header.try_enter(cx));
    header.exit(cx).unwrap();
}

/// The revocations and the heavy fences that `action` causes.
fn cost(action: impl FnOnce()) -> (u64, u64) {
    let before = stats();
    action();
    let after = stats();
    (after.revocations - before.revocations, after.heavy_fences - before.heavy_fences)
}

fn biased_to(cx: &Context) -> Header {
    let header = Header::new();
    bias(&header, cx);
    header
}

#[test]
fn lock_biases_if_and_only_if_there_is_a_heavy_fence() {
    let _alone = alone();
    let (header, cx) = (Header::new(), Context::new());
    jmm::barrier::prepare_heavy();
    (0..50_000).for_each(|_| lock_once(&header, &cx));
    assert_eq!(header.state() == LockState::Biased, has_bias());
    lock_once(&header, &Context::new());
    assert_eq!(stats().heavy_fences > 0, has_bias());
}

#[test]
fn thread_earns_its_first_bias_slowly_and_later_ones_quickly() {
    with_bias(|cx, _| {
        assert!((4_000..50_000).contains(&bias(&Header::new(), &cx)));
        assert!((3..16).contains(&bias(&Header::new(), &cx)));
    });
}

#[test]
fn new_thread_does_not_inherit_the_standing_of_an_ended_one() {
    with_bias(|ended, _| {
        let first = bias(&Header::new(), &ended);
        drop(ended);
        assert!(bias(&Header::new(), &Context::new()).abs_diff(first) < 1_000);
    });
}

#[test]
fn thread_that_always_holds_a_lock_still_earns_a_bias() {
    with_bias(|first, cx| {
        // Only the process's first bias must wait for a thread that holds nothing.
        biased_to(&first);
        let _outer = held_in(LockState::Thin, &cx);
        assert_eq!(biased_to(&cx).state(), LockState::Biased);
    });
}

#[test]
fn one_fence_revokes_all_of_a_threads_biases() {
    with_bias(|owner, other| {
        let headers = [(); 20].map(|()| biased_to(&owner));
        assert_eq!(cost(|| headers.iter().for_each(|header| lock_once(header, &other))), (20, 1));
    });
}

#[test]
fn owner_and_readers_never_pay_for_a_fence() {
    with_bias(|owner, other| {
        let header = held_in(LockState::Biased, &owner);
        let uses = || {
            assert_eq!(header.identity_hash(&owner), header.identity_hash(&other));
            header.set_age(0, &other).unwrap();
            assert!(!header.try_enter(&other) && header.exit(&other).is_err());
            inflate(&header, &owner);
        };
        assert_eq!(cost(uses), (0, 0));
    });
}

#[test]
fn first_hash_by_another_thread_costs_a_fence_and_keeps_the_bias() {
    with_bias(|owner, other| {
        let header = biased_to(&owner);
        assert_eq!(cost(|| assert_ne!(header.identity_hash(&other), 0)), (0, 1));
        lock_once(&header, &owner);
        assert_eq!(header.state(), LockState::Biased);
    });
}

#[test]
fn queueing_behind_a_thread_with_biases_costs_a_fence_unless_the_lock_is_shared() {
    with_bias(|owner, mut other| {
        let header = Header::new();
        for expected in [(0, 1), (0, 0)] {
            biased_to(&owner);
            header.enter(&owner);
            assert_eq!(cost(|| header.begin_enter(&mut other).unwrap().cancel(&header)), expected);
            header.exit(&owner).unwrap();
        }
    });
}

#[test]
fn handing_over_an_unbiased_lock_costs_no_fence() {
    with_bias(|producer, consumer| {
        biased_to(&producer);
        let header = Header::new();
        lock_once(&header, &producer);
        assert_eq!(cost(|| header.set_age(1, &consumer).unwrap()), (0, 0));
        assert_eq!(cost(|| lock_once(&header, &consumer)), (0, 0));
    });
}

#[test]
fn bias_of_an_ended_thread_is_revoked_without_a_fence() {
    with_bias(|owner, other| {
        let header = biased_to(&owner);
        drop(owner);
        assert_eq!(cost(|| lock_once(&header, &other)), (1, 0));
    });
}

#[test]
fn revoked_lock_biases_again_but_only_after_many_more_returns() {
    with_bias(|first, second| {
        biased_to(&second);
        let header = biased_to(&first);
        assert!((1_000..100_000).contains(&bias(&header, &second)));
    });
}

#[test]
fn thread_whose_biases_keep_being_revoked_waits_longer_each_time() {
    with_bias(|_, thief| {
        // Only a revocation soon after the bias counts, and a busy machine can delay it.
        let grew = (0..30).any(|_| {
            let owner = Context::new();
            let waits = [(); 5].map(|()| {
                let header = Header::new();
                let locks = bias(&header, &owner);
                lock_once(&header, &thief);
                locks
            });
            waits[1] > 1_000 && waits[4] > 3 * waits[1]
        });
        assert!(grew);
    });
}

#[test]
fn thread_that_keeps_taking_others_locks_biases_nothing_until_it_stops() {
    with_bias(|cx, other| {
        biased_to(&cx);
        let take_others_lock = || {
            let header = Header::new();
            lock_once(&header, &other);
            lock_once(&header, &cx);
        };
        (0..5_000).for_each(|_| take_others_lock());
        assert!((1_000..20_000).contains(&bias(&Header::new(), &cx)));
        assert!((3..16).contains(&bias(&Header::new(), &cx)));
    });
}

#[test]
fn lock_that_threads_take_in_runs_seldom_costs_a_fence() {
    with_bias(|one, other| {
        let (shared, private) = (Header::new(), [biased_to(&one), biased_to(&other)]);
        let take_turns = || {
            for cx in [&one, &other].repeat(100) {
                (0..50).for_each(|_| lock_once(&shared, cx));
            }
        };
        assert_eq!(cost(take_turns), (1, 1));
        assert_eq!(private.map(|header| header.state()), [LockState::Biased; 2]);
    });
}
