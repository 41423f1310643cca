//! A 64-bit value is written whole (JLS 17.7), and a small one leaves its neighbours alone (17.6).

use jmm::Volatile;

use super::variables::Mode;
use crate::{Litmus, Test};

pub(super) fn tests() -> Vec<Test> {
    let modes = [Mode::Plain, Mode::Volatile];
    [long, double, bytes, shorts].into_iter().flat_map(|shape| modes.map(shape)).collect()
}

fn long(mode: Mode) -> Test {
    whole(
        Litmus::new(format!("tearing.long-{mode}"), || Volatile::new(0_u64))
            .actor(move |long| long.store_with(u64::MAX, mode.write()))
            .actor(move |long| halves(long.load_with(mode.read()))),
    )
}

fn double(mode: Mode) -> Test {
    whole(
        Litmus::new(format!("tearing.double-{mode}"), || Volatile::new(0.0))
            .actor(move |double| double.store_with(f64::from_bits(u64::MAX), mode.write()))
            .actor(move |double| halves(double.load_with(mode.read()).to_bits())),
    )
}

fn halves(bits: u64) -> [i32; 2] {
    [(bits >> 32) as i32, bits as i32]
}

fn whole<S: Send + Sync + 'static>(test: Litmus<S>) -> Test {
    test.acceptable([[0, 0], [-1, -1]], "the old value or the new")
        .forbidden([[0, -1], [-1, 0]], "half of each")
        .build()
}

/// Two elements inside one machine word.
#[derive(Default)]
#[repr(align(4))]
struct Neighbours<T>([T; 2]);

macro_rules! word_tearing {
    ($name:ident, $type:ty) => {
        fn $name(mode: Mode) -> Test {
            let name = format!("word-tearing.{}-{mode}", stringify!($name));
            Litmus::new(name, Neighbours::<Volatile<$type>>::default)
                .actor(move |Neighbours([left, _])| left.store_with(1, mode.write()))
                .actor(move |Neighbours([_, right])| right.store_with(1, mode.write()))
                .finally(|Neighbours([left, right])| [left.load(), right.load()])
                .acceptable([[1, 1]], "both stores stand")
                .forbidden([[0, 1], [1, 0]], "one store undid its neighbour")
                .build()
        }
    };
}
word_tearing!(bytes, i8);
word_tearing!(shorts, i16);
