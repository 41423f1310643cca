//! A `VolatileArc`, whose first object says when it is dropped.

use std::sync::Arc;

use arbitrary::Arbitrary;
use jmm::model::configure;
use jmm::{Volatile, VolatileArc};

use super::{Body, REFUSED, done, made};
use crate::play::Player;

struct Object {
    number: i64,
    is_dropped: Option<Arc<Volatile<bool>>>,
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Some(is_dropped) = &self.is_dropped {
            is_dropped.store(true);
        }
    }
}

fn object(number: i64) -> Option<Arc<Object>> {
    Some(Arc::new(Object { number, is_dropped: None }))
}

fn number(object: Option<Arc<Object>>) -> i64 {
    object.map_or(0, |object| object.number)
}

pub struct References {
    current: VolatileArc<Object>,
    is_first_dropped: Arc<Volatile<bool>>,
}

impl Default for References {
    fn default() -> Self {
        let is_first_dropped = Arc::new(Volatile::new(false));
        let first = Object { number: -1, is_dropped: Some(Arc::clone(&is_first_dropped)) };
        let first = Arc::new(first);
        watch_drops(&first);
        Self { current: VolatileArc::new(Some(first)), is_first_dropped }
    }
}

/// Has the checker see that each owner of `object` happens-before its drop, as std's `Arc` promises. It sees
/// that only for an object that has been in the stand-in, and a run of the shipped code uses none.
fn watch_drops(object: &Arc<Object>) {
    let mut is_shipped = false;
    configure(|settings| is_shipped = std::mem::take(&mut settings.shipped_volatile_arc));
    drop(VolatileArc::new(Some(Arc::clone(object))));
    configure(|settings| settings.shipped_volatile_arc = is_shipped);
}

impl References {
    pub fn final_state(&self) -> i64 {
        number(self.current.load())
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ReferenceCall {
    Read,
    Load,
    Store,
    StoreNull,
    Swap,
    ExchangeNull,
    Update,
    IsFirstDropped,
    ClearAndLook,
}

impl ReferenceCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let References { current, is_first_dropped } = made(&player.objects.references);
        match self {
            Self::Read => current.read().map_or(0, |object| object.number),
            Self::Load => number(current.load()),
            Self::Store => done(current.store(object(1))),
            Self::StoreNull => done(current.store(None)),
            Self::Swap => number(current.swap(object(2))),
            Self::ExchangeNull => {
                current.compare_exchange(None, object(3)).map_or_else(number, |_| 4)
            }
            Self::Update => number(current.update(|old| object(old.map_or(0, |it| it.number) + 5))),
            Self::IsFirstDropped => is_first_dropped.load().into(),
            Self::ClearAndLook => {
                current.store(None);
                is_first_dropped.load().into()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ReferenceSection {
    Guard,
    Owner,
}

impl ReferenceSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let current = &made(&player.objects.references).current;
        match self {
            Self::Guard => current.read().map_or(REFUSED, |object| body() * 10 + object.number),
            Self::Owner => current.load().map_or(REFUSED, |object| body() * 10 + object.number),
        }
    }
}
