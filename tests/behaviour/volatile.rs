//! Volatile cells, views and the padded counter (JLS 17.4, 17.6, 17.7).

use std::ptr;
use std::sync::Arc;

use jmm::volatile::{AccessError, PtrView, ReadMode, View, WriteMode};
use jmm::{PaddedCounter, Volatile, VolatileArc};

use crate::support::race;

const ROUNDS: u32 = 20_000;

#[test]
fn long_and_double_never_tear_even_in_plain_mode() {
    let (long, double) = (Volatile::new(0_u64), Volatile::new(0.0_f64));
    race(2, |racer| {
        let mine = [0, u64::MAX][racer];
        for _ in 0..ROUNDS {
            long.store_with(mine, WriteMode::Plain);
            double.store_with(f64::from_bits(mine), WriteMode::Plain);
            let seen =
                [long.load_with(ReadMode::Plain), double.load_with(ReadMode::Plain).to_bits()];
            assert!(seen.iter().all(|bits| [0, u64::MAX].contains(bits)), "{seen:x?}");
        }
    });
}

#[test]
fn write_to_a_byte_or_short_leaves_its_neighbour_alone() {
    #[repr(align(8))]
    struct Neighbours([u8; 2], [u16; 2]);

    let mut object = Neighbours([0; 2], [0; 2]);
    let (bytes, shorts): (*mut [u8], *mut [u16]) = (&raw mut object.0, &raw mut object.1);
    // SAFETY: the object outlives the views, and is reached only through them.
    let views = [0, 1].map(|at| unsafe { (View::element(bytes, at), View::element(shorts, at)) });
    race(2, |racer| {
        let (byte, short) = (views[racer].0.unwrap(), views[racer].1.unwrap());
        for round in 0..ROUNDS {
            assert_eq!((byte.load(), short.load()), (round as u8, round as u16));
            byte.store_with((round + 1) as u8, WriteMode::Plain);
            short.store_with((round + 1) as u16, WriteMode::Plain);
        }
    });
}

#[test]
fn float_compare_and_swap_compares_bits() {
    macro_rules! check {
        ($($float:ty),*) => {$(
            let other_nan = <$float>::from_bits(<$float>::NAN.to_bits() + 1);
            let cell = Volatile::new(<$float>::NAN);
            assert!(cell.compare_exchange(other_nan, 1.0).is_err());
            assert!(cell.compare_exchange(<$float>::NAN, 0.0).is_ok());
            assert!(cell.compare_exchange(-0.0, 1.0).is_err());
            assert!(cell.compare_exchange(0.0, other_nan).is_ok());
            assert_eq!(cell.fetch_add(1.0).to_bits(), other_nan.to_bits());
        )*};
    }
    check!(f32, f64);
}

#[test]
fn integer_arithmetic_wraps() {
    macro_rules! check {
        ($($type:ty),*) => {$(
            let cell = Volatile::new(<$type>::MAX);
            assert_eq!((cell.fetch_add(1), cell.load()), (<$type>::MAX, <$type>::MIN));
            assert_eq!((cell.fetch_sub(1), cell.load()), (<$type>::MIN, <$type>::MAX));
            cell.fetch_sub(<$type>::MIN);
            assert_eq!(cell.load(), <$type>::MAX.wrapping_sub(<$type>::MIN));
        )*};
    }
    check!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
}

#[test]
fn integer_min_and_max_respect_the_sign() {
    let (signed, unsigned) = (Volatile::new(1_i8), Volatile::new(1_u8));
    assert_eq!([signed.fetch_max(-1), signed.fetch_min(-1), signed.load()], [1, 1, -1]);
    assert_eq!([unsigned.fetch_min(255), unsigned.fetch_max(255), unsigned.load()], [1, 1, 255]);
}

#[test]
fn float_min_and_max_are_javas() {
    macro_rules! check {
        ($($float:ty),*) => {$(
            let (nan, infinity) = (<$float>::NAN, <$float>::INFINITY);
            for (a, b, min, max) in [
                (1.0, -2.0, -2.0, 1.0),
                (0.0, -0.0, -0.0, 0.0),
                (nan, -infinity, nan, nan),
                (-nan, infinity, -nan, -nan),
            ] {
                for (first, second) in [(a, b), (b, a)] {
                    let (least, most) = (Volatile::new(first), Volatile::new(first));
                    let seen =
                        [least.fetch_min(second), most.fetch_max(second), least.load(), most.load()];
                    let expected = [first, first, min, max];
                    assert_eq!(seen.map(<$float>::to_bits), expected.map(<$float>::to_bits));
                }
            }
            let zero = Volatile::<$float>::new(-0.0);
            zero.fetch_sub(0.0);
            assert!(zero.fetch_sub(1.5).is_sign_negative());
            assert_eq!(zero.load(), -1.5);
        )*};
    }
    check!(f32, f64);
}

#[test]
fn update_runs_again_on_a_value_that_changed_meanwhile() {
    let (number, reference) = (Volatile::new(1), VolatileArc::from(Arc::new(1)));
    let old = number.fetch_update(|seen| {
        number.store(2);
        Some(seen * 10)
    });
    assert_eq!((old, number.fetch_update(|_| None)), (Ok(2), Err(20)));

    let two = Arc::new(2);
    let old = reference.update(|seen| {
        reference.store(Some(two.clone()));
        Some(Arc::new(**seen? * 10))
    });
    assert_eq!((old, reference.load()), (Some(two), Some(Arc::new(20))));
}

