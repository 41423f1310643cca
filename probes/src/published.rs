//! The steps that `docs/jit.md` gives a JIT compiler, written with nothing but the published layout.
//! `cargo xtask assembly` requires that they compile to the same fast paths as jmm's own code.

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, compiler_fence};

use jmm::raw::jit::{self, LAYOUT, PassLayout};
use jmm::raw::{Context, Header};
use jmm::runtime::ClassInit;

/// # Safety
/// There is a `T` at that offset.
unsafe fn field<'a, T>(base: *const (), offset: i32) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*base.byte_offset(offset as isize).cast() }
}

/// False if the slow path must do it.
#[inline(always)]
fn pass(header: &Header, cx: &Context, pass: PassLayout) -> bool {
    // SAFETY: these are the fields that the layout describes.
    let (header, key, busy, opening): (&AtomicU64, &AtomicU64, &AtomicU64, &AtomicU32) = unsafe {
        let record: *const () = *field(ptr::from_ref(cx).cast(), LAYOUT.record_offset);
        if record.is_null() {
            return false;
        }
        (
            field(ptr::from_ref(header).cast(), 0),
            field(record, pass.key_offset),
            field(record, pass.count_offset),
            field(record, LAYOUT.opening_offset),
        )
    };
    let word = header.load(Acquire);
    if word.wrapping_sub(key.load(Relaxed)) & u64::from(pass.key_mask) != 0 {
        return false;
    }
    let mut count = busy.load(Relaxed);
    busy.store(count.wrapping_add_signed(LAYOUT.busy_step.into()), Relaxed);
    compiler_fence(SeqCst);
    let open = opening.load(Relaxed) >= pass.least_opening;
    if open {
        header.store(word.wrapping_add_signed(pass.header_step.into()), Release);
        count = count.wrapping_add_signed(LAYOUT.count_step.into());
    }
    busy.store(count, Release);
    open
}

#[unsafe(no_mangle)]
fn published_enter(header: &Header, cx: &Context, slow: fn(&Header, &Context)) {
    if !pass(header, cx, LAYOUT.enter) {
        slow(header, cx);
    }
}

#[unsafe(no_mangle)]
fn published_exit(header: &Header, cx: &Context, slow: fn(&Header, &Context)) {
    if !pass(header, cx, LAYOUT.exit) {
        slow(header, cx);
    }
}

#[unsafe(no_mangle)]
fn published_class_check(class: &ClassInit, slow: fn(&ClassInit) -> bool) -> bool {
    // SAFETY: this is the byte that the layout describes.
    let flag: &AtomicU8 = unsafe { field(ptr::from_ref(class).cast(), LAYOUT.initialized_offset) };
    flag.load(Acquire) != 0 || slow(class)
}

/// A control that the check must refuse.
#[unsafe(no_mangle)]
fn published_with_wrong_key(header: &Header, cx: &Context, slow: fn(&Header, &Context)) {
    let mut wrong = LAYOUT.exit;
    wrong.key_offset = LAYOUT.enter.key_offset;
    if !pass(header, cx, wrong) {
        slow(header, cx);
    }
}

const _: () = assert!(jit::LAYOUT.version == 2, "write the new steps here and in docs/jit.md");
