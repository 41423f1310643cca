//! The result of a run, and its table.

use std::fmt;
use std::time::Duration;

use crate::{Outcome, Verdict};

/// One of a test's closures.
///
/// ```
/// assert_eq!(jmm_litmus::Part::Actor(0).to_string(), "actor 1");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Building or dropping the state.
    State,
    /// The actor with this index. It displays counting from one.
    Actor(usize),
    /// The final check.
    Finally,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State => f.write_str("building or dropping the state"),
            Self::Actor(index) => write!(f, "actor {}", index + 1),
            Self::Finally => f.write_str("the final check"),
        }
    }
}

/// Why a test did not pass.
///
/// ```
/// use jmm_litmus::{Failure, Options};
///
/// let no_time = Options { time: std::time::Duration::ZERO, ..Options::default() };
/// assert_eq!(jmm_litmus::catalogue()[0].run(no_time).failure(), Some(Failure::NoSamples));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// This forbidden outcome was seen.
    Forbidden(Vec<i64>),
    /// This outcome was seen, and the test does not list it.
    Unlisted(Vec<i64>),
    /// Nothing was tested.
    NoSamples,
    /// These parts did not return. Their threads cannot be stopped, and are left behind.
    Stuck(Vec<Part>),
    /// This part panicked with this message.
    Panicked(Part, String),
    /// A `.litmus` file's test ended in more than this many different states.
    TooManyStates(usize),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forbidden(values) => write!(f, "saw the forbidden outcome {values:?}"),
            Self::Unlisted(values) => write!(f, "saw the unlisted outcome {values:?}"),
            Self::NoSamples => f.write_str("took no samples"),
            Self::Stuck(parts) => write!(f, "stuck in {}", joined(parts, " and ")),
            Self::Panicked(part, message) => write!(f, "{part} panicked: {message}"),
            Self::TooManyStates(limit) => {
                write!(f, "ended in over {limit} different states, which is the limit")
            }
        }
    }
}

impl std::error::Error for Failure {}

/// What one run of a test saw. It displays as a table.
///
/// ```
/// let report = jmm_litmus::catalogue()[0].run(Default::default());
/// assert!(report.passed() && report.samples() > 0, "{report}");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The test's name.
    pub name: String,
    /// Every outcome that was listed or seen, in order of its values, and how often it was seen.
    /// Under a checker a sample is one execution.
    pub counts: Vec<(Outcome, u64)>,
    /// How long the run took.
    pub elapsed: Duration,
    /// Why the run may have missed outcomes, such as having fewer cores than actors.
    pub caveat: Option<String>,
    /// What cut the run short.
    pub(crate) fault: Option<Failure>,
}

impl Report {
    /// How many samples were counted.
    #[must_use]
    pub fn samples(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// The outcomes with this verdict that were seen at least once.
    pub fn seen(&self, verdict: Verdict) -> impl Iterator<Item = &Outcome> {
        let seen = self.counts.iter().filter(|(_, count)| *count > 0);
        seen.map(|(outcome, _)| outcome).filter(move |outcome| outcome.verdict == verdict)
    }

    /// Why the test failed, if it did.
    #[must_use]
    pub fn failure(&self) -> Option<Failure> {
        let first = |verdict| self.seen(verdict).next().map(|outcome| outcome.values.clone());
        (self.fault.clone())
            .or_else(|| first(Verdict::Forbidden).map(Failure::Forbidden))
            .or_else(|| first(Verdict::Unlisted).map(Failure::Unlisted))
            .or_else(|| (self.samples() == 0).then_some(Failure::NoSamples))
    }

    /// Whether the test ran to its end, took samples, and saw only allowed outcomes.
    #[must_use]
    pub fn passed(&self) -> bool {
        self.failure().is_none()
    }

    /// The result in one line, with the caveat beside it.
    pub(crate) fn headline(&self) -> String {
        let result = self.failure().map_or("passed".to_owned(), |why| format!("FAILED, {why}"));
        let (samples, seconds) = (self.samples(), self.elapsed.as_secs_f64());
        let caveat = self.caveat.as_ref().map_or(String::new(), |caveat| format!(" [{caveat}]"));
        format!("{}: {result} ({samples} samples in {seconds:.2} s){caveat}", self.name)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let samples = self.samples();
        let header = ["outcome", "count", "share", "verdict", "meaning"].map(str::to_owned);
        let mut rows = vec![header];
        rows.extend(self.counts.iter().map(|(outcome, count)| {
            let Outcome { values, verdict, meaning } = outcome;
            let share = share(*count, samples);
            [joined(values, ", "), count.to_string(), share, verdict.to_string(), meaning.clone()]
        }));
        let width = rows.iter().map(|[values, ..]| values.len()).max().unwrap_or(0);
        f.write_str(&self.headline())?;
        rows.iter().try_for_each(|[values, count, share, verdict, meaning]| {
            write!(f, "\n  {values:width$}  {count:>11}  {share:>7}  {verdict:11}  {meaning}")
        })
    }
}

/// A rare outcome must not look like one that was never seen.
fn share(count: u64, samples: u64) -> String {
    let percent = 100.0 * count as f64 / samples.max(1) as f64;
    if count > 0 && percent < 0.01 { "<0.01%".to_owned() } else { format!("{percent:.2}%") }
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
