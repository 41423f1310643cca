//! A model's atomic `Option<Arc<T>>`.

use super::packed_arc::{PackedArc, Protected};
use crate::sys::settings::settings;
use crate::sys::{Lazy, LazyInit, StandInArc, const_fn};

type Reference<T> = Option<std::sync::Arc<T>>;

/// An atomic `Option<Arc<T>>`.
pub(crate) struct AtomicArc<T>(Lazy<EitherArc<T>>);

/// The one that ships, or a stand-in that takes one step for each call.
enum EitherArc<T> {
    Shipped(PackedArc<T>),
    StandIn(StandInArc<T>),
}

impl<T> LazyInit for EitherArc<T> {
    type Args = Reference<T>;

    fn init(value: Reference<T>) -> Self {
        match (settings().shipped_volatile_arc, value) {
            (true, None) => Self::Shipped(PackedArc::null()),
            (true, value) => Self::Shipped(PackedArc::new(value)),
            (false, value) => Self::StandIn(StandInArc::new(value)),
        }
    }
}

macro_rules! either {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        pub(crate) fn $name(&self $(, $argument: $type)*) -> $result {
            match &*self.0 {
                EitherArc::Shipped(cell) => cell.$name($($argument),*),
                EitherArc::StandIn(cell) => cell.$name($($argument),*),
            }
        }
    )*};
}

impl<T> AtomicArc<T> {
    const_fn! {
        pub(crate) fn null() -> Self {
            Self(Lazy::new(None))
        }
    }

    pub(crate) fn new(value: Reference<T>) -> Self {
        Self(Lazy::now(EitherArc::init(value)))
    }

    pub(crate) fn into_inner(self) -> Reference<T> {
        match self.0.into_inner() {
            Ok(EitherArc::Shipped(cell)) => cell.into_inner(),
            Ok(EitherArc::StandIn(cell)) => cell.into_inner(),
            Err(value) => value,
        }
    }

    pub(crate) fn read(&self) -> Option<Protected<T>> {
        match &*self.0 {
            EitherArc::Shipped(cell) => cell.read(),
            EitherArc::StandIn(cell) => cell.lend().map(Protected::owning),
        }
    }

    either! {
        fn load(&self) -> Reference<T>;
        fn store(&self, value: Reference<T>) -> ();
        fn swap(&self, value: Reference<T>) -> Reference<T>;
        fn compare_and_swap(&self, current: Option<&std::sync::Arc<T>>, new: Reference<T>) -> Reference<T>;
    }
}
