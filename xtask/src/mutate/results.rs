//! What became of each mutant, kept from one run to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::sites::Mutant;

#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Caught {
        model: String,
        message: String,
    },
    /// No model failed, but this one did not finish.
    Hung {
        model: String,
    },
    /// All the `models` that reach it passed.
    Survived {
        models: usize,
    },
    NotCompiled,
}

pub struct Results {
    path: PathBuf,
    verdicts: BTreeMap<String, Verdict>,
}

impl Results {
    pub fn load(path: PathBuf) -> Result<Self> {
        let json = if path.exists() { fs::read_to_string(&path)? } else { "{}".to_owned() };
        let verdicts = serde_json::from_str(&json)
            .with_context(|| format!("{} is damaged: delete it", path.display()))?;
        Ok(Self { path, verdicts })
    }

    /// Saves at once, so that a run which is cut short can go on with `--survivors`.
    pub fn record(&mut self, mutant: &str, verdict: Verdict) -> Result<()> {
        self.verdicts.insert(mutant.to_owned(), verdict);
        Ok(fs::write(&self.path, serde_json::to_string_pretty(&self.verdicts)?)?)
    }

    /// The model that failed on the mutant when it was last tried.
    pub fn catcher(&self, mutant: &str) -> Option<&String> {
        match self.verdicts.get(mutant)? {
            Verdict::Caught { model, .. } => Some(model),
            _ => None,
        }
    }

    pub fn has_caught_in(&self, model: &String, file: &str) -> bool {
        let mut mutants = self.verdicts.keys();
        mutants.any(|mutant| mutant.starts_with(file) && self.catcher(mutant) == Some(model))
    }

    pub fn describe(&self, mutant: &str, explained: &BTreeSet<String>) -> String {
        let detail = match &self.verdicts[mutant] {
            Verdict::Caught { model, message } => format!("{model} ({message})"),
            Verdict::Hung { model } => model.clone(),
            Verdict::Survived { models: 0 } => "no model reaches it".to_owned(),
            Verdict::Survived { models } => format!("the {models} models that reach it pass"),
            Verdict::NotCompiled => "a checker replaces src/sys/real".to_owned(),
        };
        format!("{}: {detail}", self.class(mutant, explained))
    }

    fn class(&self, mutant: &str, explained: &BTreeSet<String>) -> &'static str {
        match self.verdicts[mutant] {
            Verdict::Caught { .. } => "caught",
            Verdict::Hung { .. } => "caught only as a HANG",
            Verdict::Survived { .. } if explained.contains(mutant) => "explained in SAFETY.md",
            Verdict::Survived { .. } => "SURVIVED",
            Verdict::NotCompiled => "compiled into no model",
        }
    }

    /// Prints the totals, and fails on a survivor with no explanation or the reverse.
    pub fn summarise(
        &self,
        chosen: &[&Mutant],
        all: &[Mutant],
        explained: &BTreeSet<String>,
    ) -> Result<()> {
        let mut totals = BTreeMap::new();
        for mutant in chosen {
            *totals.entry(self.class(&mutant.name, explained)).or_insert(0) += 1;
        }
        println!("\n{} mutants, recorded in {}", chosen.len(), self.path.display());
        totals.iter().for_each(|(class, count)| println!("{count:5} {class}"));
        let faults = self.faults(chosen, all, explained);
        ensure!(
            faults.is_empty(),
            "SAFETY.md must explain exactly the survivors, in rows of the form \
             | `mutant` | reason |\n{}",
            faults.join("\n")
        );
        Ok(())
    }

    fn faults(
        &self,
        chosen: &[&Mutant],
        all: &[Mutant],
        explained: &BTreeSet<String>,
    ) -> Vec<String> {
        let misjudged = chosen.iter().filter_map(|Mutant { name, line, .. }| {
            match (&self.verdicts[name], explained.contains(name)) {
                (Verdict::Survived { .. }, false) => {
                    Some(format!("unexplained: `{name}`, line {line}"))
                }
                (Verdict::Caught { .. }, true) => Some(format!("stale, now caught: `{name}`")),
                _ => None,
            }
        });
        let gone = explained.iter().filter(|&name| all.iter().all(|mutant| mutant.name != *name));
        misjudged.chain(gone.map(|name| format!("stale, no such mutant: `{name}`"))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::sites;
    use super::*;

    #[test]
    fn explanations_must_match_the_survivors() {
        let source = "fn a() { Acquire } fn b() { Acquire } fn c() { Acquire } fn d() { Acquire }";
        let mut all = Vec::new();
        sites::add_file(&mut all, "f".as_ref(), source).unwrap();
        let caught = || Verdict::Caught { model: "m".into(), message: String::new() };
        let survived = || Verdict::Survived { models: 1 };
        let names = all.iter().map(|mutant| mutant.name.clone());
        let verdicts = names.zip([caught(), caught(), survived(), survived()]).collect();
        let results = Results { path: PathBuf::new(), verdicts };
        let explained = [all[1].name.clone(), all[2].name.clone(), "gone".to_owned()].into();
        let expected = [
            "stale, now caught: `f b Acquire -> Relaxed`",
            "unexplained: `f d Acquire -> Relaxed`, line 1",
            "stale, no such mutant: `gone`",
        ];
        assert_eq!(results.faults(&Vec::from_iter(&all), &all, &explained), expected);
    }
}
