//! `cargo xtask platforms`.

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::assembly;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Options {
    /// The platforms to check. The default is all of them.
    platforms: Vec<Platform>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Platform {
    /// Build for bare AArch64, which has no `std`, with and without `alloc`.
    NoStd,
    /// The same for a Cortex-M, which has no 64-bit atomics either.
    CortexM,
    /// Build for x86-64 Windows.
    Windows,
    /// Run the tests for x86-64 Windows under Wine.
    Wine,
    /// Build for AArch64 macOS.
    Macos,
    /// Run the non-blocking and async calls under Node.
    Wasm32,
    /// Check AArch64's assembly, and run the tests under qemu-user.
    Aarch64,
    /// Run the tests for 32-bit x86 under qemu-user.
    I686,
}

const CORE: &[&str] = &["-p", "jmm"];
const CRANELIFT: &[&str] = &["-p", "jmm-cranelift", "--test", "compiled"];
const MINGW: &str = "x86_64-w64-mingw32-gcc";
/// The oldest Rust that jmm itself supports.
const TOO_OLD_FOR_CRANELIFT: &str = "rustc 1.94.";

/// A program that a platform needs, and the Debian package that has it.
type Tool = (&'static str, &'static str);

impl Platform {
    fn triple(self) -> &'static str {
        match self {
            Self::NoStd => "aarch64-unknown-none",
            Self::CortexM => "thumbv7em-none-eabihf",
            Self::Windows => "x86_64-pc-windows-msvc",
            Self::Wine => "x86_64-pc-windows-gnu",
            Self::Macos => "aarch64-apple-darwin",
            Self::Wasm32 => "wasm32-unknown-unknown",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
            Self::I686 => "i686-unknown-linux-gnu",
        }
    }

    fn tools(self) -> &'static [Tool] {
        match self {
            Self::NoStd | Self::CortexM | Self::Windows | Self::Macos => &[],
            Self::Wine => &[(MINGW, "gcc-mingw-w64-x86-64"), ("wine", "wine")],
            Self::Wasm32 => &[("node", "nodejs")],
            Self::Aarch64 => {
                &[("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"), ("qemu-aarch64", "qemu-user")]
            }
            Self::I686 => {
                &[("i686-linux-gnu-gcc", "gcc-i686-linux-gnu"), ("qemu-i386", "qemu-user")]
            }
        }
    }

    fn prepare(self, sh: &Shell) -> Result<Target> {
        for (program, package) in self.tools() {
            cmd!(sh, "{program} --version").quiet().read().with_context(|| {
                format!("{} needs `{program}`, from Debian's package {package}", self.triple())
            })?;
        }
        Target::find(sh, self.triple())
    }

    /// Returns what was shown.
    fn check(self, sh: &Shell, target: &Target) -> Result<&'static str> {
        match self {
            Self::NoStd | Self::CortexM => build_without_std(sh, target),
            Self::Windows | Self::Macos => build(sh, target),
            Self::Wine => run_under_wine(sh, target),
            Self::Wasm32 => run_under_node(sh, target),
            Self::Aarch64 => {
                assembly::check_aarch64(sh, target)?;
                let test =
                    |what| run_under_qemu(sh, target, what, "aarch64-linux-gnu", "qemu-aarch64");
                let shown = test(CORE)?;
                if cmd!(sh, "rustc --version").read()?.starts_with(TOO_OLD_FOR_CRANELIFT) {
                    return Ok(shown);
                }
                let _workspace = sh.push_dir("integrations");
                test(CRANELIFT).map(|_| "ran the tests, and Cranelift's output, under qemu-user")
            }
            Self::I686 => run_under_qemu(sh, target, CORE, "i686-linux-gnu", "qemu-i386"),
        }
    }
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let chosen = &options.platforms[..];
    let platforms = if chosen.is_empty() { Platform::value_variants() } else { chosen };
    // Whatever is missing shows before the first long build.
    let targets = platforms.iter().map(|it| it.prepare(sh)).collect::<Result<Vec<_>>>()?;
    let mut summary = String::new();
    for (platform, target) in platforms.iter().zip(&targets) {
        summary += &format!("{:<28}{}\n", target.triple, platform.check(sh, target)?);
    }
    print!("{summary}");
    Ok(())
}

fn build_without_std(sh: &Shell, target: &Target) -> Result<&'static str> {
    for features in ["--features=", "--features=alloc"] {
        target
            .cargo(sh, "build")
            .args(["-p", "probes", "--no-default-features", features])
            .run()?;
    }
    Ok("built")
}

/// A library needs no linker. The tests and commands would, so they are only checked.
fn build(sh: &Shell, target: &Target) -> Result<&'static str> {
    target.cargo(sh, "build").args(["-p", "probes"]).run()?;
    let packages = ["-p", "jmm", "-p", "jmm-litmus", "-p", "xtask"];
    target.cargo(sh, "check").args(packages).arg("--all-targets").run()?;
    Ok("built")
}

fn run_under_wine(sh: &Shell, target: &Target) -> Result<&'static str> {
    let folder = sh.create_dir("target/wine")?;
    cmd!(sh, "{MINGW} -shared xtask/src/process_prng.c -o {folder}/bcryptprimitives.dll").run()?;
    let _variables = [
        sh.push_env(target.variable("runner"), "wine"),
        sh.push_env("WINEPATH", &folder),
        // A Windows of its own, which leaves the user's alone and does not offer to install .NET.
        sh.push_env("WINEPREFIX", folder.join("prefix")),
        sh.push_env("WINEDLLOVERRIDES", "mscoree,mshtml="),
        sh.push_env("WINEDEBUG", "-all"),
    ];
    // With no target named, this also builds the DLL that a test of `probes` loads.
    target
        .cargo(sh, "test")
        .args(CORE)
        .args(["-p", "probes"])
        // That test wakes 4,200 threads at once, which keeps Wine 8 spinning for minutes.
        .args(["--", "--skip=threads_that_find_no_block"])
        .run()?;
    Ok("ran the tests under Wine, where locks never bias")
}

fn run_under_node(sh: &Shell, target: &Target) -> Result<&'static str> {
    target
        .cargo(sh, "test")
        .args(["-p", "probes", "--test", "one_thread"])
        .env(target.variable("runner"), "node tests/one_thread/run.mjs")
        .run()?;
    Ok("ran the non-blocking and async calls under Node")
}

fn run_under_qemu(
    sh: &Shell,
    target: &Target,
    tests: &[&str],
    system: &str,
    qemu: &str,
) -> Result<&'static str> {
    target
        .cargo(sh, "test")
        .args(tests)
        // qemu-user 7.2 itself crashes when the child of a fork starts a thread.
        .args(["--", "--skip=the_child_locks_contends", "--skip=the_child_wakes_a_crowd"])
        // That test counts the thread's sleeps, which include the emulator's own.
        .arg("--skip=earn_a_bias_without_sleeping")
        // After a signal, qemu-i386 7.2 gives a thread the thread-locals of the newest one.
        .args((qemu == "qemu-i386").then_some("--skip=a_handler_can_unpark"))
        .env(target.variable("linker"), format!("{system}-gcc"))
        .env(target.variable("runner"), qemu)
        .env("QEMU_LD_PREFIX", format!("/usr/{system}"))
        .run()?;
    Ok("ran the tests under qemu-user")
}
