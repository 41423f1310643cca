//! All of `VarHandle`'s access modes, on each type and each kind of variable.

use std::collections::HashSet;
use std::fmt::Debug;
use std::ptr;

use jmm::volatile::{AccessError, AccessMode, Primitive, PtrView, Returned, View};
use jmm::{Volatile, VolatilePtr};

/// What a variable holds, an operand, and what each update of the one by the other gives.
/// `None` where Java has no such update for the type.
struct Sample<T> {
    old: T,
    operand: T,
    sum: Option<T>,
    or_and_xor: Option<[T; 3]>,
}

type Access<'a, T> = &'a dyn Fn(AccessMode, &[T]) -> Result<Returned<T>, AccessError>;

/// One call, and what it must do.
struct Expected<T> {
    operands: Vec<T>,
    result: Result<Returned<T>, AccessError>,
    left: T,
}

/// What Java's method does, worked out from its name alone.
fn expectations<T: Copy>(mode: AccessMode, sample: &Sample<T>) -> Vec<Expected<T>> {
    let &Sample { old, operand, sum, or_and_xor } = sample;
    let call = |operands: &[T], returned, left| Expected {
        operands: operands.to_vec(),
        result: Ok(returned),
        left,
    };
    let update = |new: Option<T>| match new {
        Some(new) => vec![call(&[operand], Returned::Value(old), new)],
        None => vec![Expected {
            operands: vec![operand],
            result: Err(AccessError::Unsupported(mode)),
            left: old,
        }],
    };
    let compare =
        |hit, miss| vec![call(&[old, operand], hit, operand), call(&[operand, operand], miss, old)];
    let strengths = ["Volatile", "Acquire", "Release", "Opaque", "Plain"];
    match strengths.iter().fold(mode.method_name(), |name, it| name.trim_end_matches(it)) {
        "get" => vec![call(&[], Returned::Value(old), old)],
        "set" => vec![call(&[operand], Returned::Void, operand)],
        "compareAndSet" | "weakCompareAndSet" => {
            compare(Returned::Success(true), Returned::Success(false))
        }
        "compareAndExchange" => compare(Returned::Value(old), Returned::Value(old)),
        "getAndSet" => update(Some(operand)),
        "getAndAdd" => update(sum),
        "getAndBitwiseOr" => update(or_and_xor.map(|results| results[0])),
        "getAndBitwiseAnd" => update(or_and_xor.map(|results| results[1])),
        "getAndBitwiseXor" => update(or_and_xor.map(|results| results[2])),
        other => panic!("Java has no access method {other}"),
    }
}

fn check_every_mode<T: Copy + PartialEq + Debug>(sample: &Sample<T>, access: Access<'_, T>) {
    let left = || access(AccessMode::GetVolatile, &[]).unwrap();
    for mode in AccessMode::ALL {
        for expected in expectations(mode, sample) {
            access(AccessMode::SetVolatile, &[sample.old]).unwrap();
            for count in (0..4).filter(|&count| count != expected.operands.len()) {
                let refused = access(mode, &vec![sample.operand; count]);
                assert_eq!(refused, Err(AccessError::WrongOperands(mode)));
            }
            let tries = if mode.method_name().starts_with("weak") { 100 } else { 1 };
            let mut results = (0..tries).map(|_| access(mode, &expected.operands));
            assert!(results.any(|result| result == expected.result), "{mode:?}");
            assert_eq!(left(), Returned::Value(expected.left), "{mode:?}");
            assert_eq!(mode.operands(), expected.operands.len());
        }
    }
}

fn check_cell_and_view<T: Primitive + PartialEq + Debug>(sample: &Sample<T>) {
    #[repr(align(8))]
    struct Object<T>(T);

    let cell = Volatile::new(sample.old);
    check_every_mode(sample, &|mode, operands| cell.access(mode, operands));

    let mut object = Object(sample.old);
    // SAFETY: the object outlives the view, and is reached only through it.
    let view = unsafe { View::at(&raw mut object.0) }.unwrap();
    check_every_mode(sample, &|mode, operands| view.access(mode, operands));
}

#[test]
fn there_are_31_modes_and_each_is_found_by_its_java_name() {
    let names: HashSet<_> = AccessMode::ALL.map(AccessMode::method_name).into();
    assert_eq!(names.len(), 31);
    for mode in AccessMode::ALL {
        assert_eq!(AccessMode::from_method_name(mode.method_name()), Some(mode));
        assert!(mode.method_name().eq_ignore_ascii_case(&format!("{mode:?}")));
    }
    for absent in ["", "getRelease", "setAcquire", "getAndAddPlain", "GET"] {
        assert_eq!(AccessMode::from_method_name(absent), None);
    }
}

#[test]
fn integers_have_every_mode() {
    macro_rules! check {
        ($($type:ty),*) => {$(
            let (sum, or_and_xor) = (Some(0b10110), Some([0b1110, 0b1000, 0b0110]));
            check_cell_and_view(&Sample::<$type> { old: 0b1100, operand: 0b1010, sum, or_and_xor });
        )*};
    }
    check!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
}

#[test]
fn floats_have_every_mode_but_the_bitwise_ones() {
    check_cell_and_view(&Sample { old: 1.5_f32, operand: 0.25, sum: Some(1.75), or_and_xor: None });
    check_cell_and_view(&Sample { old: 1.5_f64, operand: 0.25, sum: Some(1.75), or_and_xor: None });
}

#[test]
fn booleans_have_every_mode_but_addition() {
    let or_and_xor = Some([true, false, true]);
    check_cell_and_view(&Sample { old: true, operand: false, sum: None, or_and_xor });
    check_cell_and_view(&Sample { old: false, operand: true, sum: None, or_and_xor });
}

#[test]
fn references_have_every_mode_but_arithmetic_and_the_bitwise_ones() {
    let mut object = 7;
    let sample =
        Sample { old: ptr::null_mut(), operand: &raw mut object, sum: None, or_and_xor: None };
    let cell = VolatilePtr::default();
    check_every_mode(&sample, &|mode, operands| cell.access(mode, operands));

    let mut field = sample.old;
    // SAFETY: the field outlives the view, and is reached only through it.
    let view = unsafe { PtrView::at(&raw mut field) }.unwrap();
    check_every_mode(&sample, &|mode, operands| view.access(mode, operands));
}

#[test]
fn named_methods_do_what_their_modes_do() {
    let cell = Volatile::new(0b1100);
    let olds = [cell.fetch_or(0b1010), cell.fetch_and(0b0111), cell.fetch_xor(0b0011)];
    assert_eq!(olds, [0b1100, 0b1110, 0b0110]);
    assert_eq!([cell.fetch_add(3), cell.swap(1)], [0b0101, 8]);
    assert_eq!([cell.compare_exchange(0, 2), cell.compare_exchange(1, 2)], [Err(1), Ok(1)]);
    assert_eq!(cell.compare_exchange_weak(0, 3), Err(2));
    assert!((0..100).any(|_| cell.compare_exchange_weak(2, 3) == Ok(2)));
    assert_eq!([cell.load_dependent(), cell.into_inner()], [3, 3]);
}
