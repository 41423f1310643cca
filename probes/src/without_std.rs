//! The rest of what works without `std`.

use jmm::{Volatile, barrier};

#[unsafe(no_mangle)]
fn small_updates(flag: &Volatile<bool>, short: &Volatile<i16>, float: &Volatile<f32>) {
    flag.fetch_xor(true);
    barrier::light();
    short.fetch_add(1);
    barrier::heavy();
    float.fetch_add(1.0);
}

#[cfg(feature = "alloc")]
#[unsafe(no_mangle)]
fn publish(cell: &jmm::Published<u32>) -> u32 {
    *cell.get_or_publish(|| 1)
}

#[cfg(target_has_atomic = "64")]
#[unsafe(no_mangle)]
fn padded_count(counter: &jmm::PaddedCounter) {
    counter.fetch_add(1);
}
