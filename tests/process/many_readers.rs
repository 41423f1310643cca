//! So many readers that the table of blocks grows many times.

use std::sync::{Arc, Barrier};

use jmm::VolatileArc;
use jmm::sync::RwLock;

#[test]
fn writers_find_each_of_thousands_of_readers() {
    const THREADS: usize = 4200;
    let _alone = crate::support::alone();
    let (cell, lock) = (VolatileArc::from(Arc::new(7)), RwLock::new(7));
    let meet = Barrier::new(THREADS + 1);
    let read = || {
        let guards = (cell.read().unwrap(), lock.read());
        meet.wait();
        meet.wait();
        (*guards.0, *guards.1)
    };
    let object = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, read);
        let readers = Vec::from_iter((0..THREADS).map(spawn));
        meet.wait();
        let object = Arc::downgrade(&cell.swap(None).unwrap());
        let references = object.strong_count();
        meet.wait();
        *lock.write() = 8;
        assert!(readers.into_iter().all(|reader| reader.unwrap().join().unwrap() == (7, 7)));
        assert_eq!(references, THREADS);
        object
    });
    assert_eq!(object.strong_count(), 0);
}
