//! The runtime kit's fast paths.

use std::alloc::Layout;
use std::hint::black_box;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::time::Duration;

use bumpalo::Bump;
use jmm::raw::Context;
use jmm::runtime::{Buffer, ClassInit, ErroneousClass, Region};

use crate::crew;

pub trait Once {
    const NAME: &str;
    fn done() -> Self;
    fn is_done(&self) -> bool;
}

impl Once for ClassInit {
    const NAME: &str = "ClassInit";

    fn done() -> Self {
        let class = Self::new();
        class.initialize::<ErroneousClass>(&Context::new(), || Ok(())).expect("it cannot fail");
        class
    }

    #[inline(always)]
    fn is_done(&self) -> bool {
        self.is_initialized()
    }
}

impl Once for OnceLock<()> {
    const NAME: &str = "OnceLock";

    fn done() -> Self {
        Self::from(())
    }

    #[inline(always)]
    fn is_done(&self) -> bool {
        self.get().is_some()
    }
}

pub fn initialised<O: Once>(operations: u64) -> Duration {
    crew::alone(|| {
        let once = Box::new(O::done());
        let once = black_box(&*once);
        crew::time(operations, || assert!(once.is_done()))
    })
}

const ARENA_BYTES: usize = 256 << 10;

pub trait Arena {
    const NAME: &str;
    fn with_room() -> Self;
    fn take(&mut self, layout: Layout) -> NonNull<u8>;
    fn clear(&mut self);
}

pub type Carved = (Buffer, Region);

impl Arena for Carved {
    const NAME: &str = "Buffer";

    fn with_room() -> Self {
        let region = Region::new(ARENA_BYTES).expect("there is memory");
        (Buffer::new(&region, ARENA_BYTES / 8), region)
    }

    #[inline(always)]
    fn take(&mut self, layout: Layout) -> NonNull<u8> {
        self.0.alloc(layout).expect("there is room")
    }

    fn clear(&mut self) {
        // SAFETY: this thread has the only buffer, and keeps no object.
        unsafe { self.1.reset() };
    }
}

impl Arena for Bump {
    const NAME: &str = "bumpalo";

    fn with_room() -> Self {
        Self::with_capacity(ARENA_BYTES)
    }

    #[inline(always)]
    fn take(&mut self, layout: Layout) -> NonNull<u8> {
        self.alloc_layout(layout)
    }

    fn clear(&mut self) {
        self.reset();
    }
}

/// An operation allocates 32 bytes and writes the first eight.
pub fn allocate<A: Arena>(operations: u64) -> Duration {
    const OBJECT: Layout = Layout::new::<[u64; 4]>();
    const FIT: u64 = (ARENA_BYTES / OBJECT.size()) as u64;
    crew::alone(|| {
        let mut arena = Box::new(A::with_room());
        let arena = black_box(&mut *arena);
        let fill = |done: u64| {
            arena.clear();
            // SAFETY: the memory is new, and has room and alignment for the value.
            crew::time(FIT.min(operations - done), || unsafe {
                arena.take(OBJECT).cast::<u64>().write_volatile(0);
            })
        };
        (0..operations).step_by(FIT as usize).map(fill).sum()
    })
}
