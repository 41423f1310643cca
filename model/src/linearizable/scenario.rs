//! Which calls are made on which threads. An operation is known by its place in the user's list.

use std::collections::BTreeSet;
use std::fmt;

/// A set of calls is one word.
const MOST_CALLS: usize = u64::BITS as usize;

/// The main thread makes the calls `before`, runs the `threads` to their ends, and makes the calls `after`.
#[derive(Clone, Default)]
pub(super) struct Scenario {
    pub(super) before: Vec<usize>,
    pub(super) threads: Vec<Vec<usize>>,
    pub(super) after: Vec<usize>,
}

impl Scenario {
    /// Its calls are numbered in this order.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Vec<usize>> {
        [&self.before].into_iter().chain(&self.threads).chain([&self.after])
    }

    pub(super) fn len(&self) -> usize {
        self.parts().map(Vec::len).sum()
    }

    /// The first order of its threads that is allowed.
    pub(super) fn in_some_order(mut self, allows: impl Fn(&Self) -> bool) -> Option<Self> {
        self.permute(0, &allows).then_some(self)
    }

    fn permute(&mut self, first: usize, allows: &impl Fn(&Self) -> bool) -> bool {
        if first == self.threads.len() {
            return allows(self);
        }
        for other in first..self.threads.len() {
            self.threads.swap(first, other);
            if self.permute(first + 1, allows) {
                return true;
            }
            self.threads.swap(first, other);
        }
        false
    }

    /// Reads what `Display` writes.
    pub(super) fn parse(text: &str, operations: usize) -> Option<Self> {
        let call = |text: &str| text.parse().ok().filter(|&number: &usize| number < operations);
        let part = |text: &str| text.split_terminator('.').map(call).collect();
        let mut parts = text.split('|').map(part).collect::<Option<Vec<Vec<usize>>>>()?.into_iter();
        let (before, after) = (parts.next()?, parts.next_back()?);
        Some(Self { before, threads: parts.collect(), after }).filter(|it| it.len() <= MOST_CALLS)
    }

    /// The next of the same shape, as on an odometer.
    fn next(&self, operations: usize) -> Option<Self> {
        let mut next = self.clone();
        let threads = next.threads.iter_mut().flatten();
        for call in next.before.iter_mut().chain(threads).chain(&mut next.after).rev() {
            *call = (*call + 1) % operations;
            if *call > 0 {
                return Some(next);
            }
        }
        None
    }

    /// Of those that differ only in the order of their threads, just one is.
    fn is_sorted(&self) -> bool {
        self.threads.is_sorted_by(|a, b| a.len() > b.len() || a <= b)
    }
}

/// `0|1.2|2|` has one call before two threads, and none after.
impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part =
            |calls: &Vec<usize>| Vec::from_iter(calls.iter().map(usize::to_string)).join(".");
        f.write_str(&Vec::from_iter(self.parts().map(part)).join("|"))
    }
}

/// How many calls each part of a scenario has. The smaller comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    calls: usize,
    thread_count: usize,
    /// The longest first.
    threads: Vec<usize>,
    after: usize,
    before: usize,
}

/// The largest scenarios.
pub(super) struct Sizes {
    /// How many threads, of how many calls each.
    pub(super) threads: Vec<(usize, usize)>,
    pub(super) before: usize,
    pub(super) after: usize,
}

impl Default for Sizes {
    fn default() -> Self {
        Self { threads: vec![(2, 2), (3, 1)], before: 1, after: 1 }
    }
}

impl Sizes {
    /// All of them, smallest first.
    pub(super) fn scenarios(&self, operations: usize) -> impl Iterator<Item = Scenario> {
        assert!(operations > 0, "jmm: the list of operations is empty");
        self.shapes().into_iter().flat_map(move |shape| {
            let first = Scenario {
                before: vec![0; shape.before],
                threads: shape.threads.iter().map(|&calls| vec![0; calls]).collect(),
                after: vec![0; shape.after],
            };
            std::iter::successors(Some(first), move |it| it.next(operations))
                .filter(Scenario::is_sorted)
        })
    }

    /// How many there are.
    pub(super) fn count(&self, operations: usize) -> f64 {
        let lists_of = |calls: usize| (operations as f64).powi(calls as i32);
        let count = |shape: &Shape| {
            // The order of threads with the same number of calls does not matter.
            let mut threads = 1.0;
            for alike in shape.threads.chunk_by(usize::eq) {
                threads *= multisets(lists_of(alike[0]), alike.len());
            }
            threads * lists_of(shape.before + shape.after)
        };
        self.shapes().iter().map(count).sum()
    }

    fn shapes(&self) -> BTreeSet<Shape> {
        let mut shapes = BTreeSet::new();
        let mut add = |before: usize, threads: &[usize], after: usize| {
            let calls = before + threads.iter().sum::<usize>() + after;
            let (thread_count, threads) = (threads.len(), threads.to_vec());
            shapes.insert(Shape { calls, thread_count, threads, after, before });
        };
        for &(threads, calls) in &self.threads {
            let ends = self.before.saturating_add(self.after);
            assert!(
                threads.max(1).saturating_mul(calls).saturating_add(ends) <= MOST_CALLS,
                "jmm: a scenario can have at most {MOST_CALLS} calls"
            );
            // With a single thread, it makes no difference which calls are before or after it.
            for before in 1..=calls + ends {
                add(before, &[], 0);
            }
            for lengths in lengths(threads, calls).iter().filter(|it| it.len() > 1) {
                for before in 0..=self.before {
                    for after in 0..=self.after {
                        add(before, lengths, after);
                    }
                }
            }
        }
        shapes
    }
}

/// In how many ways `size` things can be taken from `kinds` kinds, in no order and any kind more than once.
/// That is the binomial coefficient of `kinds + size - 1` over `size`.
fn multisets(kinds: f64, size: usize) -> f64 {
    (0..size).map(|taken| (kinds + taken as f64) / (taken + 1) as f64).product()
}

/// Each list of up to `threads` lengths from 1 to `longest`, with the longest first.
fn lengths(threads: usize, longest: usize) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    if threads == 0 {
        return all;
    }
    for first in 1..=longest {
        for rest in lengths(threads - 1, first) {
            all.push([vec![first], rest].concat());
        }
    }
    all
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |&(threads, calls): &(usize, usize)| {
            format!("{threads} threads of {calls} {}", if calls == 1 { "call" } else { "calls" })
        };
        let threads = Vec::from_iter(self.threads.iter().map(size)).join(" or ");
        write!(f, "up to {threads}, with {} before and {} after", self.before, self.after)
    }
}
