//! The asymmetric fence, which neither checker has.
//!
//! Each thread has a channel. A light fence is an acquire-release update of one's own, and a heavy
//! fence is that on all of them. So a light and a heavy fence are ordered one way or the other,
//! and two light fences are not. `SeqCst` fences in their place would order too much, and hide races.

use super::checker::{self, CHANNELS, Word};
use super::{controls, global, world};
use crate::sys::Ordering::AcqRel;

global! {
    static CHANNEL: [Word; CHANNELS] = std::array::from_fn(|_| Word::new(0));
}

/// Each volatile variable calls this when it is made, which is before threads race on it. If the
/// first fence built the channels, it would happen-before every other, and hide races.
pub(super) fn build_channels() {
    CHANNEL.prepare();
}

pub(crate) fn prepare() -> bool {
    build_channels();
    controls::settings().heavy_fence
}

pub(crate) fn prepared() -> Option<bool> {
    Some(controls::settings().heavy_fence)
}

#[allow(dead_code, reason = "the lock's non-blocking calls will use it")]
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
    let channel = CHANNEL.get(checker::thread_index()).unwrap_or(&CHANNEL[CHANNELS - 1]);
    channel.update(AcqRel, |same| same);
}

pub(crate) fn heavy() {
    let fences = &world::current().heavy_fences;
    fences.set(fences.get() + 1);
    for channel in &*CHANNEL {
        channel.update(AcqRel, |same| same);
    }
}

pub(crate) fn issued() -> u64 {
    world::current().heavy_fences.get()
}
