//! Races as rows of a table.
//!
//! ```text
//! exit_beside_try_enter {
//!     given [A.enter] race [A.exit] [B.try_enter] then [] gives ["B busy", "B 1"];
//!     quick [fresh fat] reach [];
//!     search [real_biased] reach [Fence Revoke];
//! }
//! ```
//!
//! The main thread runs the steps after `given`. Each list after `race` is one thread, and may
//! drive several actors. The main thread runs the steps after `then` once those have ended.
//! `gives` is the exact set of outcomes: the actors' logs, then `held` if the lock is not free at
//! the end, or `fat` if it is free and has not deflated.
//!
//! Each start in the rows below makes one test. `reach` is the exact set of [`Path`]s that its
//! executions take between them. The search runs every test, but a `huge` one only with
//! `--include-ignored`. loom runs a `long` one only with that flag, a `search` one only by call, and no
//! `large` or `huge` one. A `steps` one depends on what goes on inside calls, and runs only step by
//! step. One that `deadlocks` or `panics` must fail so.
//!
//! Actors `A` to `D` use the start's object, and `X` and `Y` a second, fresh one.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use jmm::raw::Header;
use jmm::{LockState, Stats};
use loom_tests::{Model, thread};

use super::actor::Actor;
use super::object::{Lock, Object};
use super::start::Stage;

/// An actor's name, and what it does.
pub type Step = (&'static str, fn(&mut Actor));

/// Something that happened while the threads raced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    /// The word was not biased before, and is afterwards.
    Bias,
    Fence,
    SecondFence,
    Revoke,
    Inflate,
    Deflate,
}

impl Path {
    fn between(
        before: (LockState, Stats),
        after: (LockState, Stats),
    ) -> impl Iterator<Item = Self> {
        let ((was, old), (is, new)) = (before, after);
        let taken = [
            (Self::Bias, was != LockState::Biased && is == LockState::Biased),
            (Self::Fence, new.heavy_fences > old.heavy_fences),
            (Self::SecondFence, new.heavy_fences > old.heavy_fences + 1),
            (Self::Revoke, new.revocations > old.revocations),
            (Self::Inflate, new.inflations > old.inflations),
            (Self::Deflate, new.deflations > old.deflations),
        ];
        taken.into_iter().filter_map(|(path, taken)| taken.then_some(path))
    }
}

pub struct Script {
    pub given: &'static [Step],
    pub race: &'static [&'static [Step]],
    pub then: &'static [Step],
    pub gives: &'static [&'static str],
}

impl Script {
    pub fn check(&'static self, start: fn() -> Stage, how: fn(Model) -> Model, reach: &[Path]) {
        let model = how(Model::threads(self.race.len()));
        let reached = Arc::new(Mutex::new(BTreeSet::new()));
        let tally = Arc::clone(&reached);
        let gives = self.gives.iter().map(|&outcome| outcome.to_owned());
        model.expect(gives, move || {
            let stage = start();
            // By call a spurious wake-up would reach the script, whose waits are in no loop.
            jmm::model::configure(|it| it.spurious_wakeups *= u32::from(it.step_by_step));
            let outcome = self.play(stage, &tally);
            assert_eq!(jmm::stats().live_monitors, 0, "a fat monitor outlived its object");
            outcome
        });
        if model.is_step_by_step() {
            assert_eq!(*reached.lock().unwrap(), reach.iter().copied().collect(), "the paths");
        }
    }

    fn play(&self, stage: Stage, reached: &Mutex<BTreeSet<Path>>) -> String {
        let Stage { object, a, bystander, counts_fences } = stage;
        let mut cast = self.cast(a, &object);
        perform(self.given, &mut cast);
        for actor in &mut cast {
            actor.log.clear();
            actor.object.turns.set(0);
        }

        let before = (object.state(), jmm::stats());
        let mut cast = self.race(cast);
        let after = (object.state(), jmm::stats());
        let is_counted =
            |path: &Path| counts_fences || !matches!(path, Path::Fence | Path::SecondFence);
        reached.lock().unwrap().extend(Path::between(before, after).filter(is_counted));

        perform(self.then, &mut cast);
        cast.extend(bystander);
        cast.iter_mut().for_each(Actor::cancel);
        cast.iter_mut().for_each(Actor::leave);
        let logs = cast.iter().filter(|actor| !actor.log.is_empty());
        let logs = logs.map(|actor| format!("{}{}", actor.name, actor.log));
        logs.chain(remains(&object).map(str::to_owned)).collect::<Vec<_>>().join(", ")
    }

