//! What an actor may return.

/// A fixed number of integers: what an actor observed, or an outcome to compare that with.
///
/// It is implemented for `()`, `bool`, the integers of up to 64 bits, and arrays and tuples of
/// these. A `u64` or `usize` keeps its bits, so a large one shows as negative.
///
/// ```
/// use jmm_litmus::Values;
///
/// let mut values = [0; 3];
/// (true, [7_u8, 9]).write(&mut values);
/// assert_eq!(values, [1, 7, 9]);
/// ```
pub trait Values {
    /// How many integers there are.
    const WIDTH: usize;

    /// Fills `out`, which is [`WIDTH`](Self::WIDTH) long.
    fn write(self, out: &mut [i64]);
}

impl Values for () {
    const WIDTH: usize = 0;

    fn write(self, _out: &mut [i64]) {}
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Values for $type {
            const WIDTH: usize = 1;

            #[inline]
            fn write(self, out: &mut [i64]) {
                out[0] = self as i64;
            }
        }
    )*};
}
scalars!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl<V: Values, const N: usize> Values for [V; N] {
    const WIDTH: usize = N * V::WIDTH;

    #[inline]
    fn write(self, out: &mut [i64]) {
        for (index, value) in self.into_iter().enumerate() {
            value.write(&mut out[index * V::WIDTH..][..V::WIDTH]);
        }
    }
}

macro_rules! tuple {
    ($($type:ident $field:tt),*) => {
        impl<$($type: Values),*> Values for ($($type,)*) {
            const WIDTH: usize = 0 $(+ $type::WIDTH)*;

            #[inline]
            fn write(self, mut out: &mut [i64]) {
                $(self.$field.write(out.split_off_mut(..$type::WIDTH).expect("room for each field"));)*
            }
        }
    };
}
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
