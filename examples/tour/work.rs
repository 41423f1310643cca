//! Four things that Java programs do.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;

use jmm::thread::{self, State};
use jmm::{Interrupted, LongAdder, Monitor, Volatile, VolatileArc};

const THREADS: usize = 4;

/// Any OS thread can use jmm, however it was started.
fn on_threads(body: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        for index in 0..THREADS {
            let body = &body;
            scope.spawn(move || body(index));
        }
    });
}

/// `synchronized (first) { synchronized (second) { ... } }`
pub fn bank_transfers() {
    const TRANSFERS: usize = 100_000;
    let accounts: [Monitor<Cell<i64>>; 16] = std::array::from_fn(|_| Monitor::new(Cell::new(1000)));
    on_threads(|teller| {
        for transfer in 0..TRANSFERS {
            let (from, to) = (transfer % 16, (transfer * 7 + teller) % 16);
            // In one order, against deadlock. The locks are reentrant, so `from` may be `to`.
            let _both = (accounts[from.min(to)].lock(), accounts[from.max(to)].lock());
            accounts[from].lock().update(|balance| balance - 5);
            accounts[to].lock().update(|balance| balance + 5);
        }
    });
    let total: i64 = accounts.iter().map(|account| account.lock().get()).sum();
    assert_eq!(total, 16_000);
    println!("  bank:        {} transfers, and the total is still {total}", THREADS * TRANSFERS);
}

/// `while (full) wait(); ...; notifyAll();`, and an interrupt to end it.
pub fn bounded_buffer() {
    const ITEMS: u64 = 20_000;
    static BUFFER: Monitor<RefCell<VecDeque<u64>>> = Monitor::new(RefCell::new(VecDeque::new()));

    fn put(item: u64) -> Result<(), Interrupted> {
        let buffer = BUFFER.lock();
        buffer.wait_while(|items| items.borrow().len() == 8)?;
        buffer.borrow_mut().push_back(item);
        buffer.notify_all();
        Ok(())
    }

    fn take() -> Result<u64, Interrupted> {
        let buffer = BUFFER.lock();
        buffer.wait_while(|items| items.borrow().is_empty())?;
        buffer.notify_all();
        Ok(buffer.borrow_mut().pop_front().expect("it is not empty"))
    }

    let consumer = thread::spawn(|| std::iter::from_fn(|| take().ok()).sum::<u64>());
    on_threads(|_| (1..=ITEMS).try_for_each(put).expect("nobody interrupts a producer"));
    while !BUFFER.lock().borrow().is_empty() || consumer.thread().state() != State::Waiting {
        std::thread::yield_now();
    }
    consumer.thread().interrupt();
    let sum = consumer.join().expect("the consumer does not panic");
    assert_eq!(sum, THREADS as u64 * ITEMS * (ITEMS + 1) / 2);
    println!(
        "  buffer:      {} items taken, until an interrupt ended the wait",
        THREADS as u64 * ITEMS
    );
}

/// `if (instance == null) synchronized (lock) { if (instance == null) instance = new ...; }`
pub fn double_checked_publication() {
    let (instance, lock, builds) = (VolatileArc::null(), Monitor::new(()), Volatile::new(0));
    let get = || {
        instance.load().unwrap_or_else(|| {
            let _held = lock.lock();
            instance.load().unwrap_or_else(|| {
                builds.fetch_add(1);
                let squares: Arc<Vec<u32>> = Arc::new((0..1000).map(|n| n * n).collect());
                instance.store(Some(Arc::clone(&squares)));
                squares
            })
        })
    };
    on_threads(|_| assert_eq!(get()[999], 999 * 999));
    assert_eq!(builds.load(), 1);
    println!("  publication: built {} time, and seen whole by {THREADS} threads", builds.load());
}

/// `LongAdder`
pub fn shared_counter() {
    let hits = LongAdder::new();
    on_threads(|_| (0..1_000_000).for_each(|_| hits.add(1)));
    assert_eq!(hits.sum(), THREADS as i64 * 1_000_000);
    println!("  counter:     {} adds, none lost", hits.sum());
}
