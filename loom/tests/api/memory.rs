//! The unsafe code here is wrong where a test expects a failure. The model's allocator keeps freed memory as it was.

use std::hint::black_box;
use std::{mem, ptr};

use loom::alloc::{self, Layout, Track};
use loom::sync::atomic::Ordering::{self, *};
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use loom::sync::{Arc, Mutex, mpsc};
use loom::thread;

use crate::{Plain, both, fails, outcomes, passes};

fn publish<T: Default + Sync>(order: Ordering, read: fn(&T)) {
    let slot = AtomicPtr::<T>::default();
    // SAFETY: the box is freed after both threads are done.
    let look = || unsafe { slot.load(Acquire).as_ref() }.map(read);
    both(|| slot.store(Box::into_raw(Box::default()), order), look);
    // SAFETY: it is from a box.
    drop(unsafe { Box::from_raw(slot.into_inner()) });
}

#[test]
fn making_a_box_must_happen_before_its_use() {
    passes(|| publish(Release, |data: &Plain| _ = data.get()));
    fails("the making of a value", || publish(Relaxed, |data: &Plain| _ = data.get()));
    fails("the making of a value", || publish(Relaxed, |it: &AtomicUsize| _ = it.load(SeqCst)));
}

#[test]
fn leaks_are_reported_with_their_line() {
    let message = fails("Arc leaked", || mem::forget(Arc::new(1)));
    assert!(message.contains(&format!("{}:{}", file!(), line!() - 1)), "{message}");
    fails("Allocation leaked", || mem::forget(Track::new(1)));
    // SAFETY: the layout is not empty.
    fails("Allocation leaked", || _ = unsafe { alloc::alloc(Layout::new::<u8>()) });
    fails("Messages leaked", || {
        let (sender, receiver) = mpsc::channel();
        sender.send(()).unwrap();
        mem::forget(receiver);
    });
    passes(|| {
        let layout = Layout::new::<u8>();
        // SAFETY: the layout is not empty, and is the same.
        unsafe { alloc::dealloc(alloc::alloc_zeroed(layout), layout) };
        assert_eq!(Track::new(1).into_inner(), 1);
    });
}

#[track_caller]
fn assert_has_lines(message: &str, lines: [u32; 2]) {
    for line in lines {
        assert!(message.contains(&format!("{}:{line}", file!())), "no line {line} in {message}");
    }
}

#[test]
fn a_use_after_the_drop_has_both_lines() {
    let first = line!();
    let message = fails("use after free", || {
        let pointer = Box::into_raw(Box::new(AtomicUsize::new(0)));
        // SAFETY: see the top of the file.
        unsafe {
            Box::from_raw(black_box(pointer)).store(1, Relaxed);
            (*pointer).load(Relaxed);
        }
    });
    assert_has_lines(&message, [first + 5, first + 6]);
}

#[test]
fn a_use_of_memory_that_was_freed_with_no_drop_fails() {
    fails("use after free", || {
        let pointer = Box::into_raw(Box::new(mem::ManuallyDrop::new(Plain::default())));
        // SAFETY: see the top of the file.
        unsafe {
            drop(Box::from_raw(black_box(pointer)));
            (&*pointer).get();
        }
    });
}

const HAND_OVER: u32 = line!();
fn hand_over(order: Ordering) {
    let (slot, is_done) =
        (AtomicPtr::new(Box::into_raw(Box::<Plain>::default())), AtomicBool::new(false));
    let finish = || {
        // SAFETY: see the top of the file.
        unsafe { &*slot.load(Relaxed) }.get();
        is_done.store(true, order);
    };
    both(finish, || {
        let pointer = slot.load(Relaxed);
        while !is_done.load(Acquire) {
            thread::yield_now();
        }
        // SAFETY: see the top of the file.
        drop(unsafe { Box::from_raw(pointer) });
    });
}

#[test]
fn a_drop_that_races_has_both_lines() {
    passes(|| hand_over(Release));
    let message = fails("use after free", || hand_over(Relaxed));
    assert_has_lines(&message, [HAND_OVER + 6, HAND_OVER + 11]);
}

#[test]
fn the_last_drop_of_stds_arc_is_no_race() {
    passes(|| {
        let shared = std::sync::Arc::new((AtomicUsize::new(0), Mutex::new(Plain::default())));
        for shared in [shared.clone(), shared] {
            thread::spawn(move || {
                shared.1.lock().unwrap().set(1);
                shared.0.fetch_add(1, Relaxed);
            });
        }
    });
}

#[test]
fn the_order_of_addresses_depends_only_on_the_schedule() {
    let totals = outcomes(|| {
        // Another allocator would give these holes out again, in another order each time.
        drop([(); 4].map(|()| Box::new(Mutex::new(0))));
        let mut locks = [(); 3].map(|()| Box::new(Mutex::new(0)));
        locks.sort_by_key(|lock| ptr::from_ref(&**lock));
        let add = || locks.iter().for_each(|lock| *lock.lock().unwrap() += 1);
        both(add, add);
        locks.map(|lock| lock.into_inner().unwrap())
    });
    assert_eq!(totals, [[2; 3]]);
}

#[test]
fn no_address_is_used_twice() {
    let is_reused = outcomes(|| {
        let address = || ptr::from_ref(&*black_box(Box::new(0))).addr();
        let (theirs, mine) = both(address, address);
        theirs == mine || mine == address()
    });
    assert_eq!(is_reused, [false]);
}
