//! Runs jmm and its peers in turns, and prints the table of ratios.

mod chart;
mod hotspot;
mod measure;
mod summary;
mod table;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use jmm_benches::catalogue::{self, Row};
use jmm_benches::{crew, machine};

use crate::measure::{Series, Turns};
use crate::summary::Measured;

/// Measures jmm beside std, parking_lot and HotSpot.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Run only the rows whose title contains one of these, in any case.
    filters: Vec<String>,
    /// A quick look, of about two seconds a row: three runs of 30 ms turns, without HotSpot.
    #[arg(long, conflicts_with = "jdk")]
    quick: bool,
    /// Passes over all the rows. The table has each ratio's median and range over them.
    #[arg(long, default_value_t = 5, default_value_if("quick", "true", "3"))]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    runs: u16,
    /// Turns that each contender gets in a run. The median counts.
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,
    /// The length of a turn, in milliseconds.
    #[arg(long, value_name = "MS", default_value_t = 40, default_value_if("quick", "true", "30"))]
    #[arg(value_parser = value_parser!(u64).range(1..=60_000))]
    turn: u64,
    /// How many of the runs HotSpot takes part in. Each starts and warms up new JVMs.
    #[arg(long, value_name = "RUNS", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    java_runs: u16,
    /// A JDK's home, beside JAVA_HOME and those in /usr/lib/jvm.
    #[arg(long, value_name = "DIR")]
    jdk: Vec<PathBuf>,
    /// Leave HotSpot out.
    #[arg(long, conflicts_with = "jdk")]
    no_java: bool,
    /// Also draw the ratios, as SVG.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let rows = select(catalogue::rows(), &options.filters)?;
    let no_java = options.no_java || options.quick;
    let jdks = if no_java { Vec::new() } else { hotspot::find(&options.jdk)? };
    let turns = Turns { each: options.rounds, length: Duration::from_millis(options.turn) };

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}")?;
    let progress = ProgressBar::new(rows.len() as u64 * u64::from(options.runs)).with_style(style);
    let mut series: Vec<Vec<Series>> =
        rows.iter().map(|row| row.races.iter().map(Series::new).collect()).collect();
    // The runs of one row lie as far apart as they can, so that they meet the machine in each mode.
    for run in 0..options.runs {
        if progress.is_hidden() {
            eprintln!("run {} of {}", run + 1, options.runs);
        }
        let jdks = if run < options.java_runs { &jdks[..] } else { &[] };
        for (row, races) in rows.iter().zip(&mut series) {
            progress.set_message(row.title.clone());
            races.iter_mut().try_for_each(|race| race.run(jdks, turns))?;
            progress.inc(1);
        }
    }
    progress.finish_and_clear();

    let results: Vec<Measured> = rows
        .iter()
        .zip(&series)
        .map(|(row, races)| Measured::new(row, races, jdks.len()))
        .collect();
    println!(
        "{}, {} cores. A locked instruction takes {:.1} ns.",
        machine::processor(),
        crew::CORES.len(),
        *machine::LOCKED_NS
    );
    println!(
        "Runs: {}. Turns in each: {}, of {} ms.\n",
        options.runs, options.rounds, options.turn
    );
    println!("{}", table::render(&results, &jdks));
    options.chart.map_or(Ok(()), |path| chart::draw(&results, &path))
}

/// The rows that match a filter, or all of them if there is none.
fn select(mut rows: Vec<Row>, filters: &[String]) -> Result<Vec<Row>> {
    let matches =
        |row: &Row, filter: &str| row.title.to_lowercase().contains(&filter.to_lowercase());
    for filter in filters {
        ensure!(
            rows.iter().any(|row| matches(row, filter)),
            "no row's title contains {filter:?}. The rows are:\n{}",
            rows.iter().map(|row| row.title.as_str()).collect::<Vec<_>>().join("\n")
        );
    }
    rows.retain(|row| filters.is_empty() || filters.iter().any(|filter| matches(row, filter)));
    Ok(rows)
}
