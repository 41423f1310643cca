//! Runs jmm and its peers in turns, and prints the table of ratios.

mod chart;
mod hotspot;
mod measure;
mod table;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use jmm_benches::catalogue;

/// Measures jmm beside std, parking_lot and HotSpot.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Run only the rows whose title contains one of these, in any case.
    filters: Vec<String>,
    /// Turns that each contender gets. The median counts.
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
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
    let mut rows = catalogue::rows();
    let filters: Vec<String> = options.filters.iter().map(|filter| filter.to_lowercase()).collect();
    rows.retain(|row| {
        filters.is_empty() || filters.iter().any(|filter| row.title.to_lowercase().contains(filter))
    });
    ensure!(!rows.is_empty(), "no row's title contains any of {:?}", options.filters);
    let jdks = if options.no_java { Vec::new() } else { hotspot::find(&options.jdk)? };

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}")?;
    let progress = ProgressBar::new(rows.len() as u64).with_style(style);
    let mut results = Vec::new();
    for row in &rows {
        progress.set_message(row.title.clone());
        if progress.is_hidden() {
            eprintln!("{}/{} {}", results.len() + 1, rows.len(), row.title);
        }
        results.push(measure::row(row, &jdks, options.rounds)?);
        progress.inc(1);
    }
    progress.finish_and_clear();

    println!("{}", table::render(&results, &jdks));
    options.chart.map_or(Ok(()), |path| chart::draw(&results, &path))
}
