//! That each fast path is inline and runs no locked instruction, on x86-64.
//!
//! A probe's slow paths are calls. So its fast path is a way from its entry to a `ret` that makes
//! no call, and there must be one.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::listing::{Function, Instruction, Listing};

#[derive(Clone, Copy, PartialEq)]
enum Path {
    Reads,
    /// Writes memory, as a way out that only reports an error does not.
    Writes,
    /// Also branches round a full barrier, which is for a process with no heavy fence.
    WritesOrFences,
    /// Also branches round a compare-and-swap, which is for a word that is not biased.
    WritesOrSwaps,
}

#[derive(Debug, PartialEq)]
enum Fault {
    LockedInstruction,
    NoInlinePathWithoutBarriers,
}

const PROBES: [(&str, Path); 9] = [
    ("monitor_lock", Path::WritesOrSwaps),
    ("guard_drop", Path::Writes),
    ("header_enter", Path::WritesOrSwaps),
    ("header_exit", Path::Writes),
    ("long_adder_add", Path::Writes),
    ("safepoint_poll", Path::Reads),
    ("safe_region", Path::WritesOrFences),
    ("class_is_initialized", Path::Reads),
    ("class_initialize", Path::Reads),
];

const CONTROLS: [(&str, Fault); 2] = [
    ("control_locked", Fault::LockedInstruction),
    ("control_outlined", Fault::NoInlinePathWithoutBarriers),
];

pub fn check(listing: &Listing) -> Result<()> {
    for (name, planted) in CONTROLS {
        let found = fault(listing.get(name)?, Path::Writes);
        ensure!(found.as_ref() == Some(&planted), "the check missed {planted:?} in `{name}`");
    }
    for (name, path) in PROBES {
        let function = listing.get(name)?;
        if let Some(fault) = fault(function, path) {
            bail!("the fast path of `{name}` has a fault, {fault:?}:{function}");
        }
    }
    eprintln!("{} fast paths are inline and have no locked instruction", PROBES.len());
    Ok(())
}

fn fault(function: &Function, path: Path) -> Option<Fault> {
    let is_excused = |it: &Instruction| match path {
        Path::WritesOrFences => is_barrier(it),
        Path::WritesOrSwaps => it.mnemonic == "lock cmpxchg",
        Path::Reads | Path::Writes => false,
    };
    if function.code.iter().any(|it| is_locked(it) && !is_excused(it)) {
        return Some(Fault::LockedInstruction);
    }
    (!has_clean_path(function, path)).then_some(Fault::NoInlinePathWithoutBarriers)
}

fn has_clean_path(function: &Function, path: Path) -> bool {
    let mut seen = HashSet::new();
    let mut open = vec![(0, path == Path::Reads)];
    while let Some((at, has_worked)) = open.pop() {
        let Some(instruction) = function.code.get(at) else { continue };
        if !seen.insert((at, has_worked)) || is_locked(instruction) {
            continue;
        }
        if instruction.mnemonic == "ret" && has_worked {
            return true;
        }
        let has_worked = has_worked || is_store(instruction);
        open.extend(function.successors(at).map(|next| (next, has_worked)));
    }
    false
}

pub fn is_locked(it: &Instruction) -> bool {
    it.mnemonic.starts_with("lock")
        || (it.mnemonic == "xchg" && it.touches_memory())
        || is_barrier(it)
}

fn is_barrier(it: &Instruction) -> bool {
    it.mnemonic == "mfence" || (it.mnemonic == "lock or" && it.operands.contains("[rsp"))
}

pub fn is_store(it: &Instruction) -> bool {
    let destination = it.operands.split(',').next().unwrap_or_default();
    matches!(it.mnemonic.as_str(), "mov" | "add" | "sub" | "inc" | "dec")
        && destination.contains('[')
        && !destination.contains("[rsp")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `code` has a `;` after each line.
    fn judge(code: &str, path: Path) -> Option<Fault> {
        let listing = Listing::parse(&format!(".type f,@function\n{}", code.replace(';', "\n")));
        fault(listing.get("f").unwrap(), path)
    }

    #[test]
    fn each_kind_of_locked_instruction_is_found() {
        for locked in ["lock\t\tcmpxchg [rdi], rax", "lock;inc [rdi]", "xchg rax, [rdi]", "mfence"]
        {
            let code = format!("mov [rdi], rax; je .L1; {locked}; .L1:; ret");
            assert_eq!(judge(&code, Path::Writes), Some(Fault::LockedInstruction), "{locked}");
        }
        assert_eq!(judge("xchg rax, rcx; mov [rdi], rax; ret", Path::Writes), None);
    }

    #[test]
    fn work_behind_a_call_or_a_jump_is_not_inline() {
        for code in ["call g; mov [rdi], rax; ret", "mov [rdi], rax; jmp g; ret", "jne g; ret"] {
            assert_eq!(
                judge(code, Path::Writes),
                Some(Fault::NoInlinePathWithoutBarriers),
                "{code}"
            );
        }
        assert_eq!(judge("je .L1; call g; .L1:; mov [rdi], rax; ret", Path::Writes), None);
    }

    #[test]
    fn a_swap_is_excused_only_if_a_branch_can_skip_it() {
        let swap = "lock cmpxchg [rdi], rax";
        let judge = |before: &str| {
            judge(&format!("mov [rdi], 1; {before}; {swap}; .L1:; ret"), Path::WritesOrSwaps)
        };
        assert_eq!(judge("je .L1"), None);
        assert_eq!(judge("nop"), Some(Fault::NoInlinePathWithoutBarriers));
        assert_eq!(judge("je .L1; lock inc [rdi]"), Some(Fault::LockedInstruction));
    }

    #[test]
    fn a_barrier_is_excused_only_if_a_branch_can_skip_it() {
        let judge = |before| {
            let code = format!("mov [rdi], 1; {before}; lock or [rsp - 64], 0; .L1:; ret");
            judge(&code, Path::WritesOrFences)
        };
        assert_eq!(judge("je .L1"), None);
        assert_eq!(judge("nop"), Some(Fault::NoInlinePathWithoutBarriers));
    }
}
