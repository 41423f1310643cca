//! One cell for each thread that has touched a counter.
//!
//! The cells form a tree that only grows. A thread walks down it by the digits of its seat until
//! it meets its own lane, or hangs one on the first empty branch. So memory follows the threads
//! that came, whatever their seats, and no cell ever moves.

use bytemuck::NoUninit;
use crossbeam_utils::CachePadded;

use super::seat::Seat;
use crate::sys::{const_fn, tuning};
use crate::{Published, Volatile};

pub(super) struct Lanes<T>([Published<Lane<T>>; 8]);

struct Lane<T> {
    seat: Seat,
    below: Lanes<T>,
    /// Apart from the fields above, which other threads read on their way down.
    cell: CachePadded<Volatile<T>>,
}

impl<T: NoUninit + Send + Sync> Lanes<T> {
    const_fn! {
        pub(super) fn new() -> Self {
            Seat::prepare();
            Self([
                Published::new(), Published::new(), Published::new(), Published::new(),
                Published::new(), Published::new(), Published::new(), Published::new(),
            ])
        }
    }

    /// Runs `update` on the calling thread's cell, which starts as `first`. No other thread is
    /// inside this call for that cell.
    #[inline(always)]
    pub(super) fn update(&self, first: T, update: impl FnOnce(&Volatile<T>)) {
        match self.find(Seat::peek(), Published::get) {
            Some(cell) => update(cell),
            None => self.join(first, update),
        }
    }

    #[cold]
    #[inline(never)]
    fn join(&self, first: T, update: impl FnOnce(&Volatile<T>)) {
        Seat::with(|seat| {
            let lane = || Lane { seat, below: Self::new(), cell: Volatile::new(first).into() };
            let cell = self.find(seat, |branch| Some(branch.get_or_publish(lane)));
            update(cell.expect("every branch led on"));
        });
    }

    #[inline(always)]
    fn find<'a>(
        &'a self,
        seat: Seat,
        follow: impl Fn(&'a Published<Lane<T>>) -> Option<&'a Lane<T>>,
    ) -> Option<&'a Volatile<T>> {
        let bits = tuning().lane_bits;
        let branch = |lanes: &'a Self, digits: u32| &lanes.0[(digits % (1 << bits)) as usize];
        let (mut lane, mut digits) = (follow(branch(self, seat.0))?, seat.0);
        while lane.seat != seat {
            digits >>= bits;
            lane = follow(branch(&lane.below, digits))?;
        }
        Some(&lane.cell)
    }

    pub(super) fn fold<A>(&self, start: A, step: &impl Fn(A, &Volatile<T>) -> A) -> A {
        let lanes = self.0.iter().filter_map(Published::get);
        lanes.fold(start, |so_far, lane| lane.below.fold(step(so_far, &lane.cell), step))
    }
}
