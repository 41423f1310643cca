//! HotSpot as a contender: a JVM for each workload, which runs it on request.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use jmm_benches::{crew, work};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/java");
const CLASSES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/bench-classes");
/// The last JDK with biased locking.
const BIASED: u32 = 17;

pub struct Jdk {
    home: PathBuf,
    version: u32,
}

/// JDK 17 and the newest one, of those that are there. Pinning a JVM's threads needs Linux.
pub fn find(given: &[PathBuf]) -> Result<Vec<Jdk>> {
    let installed = fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten();
    let homes = installed.map(|entry| entry.path()).chain(env::var_os("JAVA_HOME").map(Into::into));
    let mut by_version: BTreeMap<u32, PathBuf> =
        homes.filter_map(|home| Some((version(&home)?, home))).collect();
    for home in given {
        let why = || format!("{} is not the home of a JDK, 17 or later", home.display());
        by_version.insert(version(home).with_context(why)?, home.clone());
    }
    let newest = by_version.keys().copied().max();
    by_version.retain(|&version, _| {
        cfg!(target_os = "linux") && (version == BIASED || Some(version) == newest)
    });
    let jdks: Vec<Jdk> =
        by_version.into_iter().map(|(version, home)| Jdk { home, version }).collect();
    match jdks.first() {
        Some(oldest) => oldest.compile()?,
        None => eprintln!("No JDK to use, so HotSpot is left out."),
    }
    Ok(jdks)
}

fn version(home: &Path) -> Option<u32> {
    let release = fs::read_to_string(home.join("release")).ok()?;
    let (_, version) = release.split_once("JAVA_VERSION=\"")?;
    let major = version.split(['.', '"', '-']).next()?.parse().ok()?;
    (major >= BIASED && home.join("bin/javac").exists()).then_some(major)
}

impl Jdk {
    fn compile(&self) -> Result<()> {
        let mut javac = Command::new(self.home.join("bin/javac"));
        javac.args(["-d", CLASSES, "-sourcepath", SOURCES, &format!("{SOURCES}/Bench.java")]);
        ensure!(javac.status()?.success(), "javac failed");
        Ok(())
    }

    /// A JVM of its own keeps one workload's revocations and type profiles from slowing the next.
    pub fn start(&self, call: &str) -> Result<Jvm> {
        let cores: Vec<String> = crew::CORES.iter().map(|core| core.id.to_string()).collect();
        let mut java = Command::new(self.home.join("bin/java"));
        java.args(["-XX:-EliminateLocks", "-XX:-PrintWarnings", "-cp", CLASSES]);
        java.args([
            "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=dontinline,Counted::bumpInCall",
        ]);
        if self.version == BIASED {
            java.args(["-XX:+UseBiasedLocking", "-XX:BiasedLockingStartupDelay=0"]);
        }
        java.arg(format!("-Dcores={}", cores.join(",")));
        java.arg(format!("-Dsteps={}", *work::STEPS_IN_30_NS));
        java.arg(format!("-DwideSteps={}", *work::WIDE_STEPS_IN_30_NS));
        java.arg("Bench").args(call.split(' '));
        let mut process = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Jvm { process, answers })
    }
}

impl fmt::Display for Jdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JDK {}", self.version)
    }
}

pub struct Jvm {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Jvm {
    pub fn run(&mut self, operations: u64) -> Result<Duration> {
        writeln!(self.process.stdin.as_mut().expect("it is piped"), "{operations}")?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        let nanos =
            answer.trim().parse().with_context(|| format!("the JVM answered {answer:?}"))?;
        Ok(Duration::from_nanos(nanos))
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // This closes its input, which ends it. A failure has shown in `run` already.
        _ = self.process.wait();
    }
}
