//! What executions have shown of a model.
//!
//! Until it is known, each fact lets the search take a shortcut. So a search starts again when an execution shows
//! one more. A schedule means something only together with the facts, and so ends with them.

use std::fmt;
use std::str::FromStr;

use crate::basics::Line;
use crate::method::Method;
use crate::team::Options;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    /// Preemptions are bounded, so it matters where each thread blocks.
    pub(crate) is_bounded: bool,
    /// A thread looks at the state of locks or threads, so it matters who blocks.
    pub(crate) is_observed: bool,
    /// A thread looks at the clock, so the order of timeouts matters.
    pub(crate) reads_clock: bool,
    /// A thread tries a lock with no timeout, and so may have a stale view of it.
    pub(crate) has_tries: bool,
    /// It matters who drops an object from a `VolatileArc`: its destructor uses the model, or its last owner
    /// may have a race or a stale read but for following the other owners.
    pub(crate) last_owner_matters: bool,
    /// A read of a `VolatileArc` may be stale, so it matters how long the older objects live.
    pub(crate) has_stale_references: bool,
    /// The threads that are interrupted, whose waits can so end in more than one way: see
    /// [`interrupt_bit`](Self::interrupt_bit).
    pub(crate) interrupted: u64,
    /// The `Arc`s whose counts are read in a race with a change: see [`line_bit`](Self::line_bit).
    pub(crate) inspected: u64,
    /// The same for those whose last drop races with another.
    pub(crate) contested: u64,
    /// Under loom: the lines of loops that end by themselves, each with the pauses that it has taken.
    #[cfg(engine = "loom")]
    pub(crate) counted: Vec<(Option<Line>, u32)>,
}

impl Facts {
    /// For a scheduler that takes no shortcut.
    pub(crate) const ALL: Self = Self {
        is_bounded: false,
        is_observed: true,
        reads_clock: true,
        has_tries: true,
        last_owner_matters: true,
        has_stale_references: true,
        interrupted: u64::MAX,
        inspected: u64::MAX,
        contested: u64::MAX,
        #[cfg(engine = "loom")]
        counted: Vec::new(),
    };

    pub(crate) fn at_first(options: &Options) -> Self {
        let is_bounded = cfg!(engine = "search") && options.preemptions.is_some();
        match options.method {
            // Threads queue for locks as where that is observed, and may be preempted before they drop an object.
            Method::Search | Method::SleepSets => Self {
                is_bounded,
                is_observed: is_bounded,
                last_owner_matters: is_bounded,
                has_stale_references: is_bounded,
                ..Self::default()
            },
            _ => Self { is_bounded, ..Self::ALL },
        }
    }

    /// For the caller with this id. Threads may share a bit, which only costs executions.
    pub(crate) fn interrupt_bit(caller: u64) -> u64 {
        1 << (caller / 2 % 64)
    }

    pub(crate) fn interrupts(&self, caller: u64) -> bool {
        self.interrupted & Self::interrupt_bit(caller) != 0
    }

    /// For the objects that are made at `line`. Lines may share a bit, which only costs executions.
    #[cfg(engine = "search")]
    pub(crate) fn line_bit(line: Option<Line>) -> u64 {
        1 << line.map_or(0, |line| line.line() % 64)
    }

    #[cfg(engine = "loom")]
    pub(crate) fn count(&mut self, line: Option<Line>, pauses: u32) {
        match self.counted.iter_mut().find(|it| it.0 == line) {
            Some(known) => known.1 = known.1.max(pauses),
            None => self.counted.push((line, pauses)),
        }
    }

    fn flags(&mut self) -> [(&'static str, &mut bool); 6] {
        [
            ("b", &mut self.is_bounded),
            ("o", &mut self.is_observed),
            ("c", &mut self.reads_clock),
            ("t", &mut self.has_tries),
            ("d", &mut self.last_owner_matters),
            ("s", &mut self.has_stale_references),
        ]
    }

    fn masks(&mut self) -> [(&'static str, &mut u64); 3] {
        [("i", &mut self.interrupted), ("a", &mut self.inspected), ("l", &mut self.contested)]
    }
}

/// Each fact that holds, after a slash.
impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut facts = self.clone();
        for (letter, _) in facts.flags().into_iter().filter(|(_, holds)| **holds) {
            write!(f, "/{letter}")?;
        }
        for (letter, mask) in facts.masks().into_iter().filter(|(_, mask)| **mask != 0) {
            write!(f, "/{letter}{mask:x}")?;
        }
        Ok(())
    }
}

impl FromStr for Facts {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut facts = Self::default();
        for part in text.split_terminator('/') {
            if let Some((_, holds)) = facts.flags().into_iter().find(|it| it.0 == part) {
                *holds = true;
                continue;
            }
            let (letter, mask) =
                facts.masks().into_iter().find(|it| part.starts_with(it.0)).ok_or(())?;
            *mask = u64::from_str_radix(&part[letter.len()..], 16).or(Err(()))?;
        }
        Ok(facts)
    }
}