#[test]
fn racing_updates_are_never_lost() {
    let (short, double) = (Volatile::new(0_u16), Volatile::new(0.0_f64));
    let counter = PaddedCounter::new(-5);
    race(2, |_| {
        for _ in 0..ROUNDS {
            short.fetch_add(1);
            double.fetch_add(1.0);
            counter.fetch_add(1);
        }
    });
    let total = 2 * ROUNDS;
    assert_eq!((short.load(), double.load()), (total as u16, total.into()));
    assert_eq!(counter.load(), i64::from(total) - 5);
}

#[test]
fn cell_holds_any_small_type() {
    #[derive(Clone, Copy, Debug, PartialEq, bytemuck::NoUninit)]
    #[repr(u8)]
    enum Phase {
        Idle,
        Running,
    }

    let mut phase = Volatile::from(Phase::Idle);
    assert_eq!(phase.compare_exchange(Phase::Running, Phase::Idle), Err(Phase::Idle));
    *phase.get_mut() = Phase::Running;
    assert_eq!(format!("{phase:?}"), "Volatile(Running)");
    assert_eq!(Volatile::new('é').swap('x'), 'é');
}

#[test]
fn padded_counters_never_share_a_cache_line() {
    let counters = <[PaddedCounter; 2]>::default();
    let lines = counters.each_ref().map(|it| ptr::from_ref::<Volatile<i64>>(it).addr() / 64);
    assert_ne!(lines[0], lines[1]);
    assert!(align_of::<PaddedCounter>() >= 64);
    assert_eq!(counters[0].load(), 0);
}

#[test]
fn view_reads_and_writes_the_runtimes_own_memory() {
    let mut array = [1_i32, 2, 3];
    // SAFETY: the array outlives the view, and is reached only through it meanwhile.
    let middle = unsafe { View::element(&raw mut array, 1) }.unwrap();
    assert_eq!(middle.swap(-1), 2);
    assert_eq!([middle.fetch_sub(4), middle.fetch_max(7), middle.fetch_min(6)], [-1, -5, 7]);
    assert_eq!(middle.fetch_update(|value| Some(value * 2)), Ok(6));
    assert_eq!(array, [1, 12, 3]);
}

#[test]
fn view_of_a_null_misaligned_or_absent_variable_is_refused() {
    let mut array = [0_u32; 4];
    let odd = array.as_mut_ptr().wrapping_byte_add(2);
    let no_array = ptr::slice_from_raw_parts_mut(ptr::null_mut::<u32>(), 4);
    // SAFETY: each call is refused before it reaches any memory.
    let errors = unsafe {
        [
            View::<u32>::at(ptr::null_mut()).unwrap_err(),
            PtrView::<u32>::at(ptr::null_mut()).unwrap_err(),
            View::element(no_array, 1).unwrap_err(),
            View::at(odd).unwrap_err(),
            View::element(&raw mut array, 4).unwrap_err(),
            View::element(&raw mut array, usize::MAX).unwrap_err(),
        ]
    };
    assert_eq!(errors[..3], [AccessError::Null; 3]);
    assert_eq!(errors[3], AccessError::Misaligned { address: odd.addr(), size: 4 });
    assert_eq!(errors[4], AccessError::OutOfBounds { index: 4, length: 4 });
    assert_eq!(errors[5], AccessError::OutOfBounds { index: usize::MAX, length: 4 });
}

#[test]
fn reference_cell_compares_identity_and_knows_null() {
    let (first, equal, cell) = (Arc::new(1), Arc::new(1), VolatileArc::default());
    assert_eq!(cell.compare_exchange(Some(&first), None), Err(None));
    assert_eq!(cell.compare_exchange(None, Some(first.clone())), Ok(None));
    for wrong in [None, Some(&equal)] {
        let found = cell.compare_exchange(wrong, None).unwrap_err().unwrap();
        assert!(Arc::ptr_eq(&found, &first));
    }
    assert!(cell.compare_exchange(Some(&first), None).is_ok());
    assert_eq!(cell.into_inner(), None);
}

#[test]
fn reference_cell_drops_each_reference_exactly_once() {
    let (old, new) = (Arc::new(1), Arc::new(2));
    let counts = || (Arc::strong_count(&old), Arc::strong_count(&new));
    let cell = VolatileArc::from(old.clone());
    assert!(cell.compare_exchange(None, Some(new.clone())).is_err());
    assert_eq!(counts(), (2, 1));
    cell.store(Some(new.clone()));
    assert_eq!(cell.load(), Some(new.clone()));
    assert_eq!(counts(), (1, 2));
    drop(cell);
    assert_eq!(counts(), (1, 1));
}

#[test]
fn racing_compare_and_sets_of_a_reference_lose_nothing() {
    let cell = VolatileArc::from(Arc::new(0));
    race(2, |_| {
        for _ in 0..2000 {
            let mut seen = cell.load().unwrap();
            while let Err(found) = cell.compare_exchange(Some(&seen), Some(Arc::new(*seen + 1))) {
                seen = found.unwrap();
            }
        }
    });
    assert_eq!(cell.swap(None), Some(Arc::new(4000)));
}

#[test]
fn loads_beside_stores_find_live_objects_and_leave_no_reference_behind() {
    // Each object holds a reference to `token`, so its count tells how many are alive.
    let token = Arc::new(());
    let make = |number: usize| Some(Arc::new((token.clone(), [number; 4])));
    let cell = VolatileArc::new(make(0));
    race(12, |index| {
        for number in 0..20_000 {
            match index {
                0 => cell.store(make(number)),
                1 => cell.store(cell.swap(None)),
                2 => drop(cell.compare_exchange(cell.load().as_ref(), make(number))),
                _ => assert!(cell.load().is_none_or(|object| object.1 == [object.1[0]; 4])),
            }
        }
    });
    drop(cell);
    assert_eq!(Arc::strong_count(&token), 1);
}
