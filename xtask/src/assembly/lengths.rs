//! That no fast path has grown, on x86-64.
//!
//! A path's length is the fewest instructions from a probe's entry to its `ret`, on a way that does the
//! work and makes no call.

use std::collections::{HashSet, VecDeque};

use anyhow::{Context, Result, ensure};

use super::fast_paths::{is_locked, is_store};
use super::listing::{Function, Instruction, Listing};

/// What a way through a probe must do.
#[derive(Clone, Copy)]
enum Work {
    /// So many stores, and no locked instruction.
    Stores(u8),
    /// One locked instruction, and then so many stores.
    SwapAndStores(u8),
    /// A store of zero, as ends an announcement, and no locked instruction.
    EmptiesSlot,
}

/// Each path's name, its probe, its work, and its length under Rust 1.95.
const PATHS: [(&str, &str, Work, usize); 9] = [
    ("a biased lock and unlock", "monitor_lock_and_unlock", Work::Stores(6), 41),
    ("a thin lock and unlock", "monitor_lock_and_unlock", Work::SwapAndStores(4), 53),
    ("a biased `Header::enter`", "header_enter", Work::Stores(3), 21),
    ("a thin `Header::enter`", "header_enter", Work::SwapAndStores(1), 30),
    ("`Header::exit`", "header_exit", Work::Stores(3), 21),
    ("a read of an `RwLock`", "rw_lock_read", Work::EmptiesSlot, 44),
    ("a read of a `VolatileArc`", "volatile_arc_read", Work::EmptiesSlot, 56),
    ("`LongAdder::add`", "long_adder_add", Work::Stores(1), 12),
    ("a safe region", "safe_region", Work::Stores(2), 24),
];

/// Another version of the compiler may need a few more moves.
const SLACK: usize = 2;

pub fn check(listing: &Listing) -> Result<()> {
    for (name, probe, work, known) in PATHS {
        let function = listing.get(probe)?;
        let length = length(function, work)
            .with_context(|| format!("{name} has no inline path:{function}"))?;
        ensure!(
            length <= known + SLACK,
            "{name} has grown from {known} instructions to {length}:{function}"
        );
        eprintln!("{length:3} instructions: {name}");
    }
    Ok(())
}

/// What a way has done so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Done {
    has_swapped: bool,
    stores: u8,
    has_stored_zero: bool,
}

impl Done {
    /// `None` if no fast path for `work` may run the instruction now.
    fn after(mut self, instruction: &Instruction, work: Work) -> Option<Self> {
        if is_locked(instruction) {
            let may_swap = matches!(work, Work::SwapAndStores(_)) && !self.has_swapped;
            return may_swap.then_some(Self { has_swapped: true, ..Self::default() });
        }
        if is_store(instruction) {
            self.stores = self.stores.saturating_add(1);
            self.has_stored_zero |= instruction.operands.ends_with(", 0");
        }
        Some(self)
    }

    fn is_all(self, work: Work) -> bool {
        match work {
            Work::Stores(stores) => self.stores >= stores,
            Work::SwapAndStores(stores) => self.has_swapped && self.stores >= stores,
            Work::EmptiesSlot => self.has_stored_zero,
        }
    }
}

fn length(function: &Function, work: Work) -> Option<usize> {
    let (mut open, mut seen) = (VecDeque::from([(0, Done::default(), 1)]), HashSet::new());
    while let Some((at, done, length)) = open.pop_front() {
        let Some(instruction) = function.code.get(at) else { continue };
        let Some(done) = done.after(instruction, work).filter(|_| seen.insert((at, done))) else {
            continue;
        };
        if instruction.mnemonic == "ret" && done.is_all(work) {
            return Some(length);
        }
        open.extend(function.successors(at).map(|next| (next, done, length + 1)));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `code` has a `;` after each line.
    fn measure(code: &str, work: Work) -> Option<usize> {
        let listing = Listing::parse(&format!(".type f,@function\n{}", code.replace(';', "\n")));
        length(listing.get("f").unwrap(), work)
    }

    #[test]
    fn a_way_that_skips_the_work_or_makes_a_call_does_not_count() {
        let code =
            "je .L1; jb .L2; nop; nop; mov [rdi], 1; .L1:; ret; .L2:; call g; mov [rdi], 1; ret";
        assert_eq!(measure(code, Work::Stores(1)), Some(6));
        assert_eq!(measure(code, Work::Stores(2)), None);
        assert_eq!(measure(code, Work::EmptiesSlot), None);
    }

    #[test]
    fn a_swap_is_on_the_way_only_if_it_is_the_work() {
        let code =
            "je .L1; lock cmpxchg [rdi], rax; jmp .L2; .L1:; nop; nop; nop; .L2:; inc [rsi]; ret";
        assert_eq!(measure(code, Work::Stores(1)), Some(6));
        assert_eq!(measure(code, Work::SwapAndStores(1)), Some(5));
    }
}
