//! The cells that a `LongAdder` gives to its busiest threads, one writer to each.
//!
//! A cell can't be taken back. Its owner checks for it and then stores with no fence, so an owner
//! that looks idle may have lost its core between the two, and would overwrite the next owner's
//! count. Cells are therefore given sparingly, at a price that rises with their number:
//!
//! - Of the adds for which a thread has no cell, every 1,021st is a *sample*.
//! - A sample wins a cell if the thread has made as many samples as the price, and the adder has
//!   seen as many since its last cell.
//! - The price starts at one. It quadruples each time the adder has given a cell for each core.
//!
//! So threads that add little get no cell, and a thread that is busier than the owners were soon
//! gets one. A thread may also inherit the cell of one that has ended, with its number.

use super::cells::Cells;
use crate::internal::Mutex;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{AtomicU64, SoleWriter, Untracked};
use crate::sys::{const_fn, cores, local_cell, take_thread_number, thread_number, tuning};

/// The last of these costs over 10^12 adds.
const MAX_CELLS_PER_CORE: u64 = 16;

local_cell! {
    /// This thread's adds that found no cell of its own, in any adder.
    static MISSES: u64 = 0;
}

pub(super) struct Owned {
    /// By thread number.
    cells: Cells,
    /// The cells' total at the last reset. Only its owner may write a cell, so a reset moves this.
    drained: AtomicU64,
    resetting: Mutex<()>,
    /// How many cells have been won.
    given: Untracked,
    /// Samples since a cell was last won.
    samples: Untracked,
}

impl Owned {
    const_fn! {
        pub(super) fn new() -> Self {
            Self {
                cells: Cells::new(),
                drained: AtomicU64::new(0),
                resetting: Mutex::new(()),
                given: Untracked::new(0),
                samples: Untracked::new(0),
            }
        }
    }

    /// Adds to the calling thread's cell, if it has one.
    #[inline(always)]
    pub(super) fn try_add(&self, amount: u64) -> bool {
        let Some(cell) = self.cells.get(thread_number()) else { return false };
        // Relaxed: an add orders no other memory.
        cell.store(cell.last_stored().wrapping_add(amount), Relaxed);
        true
    }

    /// Notes that [`try_add`](Self::try_add) failed. Returns whether the thread has a cell now.
    #[inline]
    pub(super) fn note_miss(&self) -> bool {
        let misses = MISSES.get() + 1;
        MISSES.set(misses);
        let period: u64 = tuning().adder_sample_period.get().into();
        misses.is_multiple_of(period) && self.sample(misses / period)
    }

    #[cold]
    fn sample(&self, thread_samples: u64) -> bool {
        let number = take_thread_number();
        if self.cells.get(number).is_some() {
            return true;
        }
        let cores = cores() as u64;
        let round = self.given.get() / cores;
        if round >= MAX_CELLS_PER_CORE {
            return false;
        }
        let price: u64 = 1 << (2 * round);
        if self.samples.add(1) + 1 < price || thread_samples < price {
            return false;
        }
        self.samples.set(0);
        // Threads that race may win at the old price, but never past the limit.
        if self.given.add(1) >= MAX_CELLS_PER_CORE * cores {
            return false;
        }
        self.cells.get_or_insert(number, 0).is_some()
    }

    /// What has been added since the last reset.
    pub(super) fn sum(&self) -> u64 {
        // Acquire: pairs with `drain`, so that no cell is read older than that reset read it.
        let drained = self.drained.load(Acquire);
        self.total().wrapping_sub(drained)
    }

    /// Returns the sum and takes it out.
    pub(super) fn drain(&self) -> u64 {
        // With no cell there is nothing to take, and the lock would only order the callers.
        let has_no_cell = self.cells.fold(true, &|_, _| false);
        if has_no_cell {
            return 0;
        }
        let _resetting = self.resetting.lock();
        let total = self.total();
        let drained = self.drained.last_stored();
        // Release: pairs with `sum`.
        self.drained.store(total, Release);
        total.wrapping_sub(drained)
    }

    fn total(&self) -> u64 {
        // Relaxed: pairs with nothing, and still sees each add that happens-before it.
        self.cells.fold(0, &|sum: u64, cell| sum.wrapping_add(cell.load(Relaxed)))
    }
}

#[cfg(all(test, not(model)))]
mod tests {
    use std::sync::{Barrier, mpsc};
    use std::thread;

    use super::*;

    const PERIOD: u64 = tuning().adder_sample_period.get() as u64;

    /// How many adds the calling thread makes before it has a cell, if that is at most `limit`.
    fn adds_to_win(owned: &Owned, limit: u64) -> Option<u64> {
        (1..=limit).find(|_| owned.try_add(1) || owned.note_miss())
    }

    /// The same for each of `limits`, on threads that run in turn and then stay, idle.
    fn in_turn(owned: &Owned, limits: &[u64]) -> Vec<Option<u64>> {
        let (end, (send, receive)) = (Barrier::new(limits.len() + 1), mpsc::channel());
        thread::scope(|scope| {
            let (send, end) = (&send, &end);
            let run = |&limit: &u64| {
                scope.spawn(move || (send.send(adds_to_win(owned, limit)), end.wait()));
                receive.recv().unwrap()
            };
            let results = limits.iter().map(run).collect();
            end.wait();
            results
        })
    }

    #[test]
    fn threads_that_add_little_get_no_cell() {
        assert_eq!(in_turn(&Owned::new(), &[PERIOD - 1; 50]), [None; 50]);
    }

    #[test]
    fn busier_thread_gets_a_cell_however_many_others_went_idle() {
        let mut limits = vec![5 * PERIOD; 10 * cores()];
        limits.push(u64::MAX);
        let mut expected = [vec![Some(PERIOD); cores()], vec![Some(4 * PERIOD); cores()]].concat();
        expected.resize(10 * cores(), None);
        expected.push(Some(16 * PERIOD));
        assert_eq!(in_turn(&Owned::new(), &limits), expected);
    }

    #[test]
    fn busy_thread_gets_no_dear_cell_in_an_adder_that_it_seldom_uses() {
        let owned = Owned::new();
        owned.given.set(cores() as u64);
        assert_eq!([(); 4].map(|()| owned.sample(u64::MAX)), [false, false, false, true]);
    }

    #[test]
    fn no_cell_is_given_past_the_limit() {
        let owned = Owned::new();
        owned.given.set(MAX_CELLS_PER_CORE * cores() as u64);
        owned.samples.set(u64::MAX / 2);
        assert!(!owned.sample(u64::MAX));
    }

    /// glibc gives a new thread the memory of one that has been joined.
    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn later_threads_inherit_the_cells_of_those_that_ended() {
        let owned = Owned::new();
        thread::scope(|scope| {
            // No other test's threads have stacks of this size, so none takes the memory.
            let builder = || thread::Builder::new().stack_size(100 << 10);
            for _ in 0..20 * cores() {
                let thread = builder().spawn_scoped(scope, || adds_to_win(&owned, 64 * PERIOD));
                assert!(thread.unwrap().join().unwrap().is_some());
            }
        });
    }
}
