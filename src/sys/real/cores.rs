//! Cores, and numbers for threads. None of this uses the global allocator, takes a lock or needs a
//! thread-local destructor, so it works at any point in a thread's life.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many cores the machine has. The calling thread's affinity is no guide: it may be pinned.
pub(crate) fn cores() -> usize {
    // Relaxed: a cache, which pairs with nothing.
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Relaxed) == 0 {
        CORES.store(count_cores().max(1), Relaxed);
    }
    CORES.load(Relaxed)
}

/// musl's `sysconf` counts the caller's affinity. So this reads the kernel's own list, where it can.
#[cfg(all(target_os = "linux", not(miri)))]
fn count_cores() -> usize {
    let mut list = [0; 4096];
    // std makes a short path a C string on the stack.
    let read = |mut file: std::fs::File| std::io::Read::read(&mut file, &mut list);
    match std::fs::File::open("/sys/devices/system/cpu/online").and_then(read) {
        Ok(length) => count_listed(&list[..length]).unwrap_or_else(ask_libc),
        Err(_) => ask_libc(),
    }
}

/// How many numbers a list such as `0-3,8,10-11` has.
#[cfg(any(test, all(target_os = "linux", not(miri))))]
fn count_listed(list: &[u8]) -> Option<usize> {
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<usize>().ok()?.checked_sub(first.parse().ok()?)? + 1)
    };
    std::str::from_utf8(list).ok()?.trim().split(',').map(count).sum()
}

#[cfg(all(unix, not(all(target_os = "linux", not(miri)))))]
use ask_libc as count_cores;

#[cfg(unix)]
fn ask_libc() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.try_into().unwrap_or(1)
}

#[cfg(not(unix))]
fn count_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

std::thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// The calling thread's number if it has [taken](take_thread_number) one, or else a number that no
/// thread takes.
#[inline(always)]
pub(crate) fn thread_number() -> usize {
    NUMBER.get()
}

/// Gives the calling thread a number that no other running thread has, unless it has one.
///
/// A number belongs to the address of the thread's local storage. Systems reuse that memory for
/// later threads, so a number passes on with it, ordered as any reuse of memory is, and a thread
/// that ends has nothing to give back.
pub(crate) fn take_thread_number() -> usize {
    /// The address that has each number, or 0. An entry is written once.
    static ADDRESSES: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; 1024];

    NUMBER.with(|number| {
        if number.get() == usize::MAX {
            let mine = std::ptr::from_ref(number).addr();
            // Relaxed: an entry orders nothing, and a stale 0 only makes the CAS fail.
            let claim = |entry: &AtomicUsize| match entry.load(Relaxed) {
                0 => entry.compare_exchange(0, mine, Relaxed, Relaxed).is_ok(),
                address => address == mine,
            };
            // Small, consecutive numbers spread best. When they have run out, the address will do.
            number.set(ADDRESSES.iter().position(claim).unwrap_or(ADDRESSES.len() + mine));
        }
        number.get()
    })
}

#[cfg(test)]
mod tests {
    use super::{count_cores, count_listed};
    use crate::sys::stripes;

    #[test]
    fn a_list_of_cores_is_counted() {
        let lists = ["0\n", "0-63\n", "0-3,8,10-11\n", "", "3-1"];
        let counts = lists.map(|list| count_listed(list.as_bytes()));
        assert_eq!(counts, [Some(1), Some(64), Some(7), None, None]);
    }

    #[test]
    fn a_pinned_thread_counts_every_core() {
        let usable = core_affinity::get_core_ids().unwrap_or_default();
        let pinned = || {
            usable.first().copied().map(core_affinity::set_for_current);
            count_cores()
        };
        assert!(std::thread::scope(|scope| scope.spawn(pinned).join().unwrap()) >= usable.len());
    }

    #[test]
    fn a_pinned_thread_makes_as_many_stripes_as_any_other() {
        let usable = core_affinity::get_core_ids().unwrap_or_default();
        let pinned = || {
            usable.first().copied().map(core_affinity::set_for_current);
            stripes()
        };
        assert_eq!(std::thread::scope(|scope| scope.spawn(pinned).join().unwrap()), stripes());
    }
}
