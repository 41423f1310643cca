//! Named shapes that mix volatile with weaker modes.
//!
//! Each has one telling outcome. Its verdict is written here, and both the checker and the
//! oracle of Rust's model must agree with it.

use jmm::volatile::{ReadMode as R, UpdateMode, WriteMode as W};

use super::program::Op::{self, Add, Exchange, Load, Store, Swap};
use super::program::{Fence, Outcome, Program};
use super::rc11::{self, Scope};

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;
const FULL: Op = Op::Fence(Fence::Full);

#[derive(Debug, PartialEq)]
enum Verdict {
    Forbidden,
    Allowed,
    /// Allowed, and not found.
    Missed,
}
use Verdict::{Allowed, Forbidden, Missed};

/// For writes that take effect in an order in which no threads could run them.
const BEYOND_LOOM: Verdict = if cfg!(loom) { Missed } else { Allowed };

fn verdict(threads: &[&[Op]], telling: impl Fn(&Outcome) -> bool) -> Verdict {
    let program = Program(threads.iter().map(|ops| ops.to_vec()).collect());
    let allowed = rc11::allowed(&program, Scope::All).iter().any(&telling);
    match (allowed, program.checked().iter().any(&telling)) {
        (true, true) => Allowed,
        (true, false) => Missed,
        (false, false) => Forbidden,
        (false, true) => panic!("the checker found what Rust forbids in {program:?}"),
    }
}

/// Each thread's last read misses the other's write.
fn store_buffering(first: &[Op], second: &[Op]) -> Verdict {
    verdict(&[first, second], |seen| seen.reads.iter().all(|reads| reads.last() == Some(&0)))
}

/// The reader sees the flag `Y` and misses the message `X`.
fn message_passing(message: (W, R), flag: (W, R)) -> Verdict {
    let writer = [Store(X, 1, message.0), Store(Y, 1, flag.0)];
    verdict(&[&writer, &[Load(Y, flag.1), Load(X, message.1)]], |seen| seen.reads[1] == [1, 0])
}

/// Two readers disagree on the order of two writes.
fn independent_reads(write: W, read: R) -> Verdict {
    let (forwards, backwards) = ([Load(X, read), Load(Y, read)], [Load(Y, read), Load(X, read)]);
    let threads: [&[Op]; 4] = [&forwards, &backwards, &[Store(X, 1, write)], &[Store(Y, 1, write)]];
    verdict(&threads, |seen| seen.reads[..2] == [[1, 0], [1, 0]])
}

/// The reader misses the message, though it sees `overwrite`, which came after the released flag.
fn overwritten_flag(overwrite: Op) -> Verdict {
    let writer = [Store(X, 1, W::Opaque), Store(Y, 1, W::Release)];
    let reader = [Load(Y, R::Acquire), Load(X, R::Opaque)];
    verdict(&[&writer, &[overwrite], &reader], |seen| {
        seen.reads[2] == [3, 0] && seen.memory[Y] == 3
    })
}

const OPAQUE: (W, R) = (W::Opaque, R::Opaque);
const VOLATILE_SIDE: [Op; 2] = [Store(X, 1, W::Volatile), Load(Y, R::Volatile)];

#[test]
fn store_buffering_shows_if_any_one_access_is_weaker_than_volatile() {
    let beside =
        |write, read| store_buffering(&VOLATILE_SIDE, &[Store(Y, 1, write), Load(X, read)]);
    assert_eq!(beside(W::Volatile, R::Volatile), Forbidden);
    assert_eq!(beside(W::Release, R::Volatile), Allowed);
    assert_eq!(beside(W::Volatile, R::Acquire), Allowed);
}

#[test]
fn store_buffering_between_volatiles_and_a_fence_needs_a_full_one() {
    let beside = |fence| {
        store_buffering(&VOLATILE_SIDE, &[Store(Y, 1, W::Opaque), fence, Load(X, R::Opaque)])
    };
    assert_eq!(beside(FULL), Forbidden);
    assert_eq!(beside(Op::Fence(Fence::Release)), Allowed);
    assert_eq!(beside(Op::Fence(Fence::Acquire)), Allowed);
}

#[test]
fn store_buffering_through_an_update_needs_a_volatile_one() {
    let beside = |mode| store_buffering(&VOLATILE_SIDE, &[Add(Y, 1, mode), Load(X, R::Volatile)]);
    assert_eq!(beside(UpdateMode::Volatile), Forbidden);
    assert_eq!(beside(UpdateMode::Release), Allowed);
    assert_eq!(beside(UpdateMode::Acquire), Allowed);
}

#[test]
fn a_volatile_write_elsewhere_is_no_fence() {
    let fenced = [Store(X, 1, W::Opaque), FULL, Load(Y, R::Opaque)];
    let unfenced = [Store(Y, 1, W::Opaque), Store(Z, 1, W::Volatile), Load(X, R::Opaque)];
    assert_eq!(store_buffering(&fenced, &unfenced), Allowed);
}

