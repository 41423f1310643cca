//! That the layout which jmm publishes for JIT compilers describes its own fast paths, on x86-64.
//!
//! `probes/src/published.rs` has the same paths, written from that layout alone. Each pair must
//! make the same loads, tests and stores in the same order, whatever registers they use.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::{Context, Result, ensure};

use super::listing::{Function, Instruction, Listing};

const PAIRS: [(&str, &str); 3] = [
    ("header_enter", "published_enter"),
    ("header_exit", "published_exit"),
    ("class_is_initialized", "published_class_check"),
];

pub fn check(listing: &Listing) -> Result<()> {
    let trace = |name: &str| {
        trace(listing.get(name)?).with_context(|| format!("`{name}` has no inline path"))
    };
    let control = "published_with_wrong_key";
    ensure!(trace("header_exit")? != trace(control)?, "the check missed the fault in `{control}`");
    for (own, published) in PAIRS {
        let (ours, theirs) = (trace(own)?, trace(published)?);
        ensure!(ours == theirs, "`{own}` does {ours:#?}\nbut `{published}` does {theirs:#?}");
    }
    eprintln!("{} fast paths are as the published layout says", PAIRS.len());
    Ok(())
}

/// What the function does on its shortest way to a `ret` with no call and no locked instruction.
fn trace(function: &Function) -> Option<Vec<String>> {
    let (mut open, mut seen) = (VecDeque::from([(0, Machine::default())]), HashSet::new());
    while let Some((at, mut machine)) = open.pop_front() {
        let Some(it) = function.code.get(at).filter(|_| seen.insert(at)) else { continue };
        let label = function.labels.get(&it.operands).copied();
        match it.mnemonic.as_str() {
            "ret" => return Some(machine.events),
            "jmp" => open.extend(label.map(|to| (to, machine))),
            name if name == "call" || name.starts_with("lock") => {}
            // A hint, which compiled code is free to leave out.
            name if name.starts_with("prefetch") => open.push_back((at + 1, machine)),
            name if name.starts_with('j') => {
                open.extend(label.map(|to| (to, machine.branched(name, true))));
                open.push_back((at + 1, machine.branched(name, false)));
            }
            _ => {
                machine.run(it);
                open.push_back((at + 1, machine));
            }
        }
    }
    None
}

/// Runs instructions on expressions in place of numbers.
#[derive(Clone, Default)]
struct Machine {
    registers: HashMap<String, String>,
    /// The last `cmp` or `test`, and its operands.
    compared: (String, Vec<String>),
    events: Vec<String>,
}

impl Machine {
    fn run(&mut self, it: &Instruction) {
        let operands: Vec<&str> = it.operands.split(", ").collect();
        let moves = matches!(it.mnemonic.as_str(), "mov" | "movzx" | "lea");
        let sources = operands[usize::from(moves)..].iter();
        let values: Vec<String> = sources.map(|operand| self.read(operand)).collect();
        let result = match it.mnemonic.as_str() {
            "cmp" | "test" => return self.compared = (it.mnemonic.clone(), values),
            _ if moves => values.concat(),
            name => format!("{name}({})", values.join(", ")),
        };
        if operands[0].contains(" ptr ") {
            self.events.push(format!("store {result} to {}", self.expand(operands[0])));
        } else {
            self.registers.insert(register(operands[0]), result);
        }
    }

    fn read(&mut self, operand: &str) -> String {
        let value = self.expand(operand);
        if operand.contains(" ptr ") {
            self.events.push(format!("load {value}"));
        }
        value
    }

    /// The operand, with each register that has been written replaced by its value.
    fn expand(&self, operand: &str) -> String {
        let pieces = operand.split_inclusive([' ', '[', ']']).map(|piece| {
            let (word, rest) = piece.split_at(piece.trim_end_matches([' ', '[', ']']).len());
            self.registers.get(&register(word)).map_or(word, String::as_str).to_owned() + rest
        });
        pieces.collect()
    }

    fn branched(&self, jump: &str, taken: bool) -> Self {
        let (how, mut values) = self.compared.clone();
        let (condition, holds) = match jump {
            "je" | "jne" => ("zero", taken == (jump == "je")),
            "jb" | "jae" | "jbe" | "ja" => ("below", taken == jump.starts_with("jb")),
            _ => (jump, taken),
        };
        // "At most n" is "below n + 1".
        if let ("jbe" | "ja", Some(limit)) = (jump, values.last_mut()) {
            *limit = limit.parse().map_or(format!("{limit} + 1"), |n: u64| (n + 1).to_string());
        }
        let mut next = self.clone();
        next.events.push(format!("{how}({}) is {condition}: {holds}", values.join(", ")));
        next
    }
}

/// One name for all the widths of a register.
fn register(name: &str) -> String {
    match name.as_bytes() {
        [b'r', b'0'..=b'9', ..] => name.trim_end_matches(['d', 'w', 'b']).to_owned(),
        [b'r' | b'e', _, _] => name[1..].to_owned(),
        [letter @ b'a'..=b'd', b'l'] => format!("{}x", *letter as char),
        [_, _, b'l'] => name[..2].to_owned(),
        _ => name.to_owned(),
    }
}
