//! Threads never get the same memory.

use std::alloc::Layout;
use std::sync::Arc;

use jmm::runtime::{Buffer, Region, World};
use loom_tests::Model;

use super::race;

const OBJECT: Layout = Layout::new::<u64>();
const CHUNK: usize = 256;

/// An empty region, and its first address.
fn region(capacity: usize) -> (Arc<Region>, usize) {
    let region = Region::new(capacity).unwrap();
    let base = region.alloc(Layout::new::<()>()).unwrap().addr().get();
    (Arc::new(region), base)
}

fn offset(buffer: &mut Buffer, base: usize) -> Option<usize> {
    buffer.alloc(OBJECT).ok().map(|object| object.addr().get() - base)
}

fn two_buffers_carve(capacity: usize) -> (Option<usize>, Option<usize>) {
    let (region, base) = region(capacity);
    let carve = move |region: &Region| offset(&mut Buffer::new(region, CHUNK), base);
    race(&region, carve, carve)
}

#[test]
fn racing_buffers_get_separate_chunks() {
    Model::threads(2).expect([(Some(0), Some(CHUNK)), (Some(CHUNK), Some(0))], || {
        jmm::model::configure(|settings| settings.weak_cas_failures = 1);
        two_buffers_carve(2 * CHUNK)
    });
}

#[test]
fn the_last_chunk_goes_to_one_buffer() {
    Model::threads(2).expect([(Some(0), None), (None, Some(0))], || two_buffers_carve(CHUNK));
}

#[test]
fn a_reset_during_a_stop_empties_the_mutators_buffer() {
    Model::threads(2).expect([(Some(0), CHUNK), (Some(8), 0)], || {
        let (world, (region, base)) = (World::new(), region(CHUNK));
        let (mut mutator, mut collector) = (world.attach().leave(), world.attach());
        let mut buffer = Buffer::new(&region, CHUNK);
        assert_eq!(offset(&mut buffer, base), Some(0));
        let allocate = |_: &Region| {
            mutator.poll();
            let second = offset(&mut buffer, base);
            drop(mutator);
            second
        };
        let (second, ()) = race(&region, allocate, move |region| {
            let _stopped = collector.stop_world();
            // SAFETY: the world is stopped, and no allocation is ever used.
            unsafe { region.reset() };
        });
        (second, region.used())
    });
}
