//! A dump as text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::{ThreadDump, ThreadInfo};
use crate::thread::seat::Awaited;
use crate::thread::{State, Thread};

impl Display for ThreadDump {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let late: BTreeSet<u64> = self
            .late_members
            .iter()
            .filter_map(|member| member.thread.as_ref())
            .map(Thread::id)
            .collect();
        writeln!(f, "Thread dump:")?;
        for info in &self.threads {
            writeln!(f, "\n{} {}", Label(info), info.state)?;
            self.write_need(f, "    - ", info)?;
            if late.contains(&info.thread.id()) {
                writeln!(f, "    - has not reached a safepoint")?;
            }
            for &monitor in &info.holds {
                writeln!(f, "    - locked <{monitor}>{}", Quoted(self.monitor_label(monitor)))?;
            }
        }
        for cycle in &self.deadlocks {
            let plural = if cycle.len() == 1 { "" } else { "s" };
            writeln!(f, "\nFound a deadlock of {} thread{plural}:", cycle.len())?;
            for info in cycle.iter().map(|thread| self.listed(thread)) {
                self.write_need(f, format_args!("    {} is ", Label(info)), info)?;
            }
        }
        if !self.late_members.is_empty() {
            writeln!(f, "\nA stop or a handshake is waiting for a safepoint in:")?;
        }
        for member in &self.late_members {
            writeln!(f, "    {member}")?;
        }
        Ok(())
    }
}

impl ThreadDump {
    /// Writes a line about what a thread waits for, if anything.
    fn write_need(
        &self,
        f: &mut Formatter<'_>,
        lead: impl Display,
        info: &ThreadInfo,
    ) -> fmt::Result {
        let (need, link) = match info.awaits {
            None => return Ok(()),
            Some(Awaited::Monitor) if info.state == State::Blocked => {
                ("waiting to lock", ", held by")
            }
            Some(Awaited::Monitor) => ("waiting on", ", held by"),
            Some(Awaited::Time) => ("sleeping", ""),
            Some(Awaited::Unpark) if info.blocker.is_some() => ("parked for", ""),
            Some(Awaited::Unpark) => ("parked", ""),
            Some(Awaited::Permits) => ("waiting at a semaphore", ""),
            Some(Awaited::Latch) => ("waiting at a latch", ""),
            Some(Awaited::Barrier) => ("waiting at a barrier", ""),
            Some(Awaited::Readers) => ("waiting for readers to leave", ", held by"),
            Some(Awaited::Safepoints) => ("waiting for others to reach a safepoint", ""),
            Some(Awaited::Resumption) => ("stopped at a safepoint", ""),
            Some(Awaited::Join) => ("joining", ""),
            Some(Awaited::Class) => ("waiting for a class", ", being initialised by"),
        };
        write!(f, "{lead}{need}")?;
        if let Some(monitor) = info.monitor {
            write!(f, " <{monitor}>")?;
        }
        write!(f, "{}", Quoted(self.awaited_label(info)))?;
        if let Some(other) = &info.needs {
            write!(f, "{link} {}", Label(self.listed(other)))?;
            for reader in info.readers.iter().filter(|&reader| reader != other) {
                write!(f, ", {}", Label(self.listed(reader)))?;
            }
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

/// A runtime's label after a space, escaped likewise.
struct Quoted<'a>(Option<&'a str>);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |label| write!(f, " {label:?}"))
    }
}
