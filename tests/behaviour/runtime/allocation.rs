//! Regions and buffers.

use std::alloc::Layout;
use std::ops::Range;
use std::thread::scope;

use jmm::runtime::{Buffer, OutOfMemory, Region};

use crate::support::pin;

fn bytes(size: usize) -> Layout {
    Layout::from_size_align(size, 1).unwrap()
}

/// Allocates at random until not even a word is left, and returns the addresses.
fn fill(region: &Region, chunk_size: usize, seed: usize) -> Vec<Range<usize>> {
    pin(seed);
    let (mut buffer, mut taken) = (Buffer::new(region, chunk_size), Vec::new());
    let mut random = fastrand::Rng::with_seed(seed as u64);
    loop {
        let layout = Layout::from_size_align(random.usize(1..100), 1 << random.u32(..8)).unwrap();
        let Ok((layout, start)) = (buffer.alloc(layout).map(|start| (layout, start)))
            .or_else(|_| buffer.alloc(bytes(8)).map(|start| (bytes(8), start)))
        else {
            return taken;
        };
        let address = start.addr().get();
        assert!(address.is_multiple_of(layout.align().max(8)));
        assert!(region.contains(start.as_ptr().wrapping_add(layout.size() - 1)));
        taken.push(address..address + layout.size());
    }
}

#[test]
fn threads_fill_a_region_with_aligned_objects_that_never_overlap() {
    let region = &Region::new(1 << 21).unwrap();
    let mut taken: Vec<_> = scope(|scope| {
        let fillers =
            [0, 1001, 4096, 20_000].map(|chunk| scope.spawn(move || fill(region, chunk, chunk)));
        fillers.into_iter().flat_map(|filler| filler.join().unwrap()).collect()
    });
    taken.sort_by_key(|range| range.start);
    assert!(taken.windows(2).all(|pair| pair[0].end <= pair[1].start));
    assert_eq!(region.used(), region.capacity());
    assert!(taken.iter().map(Range::len).sum::<usize>() > region.capacity() / 2);
}

#[test]
fn exhaustion_is_an_error_that_changes_nothing() {
    let region = Region::new(1024).unwrap();
    let mut buffer = Buffer::new(&region, 512);
    let first = buffer.alloc(bytes(8)).unwrap();
    let absurd_alignment = Layout::from_size_align(0, 1 << (usize::BITS - 1)).unwrap();
    for layout in [bytes(513), bytes(isize::MAX as usize), absurd_alignment] {
        assert_eq!(buffer.alloc(layout), Err(OutOfMemory));
    }
    assert_eq!(region.used(), 512);
    assert_eq!(buffer.alloc(bytes(8)).unwrap().as_ptr(), first.as_ptr().wrapping_add(8));
}

#[test]
fn a_region_too_large_for_the_machine_is_an_error() {
    assert_eq!(Region::new(usize::MAX).unwrap_err(), OutOfMemory);
}

#[test]
fn the_last_chunk_may_be_short_and_every_word_is_usable() {
    for chunk_size in [0, 256, 1000, usize::MAX] {
        let mut buffer = Buffer::new(&Region::new(1001).unwrap(), chunk_size);
        assert_eq!(std::iter::from_fn(|| buffer.alloc(bytes(1)).ok()).count(), 126);
    }
}

#[test]
fn a_large_object_leaves_the_chunk_in_use() {
    let region = Region::new(1 << 16).unwrap();
    let mut buffer = Buffer::new(&region, 1024);
    let first = buffer.alloc(bytes(8)).unwrap();
    buffer.alloc(bytes(2000)).unwrap();
    assert_eq!(region.used(), 1024 + 2000);
    assert_eq!(buffer.alloc(bytes(8)).unwrap().as_ptr(), first.as_ptr().wrapping_add(8));
}

#[test]
fn an_empty_object_takes_no_room() {
    let region = Region::new(0).unwrap();
    assert!(Buffer::new(&region, 0).alloc(bytes(0)).is_ok());
    assert_eq!(region.used(), 0);
}

#[test]
fn a_region_contains_its_own_bytes_only() {
    let region = Region::new(64).unwrap();
    let base = region.alloc(bytes(8)).unwrap().as_ptr();
    let contained = [-1, 0, 63, 64].map(|offset| region.contains(base.wrapping_offset(offset)));
    assert_eq!(contained, [false, true, true, false]);
}

#[test]
fn a_reset_empties_every_buffer() {
    let region = Region::new(4096).unwrap();
    let (mut one, mut two) = (Buffer::new(&region, 512), Buffer::new(&region, 512));
    let before = [one.alloc(bytes(8)), two.alloc(bytes(8))];
    // SAFETY: this thread has the region to itself, and uses none of the memory.
    unsafe { region.reset() };
    assert_eq!([two.alloc(bytes(8)), one.alloc(bytes(8))], before);
}
