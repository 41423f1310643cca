//! The identity hash, the age and the collector bits, which share the word with the lock.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jmm::LockState;
use jmm::raw::{Context, Forward, Header, layout};

use crate::support::{bias, has_bias, held_in, held_states, inflate, race};

fn fields(header: &Header, cx: &Context) -> (u32, u8, u8) {
    (header.identity_hash(cx), header.age(), header.collector_bits())
}

#[test]
fn header_is_eight_bytes_and_all_zeroes_is_a_fresh_one() {
    assert_eq!((size_of::<Header>(), align_of::<Header>()), (8, 8));
    assert_eq!((Header::new().to_bits(), Header::default().to_bits()), (0, 0));
    // SAFETY: `Header` documents eight zero bytes as a fresh header.
    let (zeroed, cx): (Header, _) = (unsafe { std::mem::zeroed() }, Context::new());
    assert_eq!(
        (zeroed.state(), zeroed.age(), zeroed.collector_bits()),
        (LockState::Unlocked, 0, 0)
    );
    assert!(zeroed.try_enter(&cx));
}

#[test]
fn hashes_are_positive_java_ints_that_seldom_collide_and_use_every_bit() {
    let contexts = [(); 4].map(|()| Context::new());
    let hashes: Vec<u32> =
        (0..2000).map(|n| Header::new().identity_hash(&contexts[n % 4])).collect();
    assert!(hashes.iter().all(|hash| (1..1 << 31).contains(hash)));
    assert!(hashes.iter().collect::<HashSet<_>>().len() > 1990);
    for bit in 0..31 {
        let set = hashes.iter().filter(|&hash| hash >> bit & 1 == 1).count();
        assert!((800..1200).contains(&set), "bit {bit} is set in {set} of 2000 hashes");
    }
}

#[test]
fn fields_survive_every_change_of_lock_state_and_a_move() {
    for (age, bits) in [(15, 3), (0, 0), (10, 1)] {
        let (header, owner, other) = (Header::new(), Context::new(), Context::new());
        header.set_age(age, &owner).unwrap();
        header.update_collector_bits(&owner, |_| bits).unwrap();
        let expected = (header.identity_hash(&owner), age, bits);
        let check = |header: &Header, state| {
            assert_eq!((header.state(), fields(header, &other)), (state, expected));
        };
        if has_bias() {
            bias(&header, &owner);
            check(&header, LockState::Biased);
        }
        header.enter(&other);
        check(&header, LockState::Thin);
        inflate(&header, &other);
        let moved = Box::new(header);
        check(&moved, LockState::Fat);
        moved.exit(&other).unwrap();
        check(&moved, LockState::Unlocked);
    }
}

#[test]
fn fields_survive_a_first_lock_by_a_thread_that_has_other_locks() {
    for state in held_states() {
        let (cx, last_holder) = (Context::new(), Context::new());
        let (_other, header) = (held_in(state, &cx), held_in(LockState::Thin, &last_holder));
        header.set_age(15, &last_holder).unwrap();
        let before = fields(&header, &last_holder);
        header.exit(&last_holder).unwrap();
        assert!(header.try_enter(&cx) && header.is_held_by(&cx));
        assert_eq!(fields(&header, &cx), before);
    }
}

#[test]
fn any_thread_can_set_the_fields_without_changing_the_lock() {
    for state in held_states() {
        let (owner, other) = (Context::new(), Context::new());
        for setter in [&owner, &other] {
            let header = held_in(state, &owner);
            let hash = header.identity_hash(setter);
            header.set_age(9, setter).unwrap();
            assert_eq!(header.update_collector_bits(setter, |bits| bits | 2), Ok(0));
            assert_eq!(header.update_collector_bits(setter, |bits| bits | 1), Ok(2));
            assert_eq!(header.state(), state);
            header.exit(&owner).unwrap();
            assert!(!header.is_held_by(&owner));
            assert_eq!(fields(&header, &owner), (hash, 9, 3));
        }
    }
}

#[test]
fn stopped_world_setters_change_only_their_field() {
    for state in held_states() {
        let cx = Context::new();
        let mut header = held_in(state, &cx);
        let hash = header.identity_hash(&cx);
        for (age, bits) in (0..=15).rev().zip([3, 0, 2, 1].into_iter().cycle()) {
            header.set_age_mut(age).unwrap();
            header.set_collector_bits_mut(bits).unwrap();
            assert_eq!((header.state(), fields(&header, &cx)), (state, (hash, age, bits)));
        }
        header.exit(&cx).unwrap();
    }
}

