//! A JVM that runs `Driver.java`, which describes the lines that pass between the two.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::play::Driver;
use crate::script::{Action, Deed, Meeting, RELOCKS, Script, Step, Timeout};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Driver.java");

pub struct Jvm {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// Its name and version.
    pub name: String,
}

impl Jvm {
    pub fn launch(java: &Path) -> Result<Self> {
        let mut process = Command::new(java)
            .arg(SOURCE)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run `{}`; install JDK 17 or later", java.display()))?;
        let replies = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut jvm = Self { process, replies, name: String::new() };
        jvm.name = jvm.receive().context("the driver did not start; it needs JDK 17 or later")?;
        Ok(jvm)
    }

    fn send(&mut self, line: &str) -> Result<()> {
        let commands = self.process.stdin.as_mut().expect("it is piped");
        commands.write_all(format!("{line}\n").as_bytes()).context("the JVM has gone")
    }

    fn receive(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "the JVM has gone");
        Ok(line.trim_end().to_owned())
    }
}

impl Driver for Jvm {
    fn start(&mut self, script: &Script) -> Result<()> {
        let takers: String = script.steps.iter().map(|step| format!(" {}", step.thread)).collect();
        let Script { kind, threads, monitors, .. } = *script;
        self.send(&format!("{kind:?} {threads} {monitors} {}{takers}", kind.wait_sets(monitors)))
    }

    fn take(&mut self, step: Step, allowed: &[String]) -> Result<String> {
        self.send(&format!("{},{}", command(step.action), allowed.join(",")))?;
        self.receive()
    }

    fn skip(&mut self) -> Result<()> {
        self.send("skip")
    }

    fn finish(&mut self) -> Result<bool> {
        Ok(self.receive()? == "ended")
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // It may have gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn command(action: Action) -> String {
    let (name, target, amount) = match action {
        Action::Enter(monitor) => ("enter", monitor, 0),
        Action::TryEnter(monitor) => ("tryEnter", monitor, 0),
        Action::EnterInterruptibly(monitor, timeout) => {
            ("enterInterruptibly", monitor, millis(timeout))
        }
        Action::Exit(monitor) => ("exit", monitor, 0),
        Action::Downgrade => ("downgrade", 0, 0),
        Action::Relock(monitor) => ("relock", monitor, RELOCKS as i64),
        Action::Wait(set, timeout) => ("wait", set, millis(timeout)),
        Action::WaitUninterruptibly(set) => ("waitUninterruptibly", set, 0),
        Action::Notify(set) => ("notify", set, 0),
        Action::NotifyAll(set) => ("notifyAll", set, 0),
        Action::Interrupt(thread) => ("interrupt", thread, 0),
        Action::Interrupted => ("interrupted", 0, 0),
        Action::Park(timeout) => ("park", 0, millis(timeout)),
        Action::Unpark(thread) => ("unpark", thread, 0),
        Action::Sleep(timeout) => ("sleep", 0, millis(timeout)),
        Action::Join(thread, timeout) => ("join", thread, millis(timeout)),
        Action::End => ("end", 0, 0),
        Action::Meet(call) => meeting(call),
    };
    format!("{name} {target} {amount}")
}

fn meeting(call: Meeting) -> (&'static str, usize, i64) {
    match call {
        Meeting::Acquire(count, timeout) => ("acquire", count, millis(timeout)),
        Meeting::AcquireUninterruptibly(count) => ("acquireUninterruptibly", count, 0),
        Meeting::TryAcquire(count) => ("tryAcquire", count, 0),
        Meeting::Release(count) => ("release", count, 0),
        Meeting::AvailablePermits => ("availablePermits", 0, 0),
        Meeting::DrainPermits => ("drainPermits", 0, 0),
        Meeting::QueueLength => ("getQueueLength", 0, 0),
        Meeting::CountDown => ("countDown", 0, 0),
        Meeting::Count => ("getCount", 0, 0),
        Meeting::AwaitLatch(timeout) => ("awaitLatch", 0, millis(timeout)),
        Meeting::AwaitBarrier(timeout, Deed { takes_permit, resets, fails }) => {
            let deed =
                usize::from(takes_permit) | usize::from(resets) << 1 | usize::from(fails) << 2;
            ("awaitBarrier", deed, millis(timeout))
        }
        Meeting::Reset => ("reset", 0, 0),
        Meeting::IsBroken => ("isBroken", 0, 0),
        Meeting::NumberWaiting => ("getNumberWaiting", 0, 0),
    }
}

/// Zero stands for no timeout. So a timeout of zero is sent as -1, which Java takes for the same.
fn millis(timeout: Timeout) -> i64 {
    match timeout.duration() {
        None => 0,
        Some(duration) if duration.is_zero() => -1,
        Some(duration) => duration.as_millis() as i64,
    }
}
