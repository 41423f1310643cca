//! Locks in a process with a frozen clock, a locking allocator, or C code that ends its threads.
//!
//! This binary replaces some of libc's functions, and each test runs again in a process of its own.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "behaviour/support.rs"]
mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_void;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use jmm::raw::{Context, Header};
use jmm::runtime::ThreadDump;
use jmm::thread::{self, State, Thread};
use jmm::{LockState, Monitor};
use support::{has_bias, held_in, until, until_state};

const IS_CHILD: &str = "JMM_HOST_CHILD";

/// Runs `body` in a child process, under cargo's runner if there is one. `None` in the child itself.
fn in_a_child(body: fn()) -> Option<Output> {
    if std::env::var_os(IS_CHILD).is_some() {
        // SAFETY: the request takes no pointer. It keeps an abort from leaving a core file.
        unsafe { libc::prctl(libc::PR_SET_DUMPABLE, libc::c_ulong::MIN) };
        body();
        return None;
    }
    let test = std::thread::current().name().expect("the harness names each thread").to_owned();
    let arch = if cfg!(target_arch = "x86") { "i686" } else { std::env::consts::ARCH };
    let runner = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", arch.to_uppercase());
    let runner = std::env::var(runner).unwrap_or_default();
    let mut words =
        runner.split_whitespace().map(Into::into).chain([std::env::current_exe().unwrap()]);
    let mut child = Command::new(words.next().unwrap());
    Some(child.args(words).args(["--exact", &test]).env(IS_CHILD, "1").output().unwrap())
}

fn passes(child: &Output) -> bool {
    child.status.success() && String::from_utf8_lossy(&child.stdout).contains(" 1 passed")
}

#[track_caller]
fn assert_passes(body: fn()) {
    in_a_child(body).into_iter().for_each(|child| assert!(passes(&child), "{child:?}"));
}

thread_local! {
    static IS_FROZEN: Cell<bool> = const { Cell::new(false) };
    static YIELDS: Cell<u32> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> i32 {
    // SAFETY: the caller gives a place for the time.
    unsafe {
        let result = libc::syscall(libc::SYS_clock_gettime, clock, time);
        if IS_FROZEN.get() {
            ((*time).tv_sec, (*time).tv_nsec) = (1, 0);
        }
        result as i32
    }
}

#[unsafe(no_mangle)]
extern "C" fn sched_yield() -> i32 {
    YIELDS.set(YIELDS.get() + 1);
    0
}

static SIGNAL_STACK_CALLS: AtomicU32 = AtomicU32::new(0);

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> i32 {
    SIGNAL_STACK_CALLS.fetch_add(1, SeqCst);
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_sigaltstack, new, old) as i32 }
}

/// Runs `contender` on a new thread, with a monitor that is released once that thread is blocked.
fn contend<T: Send + 'static>(contender: fn(&Monitor<()>) -> T) -> T {
    static MONITOR: Monitor<()> = Monitor::new(());
    let guard = MONITOR.lock();
    let other = thread::spawn(move || contender(&MONITOR));
    until_state(other.thread(), State::Blocked);
    drop(guard);
    until_state(other.thread(), State::Terminated);
    other.join().unwrap()
}

#[test]
fn lock_stops_spinning_when_the_clock_stands_still() {
    assert_passes(|| {
        contend(|monitor| {
            IS_FROZEN.set(true);
            drop(monitor.lock());
        });
    });
}

/// A yield to a busy thread on the same core would cost a whole time slice.
#[test]
fn lock_outside_a_busy_loop_does_not_yield() {
    assert_passes(|| assert_eq!(contend(|monitor| (monitor.lock(), YIELDS.get()).1), 0));
}

fn times_that_this_thread_slept() -> libc::c_long {
    // SAFETY: zeroes are a valid `rusage`, and the call is given a place for one.
    unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        assert_eq!(libc::getrusage(libc::RUSAGE_THREAD, &mut usage), 0);
        usage.ru_nvcsw
    }
}

#[test]
fn calls_that_do_not_block_earn_a_bias_without_sleeping() {
    let attempt = || {
        in_a_child(|| {
            let (header, cx) = (Header::new(), Context::new());
            // Registering for the fence is slow only in a process with several threads.
            std::thread::spawn(std::thread::park);
            let before = times_that_this_thread_slept();
            let biased = (0..100_000_000).take_while(|_| has_bias_once()).any(|_| {
                assert!(header.try_enter(&cx));
                header.exit(&cx).unwrap();
                header.state() == LockState::Biased
            });
            assert_eq!((biased, times_that_this_thread_slept()), (has_bias(), before));
        })
    };
    // The system may put a thread to sleep for reasons of its own.
    assert!((0..10).any(|_| attempt().is_none_or(|child| passes(&child))));
}

