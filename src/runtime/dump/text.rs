//! A dump as text.

use std::fmt::{self, Display, Formatter};

use super::{ThreadDump, ThreadInfo};
use crate::thread::{State, Thread};

impl Display for ThreadDump {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Thread dump:")?;
        for info in &self.threads {
            writeln!(f, "\n{} {}", Label(info), info.state)?;
            self.write_need(f, "    - ", info)?;
            for monitor in &info.holds {
                writeln!(f, "    - locked <{monitor}>")?;
            }
        }
        for cycle in &self.deadlocks {
            writeln!(f, "\nFound a deadlock of {} threads:", cycle.len())?;
            for info in cycle.iter().map(|thread| self.listed(thread)) {
                self.write_need(f, format_args!("    {} is ", Label(info)), info)?;
            }
        }
        Ok(())
    }
}

impl ThreadDump {
    /// Writes a line about the monitor that a thread needs, if it needs one.
    fn write_need(
        &self,
        f: &mut Formatter<'_>,
        lead: impl Display,
        info: &ThreadInfo,
    ) -> fmt::Result {
        let Some(monitor) = info.monitor else { return Ok(()) };
        let need = if info.state == State::Blocked { "waiting to lock" } else { "waiting on" };
        write!(f, "{lead}{need} <{monitor}>")?;
        if let Some(owner) = &info.owner {
            write!(f, ", held by {}", Label(self.listed(owner)))?;
        }
        writeln!(f)
    }

    fn listed(&self, thread: &Thread) -> &ThreadInfo {
        self.get(thread).expect("a dump lists every thread that it mentions")
    }
}

/// A thread's name and id. The name is escaped, so that it can't pass for a line of the dump.
struct Label<'a>(&'a ThreadInfo);

impl Display for Label<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} #{}", self.0.name, self.0.thread.id())
    }
}
