//! What the first actor's thread does between batches, while the others wait.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::batch::Batch;
use super::lock;
use super::plan::{MAX_SAMPLES, Plan};
use super::race::Race;
use crate::Part;

/// The actor whose thread directs.
pub(super) const DIRECTOR: usize = 0;

/// Batches start at one sample and grow while they take less than this. So a slow test neither
/// overruns its time nor looks stuck.
const BATCH_TIME: Duration = Duration::from_millis(20);

pub(super) struct Director<'a> {
    race: &'a Race,
    random: Rng,
    time_left: Duration,
    batch_started: Instant,
    limit: usize,
    final_values: Vec<i64>,
}

impl<'a> Director<'a> {
    pub(super) fn new(race: &'a Race, time: Duration) -> Self {
        Self {
            race,
            random: Rng::new(),
            time_left: time,
            batch_started: Instant::now(),
            limit: 1,
            final_values: Vec::new(),
        }
    }

    /// Counts the last batch and, if there is time, builds the next.
    pub(super) fn next_round(&mut self) {
        let race = self.race;
        let mut round = race.round.write().expect("only the director writes");
        if let Some(plan) = round.plan.take() {
            self.count(&*round.batch, &plan);
            race.within(DIRECTOR, Part::State, || round.batch.clear(&plan));
            self.spend_time(&plan);
        }
        if !self.time_left.is_zero() && !lock(&race.tally).is_full() {
            let plan = Plan::draw(&mut self.random, self.limit);
            race.within(DIRECTOR, Part::State, || round.batch.build(&plan));
            race.pace.reset();
            round.plan = Some(plan);
        }
    }

    fn count(&mut self, batch: &dyn Batch, plan: &Plan) {
        let Race { lanes, widths, tally, .. } = self.race;
        self.final_values.resize(plan.samples * widths.get(lanes.len()).unwrap_or(&0), 0);
        self.race.within(DIRECTOR, Part::Finally, || {
            batch.observe(plan, lanes.len(), 0..plan.samples, &mut self.final_values);
        });
        let returned: Vec<_> = lanes.iter().map(|lane| lock(&lane.values)).collect();
        let observers = returned.iter().map(|values| &**values).chain([&self.final_values]);
        // For each value of an outcome: where the first sample has it, and how far on the next does.
        let columns: Vec<_> = (observers.zip(widths))
            .flat_map(|(values, &width)| (0..width).map(move |place| (&values[place..], width)))
            .collect();
        let mut outcome = vec![0; columns.len()];
        let mut tally = lock(tally);
        for sample in 0..plan.samples {
            for (value, (column, width)) in outcome.iter_mut().zip(&columns) {
                *value = column[sample * width];
            }
            tally.count(&outcome);
        }
    }

    fn spend_time(&mut self, plan: &Plan) {
        let now = Instant::now();
        let took = now - std::mem::replace(&mut self.batch_started, now);
        self.time_left = self.time_left.saturating_sub(took);
        if took > BATCH_TIME {
            self.limit = (plan.samples / 2).max(1);
        } else if plan.samples == self.limit {
            self.limit = MAX_SAMPLES.min(self.limit * 2);
        }
    }
}
