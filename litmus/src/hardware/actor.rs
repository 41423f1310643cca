//! An actor's thread.

use std::any::Any;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use fastrand::Rng;

use super::batch::Batch;
use super::director::{DIRECTOR, Director};
use super::lock;
use super::plan::Plan;
use super::race::Race;
use crate::{Failure, Part};

pub(super) fn run(race: &Race, actor: usize, time: Duration) -> Result<(), Failure> {
    catch_unwind(AssertUnwindSafe(|| run_batches(race, actor, time))).map_err(|payload| {
        let part = lock(&race.lanes[actor].running).unwrap_or(Part::Actor(actor));
        Failure::Panicked(part, message(&*payload))
    })
}

fn run_batches(race: &Race, actor: usize, time: Duration) {
    let mut director = (actor == DIRECTOR).then(|| Director::new(race, time));
    let mut random = Rng::new();
    for batch in 0.. {
        race.place(actor, batch);
        if let Some(director) = &mut director {
            director.next_round();
        }
        if !race.barrier.cross() {
            return;
        }
        let round = race.round.read().expect("the barrier stays shut if the director panics");
        let Some(plan) = &round.plan else { return };
        race.within(actor, Part::Actor(actor), || {
            act(race, actor, &*round.batch, plan, &mut random)
        });
        drop(round);
        if !race.barrier.cross() {
            return;
        }
    }
}

fn act(race: &Race, actor: usize, batch: &dyn Batch, plan: &Plan, random: &mut Rng) {
    let mut values = lock(&race.lanes[actor].values);
    // Writing it all now keeps the cache misses on it out of the race.
    values.clear();
    values.resize(plan.samples * race.widths[actor], 0);
    if plan.shared_caches {
        batch.touch(plan);
    }
    let mut together = true;
    for first in (0..plan.samples).step_by(plan.stretch) {
        race.pace.announce(actor, first);
        // An actor that has once been kept waiting runs the rest of the batch alone.
        together = together && race.pace.meet(first);
        if first == 0 && !together {
            race.lone_starts.fetch_add(1, SeqCst);
        }
        for step in 0..random.u32(0..plan.jitter) {
            black_box(step);
        }
        batch.observe(plan, actor, first..plan.samples.min(first + plan.stretch), &mut values);
    }
}

fn message(payload: &(dyn Any + Send)) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref().copied()).unwrap_or("no message").to_owned()
}
