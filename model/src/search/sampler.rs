//! Random schedules, for [`Method::Sample`](crate::Method::Sample).

use fastrand::Rng;

pub(super) struct Sampler {
    random: Rng,
    /// One over the chance of the present schedule so far. Its mean is the number of schedules.
    odds: f64,
    total_odds: f64,
    executions: u32,
}

impl Sampler {
    pub(super) fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), odds: 1.0, total_odds: 0.0, executions: 0 }
    }

    /// Half the time it stays with the last thread, or few schedules would let one get far ahead.
    pub(super) fn pick(&mut self, enabled: &[usize], last: Option<usize>) -> usize {
        let any = enabled[self.random.usize(..enabled.len())];
        let share = 1.0 / enabled.len() as f64;
        let Some(last) = last.filter(|last| enabled.contains(last)) else {
            self.odds /= share;
            return any;
        };
        let thread = if self.random.bool() { last } else { any };
        self.odds /= share / 2.0 + if thread == last { 0.5 } else { 0.0 };
        thread
    }

    pub(super) fn choose(&mut self, count: usize) -> usize {
        self.odds *= count as f64;
        self.random.usize(..count)
    }

    pub(super) fn advance(&mut self) {
        self.total_odds += std::mem::replace(&mut self.odds, 1.0);
        self.executions += 1;
    }

    pub(super) fn estimate(&self) -> f64 {
        self.total_odds / f64::from(self.executions.max(1))
    }
}
