//! The decisions of one execution, as text that a user can paste into a test.

use std::fmt::{self, Write};
use std::str::FromStr;

/// Each thread that was picked and each choice that was made, in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule(pub(super) Vec<usize>);

/// No execution makes more decisions.
pub(super) const MAX_DECISIONS: usize = 1_000_000;

/// `0x3.1` is three times 0, and then 1.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, run) in self.0.chunk_by(usize::eq).enumerate() {
            if index > 0 {
                f.write_char('.')?;
            }
            write!(f, "{}", run[0])?;
            if run.len() > 1 {
                write!(f, "x{}", run.len())?;
            }
        }
        Ok(())
    }
}

impl FromStr for Schedule {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut decisions: Vec<usize> = Vec::new();
        for run in text.split('.') {
            let (decision, times) = run.split_once('x').unwrap_or((run, "1"));
            let decision: usize = decision.parse().or(Err(()))?;
            let times: usize = times.parse().or(Err(()))?;
            if times > MAX_DECISIONS - decisions.len() {
                return Err(());
            }
            decisions.extend(std::iter::repeat_n(decision, times));
        }
        Ok(Self(decisions))
    }
}
