//! A failure is one panic, whatever destructors it meets, and leaves the next model unharmed.

use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use loom::sync::{Arc, Condvar, Mutex, OnceLock, RwLock, mpsc};
use loom::thread;

use crate::{Plain, both, fails, passes};

/// Its destructor makes a call of each kind that does not wait.
#[derive(Default)]
struct Busy(Arc<Parts>);

type Parts = (Mutex<u8>, RwLock<u8>, Condvar, AtomicUsize, OnceLock<u8>);

impl Drop for Busy {
    fn drop(&mut self) {
        let (mutex, lock, condvar, number, once) = &*self.0;
        *mutex.lock().unwrap() += *lock.read().unwrap();
        condvar.notify_all();
        number.fetch_add(1, Relaxed);
        assert_eq!(*once.get_or_init(|| 1), 1);
        assert!(Arc::downgrade(&self.0).upgrade().is_some());
        assert_eq!(Arc::try_unwrap(Arc::new(1)), Ok(1));
        let (sender, _receiver) = mpsc::channel();
        sender.send(Plain::default().get()).unwrap();
        thread::current().unpark();
    }
}

fn amid_destructors(fault: fn()) {
    static KEPT: Mutex<Option<Busy>> = Mutex::new(None);
    loom::thread_local!(static OWN: Busy = Busy::default());
    *KEPT.lock().unwrap() = Some(Busy::default());
    let _outer = Busy::default();
    let other = thread::spawn(move || {
        let _inner = Busy::default();
        OWN.with(|_| fault());
    });
    other.join().unwrap();
}

#[test]
fn destructors_may_use_every_type() {
    fails("on purpose", || amid_destructors(|| panic!("on purpose")));
    fails("deadlock", || amid_destructors(thread::park));
    fails("leaked", || amid_destructors(|| std::mem::forget(Arc::new(1))));
    fails("data race", || {
        amid_destructors(|| {
            let (data, _busy) = (Plain::default(), Busy::default());
            both(|| data.set(1), || data.set(2));
        });
    });
    passes(|| amid_destructors(|| ()));
}

#[test]
fn a_fault_that_is_found_under_a_lock_does_not_poison_it() {
    fails("currently reading", || {
        let (busy, cell) = (Busy::default(), loom::cell::UnsafeCell::new(0));
        let _guard = busy.0.0.lock();
        cell.with(|_| cell.with_mut(|_| ()));
    });
}

#[test]
fn a_panic_is_reported_though_a_destructor_never_ends() {
    struct Endless(Plain);
    impl Drop for Endless {
        fn drop(&mut self) {
            loop {
                self.0.get();
            }
        }
    }
    fails("the count is wrong", || {
        let _endless = Endless(Plain::default());
        panic!("the count is wrong");
    });
}

#[test]
fn a_type_refuses_to_work_outside_a_model() {
    let payload = std::panic::catch_unwind(|| AtomicUsize::new(0).load(Relaxed)).unwrap_err();
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap();
    assert!(message.contains("only inside a model"), "{message}");
}
