//! What the tests share. Modes are run-time values, so that one closure serves for all of them.

use std::fmt;

use jmm::Volatile;
use jmm::volatile::{ReadMode, WriteMode};

use crate::{Litmus, Test, Verdict};

pub(super) type Int = Volatile<i32>;

/// Two variables, half a cache line apart: as states lie at every offset, some pairs share a line
/// and some do not.
#[derive(Default)]
#[repr(C)]
pub(super) struct Pair {
    pub(super) x: Int,
    gap: [u8; 28],
    pub(super) y: Int,
}

/// A way to read and the matching way to write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Plain,
    Opaque,
    ReleaseAcquire,
    Volatile,
}

impl Mode {
    pub(super) const ALL: [Self; 4] =
        [Self::Plain, Self::Opaque, Self::ReleaseAcquire, Self::Volatile];
    /// The modes in which Java promises coherence and progress.
    pub(super) const COHERENT: [Self; 3] = [Self::Opaque, Self::ReleaseAcquire, Self::Volatile];

    pub(super) fn read(self) -> ReadMode {
        match self {
            Self::Plain => ReadMode::Plain,
            Self::Opaque => ReadMode::Opaque,
            Self::ReleaseAcquire => ReadMode::Acquire,
            Self::Volatile => ReadMode::Volatile,
        }
    }

    pub(super) fn write(self) -> WriteMode {
        match self {
            Self::Plain => WriteMode::Plain,
            Self::Opaque => WriteMode::Opaque,
            Self::ReleaseAcquire => WriteMode::Release,
            Self::Volatile => WriteMode::Volatile,
        }
    }

    #[inline]
    pub(super) fn load(self, variable: &Int) -> i32 {
        variable.load_with(self.read())
    }

    #[inline]
    pub(super) fn store(self, variable: &Int, value: i32) {
        variable.store_with(value, self.write());
    }

    /// A read and then a write, not one atomic step. Returns what it read.
    pub(super) fn increment(self, variable: &Int) -> i32 {
        let old = self.load(variable);
        self.store(variable, old + 1);
        old
    }

    /// The verdict, in this mode, on an outcome that `weakest` and all stronger modes forbid.
    pub(super) fn forbids_from(self, weakest: Self) -> Verdict {
        if self >= weakest { Verdict::Forbidden } else { Verdict::Interesting }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Opaque => "opaque",
            Self::ReleaseAcquire => "release-acquire",
            Self::Volatile => "volatile",
        })
    }
}

impl<S: Send + Sync + 'static> Litmus<S> {
    /// Finishes a test whose values are all 0 or 1, and in which only `outcome` is in question.
    pub(super) fn singling_out<const N: usize>(
        self,
        outcome: [i32; N],
        verdict: Verdict,
        meaning: &str,
    ) -> Test {
        let all = (0..1 << N).map(|bits| std::array::from_fn(|place| (bits >> place) & 1));
        self.acceptable(all.filter(|other| *other != outcome), "some interleaving gives this")
            .list(verdict, [outcome], meaning)
            .build()
    }
}
