//! jmm's own classes, access by access, beside sequential models.

use std::sync::Arc;

use jmm::VolatileArc;
use jmm::model::{Cell, Linearizability, configure};
use jmm::sync::{RwLock, RwLockWriteGuard, Semaphore};

fn step_by_step() {
    configure(|settings| (settings.step_by_step, settings.shipped_volatile_arc) = (true, true));
}

#[derive(Clone, Copy, Debug)]
enum Locking {
    Read,
    Add,
    AddAndDowngrade,
}

fn rw_lock() -> Linearizability<Locking, u8> {
    use Locking::{Add, AddAndDowngrade, Read};
    let new = || {
        step_by_step();
        RwLock::new(Cell::new(0))
    };
    let call = |lock: &RwLock<Cell<u8>>, op| {
        if let Read = op {
            return lock.read().get();
        }
        let count = lock.write();
        count.set(count.get() + 1);
        if let Add = op { count.get() } else { RwLockWriteGuard::downgrade(count).get() }
    };
    let model = |count: &mut u8, op| {
        *count += u8::from(!matches!(op, Read));
        Some(*count)
    };
    Linearizability::new(&[Read, Add, AddAndDowngrade], new, call).specification(|| 0, model)
}

#[derive(Clone, Copy, Debug)]
enum Permitting {
    Acquire,
    TryAcquire,
    Release,
    Drain,
}

fn semaphore() -> Linearizability<Permitting, usize> {
    use Permitting::{Acquire, Drain, Release, TryAcquire};
    let new = || {
        step_by_step();
        Semaphore::new(0)
    };
    let call = |semaphore: &Semaphore, op| {
        let permit = match op {
            Acquire => semaphore.acquire().ok(),
            TryAcquire => semaphore.try_acquire(),
            Drain => return semaphore.drain_permits(),
            Release => {
                semaphore.release(1);
                None
            }
        };
        permit.map(|permit| permit.forget()).iter().count()
    };
    let model = |permits: &mut usize, op| {
        let taken = match op {
            Acquire => 1,
            TryAcquire => (*permits).min(1),
            Drain => *permits,
            Release => {
                *permits += 1;
                0
            }
        };
        *permits = permits.checked_sub(taken)?;
        Some(taken)
    };
    Linearizability::new(&[Acquire, TryAcquire, Release, Drain], new, call)
        .specification(|| 0, model)
}

#[derive(Clone, Copy, Debug)]
enum Referring {
    Load,
    Swap(Option<u8>),
    SetIfNull(u8),
}

fn volatile_arc() -> Linearizability<Referring, Option<u8>> {
    use Referring::{Load, SetIfNull, Swap};
    let new = || {
        step_by_step();
        VolatileArc::null()
    };
    let call = |field: &VolatileArc<u8>, op| {
        let old = match op {
            Load => field.load(),
            Swap(new) => field.swap(new.map(Arc::new)),
            SetIfNull(new) => field.compare_exchange(None, Some(Arc::new(new))).err().flatten(),
        };
        old.map(|old| *old)
    };
    let model = |field: &mut Option<u8>, op| {
        let new = match op {
            Load => *field,
            Swap(new) => new,
            SetIfNull(new) => field.or(Some(new)),
        };
        Some(std::mem::replace(field, new))
    };
    Linearizability::new(&[Load, Swap(Some(1)), Swap(None), SetIfNull(2)], new, call)
        .specification(|| None, model)
}

#[test]
fn the_rw_lock_is_linearizable() {
    rw_lock().sizes(&[(2, 1)]).before(0).after(0).check();
}

#[test]
fn the_semaphore_is_linearizable() {
    semaphore().sizes(&[(2, 2)]).before(0).after(0).check();
    semaphore().sizes(&[(2, 1)]).check();
}

#[test]
fn the_volatile_arc_is_linearizable() {
    volatile_arc().sizes(&[(2, 1)]).check();
}

#[test]
#[ignore = "long"]
fn they_are_linearizable_in_larger_scenarios() {
    rw_lock().sizes(&[(2, 1)]).check();
    semaphore().before(0).after(0).check();
    volatile_arc().sizes(&[(2, 2)]).before(0).after(0).check();
}