    /// Every actor that the script names, in order.
    fn cast(&self, a: Actor, object: &Arc<Object>) -> Vec<Actor> {
        let steps = self.race.iter().copied().chain([self.given, self.then]).flatten();
        let names: BTreeSet<char> = steps.flat_map(|(name, _)| name.chars()).collect();
        let second =
            names.contains(&'X').then(|| Arc::new(Object::new(Lock::Header(Header::new()))));
        let mut cast = vec![a];
        for &name in names.range('B'..) {
            let object = second.as_ref().filter(|_| name >= 'X').unwrap_or(object);
            cast.push(Actor::new(name, object, cast.first()));
        }
        cast
    }

    /// The main thread is the first racer.
    fn race(&self, mut cast: Vec<Actor>) -> Vec<Actor> {
        let spawn = |&steps: &&'static [Step]| {
            let acts =
                |actor: &mut Actor| steps.iter().any(|(name, _)| name.starts_with(actor.name));
            let mut troupe: Vec<Actor> = cast.extract_if(.., acts).collect();
            thread::spawn(move || {
                perform(steps, &mut troupe);
                troupe
            })
        };
        let others: Vec<_> = self.race[1..].iter().map(spawn).collect();
        perform(self.race[0], &mut cast);
        cast.extend(others.into_iter().flat_map(|other| other.join().unwrap()));
        cast.sort_by_key(|actor| actor.name);
        cast
    }
}

fn perform(steps: &[Step], cast: &mut [Actor]) {
    for (name, step) in steps {
        let actor = cast.iter_mut().find(|actor| name.starts_with(actor.name));
        step(actor.expect("an actor races on one thread only"));
    }
}

/// What is left of the lock once every actor has let go.
fn remains(object: &Object) -> Option<&'static str> {
    let state = object.state();
    if let Lock::Keyed(table, _) = &object.lock {
        assert_eq!(table.is_empty(), state == LockState::Unlocked, "an idle entry was kept");
    }
    let latecomer = jmm::raw::Context::new();
    if !object.calls().try_enter(&latecomer) {
        return Some("held");
    }
    object.calls().exit(&latecomer).unwrap();
    (state == LockState::Fat).then_some("fat")
}

/// Declares a module of tests for each race. See the top of this file.
macro_rules! races {
    ($(
        $(#[$doc:meta])*
        $name:ident {
            given $given:tt race $([$($racer:tt)*])+ then $then:tt gives $gives:tt;
            $($length:ident $starts:tt reach $reach:tt;)+
        }
    )*) => {$(
        $(#[$doc])*
        mod $name {
            #![cfg_attr(loom, allow(dead_code, unused_imports, reason = "its rows may all be `large`"))]
            use $crate::monitor::{actor::Actor, script, start};

            static SCRIPT: script::Script = script::Script {
                given: races!(@steps $given),
                race: &[$(races!(@steps [$($racer)*])),+],
                then: races!(@steps $then),
                gives: &$gives,
            };
            $(races!(@row $length $starts $reach);)+
        }
    )*};
    (@steps [$($actor:ident.$step:ident)*]) => { &[$((stringify!($actor), Actor::$step)),*] };
    (@row $length:ident [$($start:ident)+] $reach:tt) => {
        $(races!(@test $length $start $reach);)+
    };
    (@test quick $($rest:tt)*) => { races!(@test #[test] (|it| it) $($rest)*); };
    (@test long $($rest:tt)*) => { races!(@test #[test] #[cfg_attr(loom, ignore = "long")] (|it| it) $($rest)*); };
    (@test search $($rest:tt)*) => { races!(@test #[test] (|it| it.beyond_loom()) $($rest)*); };
    (@test large $($rest:tt)*) => { races!(@test #[cfg(shuttle)] #[test] (|it| it) $($rest)*); };
    (@test huge $($rest:tt)*) => { races!(@test #[cfg(shuttle)] #[test] #[ignore = "long"] (|it| it) $($rest)*); };
    (@test steps $($rest:tt)*) => { races!(@test #[test] (|it| it.only_step_by_step()) $($rest)*); };
    (@test deadlocks $($rest:tt)*) => { races!(@test #[test] #[should_panic = "deadlock"] (|it| it) $($rest)*); };
    (@test panics $($rest:tt)*) => { races!(@test #[test] #[should_panic = "NotOwner"] (|it| it) $($rest)*); };
    (@test $(#[$attribute:meta])+ ($how:expr) $start:ident [$($path:ident)*]) => {
        $(#[$attribute])+
        fn $start() {
            SCRIPT.check(start::$start, $how, &[$(script::Path::$path),*]);
        }
    };
}
