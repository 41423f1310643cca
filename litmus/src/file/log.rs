//! The result of running a file, as herd's tools print it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::condition::{Condition, Ending, Quantifier};
use super::{Dialect, File, MAX_STATES, printable};
use crate::{Failure, Outcome};

/// In how many of the runs the file's proposition was true, whatever its quantifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observation {
    /// In none.
    Never,
    /// In some, and not in all.
    Sometimes,
    /// In all.
    Always,
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Never => "Never",
            Self::Sometimes => "Sometimes",
            Self::Always => "Always",
        })
    }
}

/// One way in which a file's test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct State {
    /// The value of each of [`Log::locations`].
    pub values: Vec<i64>,
    /// How many samples, or executions of the search, ended in this state.
    pub count: u64,
    /// Whether the file's proposition is true of it.
    pub satisfies: bool,
}

/// What running a [`File`] showed. It displays as herd7's log after a search, and otherwise as
/// litmus7's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Log {
    /// The test's name.
    pub name: String,
    /// The registers and locations that a state shows, such as `0:r1` and `[x]`.
    pub locations: Vec<String>,
    /// The states that were seen and pass the file's filter, in order of their values.
    pub states: Vec<State>,
    /// Whether the search found a plain access that races. `None` on hardware, which cannot tell.
    pub raced: Option<bool>,
    /// How long the run took.
    pub elapsed: Duration,
    /// Why a run on hardware may have missed states, such as having too few cores.
    pub caveat: Option<String>,
    /// How many samples or executions were not counted. One is left out if an index was out of bounds in it.
    /// As in herd7, it is also left out if a computed offset, such as that of `y + r0`, was not zero.
    pub left_out: u64,
    hash: String,
    dialect: Dialect,
    condition: Condition,
}

impl Log {
    /// Each of `counts` has a value for each of `file.items`.
    pub(super) fn new(
        file: &File,
        counts: &[(Outcome, u64)],
        elapsed: Duration,
    ) -> Result<Self, Failure> {
        if counts.is_empty() {
            return Err(Failure::NoSamples);
        }
        if counts.len() > MAX_STATES {
            return Err(Failure::TooManyStates(MAX_STATES));
        }
        let Condition { proposition, filter, shown, .. } = &file.condition;
        // Outcomes that differ only in what the filter names are one state.
        let mut states: BTreeMap<Vec<i64>, State> = BTreeMap::new();
        let mut left_out = 0;
        for (outcome, count) in counts {
            let ending = Ending { items: &file.items, values: &outcome.values };
            if ending.has_strayed() {
                left_out += count;
            } else if filter.holds(ending) {
                let values: Vec<i64> = shown.iter().map(|item| ending.value(item)).collect();
                let unseen = State { values, count: 0, satisfies: proposition.holds(ending) };
                states.entry(unseen.values.clone()).or_insert(unseen).count += count;
            }
        }
        Ok(Self {
            name: file.name.clone(),
            locations: shown.iter().map(ToString::to_string).collect(),
            states: states.into_values().collect(),
            raced: None,
            elapsed,
            caveat: None,
            left_out,
            hash: file.hash.clone(),
            dialect: file.dialect,
            condition: file.condition.clone(),
        })
    }

    /// How many samples, or executions of the search, were counted.
    #[must_use]
    pub fn samples(&self) -> u64 {
        self.states.iter().map(|state| state.count).sum()
    }

    /// Whether the proposition was true never, sometimes or always.
    #[must_use]
    pub fn observation(&self) -> Observation {
        match self.true_and_false() {
            (0, _) => Observation::Never,
            (_, 0) => Observation::Always,
            _ => Observation::Sometimes,
        }
    }

    /// In how many samples the proposition was true, and in how many false.
    fn true_and_false(&self) -> (u64, u64) {
        let satisfying = self.states.iter().filter(|state| state.satisfies);
        let satisfied: u64 = satisfying.map(|state| state.count).sum();
        (satisfied, self.samples() - satisfied)
    }

    /// How many samples speak for the condition, quantifier included, and how many against.
    fn witnesses(&self) -> (u64, u64) {
        let (satisfied, unsatisfied) = self.true_and_false();
        match self.condition.quantifier {
            Quantifier::Exists | Quantifier::Forall => (satisfied, unsatisfied),
            Quantifier::NotExists => (unsatisfied, satisfied),
        }
    }

    fn is_validated(&self) -> bool {
        let (positive, negative) = self.witnesses();
        if self.condition.quantifier == Quantifier::Exists { positive > 0 } else { negative == 0 }
    }

    fn bindings(&self, state: &State) -> String {
        let pairs = self.locations.iter().zip(&state.values);
        let bindings: Vec<String> = pairs.map(|(item, value)| format!("{item}={value};")).collect();
        bindings.join(" ")
    }

    fn write_as_herd(&self, raced: bool, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "States {}", self.states.len())?;
        for state in &self.states {
            writeln!(f, "{}", self.bindings(state))?;
        }
        let verdict = if self.is_validated() { "Ok" } else { "No" };
        // A race leaves a C program undefined. A Java program keeps its meaning.
        let (verdict, flag) = match (raced, self.dialect) {
            (false, _) => (verdict, ""),
            (true, Dialect::C) => ("Undef", "Flag *undef*\n"),
            (true, Dialect::Java) => (verdict, "Flag data-race\n"),
        };
        let (positive, negative) = self.witnesses();
        writeln!(f, "{verdict}\nWitnesses\nPositive: {positive} Negative: {negative}")?;
        writeln!(f, "{flag}Condition {}", self.condition)?;
        self.write_observation_and_time(f)?;
        write!(f, "\nHash={}", self.hash)
    }

    fn write_as_litmus(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Histogram ({} states)", self.states.len())?;
        let counts = self.states.iter().map(|state| state.count.to_string().len());
        let width: usize = counts.max().unwrap_or(0);
        for state in &self.states {
            // A star marks what the test looks for: under `forall`, a counterexample.
            let is_sought = state.satisfies != (self.condition.quantifier == Quantifier::Forall);
            let mark = if is_sought { '*' } else { ':' };
            writeln!(f, "{:<width$}{mark}>{}", state.count, self.bindings(state))?;
        }
        let (verdict, not) = if self.is_validated() { ("Ok", "") } else { ("No", "NOT ") };
        let (positive, negative) = self.witnesses();
        writeln!(f, "{verdict}\n\nWitnesses\nPositive: {positive}, Negative: {negative}")?;
        writeln!(f, "Condition {} is {not}validated", self.condition)?;
        writeln!(f, "Hash={}", self.hash)?;
        self.write_observation_and_time(f)
    }

    fn write_observation_and_time(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&self.name);
        let (satisfied, unsatisfied) = self.true_and_false();
        writeln!(f, "Observation {name} {} {satisfied} {unsatisfied}", self.observation())?;
        write!(f, "Time {name} {:.2}", self.elapsed.as_secs_f64())
    }
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&self.name);
        let kind = match self.condition.quantifier {
            Quantifier::Exists => "Allowed",
            Quantifier::NotExists => "Forbidden",
            Quantifier::Forall => "Required",
        };
        writeln!(f, "Test {name} {kind}")?;
        match self.raced {
            Some(raced) => self.write_as_herd(raced, f),
            None => self.write_as_litmus(f),
        }
    }
}
