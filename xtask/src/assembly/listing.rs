//! The functions in an assembly file that LLVM wrote for ELF.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use anyhow::{Context, Result};

#[derive(Clone)]
pub struct Instruction {
    /// With its `lock` prefix, if it has one.
    pub mnemonic: String,
    pub operands: String,
}

#[derive(Clone, Default)]
pub struct Function {
    pub code: Vec<Instruction>,
    /// Where each local label is in `code`.
    pub labels: HashMap<String, usize>,
}

pub struct Listing(BTreeMap<String, Function>);

impl Instruction {
    pub fn parse(line: &str) -> Self {
        let words: Vec<_> = line.split_whitespace().collect();
        let (mnemonic, operands) =
            words.split_at(words.len().min(1 + usize::from(words[0] == "lock")));
        Self { mnemonic: mnemonic.join(" "), operands: operands.join(" ") }
    }

    pub fn touches_memory(&self) -> bool {
        self.operands.contains('[') && self.mnemonic != "lea"
    }
}

impl Listing {
    pub fn parse(text: &str) -> Self {
        let mut functions = BTreeMap::<String, Function>::new();
        let mut aliases = Vec::new();
        let mut open = None;
        for line in text.lines().map(str::trim) {
            if let Some(name) =
                line.strip_prefix(".type").and_then(|it| it.strip_suffix(",@function"))
            {
                open = Some(functions.entry(name.trim().to_owned()).or_default());
            } else if line.starts_with(".Lfunc_end") {
                open = None;
            } else if let Some(alias) = line.split_once(" = ") {
                // LLVM keeps one copy of functions that have the same code.
                aliases.push(alias);
            } else if let Some(function) = &mut open {
                function.add(line);
            }
        }
        for (alias, original) in aliases {
            if let Some(function) = functions.get(original).cloned() {
                functions.insert(alias.to_owned(), function);
            }
        }
        Self(functions)
    }

    pub fn get(&self, name: &str) -> Result<&Function> {
        self.0.get(name).with_context(|| format!("the assembly has no function `{name}`"))
    }

    /// The functions whose names start with `prefix`, under the rest of their names.
    pub fn with_prefix(&self, prefix: &str) -> Vec<(&str, &Function)> {
        self.0.iter().filter_map(|(name, code)| Some((name.strip_prefix(prefix)?, code))).collect()
    }
}

impl Function {
    /// Where the instruction at `at` may go on to, without a call or a return.
    pub fn successors(&self, at: usize) -> impl Iterator<Item = usize> {
        let instruction = &self.code[at];
        // A jump to anything but a label of this function is a call.
        let label = self.labels.get(&instruction.operands).copied();
        let next = match instruction.mnemonic.as_str() {
            "ret" | "call" | "ud2" => [None, None],
            "jmp" => [label, None],
            _ => [label, Some(at + 1)],
        };
        next.into_iter().flatten()
    }

    fn add(&mut self, line: &str) {
        if let Some(label) = line.strip_suffix(':') {
            self.labels.insert(label.to_owned(), self.code.len());
        } else if line.starts_with(char::is_alphabetic) {
            self.code.push(Instruction::parse(line));
        }
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.mnemonic, self.operands).trim_end())
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.code.iter().try_for_each(|it| write!(f, "\n    {it:?}"))
    }
}
