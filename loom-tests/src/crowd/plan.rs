//! What each thread of a crowd does, and what must hold when all have finished.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use arbitrary::Unstructured;
use jmm::LockState;
use jmm::raw::{Context, Header, MonitorTable};

use super::Machine;
use super::object::Object;
use super::scene::{Path, Scene};
use super::step::Step;
use super::worker::Worker;
use crate::{Lock, beside};

const HEADERS: usize = 3;
/// The last object's lock is in a table.
const OBJECTS: usize = HEADERS + 1;
const STEPS: usize = 5;

/// A program for several threads.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The lock's thresholds.
    pub machine: Machine,
    /// For each thread, its steps and the number of each one's object.
    pub scripts: Vec<Vec<(Step, usize)>>,
}

impl Plan {
    /// The plan for `threads` threads that `bytes` spell.
    pub fn read(bytes: &mut Unstructured, threads: usize) -> arbitrary::Result<Self> {
        let machine = bytes.arbitrary()?;
        let objects = bytes.int_in_range(1..=OBJECTS)?;
        let first = bytes.choose_index(OBJECTS)?;
        let mut step =
            |_| Ok((bytes.arbitrary()?, (first + bytes.choose_index(objects)?) % OBJECTS));
        let scripts = (0..threads).map(|_| (0..STEPS).map(&mut step).collect());
        Ok(Self { machine, scripts: scripts.collect::<arbitrary::Result<_>>()? })
    }

    /// Runs the plan inside a shuttle execution, and returns the paths that it took.
    pub fn run(&self) -> BTreeSet<Path> {
        self.machine.configure();
        let table = Arc::new(MonitorTable::new());
        let headers = (0..HEADERS).map(|_| Lock::Header(Header::new()));
        let scene = Arc::new(Scene {
            machine: self.machine,
            objects: headers.chain([Lock::Keyed(Arc::clone(&table), 0)]).map(Object::new).collect(),
            threads: self.scripts.iter().map(|_| Default::default()).collect(),
            contexts_made: Default::default(),
            paths: Mutex::default(),
        });
        let start = |(me, script)| beside(&scene, move |scene| Worker::new(scene, me).run(script));
        let workers: Vec<_> = self.balanced().into_iter().enumerate().map(start).collect();
        for worker in workers {
            worker.join().expect("shuttle stops at the first panic");
        }
        assert!(table.is_empty(), "the table kept an idle entry");
        inspect(&scene);
        scene.paths.lock().expect("no panic while noting").clone()
    }

    /// The scripts, with tokens added so that as many are given as taken. One lost notification
    /// then leaves a taker asleep. Thread 0 gives and thread 1 takes what is missing.
    fn balanced(&self) -> Vec<Vec<(Step, usize)>> {
        let mut scripts = self.scripts.clone();
        for object in 0..OBJECTS {
            let counts = [0, 1].map(|parity| {
                let steps = self.scripts.iter().skip(parity).step_by(2).flatten();
                steps.filter(|step| matches!(step, (Step::Token, on) if *on == object)).count()
            });
            for (script, count) in scripts.iter_mut().zip(counts) {
                script.extend(vec![(Step::Token, object); counts[0].max(counts[1]) - count]);
            }
        }
        scripts
    }
}

/// Checks what the finished threads have left.
fn inspect(scene: &Scene) {
    let stats = jmm::stats();
    assert_eq!(stats.live_monitors, 0, "an idle monitor stayed fat");
    scene.note(Path::Revocation, stats.revocations > 0);
    scene.note(Path::HeavyFence, stats.heavy_fences > 0);
    let cx = Context::new();
    for object in &scene.objects {
        assert_eq!(object.tokens.get(), 0, "an update was lost");
        assert!(object.lock.calls().try_enter(&cx), "a lock stayed held");
        // Only a reused id is low enough to go in a header.
        assert_ne!(object.lock.calls().state(), LockState::Fat, "no id was given back");
        scene.note(Path::IdReuse, scene.machine.few_ids && scene.contexts_made.get() >= 3);
        if let Some(header) = object.lock.header() {
            assert_eq!(header.collector_bits(), object.marked.get().into(), "a mark was lost");
            assert!(object.hash.get().is_none_or(|hash| hash == header.identity_hash(&cx)));
        }
    }
}
