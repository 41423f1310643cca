//! Prints the measures that are not a time for an operation.

mod fairness;
mod idling;
mod memory;
mod stopping;

use jmm_benches::markdown;

/// A row of headings, and then the rows.
type Rows = Vec<Vec<String>>;

fn main() {
    // Memory goes first, while the pools are empty.
    for measure in
        [memory::sizes, memory::fat_monitors, fairness::rows, idling::rows, stopping::rows]
    {
        println!("\n{}", markdown::table(&measure()));
    }
}

macro_rules! row {
    ($($cell:expr),+ $(,)?) => { vec![$($cell.to_string()),+] };
}
use row;
