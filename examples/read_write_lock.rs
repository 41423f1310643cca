//! A cache that many threads read, and that the first to miss fills.
//!
//! ```java
//! class Squares {
//!     private final ReadWriteLock lock = new ReentrantReadWriteLock();
//!     private final Map<Long, Long> known = new TreeMap<>();
//!
//!     long of(long number) throws InterruptedException {
//!         lock.readLock().lockInterruptibly();
//!         if (!known.containsKey(number)) {
//!             lock.readLock().unlock();
//!             lock.writeLock().lockInterruptibly();
//!             known.computeIfAbsent(number, n -> n * n);
//!             lock.readLock().lock();
//!             lock.writeLock().unlock();
//!         }
//!         try { return known.get(number); } finally { lock.readLock().unlock(); }
//!     }
//! }
//! ```

use std::collections::BTreeMap;
use std::error::Error;

use jmm::Interrupted;
use jmm::sync::{RwLock, RwLockWriteGuard};
use jmm::thread::{self, State};

static KNOWN: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

fn square(number: u64) -> Result<u64, Interrupted> {
    let mut known = KNOWN.read_interruptibly()?;
    if !known.contains_key(&number) {
        // As in Java, a read lock can't be upgraded. Here trying it panics, where Java hangs.
        drop(known);
        let mut writable = KNOWN.write_interruptibly()?;
        writable.entry(number).or_insert(number * number);
        known = RwLockWriteGuard::downgrade(writable);
    }
    Ok(known[&number])
}

fn main() -> Result<(), Box<dyn Error>> {
    let sum = || (1..=100).map(square).sum::<Result<u64, Interrupted>>();
    for worker in [(); 4].map(|()| thread::spawn(sum)) {
        assert_eq!(worker.join()??, 338_350);
    }
    println!("4 threads shared {} squares", KNOWN.read().len());

    let reading = KNOWN.read();
    let writer = thread::spawn(|| square(101));
    while writer.thread().state() != State::Waiting {
        thread::yield_now();
    }
    assert_eq!(square(10)?, 100);
    println!("a nested read went past the waiting writer");

    let late_reader = thread::spawn(|| square(10));
    writer.thread().interrupt();
    assert_eq!(writer.join()?, Err(Interrupted));
    assert_eq!(late_reader.join()?, Ok(100));
    drop(reading);
    println!("an interrupted writer let the reader behind it in");
    Ok(())
}

#[test]
fn readers_and_writers_exclude_each_other() {
    main().unwrap();
}