/// std's threads set up a signal stack as they start, under the lock that a fork can catch held.
#[test]
fn the_thread_that_registers_for_the_fence_is_not_one_of_stds() {
    assert_passes(|| {
        let at_first = SIGNAL_STACK_CALLS.load(SeqCst);
        std::thread::spawn(|| ()).join().unwrap();
        let before = SIGNAL_STACK_CALLS.load(SeqCst);
        assert_ne!(before, at_first, "this test can no longer tell a thread of std's");
        let (header, cx) = (Header::new(), Context::new());
        // Registering takes a thread only in a process that has several.
        std::thread::scope(|scope| {
            let _turn = support::alone();
            scope.spawn(|| drop(support::alone()));
            until("it has started", || SIGNAL_STACK_CALLS.load(SeqCst) >= before + 2);
            let before = SIGNAL_STACK_CALLS.load(SeqCst);
            until("the lock is biased", || {
                for _ in 0..1_000 {
                    assert!(header.try_enter(&cx));
                    header.exit(&cx).unwrap();
                }
                !has_bias() || header.state() == LockState::Biased
            });
            assert_eq!(SIGNAL_STACK_CALLS.load(SeqCst), before);
        });
    });
}

fn has_bias_once() -> bool {
    static HAS_BIAS: OnceLock<bool> = OnceLock::new();
    *HAS_BIAS.get_or_init(has_bias)
}

#[test]
fn thread_that_only_takes_nested_pairs_earns_a_bias() {
    assert_passes(|| {
        let (outer, inner) = (Monitor::new(()), Monitor::new(()));
        until("both are biased", || {
            (0..1_000).for_each(|_| drop((outer.lock(), inner.lock())));
            !has_bias() || [outer.state(), inner.state()] == [LockState::Biased; 2]
        });
    });
}

/// Ends a thread that C started, whose first call to the crate is in that round of key destructors.
fn first_call_in_key_destructor(round: u32) -> Thread {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    static ROUNDS_LEFT: AtomicU32 = AtomicU32::new(0);
    static SEEN: Mutex<Option<Thread>> = Mutex::new(None);

    extern "C" fn set_key(_: *mut c_void) -> *mut c_void {
        // std then has a handle of its own to destroy in these rounds.
        drop(std::thread::current());
        arm();
        std::ptr::null_mut()
    }
    fn arm() {
        // SAFETY: the key has been made, and its destructor does not follow the value.
        unsafe { libc::pthread_setspecific(*KEY.get().unwrap(), std::ptr::dangling()) };
    }
    extern "C" fn destructor(_: *mut c_void) {
        if ROUNDS_LEFT.fetch_sub(1, SeqCst) > 1 {
            return arm();
        }
        Monitor::new(()).lock().notify();
        *SEEN.lock().unwrap() = Some(thread::current());
    }

    ROUNDS_LEFT.store(round, SeqCst);
    // SAFETY: each call is given a place for its result, and a function of the right type.
    unsafe {
        KEY.get_or_init(|| {
            let mut key = 0;
            assert_eq!(libc::pthread_key_create(&mut key, Some(destructor)), 0);
            key
        });
        let (mut os, null) = (0, std::ptr::null_mut());
        assert_eq!(libc::pthread_create(&mut os, std::ptr::null(), set_key, null), 0);
        assert_eq!(libc::pthread_join(os, std::ptr::null_mut()), 0);
    }
    SEEN.lock().unwrap().take().unwrap()
}

#[test]
fn thread_whose_first_call_is_in_a_key_destructor_ends_and_frees_its_id() {
    assert_passes(|| {
        let next_id = || held_in(LockState::Thin, &Context::new()).to_bits();
        let before = next_id();
        for round in 1..=3 {
            let thread = first_call_in_key_destructor(round);
            assert_eq!((thread.state(), next_id()), (State::Terminated, before), "round {round}");
            assert!(ThreadDump::capture().get(&thread).is_none());
        }
    });
}

struct Locking(AtomicBool, Monitor<()>);

#[global_allocator]
static ALLOCATOR: Locking = Locking(AtomicBool::new(false), Monitor::new(()));

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _guard = self.0.load(SeqCst).then(|| self.1.lock());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn monitor_in_the_global_allocator_stops_with_a_message() {
    let child = in_a_child(|| {
        ALLOCATOR.0.store(true, SeqCst);
        std::hint::black_box(Box::new(1));
    });
    if let Some(child) = child {
        let message = String::from_utf8_lossy(&child.stderr);
        assert!(!child.status.success() && message.contains("global allocator"), "{child:?}");
    }
}
