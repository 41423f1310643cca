//! The table of blocks. A thread claims one at its first announcement, and releases it as it ends.
//!
//! The lowest free block is taken first, and a search covers only the groups that are in use. So its
//! cost follows the threads that are alive. The table is static, and a page that no thread has
//! reached takes no memory.

use super::{Audience, Block, SLOTS, Slot};
use crate::sys::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sys::{self, AtomicU64, Snooze, SoleWriter, Untracked};
use crate::sys::{global, local_cell, thread_end_hook, tuning};

const MODEL: bool = cfg!(model);
/// Blocks in a group.
const WIDTH: usize = if MODEL { 2 } else { 64 };
/// WebAssembly's memory is taken whether it is used or not.
const GROUPS: usize = if MODEL || cfg!(target_family = "wasm") { 3 } else { 64 };

struct Table {
    blocks: [Block; GROUPS * WIDTH],
    /// By block, for dumps: its owner's [`thread_id`].
    owners: [Untracked; GROUPS * WIDTH],
    /// By group: a bit for each block that has an owner.
    claimed: [AtomicU64; GROUPS],
    /// In its low byte, the last group that may have an owner. Above that, a count of the claims
    /// beyond the first group, which makes an attempt to lower it fail if one has come in between.
    last_group: AtomicU64,
}

/// An array of `$value`, whose constructor is `const` only in a real build.
macro_rules! repeat {
    ($value:expr; $length:expr) => {{
        #[cfg(not(model))]
        let array = [const { $value }; $length];
        #[cfg(model)]
        let array: [_; $length] = std::array::from_fn(|_| $value);
        array
    }};
}

global! {
    static TABLE: Table = Table {
        blocks: repeat![Block {
            in_section: AtomicU64::new(0),
            marks: Untracked::new(0),
            fenced_reads: Untracked::new(0),
            index: Untracked::new(0),
            slots: repeat![Slot {
                subject: AtomicU64::new(0),
                detail: AtomicU64::new(0),
                notice: AtomicU64::new(0),
                has_ended: Untracked::new(0),
            }; SLOTS],
        }; GROUPS * WIDTH],
        owners: repeat![Untracked::new(0); GROUPS * WIDTH],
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
        mine().inspect(|block| owner_of(block).set(id));
    }
}

fn owner_of(block: &Block) -> &'static Untracked {
    &TABLE.owners[block.index.get() as usize]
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
    // The last group is only ever lent. `MINE` is set first, since the hook opens a section.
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
    let mut snooze: Snooze = Snooze::new();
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
    let mut index: usize = 0;
    loop {
        let group = index / WIDTH;
        let claimed = TABLE.claimed.get(group)?;
        // Relaxed: only a guess.
        let place = claimed.load(Relaxed).trailing_ones() as usize;
        index = group * WIDTH + place;
        if index >= limit {
            return None;
        }
        // SeqCst: a writer that misses this claim has changed its word before the reader looks.
        if place < WIDTH && claimed.fetch_or(1 << place, SeqCst) & 1 << place == 0 {
            break;
        }
    }
    if index >= WIDTH {
        include_group((index / WIDTH) as u64);
    }
    let block = &TABLE.blocks[index];
    block.index.set(index as u64);
    owner_of(block).set(thread_id());
    block.marks.set(Audience::marks_of(index % WIDTH));
    block.fenced_reads.set(0);
    for slot in &block.slots {
        slot.has_ended.set(0);
    }
    Some(block)
}

fn include_group(group: u64) {
    let raised = |last: u64| (last & !0xFF).wrapping_add(0x100) | (last & 0xFF).max(group);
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
        if last & 0xFF == 0 || TABLE.claimed[last as u8 as usize].load(Acquire) != 0 {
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
            slot.has_ended.set(1);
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
            slot.has_ended.set(0);
        }
    }
}

/// Every block that has an owner.
pub(crate) fn blocks() -> impl Iterator<Item = &'static Block> {
    blocks_at(u64::MAX)
}

/// No block beyond that many groups has an owner.
#[inline]
pub(super) fn groups_in_use() -> usize {
    TABLE.last_group.load(SeqCst) as u8 as usize + 1
}

/// Those that have one of `places` in their group.
#[inline]
pub(super) fn blocks_at(places: u64) -> impl Iterator<Item = &'static Block> {
    let groups = if places == 0 { 0 } else { groups_in_use() };
    let (mut next_group, mut left): (usize, u64) = (0, 0);
    std::iter::from_fn(move || {
        while left == 0 {
            left = TABLE.claimed[..groups].get(next_group)?.load(SeqCst) & places;
            next_group += 1;
        }
        let place = left.trailing_zeros() as usize;
        left &= left - 1;
        Some(&TABLE.blocks[(next_group - 1) * WIDTH + place])
    })
}

/// In the child of a fork: ends what the vanished threads had announced, and frees their blocks.
pub(crate) fn forget_other_threads() {
    for (index, block) in TABLE.blocks.iter().enumerate() {
        // Relaxed: the child has one thread.
        if TABLE.claimed[index / WIDTH].load(Relaxed) & 1 << (index % WIDTH) != 0
            && !block.is_mine()
        {
            let words = block.slots.iter().flat_map(|slot| [&slot.subject, &slot.notice]);
            for word in words.chain([&block.in_section]) {
                word.store(0, Relaxed);
            }
            block.index.set(index as u64);
            release(block);
        }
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
            TABLE.last_group.load(SeqCst) & 0xFF == 0
        };
        assert!((0..1_000_000).any(has_shrunk));
    }
}
