//! Prints the measures that are not a time for an operation.

mod bursts;
mod busy_core;
mod fairness;
mod handshakes;
mod idling;
mod many_threads;
mod memory;
mod starving;
mod stopping;

use jmm_benches::markdown;

/// A row of headings, and then the rows.
type Rows = Vec<Vec<String>>;

type Measure = fn() -> Rows;

/// Memory goes first, while the pools are empty.
const MEASURES: [(&str, Measure); 11] = [
    ("sizes", memory::sizes),
    ("fat-monitors", memory::fat_monitors),
    ("fairness", fairness::rows),
    ("starving", starving::rows),
    ("idling", idling::rows),
    ("busy-core", busy_core::rows),
    ("stopping", stopping::rows),
    ("handshakes", handshakes::rows),
    ("references", many_threads::references),
    ("adders", many_threads::adders),
    ("bursts", bursts::rows),
];

/// Takes the names of the measures to print. With none, it prints them all.
fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names: [&str; _] = MEASURES.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("no measure is called {unknown:?}: choose from {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, measure) in MEASURES {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{}", markdown::table(&measure()));
        }
    }
}

macro_rules! row {
    ($($cell:expr),+ $(,)?) => { vec![$($cell.to_string()),+] };
}
use row;
