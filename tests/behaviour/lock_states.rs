//! How a lock moves between unlocked, thin, biased and fat.

use std::collections::HashSet;

use jmm::LockState;
use jmm::raw::{Context, Header};

use crate::every_lock::on_every_lock;
use crate::support::{held_in, held_states, inflate, left_by};

#[test]
fn last_exit_leaves_a_lock_unlocked_unless_it_is_biased() {
    on_every_lock(|lock, owner| {
        let biased = lock.state() == LockState::Biased;
        owner.exit().unwrap();
        assert_eq!(lock.state(), if biased { LockState::Biased } else { LockState::Unlocked });
    });
}

#[test]
fn another_thread_takes_a_released_lock_thin() {
    on_every_lock(|lock, owner| {
        owner.exit().unwrap();
        let other = lock.spawn(move |other| other.synchronized(|_| lock.state()));
        assert_eq!(other.join(), LockState::Thin);
        assert!(!owner.holds());
        assert_eq!(lock.state(), LockState::Unlocked);
    });
}

#[test]
fn former_owner_of_a_bias_is_kept_out_like_any_other_thread() {
    let (former, other) = (Context::new(), Context::new());
    let header = left_by(&former);
    header.enter(&other);
    assert!(!header.try_enter(&former) && header.exit(&former).is_err());
    header.exit(&other).unwrap();
    assert!(header.try_enter(&former));
}

#[test]
fn shallow_nesting_keeps_the_state_and_deep_nesting_inflates() {
    on_every_lock(|lock, owner| {
        let state = lock.state();
        (1..15).for_each(|_| owner.enter());
        assert_eq!(lock.state(), state);
        owner.enter();
        assert_eq!(lock.state(), LockState::Fat);
        assert_eq!(owner.exit_all(), 16);
        assert_eq!(lock.state(), LockState::Unlocked);
    });
}

#[test]
fn recursion_goes_past_sixteen_bits() {
    const DEPTH: u32 = 70_000;
    let (header, cx) = (Header::new(), Context::new());
    (0..DEPTH).for_each(|_| header.enter(&cx));
    inflate(&header, &cx);
    (0..DEPTH).for_each(|_| header.exit(&cx).unwrap());
    assert_eq!(header.state(), LockState::Unlocked);
}

#[test]
fn only_a_fat_lock_has_a_monitor_id_and_none_is_used_twice() {
    let cx = Context::new();
    for state in held_states() {
        assert_eq!(held_in(state, &cx).monitor_id().is_some(), state == LockState::Fat);
    }
    let ids: HashSet<_> = (0..50).map(|_| held_in(LockState::Fat, &cx).monitor_id()).collect();
    assert_eq!(ids.len(), 50);
}

#[test]
fn reclaim_leaves_a_fresh_header() {
    for state in held_states() {
        let cx = Context::new();
        let mut header = held_in(state, &cx);
        header.set_age_mut(3).unwrap();
        header.reclaim();
        assert_eq!(header.to_bits(), 0);
    }
}