#[test]
fn value_that_does_not_fit_is_refused_and_changes_nothing() {
    for state in held_states() {
        let cx = Context::new();
        let mut header = held_in(state, &cx);
        let before = header.to_bits();
        let errors = [
            header.set_age(16, &cx).unwrap_err(),
            header.set_age_mut(255).unwrap_err(),
            header.update_collector_bits(&cx, |_| 4).unwrap_err(),
            header.set_collector_bits_mut(4).unwrap_err(),
            // SAFETY: no other thread has the header.
            unsafe { header.forward(0x1002) }.unwrap_err(),
        ];
        assert_eq!(header.to_bits(), before);
        assert_eq!(errors[0].to_string(), "an age must be at most 15, not 16");
        assert_eq!(errors[2].to_string(), "the collector bits must be at most 3, not 4");
    }
}

#[test]
fn threads_that_race_agree_on_each_hash_and_one_sets_each_mark() {
    let headers: Vec<Header> = (0..500).map(|_| Header::new()).collect();
    let seen = race(2, |_| {
        let cx = Context::new();
        let visit = |header: &Header| {
            let found_clear = header.update_collector_bits(&cx, |bits| bits | 1) == Ok(0);
            (header.identity_hash(&cx), found_clear)
        };
        headers.iter().map(visit).collect::<Vec<_>>()
    });
    assert!(seen[0].iter().zip(&seen[1]).all(|(one, other)| one.0 == other.0 && one.1 != other.1));
}

#[test]
fn published_layout_reads_each_field_and_the_tag() {
    for state in held_states() {
        let cx = Context::new();
        let mut header = held_in(state, &cx);
        let lock = header.to_bits();
        header.set_age_mut(13).unwrap();
        header.set_collector_bits_mut(2).unwrap();
        let (hash, word) = (header.identity_hash(&cx), header.to_bits());
        let tag = match state {
            LockState::Biased => layout::TAG_BIASED,
            LockState::Fat => layout::TAG_FAT,
            LockState::Thin | LockState::Unlocked => layout::TAG_THIN,
        };
        assert_eq!(word >> layout::HASH_SHIFT & layout::HASH_MAX, hash.into());
        assert_eq!(word >> layout::AGE_SHIFT & layout::AGE_MAX, 13);
        assert_eq!(word >> layout::COLLECTOR_SHIFT & layout::COLLECTOR_MAX, 2);
        assert_eq!(word >> layout::TAG_SHIFT & layout::TAG_MAX, tag);
        assert_eq!(word & layout::LOCK_MASK, lock);
    }
}

#[test]
fn forwarding_moves_the_lock_and_the_fields_and_keeps_every_bit_of_the_address() {
    for state in held_states() {
        for address in [0, 4, usize::MAX - 3, usize::MAX / 5 * 4] {
            let cx = Context::new();
            let old = held_in(state, &cx);
            old.set_age(15, &cx).unwrap();
            let before = fields(&old, &cx);
            assert_eq!(old.forwarded(), None);
            // SAFETY: no other thread has the header.
            let claims = unsafe { (old.forward(address), old.forward(8)) };
            let (Ok(Forward::Won(new)), Ok(Forward::Lost(winner))) = claims else {
                panic!("the first claim must win and the second lose: {claims:?}")
            };
            assert_eq!((winner, old.forwarded()), (address, Some(address)));
            drop(old);
            assert_eq!((new.state(), fields(&new, &cx)), (state, before));
            new.exit(&cx).unwrap();
        }
    }
}

#[test]
fn forwarded_header_refuses_to_be_locked_or_hashed() {
    let (old, cx) = (Header::new(), Context::new());
    // SAFETY: no other thread has the header.
    assert!(matches!(unsafe { old.forward(0) }, Ok(Forward::Won(_))));
    assert!(catch_unwind(AssertUnwindSafe(|| old.try_enter(&cx))).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| old.identity_hash(&cx))).is_err());
    assert!(old.exit(&cx).is_err());
    assert_eq!(old.forwarded(), Some(0));
}
