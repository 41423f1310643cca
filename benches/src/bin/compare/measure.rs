//! Timing the contenders in turns, so that a drifting machine is the same for all.

use std::time::Duration;

use anyhow::Result;
use jmm_benches::catalogue::Race;

use crate::hotspot::Jdk;

/// The time that HotSpot gets first, for its compiler.
const JAVA_WARM_UP: Duration = Duration::from_millis(300);

/// How long one run of a race is.
#[derive(Clone, Copy)]
pub struct Turns {
    pub each: u16,
    pub length: Duration,
}

/// One run of one race: medians over its turns, in nanoseconds.
pub struct Run {
    pub ours: f64,
    pub fastest_peer: (&'static str, f64),
    /// Each JDK's time, or nothing if HotSpot did not run.
    pub java: Vec<f64>,
}

impl Run {
    pub fn ratio(&self) -> f64 {
        self.ours / self.fastest_peer.1
    }
}

/// A contender, with the number of operations that fills a turn.
struct Runner<'a> {
    run: Box<dyn FnMut(u64) -> Result<Duration> + 'a>,
    length: Duration,
    operations: u64,
}

impl<'a> Runner<'a> {
    fn new(run: impl FnMut(u64) -> Result<Duration> + 'a, length: Duration) -> Result<Self> {
        let mut runner = Self { run: Box::new(run), length, operations: 16 };
        while runner.turn()?.1 < length / 2 {}
        Ok(runner)
    }

    /// Returns the sample, and how long the turn took.
    fn turn(&mut self) -> Result<(f64, Duration)> {
        let (time, operations) = ((self.run)(self.operations)?, self.operations as f64);
        let scale = self.length.div_duration_f64(time).clamp(0.5, 64.0);
        self.operations = (operations * scale).ceil() as u64;
        Ok((time.as_secs_f64() * 1e9 / operations, time))
    }
}

/// A race and its runs so far.
pub struct Series<'a> {
    pub race: &'a Race,
    pub runs: Vec<Run>,
    /// Made in the first run, and kept so that later ones need not find the size of a turn again.
    rust: Vec<Runner<'a>>,
}

impl<'a> Series<'a> {
    pub fn new(race: &'a Race) -> Self {
        Self { race, runs: Vec::new(), rust: Vec::new() }
    }

    pub fn run(&mut self, jdks: &[Jdk], turns: Turns) -> Result<()> {
        let race = self.race;
        for contender in &race.contenders[self.rust.len()..] {
            let run = |operations: u64| Ok((contender.run)(operations));
            self.rust.push(Runner::new(run, turns.length)?);
        }
        let mut java = Vec::new();
        for jdk in jdks.iter().filter(|_| race.in_java) {
            let mut jvm = jdk.start(&race.call)?;
            let run = move |operations: u64| jvm.run(operations);
            let mut runner = Runner::new(run, turns.length)?;
            let mut warmed = Duration::ZERO;
            while warmed < JAVA_WARM_UP {
                warmed += runner.turn()?.1;
            }
            java.push(runner);
        }

        let mut samples = vec![Vec::new(); self.rust.len() + java.len()];
        for _ in 0..turns.each {
            for (runner, samples) in self.rust.iter_mut().chain(&mut java).zip(&mut samples) {
                samples.push(runner.turn()?.0);
            }
        }
        let mut rust: Vec<f64> = samples.into_iter().map(median).collect();
        let java = rust.split_off(self.rust.len());
        let named = race.contenders.iter().map(|contender| contender.name).zip(rust.clone());
        let fastest_peer = named.skip(1).min_by(|a, b| a.1.total_cmp(&b.1)).expect("it has a peer");
        self.runs.push(Run { ours: rust[0], fastest_peer, java });
        Ok(())
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
