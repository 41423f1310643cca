//! Running code when the calling thread ends.
//!
//! A thread-local's destructor does that, with one gap. glibc runs those destructors first and the
//! destructors of pthread keys afterwards, so a thread-local that is first used in a key's
//! destructor is never dropped. On Unix the hook is therefore a key's value as well. Whichever
//! destructor comes first runs it. The thread-local is still needed, as it alone keeps a shared
//! library loaded until the thread has ended.

use std::cell::{Cell, RefCell};
use std::thread::LocalKey;

/// One thread's value, and the function that gets it when the thread ends.
pub(crate) struct EndHook<T> {
    value: RefCell<Option<T>>,
    /// It lies outside the hook, because where std's thread-locals are the system's keys, as with
    /// MinGW, one that has been destroyed starts afresh. Windows destroys the newest key first, and
    /// this one is first used after the hook's. So once set it lasts through that round of destructors.
    has_run: &'static LocalKey<Cell<bool>>,
    hook: fn(T),
    key: &'static Key,
}

/// One more than a pthread key, or zero until that is made. It has no lock for a `fork` to catch held.
pub(crate) type Key = std::sync::atomic::AtomicUsize;

impl<T> EndHook<T> {
    pub(crate) const fn new(
        hook: fn(T),
        key: &'static Key,
        has_run: &'static LocalKey<Cell<bool>>,
    ) -> Self {
        Self { value: RefCell::new(None), has_run, hook, key }
    }

    /// The value, or `None` once the hook has run. `run_now` must call [`run`](Self::run).
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T, run_now: fn()) -> Option<T>
    where
        T: Clone,
    {
        if !self.has_run.get() && self.value.borrow().is_none() {
            self.value.replace(Some(make()));
            call_from_key_destructor(self.key, Some(run_now));
        }
        self.value.borrow().clone()
    }

    pub(crate) fn run(&self) {
        self.has_run.set(true);
        if let Some(value) = self.value.take() {
            call_from_key_destructor(self.key, None);
            if others_were_killed() {
                // Later destructors may still use it.
                std::mem::forget(value);
            } else {
                (self.hook)(value);
            }
        }
    }
}

impl<T> Drop for EndHook<T> {
    fn drop(&mut self) {
        self.run();
    }
}

/// Whether the process is exiting, and has killed every other thread. Windows does that before it
/// runs the last thread's destructors, so a lock that one of the others held is never released.
#[cfg(windows)]
pub(crate) fn others_were_killed() -> bool {
    // windows-sys lacks this one.
    windows_link::link!("ntdll.dll" "system" fn RtlDllShutdownInProgress() -> u8);
    // SAFETY: the call takes no arguments and has no preconditions.
    unsafe { RtlDllShutdownInProgress() != 0 }
}

#[cfg(not(windows))]
pub(crate) const fn others_were_killed() -> bool {
    false
}

/// Sets what the calling thread's destructor for `key` calls.
#[cfg(unix)]
fn call_from_key_destructor(key: &Key, function: Option<fn()>) {
    use std::ffi::c_void;
    use std::sync::atomic::Ordering::{Acquire, Release};

    extern "C" fn destructor(function: *mut c_void) {
        // SAFETY: the system passes the key's value, which is not null, and so was a `fn()` below.
        let function = unsafe { std::mem::transmute::<*mut c_void, fn()>(function) };
        function();
    }
    // Acquire and Release: the making of a key happens-before each use of it.
    if key.load(Acquire) == 0 {
        let mut made: libc::pthread_key_t = 0;
        // SAFETY: `made` is valid to write, and the destructor has the signature that is asked for.
        if unsafe { libc::pthread_key_create(&raw mut made, Some(destructor)) } != 0 {
            // A process that has used up its keys has the thread-local alone.
            return;
        }
        if key.compare_exchange(0, made as usize + 1, Release, Acquire).is_err() {
            // SAFETY: it was made above, and no thread has used it.
            unsafe { libc::pthread_key_delete(made) };
        }
    }
    let key = (key.load(Acquire) - 1) as libc::pthread_key_t;
    let value = function.map_or(std::ptr::null(), |function| function as *const c_void);
    // SAFETY: a key that has been published is never deleted.
    unsafe { libc::pthread_setspecific(key, value) };
}

#[cfg(not(unix))]
fn call_from_key_destructor(_key: &Key, _function: Option<fn()>) {}

/// Declares a function that gives the calling thread one value, made on first use, which goes to
/// `$hook` when the thread ends. The function returns `None` if it is too late for that.
///
/// The value lies beside the destructor because on some systems a `local_cell!` is destroyed
/// first, and then starts afresh.
macro_rules! thread_end_hook {
    (fn $name:ident($type:ty) => $hook:path) => {
        fn $name(make: impl FnOnce() -> $type) -> Option<$type> {
            use $crate::sys::EndHook;
            static KEY: $crate::sys::EndKey = $crate::sys::EndKey::new(0);
            std::thread_local! {
                static HAS_RUN: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
                static HOOK: EndHook<$type> = const { EndHook::new($hook, &KEY, &HAS_RUN) };
            }
            HOOK.try_with(|hook| hook.get_or_init(make, || _ = HOOK.try_with(EndHook::run))).ok()?
        }
    };
}
pub(crate) use thread_end_hook;