#[test]
fn a_volatile_flag_pairs_with_release_and_acquire_but_not_with_opaque() {
    assert_eq!(message_passing(OPAQUE, (W::Volatile, R::Acquire)), Forbidden);
    assert_eq!(message_passing(OPAQUE, (W::Release, R::Volatile)), Forbidden);
    assert_eq!(message_passing(OPAQUE, (W::Volatile, R::Opaque)), Allowed);
    assert_eq!(message_passing(OPAQUE, (W::Opaque, R::Volatile)), Allowed);
}

#[test]
fn a_volatile_message_does_not_mend_an_opaque_flag() {
    assert_eq!(message_passing((W::Volatile, R::Acquire), OPAQUE), Allowed);
    assert_eq!(message_passing((W::Release, R::Volatile), OPAQUE), Allowed);
    assert_eq!(message_passing((W::Volatile, R::Volatile), OPAQUE), Allowed);
}

#[test]
fn independent_reads_disagree_unless_both_sides_are_volatile() {
    assert_eq!(independent_reads(W::Volatile, R::Acquire), Allowed);
    assert_eq!(independent_reads(W::Release, R::Volatile), Allowed);
}

#[test]
fn a_volatile_write_or_an_update_carries_an_earlier_release_and_a_weaker_write_drops_it() {
    assert_eq!(overwritten_flag(Store(Y, 3, W::Volatile)), Forbidden);
    assert_eq!(overwritten_flag(Add(Y, 2, UpdateMode::Acquire)), Forbidden);
    assert_eq!(overwritten_flag(Store(Y, 3, W::Release)), Allowed);
}

/// A lock that is released by `lazySet`.
#[test]
fn a_compare_and_set_that_fails_can_read_an_older_write() {
    let unlock = [Store(X, 1, W::Release), Load(Y, R::Volatile)];
    let lock = [Store(Y, 1, W::Volatile), Exchange(X, 1, 0, UpdateMode::Volatile)];
    assert_eq!(store_buffering(&unlock, &lock), Allowed);
}

#[test]
fn a_volatile_read_can_miss_a_volatile_write_that_ran_before_a_weaker_one() {
    let first = [Store(X, 1, W::Release), Load(Y, R::Volatile)];
    let second = [Store(Y, 1, W::Volatile), Store(X, 2, W::Release)];
    assert_eq!(
        verdict(&[&first, &second], |seen| seen.reads[0] == [0] && seen.memory[X] == 1),
        Allowed
    );
}

#[test]
fn an_acquire_fence_acquires_nothing_from_a_write_that_was_only_overwritten() {
    let first = [Store(X, 1, W::Release), Op::Fence(Fence::Acquire), Load(Y, R::Opaque)];
    let second = [Store(Y, 1, W::Opaque), Swap(X, 1, UpdateMode::Release)];
    assert_eq!(store_buffering(&first, &second), Allowed);
}

#[test]
fn only_the_search_shows_writes_that_pass_each_other() {
    let side = |mine, other| [Store(mine, 1, W::Opaque), Store(other, 2, W::Opaque)];
    assert_eq!(verdict(&[&side(X, Y), &side(Y, X)], |seen| seen.memory == [1, 1, 0]), BEYOND_LOOM);
}

#[test]
fn only_the_search_shows_a_write_that_passes_a_read_of_a_later_one() {
    let first = [Store(X, 2, W::Opaque), Store(Y, 1, W::Opaque)];
    let second = [Load(Y, R::Opaque), Store(X, 1, W::Opaque)];
    let telling = |seen: &Outcome| seen.reads[1] == [1] && seen.memory[X] == 2;
    assert_eq!(verdict(&[&first, &second], telling), BEYOND_LOOM);
}

#[test]
fn only_the_search_shows_an_acquire_that_gets_ahead_of_the_order_of_volatiles() {
    let reader = [Load(X, R::Acquire), Load(Y, R::Volatile)];
    let other = [Store(Y, 1, W::Volatile), Load(X, R::Volatile)];
    let telling = |seen: &Outcome| seen.reads[1] == [1, 0] && seen.reads[2] == [0];
    assert_eq!(verdict(&[&[Store(X, 1, W::Volatile)], &reader, &other], telling), BEYOND_LOOM);
}

#[test]
fn only_the_search_shows_a_very_old_value() {
    let writes = (1..=8).map(|value| Store(X, value, W::Opaque));
    let writer = writes.chain([Store(Y, 1, W::Opaque)]).collect();
    let found = Program(vec![writer, vec![Load(Y, R::Opaque), Load(X, R::Opaque)]]).checked();
    assert_eq!(found.iter().any(|seen| seen.reads[1] == [1, 0]), cfg!(shuttle));
}
