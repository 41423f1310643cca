use loom::cell::{MutPtr, UnsafeCell};
use loom::sync::atomic::Ordering::{self, *};
use loom::sync::atomic::*;

use crate::{Plain, both, fails, outcomes, passes};

static_assertions::assert_impl_all!(AtomicPtr<std::rc::Rc<()>>: Send, Sync, Unpin, Default, std::fmt::Debug);
static_assertions::assert_impl_all!(AtomicU8: std::panic::UnwindSafe, std::panic::RefUnwindSafe);
static_assertions::assert_impl_all!(UnsafeCell<u8>: Send, Unpin, std::panic::UnwindSafe);
static_assertions::assert_not_impl_any!(UnsafeCell<u8>: Sync);

macro_rules! same_as_std {
    ($($name:ident: $type:ty),*) => {$(
        passes(|| {
            let edges = [0, 1, <$type>::MAX, <$type>::MIN, !0];
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                same_as_std!(@ $name, a, b: swap fetch_add fetch_sub fetch_and fetch_nand fetch_or fetch_xor fetch_max fetch_min);
            }
        });
    )*};
    (@ $name:ident, $a:ident, $b:ident: $($method:ident)*) => {$(
        let (ours, real) = ($name::new($a), std::sync::atomic::$name::new($a));
        assert_eq!(ours.$method($b, Relaxed), real.$method($b, Relaxed));
        assert_eq!(ours.compare_exchange(real.into_inner(), $a, AcqRel, Acquire).map(drop), Ok(()));
    )*};
}

#[test]
fn arithmetic_is_stds() {
    same_as_std!(AtomicU8: u8, AtomicI8: i8, AtomicI32: i32, AtomicU64: u64, AtomicIsize: isize);
    passes(|| {
        for (a, b) in [(false, false), (false, true), (true, false), (true, true)] {
            same_as_std!(@ AtomicBool, a, b: swap fetch_and fetch_nand fetch_or fetch_xor);
        }
    });
}

#[test]
fn plain_access_sees_and_sets_the_value() {
    passes(|| {
        let mut number = AtomicI16::new(-2);
        number.with_mut(|value| *value -= 1);
        assert_eq!(number.fetch_update(Relaxed, Relaxed, |_| None), Err(-3));
        assert_eq!(number.update(Relaxed, Relaxed, |value| value * 2), -3);
        assert_eq!(number.compare_and_swap(-6, 4, AcqRel), -6);
        assert_eq!(format!("{number:?}"), "4");
        assert_eq!(number.into_inner(), 4);
    });
}

#[test]
fn a_pointer_starts_with_its_first_value() {
    static TARGET: u8 = 7;
    static POINTER: AtomicPtr<u8> = AtomicPtr::new((&raw const TARGET).cast_mut());
    passes(|| {
        // SAFETY: it points to a static.
        assert_eq!(unsafe { *POINTER.swap(std::ptr::null_mut(), Relaxed) }, 7);
        assert!(POINTER.load(Relaxed).is_null());
    });
}

fn store_buffering(store: Ordering, load: Ordering, barrier: Option<Ordering>) -> Vec<(u8, u8)> {
    outcomes(move || {
        let (x, y) = (AtomicU8::new(0), AtomicU8::new(0));
        let side = |mine: &AtomicU8, other: &AtomicU8| {
            mine.store(1, store);
            barrier.into_iter().for_each(fence);
            other.load(load)
        };
        both(|| side(&x, &y), || side(&y, &x))
    })
}

#[test]
fn only_seq_cst_forbids_store_buffering() {
    let all = [(0, 0), (0, 1), (1, 0), (1, 1)];
    assert_eq!(store_buffering(Release, Acquire, Some(AcqRel)), all);
    assert_eq!(store_buffering(SeqCst, Acquire, None), all);
    assert_eq!(store_buffering(SeqCst, SeqCst, None), all[1..]);
    assert_eq!(store_buffering(Relaxed, Relaxed, Some(SeqCst)), all[1..]);
}

fn pass_message(store: Ordering, load: Ordering) {
    let (data, flag) = (Plain::default(), AtomicBool::new(false));
    let send = || {
        data.set(1);
        flag.store(true, store);
    };
    both(send, || {
        while !flag.load(load) {
            loom::hint::spin_loop();
        }
        assert_eq!(data.get(), 1);
    });
}

#[test]
fn a_message_needs_both_release_and_acquire() {
    passes(|| pass_message(Release, Acquire));
    fails("data race", || pass_message(Relaxed, Acquire));
    fails("data race", || pass_message(Release, Relaxed));
}

#[test]
fn a_seq_cst_store_does_not_acquire() {
    fails("data race", || {
        let (data, flag) = (Plain::default(), AtomicU8::new(0));
        let send = || {
            data.set(1);
            flag.store(1, SeqCst);
        };
        both(send, || {
            if flag.load(Relaxed) == 1 {
                flag.store(2, SeqCst);
                data.get();
            }
        });
    });
}

#[test]
fn an_unsynchronised_load_races_with_a_store() {
    fails("data race", || {
        let number = AtomicU8::new(0);
        // SAFETY: it is always safe.
        both(|| number.store(1, SeqCst), || unsafe { number.unsync_load() });
    });
}

#[test]
fn orderings_that_std_refuses_are_refused() {
    fails("no such thing", || _ = AtomicU8::new(0).load(Release));
    fails("no such thing", || AtomicU8::new(0).store(0, Acquire));
    fails("no such thing", || fence(Relaxed));
}

#[test]
fn a_cells_pointers_must_not_overlap() {
    fails("currently reading from cell", || {
        let cell = UnsafeCell::new(0);
        cell.with(|_| cell.with_mut(|_| ()));
    });
}

#[derive(Default)]
struct SharedCell(UnsafeCell<u8>);

// SAFETY: the model checks each access.
unsafe impl Sync for SharedCell {}

impl SharedCell {
    fn pointer(&self) -> MutPtr<u8> {
        self.0.get_mut()
    }
}

/// Two threads each try a lock, and give `finish` a way to unlock it and a pointer to its cell.
fn with_pointer_under_lock(finish: fn(&dyn Fn(), MutPtr<u8>)) {
    let (is_locked, cell) = (AtomicBool::new(false), SharedCell::default());
    let turn = || {
        if !is_locked.swap(true, Acquire) {
            finish(&|| is_locked.store(false, Release), cell.pointer());
        }
    };
    both(turn, turn);
}

#[test]
fn a_guard_may_drop_its_pointer_just_after_it_unlocks() {
    passes(|| with_pointer_under_lock(|unlock, _pointer| unlock()));
    passes(|| {
        let (lock, cell) = (loom::sync::Mutex::new(()), SharedCell::default());
        let turn = || {
            let guard = lock.lock().unwrap();
            let _pointer = cell.pointer();
            drop(guard);
        };
        both(turn, turn);
    });
}

#[test]
fn a_pointer_must_not_be_used_or_kept_after_the_unlock() {
    fails("data race", || {
        with_pointer_under_lock(|unlock, pointer| {
            unlock();
            pointer.with(|_| ());
        })
    });
    fails("data race", || {
        with_pointer_under_lock(|unlock, pointer| {
            unlock();
            fence(Release);
            drop(pointer);
        })
    });
}
