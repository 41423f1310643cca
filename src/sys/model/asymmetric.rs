//! The asymmetric fence, which neither checker has.
//!
//! Each thread has a channel, which is a mutex. A light fence locks and unlocks one's own, and a heavy
//! fence does that to all of them. So a light and a heavy fence are ordered one way or the other,
//! and two light fences are not. `SeqCst` fences in their place would order too much, and hide races.

use std::rc::Rc;

use super::checker::{self, CHANNELS, sync::Mutex};
use super::{calls, controls, execution};

/// Unlike loom's atomics, its mutexes may be used by a thread that did not see them made.
fn channels() -> Rc<[Mutex<()>; CHANNELS]> {
    static KEY: u8 = 0;
    execution::current().entry(&KEY, || std::array::from_fn(|_| Mutex::new(())))
}

pub(crate) fn prepare() -> bool {
    controls::settings().heavy_fence
}

pub(crate) fn prepared() -> Option<bool> {
    Some(controls::settings().heavy_fence)
}

pub(crate) fn prepare_in_background() -> bool {
    prepare()
}

pub(crate) fn forgo() -> bool {
    let was_ready = controls::settings().heavy_fence;
    controls::configure(|settings| settings.heavy_fence = false);
    was_ready
}

pub(crate) fn light() {
    if calls::is_inside() {
        return;
    }
    // A thread whose number is lost, in a loom thread-local destructor, shares the last channel.
    let channels = channels();
    drop(channels.get(checker::thread_index()).unwrap_or(&channels[CHANNELS - 1]).lock());
}

pub(crate) fn heavy() {
    let fences = &execution::current().heavy_fences;
    fences.set(fences.get() + 1);
    // Inside a call, a fence orders only hidden memory.
    for channel in channels().iter().filter(|_| !calls::is_inside()) {
        drop(channel.lock());
    }
}

pub(crate) fn issued() -> u64 {
    execution::current().heavy_fences.get()
}
