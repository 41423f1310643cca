//! Outcomes, their verdicts, and counting them.

use std::fmt;

use hashbrown::HashMap;

/// A run stops at this many distinct unlisted outcomes: it has failed, and they could fill memory.
const MAX_UNLISTED: usize = 32;

/// What a test says of an outcome. It displays in lower case.
///
/// ```
/// use jmm_litmus::Verdict;
///
/// assert!(Verdict::Interesting.is_allowed());
/// assert_eq!(Verdict::Forbidden.to_string(), "forbidden");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Allowed, and no surprise.
    Acceptable,
    /// Allowed, and worth seeing.
    Interesting,
    /// Seeing it fails the test.
    Forbidden,
    /// The test does not mention it. That fails the test too.
    Unlisted,
}

impl Verdict {
    /// Whether a test that sees such an outcome can pass.
    #[must_use]
    pub fn is_allowed(self) -> bool {
        matches!(self, Self::Acceptable | Self::Interesting)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Acceptable => "acceptable",
            Self::Interesting => "interesting",
            Self::Forbidden => "forbidden",
            Self::Unlisted => "unlisted",
        })
    }
}

/// One way in which a sample can end.
///
/// ```
/// let tests = jmm_litmus::catalogue();
/// let test = tests.iter().find(|test| test.name() == "sb.volatile").unwrap();
/// let forbidden = test.outcomes().iter().find(|outcome| !outcome.verdict.is_allowed());
/// assert_eq!(forbidden.unwrap().values, [0, 0]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// What each actor returned, in order, and then what the final check did.
    pub values: Vec<i64>,
    /// What the test says of it.
    pub verdict: Verdict,
    /// What it shows, in the test's words.
    pub meaning: String,
}

/// How often each outcome has been seen.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    listed: Vec<(Outcome, u64)>,
    unlisted: HashMap<Vec<i64>, u64>,
    /// The most distinct unlisted outcomes that it has room for.
    room: usize,
}

impl Tally {
    pub(crate) fn new(listed: &[Outcome]) -> Self {
        let listed = listed.iter().map(|outcome| (outcome.clone(), 0)).collect();
        Self { listed, ..Self::with_room(MAX_UNLISTED) }
    }

    /// A tally that lists nothing, and takes this many distinct outcomes.
    pub(crate) fn with_room(room: usize) -> Self {
        Self { room, ..Self::default() }
    }

    #[inline]
    pub(crate) fn count(&mut self, values: &[i64]) {
        // No branch depends on the outcome, which the processor could not predict.
        let mut known = false;
        for (outcome, count) in &mut self.listed {
            let same = outcome.values.iter().zip(values).fold(true, |same, (a, b)| same & (a == b));
            *count += u64::from(same);
            known |= same;
        }
        if !known {
            self.count_unlisted(values);
        }
    }

    fn count_unlisted(&mut self, values: &[i64]) {
        if let Some(count) = self.unlisted.get_mut(values) {
            *count += 1;
        } else if !self.is_full() {
            self.unlisted.insert(values.into(), 1);
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.unlisted.len() == self.room
    }

    pub(crate) fn into_rows(self) -> Vec<(Outcome, u64)> {
        let mut rows = self.listed;
        rows.extend(self.unlisted.into_iter().map(|(values, count)| {
            let meaning = "the test does not list this outcome".to_owned();
            (Outcome { values, verdict: Verdict::Unlisted, meaning }, count)
        }));
        rows.sort_by(|(a, _), (b, _)| a.values.cmp(&b.values));
        rows
    }
}
