//! The classic shapes, each of which asks whether two accesses can change places.

use jmm::{Monitor, barrier};

use super::variables::Mode::{self, Opaque, Plain, ReleaseAcquire, Volatile};
use super::variables::{Int, Pair};
use crate::Verdict::{self, Forbidden, Interesting};
use crate::{Litmus, Test};

/// What one actor does between its two accesses.
type Barrier = fn();
const NONE: Barrier = || ();

const STALE_DATA: &str = "saw the flag, but not the data written before it";

pub(super) fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    tests.extend(Mode::ALL.map(|mode| {
        message_passing(&mode.to_string(), mode, [NONE; 2], mode.forbids_from(ReleaseAcquire))
    }));
    tests.extend([
        message_passing("barriers", Opaque, [barrier::store_store, barrier::load_load], Forbidden),
        message_passing_in_one_monitor(),
        message_passing_in_two_monitors(),
    ]);
    tests.extend(Mode::ALL.map(|mode| {
        store_buffering(&format!("sb.{mode}"), mode, [NONE; 2], mode.forbids_from(Volatile))
    }));
    tests.extend([
        store_buffering("sb.load-load", Opaque, [barrier::load_load; 2], Interesting),
        store_buffering("sb.load-store", Opaque, [barrier::load_store; 2], Interesting),
        store_buffering("sb.store-store", Opaque, [barrier::store_store; 2], Interesting),
        store_buffering("sb.store-load", Opaque, [barrier::store_load; 2], Forbidden),
        store_buffering("asymmetric.light-light", Opaque, [barrier::light; 2], Interesting),
        store_buffering(
            "asymmetric.light-heavy",
            Opaque,
            [barrier::light, barrier::heavy],
            Forbidden,
        ),
    ]);
    tests.extend(Mode::COHERENT.map(|mode| {
        load_buffering(&mode.to_string(), mode, NONE, mode.forbids_from(ReleaseAcquire))
    }));
    tests.push(load_buffering("load-store", Opaque, barrier::load_store, Forbidden));
    for shape in [read_coherence, write_to_read_causality, independent_reads, two_plus_two_writes] {
        tests.extend(Mode::COHERENT.map(shape));
    }
    tests
}

/// `x` is plain data, and `y` is the flag.
fn message_passing(variant: &str, mode: Mode, barriers: [Barrier; 2], verdict: Verdict) -> Test {
    Litmus::new(format!("mp.{variant}"), Pair::default)
        .actor(move |pair| send(pair, mode, barriers[0]))
        .actor(move |pair| receive(pair, mode, barriers[1]))
        .singling_out([1, 0], verdict, STALE_DATA)
}

fn send(Pair { x, y, .. }: &Pair, mode: Mode, between: Barrier) {
    Plain.store(x, 1);
    between();
    mode.store(y, 1);
}

fn receive(Pair { x, y, .. }: &Pair, mode: Mode, between: Barrier) -> [i32; 2] {
    let flag = mode.load(y);
    between();
    [flag, Plain.load(x)]
}

type Guarded = (Pair, [Monitor<()>; 2]);

/// The sender holds the first monitor, and the receiver the one that is given.
fn message_passing_in_monitors(name: &str, receivers: usize) -> Litmus<Guarded> {
    Litmus::new(name, Guarded::default)
        .actor(|(pair, monitors)| {
            let _guard = monitors[0].lock();
            send(pair, Plain, NONE);
        })
        .actor(move |(pair, monitors)| {
            let _guard = monitors[receivers].lock();
            receive(pair, Plain, NONE)
        })
}

fn message_passing_in_one_monitor() -> Test {
    message_passing_in_monitors("mp.one-monitor", 0)
        .acceptable([[0, 0], [1, 1]], "one actor ran after the other")
        .forbidden([[0, 1]], "both were inside at once")
        .forbidden([[1, 0]], STALE_DATA)
        .build()
}

fn message_passing_in_two_monitors() -> Test {
    message_passing_in_monitors("mp.two-monitors", 1).singling_out([1, 0], Interesting, STALE_DATA)
}

fn store_buffering(name: &str, mode: Mode, barriers: [Barrier; 2], verdict: Verdict) -> Test {
    let store_then_load = move |mine: &Int, between: Barrier, theirs: &Int| {
        mode.store(mine, 1);
        between();
        mode.load(theirs)
    };
    let state = || {
        // Until this is called, a light barrier is a full one.
        barrier::prepare_heavy();
        Pair::default()
    };
    Litmus::new(name, state)
        .actor(move |Pair { x, y, .. }| store_then_load(x, barriers[0], y))
        .actor(move |Pair { x, y, .. }| store_then_load(y, barriers[1], x))
        .singling_out([0, 0], verdict, "neither saw the other's store")
}

fn load_buffering(variant: &str, mode: Mode, between: Barrier, verdict: Verdict) -> Test {
    let load_then_store = move |theirs: &Int, mine: &Int| {
        let seen = mode.load(theirs);
        between();
        mode.store(mine, 1);
        seen
    };
    Litmus::new(format!("lb.{variant}"), Pair::default)
        .actor(move |Pair { x, y, .. }| load_then_store(x, y))
        .actor(move |Pair { x, y, .. }| load_then_store(y, x))
        .singling_out([1, 1], verdict, "each saw the store that follows the other's load")
}

fn read_coherence(mode: Mode) -> Test {
    Litmus::new(format!("corr.{mode}"), Pair::default)
        .actor(move |Pair { x, .. }| mode.store(x, 1))
        .actor(move |Pair { x, .. }| [mode.load(x), mode.load(x)])
        .singling_out([1, 0], Forbidden, "the second load went back in time")
}

fn write_to_read_causality(mode: Mode) -> Test {
    let verdict = mode.forbids_from(ReleaseAcquire);
    Litmus::new(format!("wrc.{mode}"), Pair::default)
        .actor(move |Pair { x, .. }| mode.store(x, 1))
        .actor(move |Pair { x, y, .. }| (mode.load(x), mode.store(y, 1)))
        .actor(move |Pair { x, y, .. }| [mode.load(y), mode.load(x)])
        .singling_out([1, 1, 0], verdict, "saw the effect, but not its cause")
}

fn independent_reads(mode: Mode) -> Test {
    let verdict = mode.forbids_from(Volatile);
    Litmus::new(format!("iriw.{mode}"), Pair::default)
        .actor(move |Pair { x, .. }| mode.store(x, 1))
        .actor(move |Pair { y, .. }| mode.store(y, 1))
        .actor(move |Pair { x, y, .. }| [mode.load(x), mode.load(y)])
        .actor(move |Pair { x, y, .. }| [mode.load(y), mode.load(x)])
        .singling_out([1, 0, 1, 0], verdict, "the readers disagree on which store came first")
}

fn two_plus_two_writes(mode: Mode) -> Test {
    Litmus::new(format!("2+2w.{mode}"), Pair::default)
        .actor(move |Pair { x, y, .. }| (mode.store(x, 1), mode.store(y, 2)))
        .actor(move |Pair { x, y, .. }| (mode.store(y, 1), mode.store(x, 2)))
        .finally(|Pair { x, y, .. }| [x.load(), y.load()])
        .acceptable([[1, 2], [2, 1], [2, 2]], "some second store came last")
        .list(mode.forbids_from(Volatile), [[1, 1]], "both first stores came last")
        .build()
}
