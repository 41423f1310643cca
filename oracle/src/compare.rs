//! Playing each script on a JVM and on both of jmm's APIs, and counting what was compared.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use anyhow::{Result, bail};
use jmm::LockState;

use crate::jvm::Jvm;
use crate::native::{Api, Native, Raw, Typed};
use crate::play::{Trace, play};
use crate::script::{Kind, Script};

/// How often a script is played again on a JVM whose thread may have woken spuriously.
const REPLAYS: usize = 2;
const APIS: [&str; 2] = ["Header and Context", "Monitor and jmm::thread"];

#[derive(Default)]
pub struct Totals {
    pub jvm: String,
    scripts: BTreeMap<Kind, usize>,
    replays: usize,
    apis: [Comparison; 2],
}

#[derive(Default)]
struct Comparison {
    steps: usize,
    /// Steps after which jmm and the JVM showed the very same view.
    identical: usize,
    identical_scripts: usize,
    lock_states: BTreeMap<LockState, usize>,
}

/// Fails if either side does what Java does not allow.
pub fn compare(seed: u64, jvm: &mut Jvm, totals: &Mutex<Totals>) -> Result<()> {
    let script = Script::generate(seed);
    let (mut java, mut replays) = (play(jvm, &script)?, 0);
    while java.may_be_spurious() && replays < REPLAYS {
        (java, replays) = (play(jvm, &script)?, replays + 1);
    }
    let natives = [play_on::<Raw>(&script)?, play_on::<Typed>(&script)?];
    for (api, (native, _)) in APIS.iter().zip(&natives) {
        if native.fault.is_some() || java.fault.is_some() {
            bail!(
                "a difference in script {seed} ({:?})\n\n{}:\n{java}\njmm, through {api}:\n{native}\n\
                 To play it again: cargo xtask oracle --seed {seed} --scripts 1",
                script.kind,
                jvm.name
            );
        }
    }
    let mut totals = totals.lock().expect("nothing panics under it");
    *totals.scripts.entry(script.kind).or_default() += 1;
    totals.replays += replays;
    for (comparison, (native, lock_states)) in totals.apis.iter_mut().zip(natives) {
        comparison.add(&java, &native, lock_states);
    }
    Ok(())
}

fn play_on<A: Api>(script: &Script) -> Result<(Trace, BTreeMap<LockState, usize>)> {
    let mut driver = Native::<A>::new();
    Ok((play(&mut driver, script)?, driver.lock_states))
}

impl Comparison {
    fn add(&mut self, java: &Trace, native: &Trace, lock_states: BTreeMap<LockState, usize>) {
        for ((_, java), (_, native)) in java.views.iter().zip(&native.views) {
            self.steps += usize::from(native.is_some());
            self.identical += usize::from(native.is_some() && native == java);
        }
        self.identical_scripts += usize::from(java.views == native.views);
        for (state, steps) in lock_states {
            *self.lock_states.entry(state).or_default() += steps;
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scripts: usize = self.scripts.values().sum();
        writeln!(f, "{scripts} scripts agree with {}: {:?}", self.jvm, self.scripts)?;
        for (api, comparison) in APIS.iter().zip(&self.apis) {
            let Comparison { steps, identical, identical_scripts, lock_states } = comparison;
            let share = 100.0 * *identical as f64 / *steps as f64;
            writeln!(f, "{api}: {steps} steps, all as Java allows")?;
            writeln!(
                f,
                "  identical to the JVM's: {identical} steps ({share:.1}%), and {identical_scripts} whole scripts"
            )?;
            writeln!(f, "  steps on a monitor, by its state: {lock_states:?}")?;
        }
        write!(f, "Scripts played again after a spurious return in the JVM: {}", self.replays)
    }
}
