//! Playing a script on one implementation.

use std::fmt;

use anyhow::Result;

use crate::rules::World;
use crate::script::{Script, Step};

/// Something that has Java's threads and monitors.
pub trait Driver {
    /// Whether the end of a write lets in every queued reader.
    fn is_phase_fair(&self) -> bool {
        false
    }

    fn start(&mut self, script: &Script) -> Result<()>;

    /// Starts `step`, and watches until it sees one of the `allowed` views twice running.
    /// Returns that view or, when its patience ends, the last that it saw.
    fn take(&mut self, step: Step, allowed: &[String]) -> Result<String>;

    /// Passes over the next step.
    fn skip(&mut self) -> Result<()>;

    /// Ends the script's threads, once every step was taken or skipped. Returns whether they ended.
    fn finish(&mut self) -> Result<bool>;
}

/// What a driver saw.
#[derive(Default)]
pub struct Trace {
    /// The view after each step. A step is skipped if, after a choice that the generator did not
    /// make, its thread cannot take it.
    pub views: Vec<(Step, Option<String>)>,
    pub fault: Option<Fault>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    /// The last view is none of these.
    NotAllowed(Vec<String>),
    ThreadsDidNotEnd,
}

pub fn play(driver: &mut dyn Driver, script: &Script) -> Result<Trace> {
    let mut world = World::new(script).phase_fair(driver.is_phase_fair());
    let mut trace = Trace::default();
    driver.start(script)?;
    for &step in &script.steps {
        if trace.fault.is_some() {
            driver.skip()?;
            continue;
        }
        let mut worlds = world.after(step);
        let allowed: Vec<_> = worlds.iter().map(World::view).collect();
        if allowed.is_empty() {
            driver.skip()?;
            trace.views.push((step, None));
            continue;
        }
        let view = driver.take(step, &allowed)?;
        match allowed.iter().position(|allowed| *allowed == view) {
            Some(choice) => world = worlds.swap_remove(choice),
            None => trace.fault = Some(Fault::NotAllowed(allowed)),
        }
        trace.views.push((step, Some(view)));
    }
    if !driver.finish()? {
        trace.fault.get_or_insert(Fault::ThreadsDidNotEnd);
    }
    Ok(trace)
}

impl Trace {
    /// Whether the fault could be a spurious return from a wait or a park: a thread that must be
    /// waiting is not.
    pub fn may_be_spurious(&self) -> bool {
        let (Some(Fault::NotAllowed(allowed)), Some((_, Some(seen)))) =
            (&self.fault, self.views.last())
        else {
            return false;
        };
        let waiting = |view: &String| view.matches("WAITING").count();
        allowed.iter().all(|allowed| waiting(allowed) > waiting(seen))
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (step, view) in &self.views {
            writeln!(f, "  {step:44} {}", view.as_deref().unwrap_or("(skipped)"))?;
        }
        match &self.fault {
            Some(Fault::NotAllowed(views)) => views
                .iter()
                .try_for_each(|view| writeln!(f, "  {:>44} {view}", "but Java allows only")),
            Some(Fault::ThreadsDidNotEnd) => writeln!(f, "  and then its threads did not end"),
            None => Ok(()),
        }
    }
}
