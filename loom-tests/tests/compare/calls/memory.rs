//! Volatiles, barriers, plain and final fields, and adders.

use std::sync::atomic::AtomicI64;

use arbitrary::Arbitrary;
use jmm::model::Cell;
use jmm::volatile::{ReadMode, UpdateMode, View, WriteMode};
use jmm::{DoubleAdder, LongAccumulator, LongAdder, Published, Volatile, barrier};

use super::{done, made};
use crate::play::Player;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Arbitrary)]
pub enum Mode {
    Plain,
    Opaque,
    Ordered,
    Volatile,
}

impl Mode {
    fn read(self) -> ReadMode {
        [ReadMode::Plain, ReadMode::Opaque, ReadMode::Acquire, ReadMode::Volatile][self as usize]
    }

    fn write(self) -> WriteMode {
        use WriteMode::*;
        [Plain, Opaque, Release, Volatile][self as usize]
    }

    fn update(self) -> UpdateMode {
        use UpdateMode::*;
        [Acquire, Release, Volatile, Volatile][self as usize]
    }
}

#[derive(Default)]
pub struct Volatiles {
    cells: [Volatile<i64>; 2],
    /// Only loops count here, so it is in no outcome.
    ticks: Volatile<i64>,
    /// Memory of the program's own, for views.
    viewed: AtomicI64,
}

impl Volatiles {
    pub fn final_state(&self) -> [i64; 2] {
        self.cells.each_ref().map(Volatile::load)
    }
}

/// The first `bool` of each chooses the variable.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum VolatileCall {
    Load(bool, Mode),
    IsZero(bool, Mode),
    LoadDependent(bool),
    /// Of 1 or 2.
    Store(bool, bool, Mode),
    Set(bool, Mode),
    Clear(bool, Mode),
    /// These are true if they find zero.
    Swap(bool, Mode),
    Exchange(bool, Mode),
    WeakExchange(bool),
    Add(bool, Mode),
    Subtract(bool),
    Double(bool),
    Tick,
    LoadView(Mode),
    StoreView(Mode),
    Barrier(Barrier),
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum Barrier {
    Acquire,
    Release,
    LoadStore,
    Full,
    Freeze,
    Light,
    Heavy,
    DisableBias,
}

impl VolatileCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let Volatiles { cells, ticks, viewed } = made(&player.objects.volatiles);
        let cell = |which: bool| &cells[usize::from(which)];
        // SAFETY: the memory outlives the view, and is accessed only through views.
        let view = || unsafe { View::<i64>::at(viewed.as_ptr()) }.unwrap();
        match self {
            Self::Load(at, mode) => cell(at).load_with(mode.read()),
            Self::IsZero(at, mode) => (cell(at).load_with(mode.read()) == 0).into(),
            Self::LoadDependent(at) => cell(at).load_dependent(),
            Self::Store(at, two, mode) => {
                done(cell(at).store_with(1 + i64::from(two), mode.write()))
            }
            Self::Set(at, mode) => done(cell(at).store_with(1, mode.write())),
            Self::Clear(at, mode) => done(cell(at).store_with(0, mode.write())),
            Self::Swap(at, mode) => 1 - cell(at).swap_with(1, mode.update()),
            Self::Exchange(at, mode) => {
                cell(at).compare_exchange_with(0, 1, mode.update()).is_ok().into()
            }
            Self::WeakExchange(at) => cell(at).compare_exchange_weak(0, 1).is_ok().into(),
            Self::Add(at, mode) => 1 - cell(at).fetch_add_with(1, mode.update()),
            Self::Subtract(at) => done(_ = cell(at).fetch_sub(1)),
            Self::Double(at) => cell(at).fetch_update(|old| Some(2 * old)).unwrap_or_default(),
            Self::Tick => done(_ = ticks.fetch_add(1)),
            Self::LoadView(mode) => view().load_with(mode.read()),
            Self::StoreView(mode) => done(view().store_with(1, mode.write())),
            Self::Barrier(Barrier::Acquire) => done(barrier::acquire()),
            Self::Barrier(Barrier::Release) => done(barrier::release()),
            Self::Barrier(Barrier::LoadStore) => done(barrier::load_store()),
            Self::Barrier(Barrier::Full) => done(barrier::full()),
            Self::Barrier(Barrier::Freeze) => done(jmm::final_field::freeze()),
            Self::Barrier(Barrier::Light) => done(barrier::light()),
            Self::Barrier(Barrier::Heavy) => done(barrier::heavy()),
            Self::Barrier(Barrier::DisableBias) => done(jmm::disable_bias()),
        }
    }
}

#[derive(Default)]
pub struct Fields {
    plain: Cell<u8>,
    published: Published<i64>,
}

/// What a plain read finds is no part of the outcome: it depends on the schedule only in a race.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum FieldCall {
    Get,
    Set,
    Publish(bool),
    GetPublished,
}

impl FieldCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let Fields { plain, published } = made(&player.objects.fields);
        match self {
            Self::Get => done(_ = plain.get()),
            Self::Set => done(plain.set(1)),
            Self::Publish(two) => *published.get_or_publish(|| 1 + i64::from(two)),
            Self::GetPublished => published.get().copied().unwrap_or(0),
        }
    }
}

pub struct Adders {
    long: LongAdder,
    double: DoubleAdder,
    greatest: LongAccumulator<fn(i64, i64) -> i64>,
}

impl Default for Adders {
    fn default() -> Self {
        let greatest = LongAccumulator::new(i64::max as fn(i64, i64) -> i64, 0);
        Self { long: LongAdder::new(), double: DoubleAdder::new(), greatest }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum AdderCall {
    Increment,
    UpAndDown,
    Sum,
    SumThenReset,
    Double(Option<bool>),
    Greatest(Option<bool>),
}

impl AdderCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let Adders { long, double, greatest } = made(&player.objects.adders);
        match self {
            Self::Increment => done(long.add(1)),
            Self::UpAndDown => {
                long.add(1);
                done(long.add(-1))
            }
            Self::Sum => long.sum(),
            Self::SumThenReset => long.sum_then_reset(),
            Self::Double(None) => done(double.add(1.0)),
            Self::Double(Some(false)) => double.sum() as i64,
            Self::Double(Some(true)) => double.sum_then_reset() as i64,
            Self::Greatest(None) => done(greatest.accumulate(1)),
            Self::Greatest(Some(false)) => greatest.get(),
            Self::Greatest(Some(true)) => greatest.get_then_reset(),
        }
    }
}
