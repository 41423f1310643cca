//! What a file asks about the final states. Everything here displays as herd prints it.

use std::collections::BTreeSet;
use std::fmt;

/// A register that no file can name. It is 1 if one of its thread's pointers has gone out of bounds.
pub(super) const STRAYED: &str = "(strayed)";

/// Something that has a final value. The order is herd's: registers by thread and name, then
/// locations by name, and then the elements of arrays.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Register { thread: usize, name: String },
    Location(String),
    Element(String, usize),
}

impl Item {
    pub(super) fn strayed(thread: usize) -> Self {
        Self::Register { thread, name: STRAYED.to_owned() }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register { thread, name } => write!(f, "{thread}:{name}"),
            Self::Location(name) => write!(f, "[{name}]"),
            Self::Element(name, index) => write!(f, "{name}[{index}]"),
        }
    }
}

/// The values with which one run ended.
#[derive(Clone, Copy)]
pub(super) struct Ending<'a> {
    /// In order.
    pub(super) items: &'a [Item],
    pub(super) values: &'a [i64],
}

impl Ending<'_> {
    pub(super) fn value(self, item: &Item) -> i64 {
        self.values[self.items.binary_search(item).expect("each item that is named is recorded")]
    }

    /// Whether a pointer went out of bounds, which leaves the run without a meaning.
    pub(super) fn has_strayed(self) -> bool {
        self.items.iter().zip(self.values).any(|(item, &value)| {
            value != 0 && matches!(item, Item::Register { name, .. } if name == STRAYED)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Proposition {
    Constant(bool),
    Equals(Item, i32),
    Same(Item, Item),
    Not(Box<Self>),
    Implies(Box<[Self; 2]>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Proposition {
    pub(super) fn holds(&self, ending: Ending<'_>) -> bool {
        match self {
            Self::Constant(truth) => *truth,
            Self::Equals(item, value) => ending.value(item) == i64::from(*value),
            Self::Same(left, right) => ending.value(left) == ending.value(right),
            Self::Not(inner) => !inner.holds(ending),
            Self::Implies(sides) => !sides[0].holds(ending) || sides[1].holds(ending),
            Self::All(parts) => parts.iter().all(|part| part.holds(ending)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(ending)),
        }
    }

    pub(super) fn add_items_to(&self, items: &mut BTreeSet<Item>) {
        match self {
            Self::Constant(_) => {}
            Self::Equals(item, _) => items.extend([item.clone()]),
            Self::Same(left, right) => items.extend([left.clone(), right.clone()]),
            Self::Not(inner) => inner.add_items_to(items),
            Self::Implies(sides) => sides.iter().for_each(|side| side.add_items_to(items)),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.add_items_to(items));
            }
        }
    }

    /// Writes `parts` with `operator` between them, and parentheses round those that need them.
    fn join(&self, parts: &[Self], operator: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                write!(f, " {operator} ")?;
            }
            match (self, part) {
                (Self::All(_) | Self::Any(_), Self::All(_)) | (Self::Any(_), Self::Any(_)) => {
                    write!(f, "{part}")?;
                }
                (_, Self::All(_) | Self::Any(_) | Self::Implies(_)) => write!(f, "({part})")?,
                _ => write!(f, "{part}")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Proposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(truth) => write!(f, "{truth}"),
            Self::Equals(item, value) => write!(f, "{item}={value}"),
            Self::Same(left, right) => write!(f, "{left}={right}"),
            Self::Not(inner) => write!(f, "not ({inner})"),
            Self::Implies(sides) => self.join(&**sides, "=>", f),
            Self::All(parts) => self.join(parts, r"/\", f),
            Self::Any(parts) => self.join(parts, r"\/", f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantifier {
    Exists,
    NotExists,
    Forall,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Condition {
    pub(super) quantifier: Quantifier,
    pub(super) proposition: Proposition,
    /// Runs in which this is false are left out.
    pub(super) filter: Proposition,
    /// What a state shows: the items of the proposition and of `locations`.
    pub(super) shown: BTreeSet<Item>,
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quantifier = match self.quantifier {
            Quantifier::Exists => "exists",
            Quantifier::NotExists => "~exists",
            Quantifier::Forall => "forall",
        };
        write!(f, "{quantifier} ({})", self.proposition)
    }
}
