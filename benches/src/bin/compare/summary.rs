//! What the runs of a row come to.

use jmm_benches::catalogue::{Race, Row};

use crate::measure::{Run, Series};

/// One ratio over several runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    fn of(ratios: impl Iterator<Item = f64>) -> Option<Self> {
        let mut ratios: Vec<f64> = ratios.collect();
        ratios.sort_by(f64::total_cmp);
        let median = *ratios.get(ratios.len() / 2)?;
        Some(Self { least: ratios[0], median, most: ratios[ratios.len() - 1] })
    }
}

pub struct Measured<'a> {
    pub row: &'a Row,
    pub race: &'a Race,
    /// The run that has the median ratio.
    pub typical: &'a Run,
    pub over_peer: Spread,
    pub over_java: Vec<Option<Spread>>,
}

impl<'a> Measured<'a> {
    /// Each ratio is that of the race whose median is the worst.
    pub fn new(row: &'a Row, races: &'a [Series], jdks: usize) -> Self {
        let worst = |ratio: &dyn Fn(&Run) -> Option<f64>| {
            let spread =
                |one: &'a Series| Some((one, Spread::of(one.runs.iter().filter_map(ratio))?));
            races.iter().filter_map(spread).max_by(|a, b| a.1.median.total_cmp(&b.1.median))
        };
        let (series, over_peer) = worst(&|run| Some(run.ratio())).expect("a race has run");
        let typical = series.runs.iter().find(|run| run.ratio() == over_peer.median);
        let over_jdk = |jdk: usize| Some(worst(&|run| Some(run.ours / run.java.get(jdk)?))?.1);
        Self {
            row,
            race: series.race,
            typical: typical.expect("the median is some run's"),
            over_peer,
            over_java: (0..jdks).map(over_jdk).collect(),
        }
    }

    pub fn ratio(&self) -> f64 {
        self.over_peer.median
    }

    /// By the median, at the two decimals that the table shows.
    pub fn meets_goal(&self) -> Option<bool> {
        self.row.goal.map(|goal| self.ratio() < goal + 0.005)
    }
}
