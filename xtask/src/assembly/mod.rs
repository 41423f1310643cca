//! `cargo xtask assembly`: reads what the compiler makes of the `probes` package.

mod fast_paths;
mod jit_page;
mod lengths;
mod listing;
mod published;

use anyhow::Result;
use jit_page::Column;
use listing::Listing;
use xshell::Shell;

use crate::target::Target;

pub fn run(sh: &Shell) -> Result<()> {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
        eprintln!("skipped: the assembly is checked on x86-64 Linux");
        return Ok(());
    }
    let target = Target::find(sh, "x86_64-unknown-linux-gnu")?;
    let listing = compile(sh, &target, "llvm-args=-x86-asm-syntax=intel", Column::X86)?;
    fast_paths::check(&listing)?;
    lengths::check(&listing)?;
    published::check(&listing)?;
    jit_page::check(sh, &listing, Column::X86)
}

pub fn check_aarch64(sh: &Shell, target: &Target) -> Result<()> {
    [("target-feature=+lse", Column::Lse), ("target-feature=-outline-atomics", Column::Exclusive)]
        .into_iter()
        .try_for_each(|(option, column)| {
            jit_page::check(sh, &compile(sh, target, option, column)?, column)
        })
}

fn compile(sh: &Shell, target: &Target, option: &str, column: Column) -> Result<Listing> {
    let file = sh.current_dir().join(format!("target/probes-{column:?}.s"));
    target
        .cargo(sh, "rustc")
        // The file lasts exactly as long as cargo's record that it is up to date.
        .args(["--quiet", "--release", "-p", "probes", "--target-dir", "target", "--"])
        .arg(format!("--emit=asm={}", file.display()))
        // As in an executable, where reading a thread-local is no call.
        .args(["-C", "relocation-model=pie", "-C", option])
        .env_remove("RUSTFLAGS")
        .run()?;
    Ok(Listing::parse(&sh.read_file(file)?))
}
