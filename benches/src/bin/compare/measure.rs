//! Timing the contenders in turns, so that a drifting machine is the same for all.

use std::time::Duration;

use anyhow::Result;
use jmm_benches::catalogue::{Race, Row};

use crate::hotspot::Jdk;

/// The length of one turn: many of the scheduler's time slices.
const TURN: Duration = Duration::from_millis(50);
/// Turns that HotSpot gets first, for its compiler.
const JAVA_WARM_UP: usize = 6;

/// Medians, in nanoseconds for one operation.
pub struct Measured<'a> {
    pub row: &'a Row,
    pub race: &'a Race,
    pub ours: f64,
    pub fastest_peer: (&'static str, f64),
    /// jmm's time over each JDK's.
    pub over_java: Vec<Option<f64>>,
}

impl Measured<'_> {
    pub fn ratio(&self) -> f64 {
        self.ours / self.fastest_peer.1
    }

    /// At the two decimals that the table shows.
    pub fn meets_goal(&self) -> Option<bool> {
        self.row.goal.map(|goal| self.ratio() < goal + 0.005)
    }
}

/// A contender, with the number of operations that fills a turn.
struct Runner<'a> {
    run: Box<dyn FnMut(u64) -> Result<Duration> + 'a>,
    operations: u64,
    samples: Vec<f64>,
}

impl<'a> Runner<'a> {
    fn new(run: impl FnMut(u64) -> Result<Duration> + 'a, warm_up: usize) -> Result<Self> {
        let mut runner = Self { run: Box::new(run), operations: 16, samples: Vec::new() };
        while runner.turn()? < TURN / 2 {}
        for _ in 0..warm_up {
            runner.turn()?;
        }
        runner.samples.clear();
        Ok(runner)
    }

    fn turn(&mut self) -> Result<Duration> {
        let (time, operations) = ((self.run)(self.operations)?, self.operations as f64);
        self.samples.push(time.as_secs_f64() * 1e9 / operations);
        self.operations = (operations * TURN.div_duration_f64(time).clamp(0.5, 64.0)).ceil() as u64;
        Ok(time)
    }

    fn median(&mut self) -> f64 {
        self.samples.sort_by(f64::total_cmp);
        self.samples[self.samples.len() / 2]
    }
}

/// Each ratio is the worst among the row's races.
pub fn row<'a>(row: &'a Row, jdks: &[Jdk], rounds: u16) -> Result<Measured<'a>> {
    let all: Vec<Measured> =
        row.races.iter().map(|one| race(row, one, jdks, rounds)).collect::<Result<_>>()?;
    let worst_over =
        |jdk: usize| all.iter().filter_map(|race| race.over_java[jdk]).reduce(f64::max);
    let over_java = (0..jdks.len()).map(worst_over).collect();
    let worst = all.into_iter().max_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    Ok(Measured { over_java, ..worst.expect("a row has a race") })
}

fn race<'a>(row: &'a Row, race: &'a Race, jdks: &[Jdk], rounds: u16) -> Result<Measured<'a>> {
    let mut runners = Vec::new();
    for contender in &race.contenders {
        runners.push(Runner::new(|operations| Ok((contender.run)(operations)), 0)?);
    }
    for jdk in jdks.iter().filter(|_| race.in_java) {
        let mut jvm = jdk.start(&race.call)?;
        runners.push(Runner::new(move |operations| jvm.run(operations), JAVA_WARM_UP)?);
    }
    for _ in 0..rounds {
        for runner in &mut runners {
            runner.turn()?;
        }
    }
    let medians: Vec<f64> = runners.iter_mut().map(Runner::median).collect();
    let (rust, java) = medians.split_at(race.contenders.len());
    let named = race.contenders.iter().map(|contender| contender.name).zip(rust.iter().copied());
    Ok(Measured {
        row,
        race,
        ours: rust[0],
        fastest_peer: named.skip(1).min_by(|a, b| a.1.total_cmp(&b.1)).expect("a race has a peer"),
        over_java: (0..jdks.len()).map(|jdk| java.get(jdk).map(|time| rust[0] / time)).collect(),
    })
}
