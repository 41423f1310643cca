//! A program with a bug: two threads take two locks in opposite orders.

use std::sync::Barrier;
use std::time::Duration;

use jmm::runtime::ThreadDump;

use crate::heap::Handle;
use crate::thread::JavaThread;

static BOTH_HOLD_ONE: Barrier = Barrier::new(2);

/// Returns a dump of the deadlock. Its threads stay stuck until the process exits.
pub fn plant(main: &mut JavaThread) -> ThreadDump {
    let [fork, knife] = [(); 2].map(|()| Handle::new(main.alloc(0, None)));
    dine("left-handed", fork.clone(), knife.clone());
    dine("right-handed", knife.clone(), fork.clone());
    while ThreadDump::capture().deadlocks().is_empty() {
        main.native(|| std::thread::sleep(Duration::from_millis(1)));
    }
    // Stuck threads hold up no collection, and the deadlock moves with its objects.
    main.collect_garbage();
    let mut dump = ThreadDump::capture();
    dump.label_monitor(main.get(&fork).header.monitor_id(), "fork");
    dump.label_monitor(main.get(&knife).header.monitor_id(), "knife");
    assert_eq!(dump.deadlocks().len(), 1);
    dump
}

fn dine(name: &'static str, first: Handle, second: Handle) {
    std::thread::spawn(move || {
        JavaThread::start(name).synchronized(&first, |thread| {
            thread.native(|| BOTH_HOLD_ONE.wait());
            thread.synchronized(&second, |_| ());
        });
    });
}
