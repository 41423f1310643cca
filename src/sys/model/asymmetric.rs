//! The asymmetric fence, which neither checker has.
//!
//! Each thread has a channel, which is a mutex. A light fence locks and unlocks one's own, and a heavy
//! fence does that to all of them. So a light and a heavy fence are ordered one way or the other,
//! and two light fences are not. `SeqCst` fences in their place would order too much, and hide races.

use std::rc::Rc;

use super::checker::{self, CHANNELS, sync::Mutex};
use super::{controls, world};

/// Unlike loom's atomics, its mutexes may be used by a thread that did not see them made.
fn channels() -> Rc<[Mutex<()>; CHANNELS]> {
    static KEY: u8 = 0;
    world::current().entry(&KEY, || std::array::from_fn(|_| Mutex::new(())))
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
    // A thread whose number is lost, in a loom thread-local destructor, shares the last channel.
    let channels = channels();
    drop(channels.get(checker::thread_index()).unwrap_or(&channels[CHANNELS - 1]).lock());
}

pub(crate) fn heavy() {
    let fences = &world::current().heavy_fences;
    fences.set(fences.get() + 1);
    for channel in &*channels() {
        drop(channel.lock());
    }
}

pub(crate) fn issued() -> u64 {
    world::current().heavy_fences.get()
}
