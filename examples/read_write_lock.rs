//! A read-write lock built on `synchronized`, which lets waiting writers go before new readers.
//!
//! ```java
//! class ReadWriteLock {
//!     private int readers, waitingWriters;
//!     private boolean writing;
//!
//!     synchronized void lockRead() throws InterruptedException {
//!         while (writing || waitingWriters > 0) wait();
//!         readers++;
//!     }
//!
//!     synchronized void unlockRead() { if (--readers == 0) notifyAll(); }
//!
//!     synchronized void lockWrite() throws InterruptedException {
//!         waitingWriters++;
//!         try {
//!             while (writing || readers > 0) wait();
//!         } finally {
//!             waitingWriters--;
//!             notifyAll();
//!         }
//!         writing = true;
//!     }
//!
//!     synchronized void unlockWrite() { writing = false; notifyAll(); }
//! }
//! ```

use std::cell::RefCell;
use std::error::Error;

use jmm::thread::{self, State};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Interrupted, Monitor, Volatile};

struct ReadWriteLock(Monitor<RefCell<Holders>>);

struct Holders {
    readers: u32,
    waiting_writers: u32,
    writing: bool,
}

impl ReadWriteLock {
    const fn new() -> Self {
        Self(Monitor::new(RefCell::new(Holders { readers: 0, waiting_writers: 0, writing: false })))
    }

    fn lock_read(&self) -> Result<(), Interrupted> {
        let mut this = self.0.lock_mut();
        this.wait_while(|this| this.writing || this.waiting_writers > 0)?;
        this.readers += 1;
        Ok(())
    }

    fn unlock_read(&self) {
        let mut this = self.0.lock_mut();
        this.readers -= 1;
        if this.readers == 0 {
            this.notify_all();
        }
    }

    fn lock_write(&self) -> Result<(), Interrupted> {
        let mut this = self.0.lock_mut();
        this.waiting_writers += 1;
        let waited = this.wait_while(|this| this.writing || this.readers > 0);
        // Java's `finally`. The lock is held again after an interrupt too.
        this.waiting_writers -= 1;
        this.notify_all();
        waited?;
        this.writing = true;
        Ok(())
    }

    fn unlock_write(&self) {
        let mut this = self.0.lock_mut();
        this.writing = false;
        this.notify_all();
    }
}

static LOCK: ReadWriteLock = ReadWriteLock::new();
/// Two ordinary Java fields, which only the lock keeps equal.
static PAIR: [Volatile<u32>; 2] = [const { Volatile::new(0) }; 2];

const ROUNDS: u32 = 500;

fn write() -> Result<(), Interrupted> {
    LOCK.lock_write()?;
    for field in &PAIR {
        field.store_with(field.load_with(ReadMode::Plain) + 1, WriteMode::Plain);
    }
    LOCK.unlock_write();
    Ok(())
}

fn read() -> Result<u32, Interrupted> {
    LOCK.lock_read()?;
    let [first, second] = PAIR.each_ref().map(|field| field.load_with(ReadMode::Plain));
    LOCK.unlock_read();
    assert_eq!(first, second, "a reader overlapped a writer");
    Ok(first)
}

fn main() -> Result<(), Box<dyn Error>> {
    let writers = [(); 2].map(|()| thread::spawn(|| (0..ROUNDS).try_for_each(|_| write())));
    let readers =
        [(); 3].map(|()| thread::spawn(|| (0..ROUNDS).try_for_each(|_| read().map(drop))));
    for worker in writers.into_iter().chain(readers) {
        worker.join()??;
    }
    assert_eq!(read()?, 2 * ROUNDS);
    println!("{} writes, and no reader saw half of one", 2 * ROUNDS);

    LOCK.lock_read()?;
    let writer = thread::spawn(write);
    while writer.thread().state() != State::Waiting {
        thread::yield_now();
    }
    let late_reader = thread::spawn(read);
    writer.thread().interrupt();
    assert_eq!(writer.join()?, Err(Interrupted));
    assert_eq!(late_reader.join()?, Ok(2 * ROUNDS));
    LOCK.unlock_read();
    println!("an interrupted writer let the reader behind it in");
    Ok(())
}

#[test]
fn readers_and_writers_exclude_each_other() {
    main().unwrap();
}
