//! One thread enters a biased lock, adds to a count and exits: inline, by call, and on HotSpot.
//!
//! ```text
//! cargo bench -p jmm-cranelift
//! ```
//!
//! HotSpot runs the `relock` workload of `benches/java`, if `java` is a JDK with biased locking.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/compiled/compiler.rs"]
mod compiler;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use cranelift_codegen::ir::types::I32;
use jmm::LockState;
use jmm::raw::jit;
use jmm::runtime::World;

use compiler::{Body, Compiled, Counter, Runner, address, compile};

const OPERATIONS: u64 = 10_000_000;
const TURNS: usize = 31;
const GOAL: f64 = 0.6;

fn by_call(f: &mut Body) {
    let (counter, thread) = (f.arguments[0], f.thread);
    f.emit.call_void(&mut f.b, jit::enter::<()> as _, &[counter, thread.cx, thread.mutator]);
    f.increment(counter);
    f.emit.call(&mut f.b, jit::exit as _, &[counter, thread.cx], I32);
}

/// Nanoseconds for each operation.
fn time(runner: &mut Runner, function: &Compiled) -> f64 {
    let (counter, start) = (Counter::default(), Instant::now());
    // SAFETY: it takes a counter and a count.
    unsafe { runner.run(function, [address(&counter), OPERATIONS, 0]) };
    let elapsed = start.elapsed();
    assert_eq!(counter.count.load(), OPERATIONS as i64);
    assert_eq!(counter.header.state(), LockState::Biased, "this system has no bias");
    elapsed.as_secs_f64() * 1e9 / OPERATIONS as f64
}

/// As [`time`], in a JVM whose thread runs on this core. Each step gives `None` if there is none.
fn hotspot(core: usize) -> Option<impl FnMut() -> Option<f64>> {
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/java");
    let classes = concat!(env!("CARGO_TARGET_TMPDIR"), "/classes");
    let mut javac = Command::new("javac");
    javac.args(["-d", classes, "-sourcepath", sources, &format!("{sources}/Bench.java")]);
    javac.status().ok().filter(|status| status.success())?;
    let mut java = Command::new("java");
    java.args(["-XX:-EliminateLocks", "-XX:-PrintWarnings", "-XX:+UseBiasedLocking"]);
    java.arg("-XX:BiasedLockingStartupDelay=0");
    java.args([&format!("-Dcores={core}"), "-cp", classes, "Bench", "relock"]);
    let mut jvm = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let (mut requests, mut answers) =
        (jvm.stdin.take()?, BufReader::new(jvm.stdout.take()?).lines());
    Some(move || {
        writeln!(requests, "{OPERATIONS}").ok()?;
        Some(answers.next()?.ok()?.parse::<f64>().ok()? / OPERATIONS as f64)
    })
}

fn median(mut times: Vec<f64>) -> Option<f64> {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied()
}

fn main() {
    let world = World::new();
    let inline = compile(&world, |f| f.repeat(f.arguments[1], |f| f.bump(f.arguments[0])));
    let called = compile(&world, |f| f.repeat(f.arguments[1], by_call));
    let core = core_affinity::get_core_ids().expect("the system lists its cores")[0];
    let (mut runner, mut jvm) = (Runner::new(&world), hotspot(core.id));
    core_affinity::set_for_current(core);

    let mut times: [Vec<f64>; 3] = Default::default();
    for _ in 0..TURNS {
        times[0].push(time(&mut runner, &inline));
        times[1].push(time(&mut runner, &called));
        times[2].extend(jvm.as_mut().and_then(|turn| turn()));
    }
    let [Some(inline), Some(called), jvm] = times.map(median) else { unreachable!() };
    let ratio = inline / called;
    let verdict = if ratio <= GOAL { "met" } else { "missed" };
    println!("inline   {inline:.2} ns");
    println!(
        "by call  {called:.2} ns; inline takes {ratio:.2} of it, and the goal of {GOAL} is {verdict}"
    );
    match jvm {
        Some(jvm) => println!("HotSpot  {jvm:.2} ns; inline takes {:.2} of it", inline / jvm),
        None => println!("HotSpot  not run: it needs JDK 17's `java` and `javac`"),
    }
}
