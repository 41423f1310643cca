//! Many readers and one writer, all of which sleep while they hold a read-write lock.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::reading::{ParkingLotReadWrite, ReadWrite, Shared, StdReadWrite};
use crate::crew;

const READ: Duration = Duration::from_millis(2);
const WRITE: Duration = Duration::from_millis(1);

/// Writes before the clock starts. At first all readers get in at once.
const WARM_UP: u64 = 3;

pub trait Guarded: Shared {
    const NAME: &str = <Self as Shared>::NAME;
    fn reading(&self) -> impl Sized;
    fn writing(&self) -> impl Sized;
}

macro_rules! guarded {
    ($($type:ty),*) => {$(
        impl Guarded for $type {
            fn reading(&self) -> impl Sized {
                self.read()
            }

            fn writing(&self) -> impl Sized {
                self.write()
            }
        }
    )*};
}

guarded!(ReadWrite, StdReadWrite, ParkingLotReadWrite);

/// The time for `operations` reads.
pub fn long_reads<L: Guarded>(readers: usize, operations: u64) -> Duration {
    time::<L>(readers, operations, |reads, _| reads)
}

/// The time for `operations` writes.
pub fn long_writes<L: Guarded>(readers: usize, operations: u64) -> Duration {
    time::<L>(readers, operations, |_, writes| writes)
}

/// `counted` picks the operations from the reads and the writes. The clock runs from one write to
/// another, and the time is scaled to the number that was asked for.
fn time<L: Guarded>(readers: usize, operations: u64, counted: fn(u64, u64) -> u64) -> Duration {
    let (lock, reads, is_over) = (L::default(), AtomicU64::new(0), AtomicBool::new(false));
    let read = || {
        while !is_over.load(Relaxed) {
            let _guard = lock.reading();
            reads.fetch_add(1, Relaxed);
            sleep(READ);
        }
        Duration::ZERO
    };
    let write_once = || {
        let _guard = lock.writing();
        let seen = (Instant::now(), reads.load(Relaxed));
        sleep(WRITE);
        assert_eq!(reads.load(Relaxed), seen.1, "a reader got in during a write");
        seen
    };
    let write = || {
        (1..WARM_UP).for_each(|_| _ = write_once());
        let (start, earlier_reads) = write_once();
        let time = (1..).find_map(|writes| {
            let (now, reads) = write_once();
            let done = counted(reads - earlier_reads, writes);
            (done >= operations).then(|| (now - start).mul_f64(operations as f64 / done as f64))
        });
        is_over.store(true, Relaxed);
        time.expect("the range is endless")
    };
    crew::run(readers + 1, |me| if me == 0 { write() } else { read() }).0[0]
}
