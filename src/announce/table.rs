//! The table of blocks. A thread claims one at its first announcement, and releases it as it ends.
//!
//! The lowest free block is taken first, and a search covers only the groups that are in use. So its
//! cost follows the threads that are alive.

use super::group::{self, GROUPS, WIDTH};
use super::{Audience, Block, Slot, repeat};
use crate::sys::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sys::{self, AtomicU64, Snooze, SoleWriter, Untracked};
use crate::sys::{global, local_cell, thread_end_hook, tuning};

/// The bits of [`Table::last_group`] that number a group.
const NUMBER: u64 = 0xFFFF;

struct Table {
    /// By group: a bit for each block that has an owner.
    claimed: [AtomicU64; GROUPS],
    /// In its low bits, the last group that may have an owner. Above that, a count of the claims
    /// beyond the first group, which makes an attempt to lower it fail if one has come in between.
    last_group: AtomicU64,
}

global! {
    static TABLE: Table = Table {
        claimed: repeat![AtomicU64::new(0); GROUPS],
        last_group: AtomicU64::new(0),
    };
}

local_cell! {
    static MINE: Option<&'static Block> = None;
}

local_cell! {
    /// Whether it is too late for the thread to be told of its end.
    static HAS_ENDED: bool = false;
}

local_cell! {
    static THREAD_ID: u64 = 0;
}

thread_end_hook!(fn await_end(&'static Block) => end);

sys::const_fn! {
    /// Under a model checker, builds the table before the model spawns its threads.
    pub(crate) fn prepare() {
        TABLE.prepare();
        group::prepare();
    }
}

/// The calling thread's block, if it has one.
#[inline(always)]
pub(crate) fn mine() -> Option<&'static Block> {
    MINE.get()
}

/// The id of the calling OS thread's first handle, or zero while it has had none.
#[inline(always)]
pub(crate) fn thread_id() -> u64 {
    THREAD_ID.get()
}

/// For a thread that may just have been given its first handle.
pub(crate) fn set_thread_id(id: u64) {
    if thread_id() == 0 {
        THREAD_ID.set(id);
        if let Some(block) = mine() {
            owner_of(block).set(id);
        }
    }
}

fn owner_of(block: &Block) -> &'static Untracked {
    group::owner(block.index.get() as usize)
}

/// For a dump: the [`thread_id`] of each thread that has one, and has announced `name`.
pub(crate) fn threads_reading(name: u64) -> Vec<u64> {
    let reading = blocks().filter(|block| block.is_reading(name));
    reading.map(|block| owner_of(block).get()).filter(|&id| id != 0).collect()
}

/// As [`mine`], but takes one if need be. `None` if the thread has ended, or too many are alive.
#[inline]
pub(crate) fn claim() -> Option<&'static Block> {
    mine().or_else(claim_for_life)
}

#[cold]
fn claim_for_life() -> Option<&'static Block> {
    if HAS_ENDED.get() {
        return None;
    }
    // The last group is only ever lent. `MINE` is set first, since the hook may call an allocator that reads.
    let block = take(((GROUPS - 1) * WIDTH).min(tuning().kept_blocks as usize))?;
    MINE.set(Some(block));
    match await_end(|| block) {
        None => end(block),
        // Where thread-locals are the system's keys, `MINE` may start afresh as the thread ends.
        Some(first) if !std::ptr::eq(first, block) => {
            MINE.set(Some(first));
            release(block);
        }
        Some(_) => {}
    }
    mine()
}

/// For a thread that can [`claim`] none: lends it a block while `body` runs, which must leave the
/// slots free and must not block.
pub(crate) fn with_lent_block<R>(body: impl FnOnce(&'static Block) -> R) -> R {
    let mut snooze = Snooze::new();
    loop {
        if let Some(block) = take(GROUPS * WIDTH) {
            let result = body(block);
            release(block);
            return result;
        }
        snooze.snooze();
    }
}

/// Claims the first free block, unless that is at `limit` or beyond.
fn take(limit: usize) -> Option<&'static Block> {
    let mut number = 0;
    let (index, block) = loop {
        let claimed = TABLE.claimed.get(number)?;
        // Relaxed: only a guess.
        let place = claimed.load(Relaxed).trailing_ones() as usize;
        let index = number * WIDTH + place;
        if index >= limit {
            return None;
        }
        if place == WIDTH {
            number += 1;
            continue;
        }
        // Before the claim, so that no writer has to make the block's group.
        let block = group::block(index);
        // SeqCst: a writer that misses this claim has changed its word before the reader looks.
        if claimed.fetch_or(1 << place, SeqCst) & 1 << place == 0 {
            break (index, block);
        }
    };
    if number > 0 {
        include_group(number as u64);
    }
    block.index.set(index as u64);
    owner_of(block).set(thread_id());
    block.audience.set(Audience::in_word(Audience::marks_of(index % WIDTH)).light().bits());
    block.fenced_reads.set(0);
    for slot in &block.slots {
        slot.reset();
    }
    Some(block)
}

