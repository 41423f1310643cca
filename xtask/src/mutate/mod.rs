//! `cargo xtask mutate`: does some model fail when an ordering is weakened, or a fence removed?
//!
//! A scratch copy of the workspace gets a run-time switch at every site, so one build serves all
//! mutants. The switches also tell which models reach a site, and only those are tried on it.

mod explanations;
mod models;
mod results;
pub mod scratch;
pub mod sites;
mod tokens;

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::Shell;

use models::{Model, Run, Suite};
use results::{Results, Verdict};
use sites::Mutant;

/// Everything that this command writes goes here.
const FOLDER: &str = "target/mutate";

#[derive(clap::Args)]
pub struct Options {
    /// Only the mutants whose name contains this, such as `thread/gate.rs`.
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// Print the mutants, and run nothing.
    #[arg(long)]
    list: bool,
    /// Keep the catches of earlier runs, and try only the other mutants.
    #[arg(long)]
    survivors: bool,
    /// Also try the models that are too long for CI.
    #[arg(long)]
    long: bool,
    /// Only try the models whose name contains this.
    #[arg(long, value_name = "FILTER", default_value = "", hide_default_value = true)]
    models: String,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let all = sites::in_crate(&sh.current_dir())?;
    let chosen: Vec<&Mutant> =
        all.iter().filter(|mutant| mutant.name.contains(&options.filter)).collect();
    ensure!(!chosen.is_empty(), "no mutant's name contains `{}`: see --list", options.filter);
    if options.list {
        chosen.iter().for_each(|mutant| println!("{} (line {})", mutant.name, mutant.line));
        return Ok(());
    }

    let safety = sh.path_exists("SAFETY.md").then(|| sh.read_file("SAFETY.md")).transpose()?;
    let explained = explanations::in_page(&safety.unwrap_or_default());
    let folder = sh.create_dir(FOLDER)?;
    let suite = Suite::build(sh, &scratch::write(&sh.current_dir(), &folder, &all)?)?;
    let models = suite.survey(&options.models, options.long)?;

    let mut results = Results::load(folder.join("results.json"))?;
    for (done, &mutant) in chosen.iter().enumerate() {
        if !(options.survivors && results.catcher(&mutant.name).is_some()) {
            let verdict = judge(mutant, &suite, &likeliest_first(mutant, &models, &results))?;
            results.record(&mutant.name, verdict)?;
        }
        let verdict = results.describe(&mutant.name, &explained);
        println!("[{}/{}] {}\n        {verdict}", done + 1, chosen.len(), mutant.name);
    }
    results.summarise(&chosen, &all, &explained)
}

/// The models that reach the mutant: its last catcher, then the best chance for the time spent.
fn likeliest_first<'a>(mutant: &Mutant, models: &'a [Model], results: &Results) -> Vec<&'a Model> {
    const ODDS: u32 = 4;
    let mut models: Vec<_> =
        models.iter().filter(|model| model.reaches.contains(&mutant.id)).collect();
    models.sort_by_key(|model| {
        let hints = [
            is_about(model, &mutant.file),
            results.has_caught_in(&model.name, &mutant.file.to_string_lossy()),
        ];
        let misses = hints.iter().filter(|&&hint| !hint).count() as u32;
        (results.catcher(&mutant.name) != Some(&model.name), model.cost * ODDS.pow(misses))
    });
    models
}

fn is_about(model: &Model, file: &Path) -> bool {
    let area = file.with_extension("");
    model.name.split("::").any(|module| area.iter().any(|part| part == module))
}

fn judge(mutant: &Mutant, suite: &Suite, models: &[&Model]) -> Result<Verdict> {
    if !mutant.is_modelled() {
        return Ok(Verdict::NotCompiled);
    }
    let mut verdict = Verdict::Survived { models: models.len() };
    for model in models {
        match suite.try_mutant(model, mutant.id)? {
            Run::Passed => {}
            Run::Failed(message) => {
                return Ok(Verdict::Caught { model: model.name.clone(), message });
            }
            // A weaker ordering can also just give the search more to explore, so look for a real failure.
            Run::Hung => verdict = Verdict::Hung { model: model.name.clone() },
        }
    }
    Ok(verdict)
}
