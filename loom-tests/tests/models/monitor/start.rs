//! The states that a race starts from. Each leaves the lock free.
//!
//! Unless a name says *real*, heavy fences are not counted, and under loom a mutex stands in for the
//! gate's handshake. The search always runs the handshake itself.

use std::sync::Arc;

use jmm::LockState::{Biased, Fat, Unlocked};
use jmm::model::configure;
use jmm::raw::{Context, Header};

use super::actor::Actor;
use super::object::{Lock, Object};

/// An object, and the actor `A`, to whom any bias belongs.
pub struct Stage {
    pub object: Arc<Object>,
    pub a: Actor,
    /// Waits on the object throughout, which keeps it fat.
    pub bystander: Option<Actor>,
    pub counts_fences: bool,
}

impl Stage {
    fn new(lock: Lock) -> Self {
        Self::of(Object::new(lock))
    }

    fn of(object: Object) -> Self {
        configure(|settings| {
            settings.tuning.gate_stand_in = cfg!(loom);
            // A freed slot then goes to whichever actor inflates next.
            settings.tuning.spare_slots = false;
        });
        let object = Arc::new(object);
        Self { a: Actor::new('A', &object, None), object, bystander: None, counts_fences: false }
    }

    fn after(mut self, steps: &[fn(&mut Actor)]) -> Self {
        steps.iter().for_each(|step| step(&mut self.a));
        self
    }

    fn is(self, state: jmm::LockState) -> Self {
        assert_eq!(self.object.state(), state, "the start was not reached");
        self
    }

    fn with(self, change: fn(&mut jmm::model::Settings)) -> Self {
        configure(change);
        self
    }

    /// Visits `A`'s gate.
    fn visited(self) -> Self {
        Actor::new('Z', &self.object, None).visit();
        self
    }
}

/// Opens the gate of `cx`, and shows that by biasing `header`. No other gate opens later.
fn open_gate(cx: &Context, header: &Header) {
    configure(|settings| {
        let tuning = &mut settings.tuning;
        (tuning.review_period, tuning.first_reviews, tuning.bias_streak) = (1, 0, 1);
    });
    for _ in 0..2 {
        header.enter(cx);
        header.exit(cx).unwrap();
    }
    assert_eq!(header.state(), Biased);
    configure(|settings| {
        (settings.tuning.review_period, settings.tuning.first_reviews) = (u32::MAX, u32::MAX);
    });
}

const LOCK: &[fn(&mut Actor)] = &[Actor::enter, Actor::exit];

/// Never locked, and every gate is closed: enter and exit are compare-and-swaps.
pub fn fresh() -> Stage {
    Stage::new(Lock::Header(Header::new())).is(Unlocked)
}

/// `A`'s gate is open, so it leaves a thin lock with a plain store.
pub fn gated() -> Stage {
    let stage = fresh();
    open_gate(stage.a.cx(), &stage.object.spare);
    stage.with(|settings| settings.tuning.bias_streak = 8)
}

/// `A`'s next enter biases the word.
pub fn biasing() -> Stage {
    gated().with(|settings| settings.tuning.bias_streak = 1).after(LOCK).is(Unlocked)
}

pub fn biased() -> Stage {
    biasing().after(LOCK).is(Biased)
}

/// Still biased to `A`, whose gate has been closed.
pub fn closed() -> Stage {
    biased().after(&[Actor::enter_spare]).visited().after(&[Actor::exit_spare]).is(Biased)
}

/// Still biased to `A`, whose gate lets only exits through.
pub fn half_closed() -> Stage {
    biased().visited().is(Biased)
}

/// As [`closed`], but `A`'s next enter opens its gate again.
pub fn reopening() -> Stage {
    closed().with(|settings| settings.tuning.review_period = 1).after(LOCK).is(Biased)
}

/// Deflated, and so marked shared and contended: it has no gatekeeper, although `A`'s gate is open.
pub fn shared() -> Stage {
    gated().after(&[Actor::enter, Actor::begin_wait, Actor::cancel]).is(Unlocked)
}

/// `A` has lately found another thread's word, and so counts no returns.
pub fn sharing() -> Stage {
    let stage = gated();
    let mut other = Actor::new('Z', &stage.object, None);
    LOCK.iter().for_each(|step| step(&mut other));
    let sampled = stage.with(|settings| settings.tuning.shared_odds_log2 = 0).after(LOCK);
    sampled.with(|settings| settings.tuning.shared_odds_log2 = 11).is(Unlocked)
}

/// A shared word that `A`'s next enter biases.
pub fn rebiasing() -> Stage {
    shared().after(LOCK).is(Unlocked).with(|settings| {
        (settings.tuning.shared_bias_streak, settings.tuning.shared_odds_log2) = (1, 0);
    })
}

/// Fat with no ticket, so the next exit deflates it.
pub fn deflating() -> Stage {
    fresh().after(&[Actor::enter, Actor::begin_wait, Actor::drop_ticket]).is(Fat)
}

/// Fat for good, so enter and exit need not take the monitor's own lock. Not for races that notify.
pub fn fat() -> Stage {
    let stage = fresh();
    let mut bystander = Actor::new('Z', &stage.object, None);
    bystander.enter();
    bystander.begin_wait();
    bystander.log.clear();
    Stage { bystander: Some(bystander), ..stage }.is(Fat)
}

/// No thread's id fits in the word, so every enter inflates.
pub fn big_ids() -> Stage {
    fresh().with(|settings| settings.tuning.max_thin_id = 0)
}

/// No thread keeps a record, so each pins one for a call and may get another's for the next.
pub fn borrowing() -> Stage {
    configure(|settings| (settings.tuning.kept_ids, settings.tuning.recycle) = (0, true));
    fresh()
}

/// An entry of a `MonitorTable`.
pub fn table() -> Stage {
    Stage::new(Lock::Keyed(Arc::default(), 0)).is(Unlocked)
}

/// Every wait and notify is on a `Condition`.
pub fn conditional() -> Stage {
    let condition = Some(jmm::sync::Condition::new());
    Stage::of(Object { condition, ..Object::new(Lock::Header(Header::new())) })
}

/// Declares starts that differ from another in one setting.
macro_rules! variants {
    ($($($setting:ident).+ = $value:literal: $names:tt)*) => {
        $(variants!(@each (|settings| settings.$($setting).+ = $value) $names);)*
    };
    (@each $change:tt { $($name:ident from $base:ident),* }) => {$(
        pub fn $name() -> Stage {
            $base().with $change
        }
    )*};
}

variants! {
    // Only the id of `A` fits in the word.
    tuning.max_thin_id = 1: { big_rival from biased, shared_big_rival from shared }
    // A thread tries once more before it sleeps.
    spins = 1: { spinning from fresh, spinning_fat from fat, spinning_table from table }
    // The first sleep ends for no reason.
    spurious_wakeups = 1: { spurious from fresh }
    // Each turn ends at once, so an exit that wakes a ticket hands it the lock.
    time_flies = true: { impatient from fresh, impatient_table from table }
    // Records and fat monitors are reused.
    tuning.recycle = true: {
        recycling from fresh, recycling_biased from biased, recycling_big_ids from big_ids
    }
}

macro_rules! with_real_gate {
    ($($name:ident from $base:ident),*) => {$(
        pub fn $name() -> Stage {
            Stage { counts_fences: true, ..$base().with(|it| it.tuning.gate_stand_in = false) }
        }
    )*};
}

with_real_gate! {
    real_gated from gated, real_biasing from biasing, real_biased from biased,
    real_closed from closed, real_half_closed from half_closed, real_reopening from reopening
}