fn include_group(group: u64) {
    let raised = |last: u64| (last & !NUMBER).wrapping_add(NUMBER + 1) | (last & NUMBER).max(group);
    // Relaxed: only a guess. SeqCst: as for the claim.
    let mut last = TABLE.last_group.load(Relaxed);
    while let Err(found) = TABLE.last_group.compare_exchange(last, raised(last), SeqCst, Relaxed) {
        last = found;
    }
}

fn release(block: &Block) {
    let index = block.index.get() as usize;
    let others: u64 = !(1 << (index % WIDTH));
    // Release: pairs with the block's next owner, and with a writer that skips it.
    if TABLE.claimed[index / WIDTH].fetch_and(others, Release) & others != 0 || index < WIDTH {
        return;
    }
    loop {
        // Acquire: pairs with `include_group`, so that its claim shows below.
        let last = TABLE.last_group.load(Acquire);
        // Acquire and Release: pass the releases of a group's blocks on to a writer that skips it.
        if last & NUMBER == 0 || TABLE.claimed[(last & NUMBER) as usize].load(Acquire) != 0 {
            return;
        }
        _ = TABLE.last_group.compare_exchange(last, last - 1, Release, Relaxed);
    }
}

fn end(block: &'static Block) {
    if !sys::abandoned() {
        MINE.set(Some(block));
        HAS_ENDED.set(true);
        for slot in &block.slots {
            slot.set_ended(true);
        }
        release_if_idle();
    }
}

/// For a thread that has ended. A forgotten guard keeps its block for good.
#[cold]
pub(super) fn release_if_idle() {
    let Some(block) = mine().filter(|block| block.slots.iter().all(Slot::is_free)) else { return };
    if block.in_section.last_stored() == 0 {
        MINE.set(None);
        release(block);
    } else {
        // So does a section, or the block could go in the middle of a later read.
        for slot in &block.slots {
            slot.set_ended(false);
        }
    }
}

/// Every block that has an owner.
pub(super) fn blocks() -> impl Iterator<Item = &'static Block> {
    blocks_at(u64::MAX)
}

/// No block beyond that many groups has an owner.
#[inline]
pub(super) fn groups_in_use() -> usize {
    (TABLE.last_group.load(SeqCst) & NUMBER) as usize + 1
}

/// Those that have one of `places` in their group.
#[inline]
pub(super) fn blocks_at(places: u64) -> impl Iterator<Item = &'static Block> {
    let groups = if places == 0 { 0 } else { groups_in_use() };
    let mut next_group = 0;
    let mut left: u64 = 0;
    std::iter::from_fn(move || {
        while left == 0 {
            left = TABLE.claimed[..groups].get(next_group)?.load(SeqCst) & places;
            next_group += 1;
        }
        let place = left.trailing_zeros() as usize;
        left &= left - 1;
        Some(group::block((next_group - 1) * WIDTH + place))
    })
}

/// In the child of a fork: ends what the vanished threads had announced, and frees their blocks.
pub(super) fn forget_other_threads() {
    for (number, claimed) in TABLE.claimed.iter().enumerate() {
        // Relaxed: the child has one thread.
        let claimed = claimed.load(Relaxed);
        for place in (0..WIDTH).filter(|place| claimed >> place & 1 != 0) {
            forget_unless_mine(number * WIDTH + place);
        }
    }
}

fn forget_unless_mine(index: usize) {
    let block = group::block(index);
    if !block.is_mine() {
        for slot in &block.slots {
            slot.forget();
        }
        // Relaxed: the child has one thread.
        block.in_section.store(0, Relaxed);
        // Its owner may have vanished in the middle of its claim.
        block.index.set(index as u64);
        release(block);
    }
}

#[cfg(all(test, not(model)))]
mod tests {
    use super::*;

    /// The other tests' threads fit in the first group, unless they began during the burst.
    #[test]
    fn threads_that_have_ended_leave_no_block_to_look_at() {
        const BURST: usize = 3 * WIDTH;
        let all_have_claimed = std::sync::Barrier::new(BURST);
        std::thread::scope(|scope| {
            let member = || {
                claim();
                let count = blocks().count();
                all_have_claimed.wait();
                count
            };
            let members = [(); BURST].map(|()| scope.spawn(member));
            let counts = members.map(|member| member.join().unwrap());
            assert!(counts.into_iter().max() >= Some(BURST));
        });
        let has_shrunk = |_| {
            sys::nap();
            TABLE.last_group.load(SeqCst) & NUMBER == 0
        };
        assert!((0..1_000_000).any(has_shrunk));
    }
}
