//! The results as a Markdown table.

use jmm_benches::markdown;

use crate::hotspot::Jdk;
use crate::summary::{Measured, Spread};

pub fn render(results: &[Measured], jdks: &[Jdk]) -> String {
    let headings = ["Workload", "jmm, ns", "Fastest peer, ns", "Ratio", "Goal"].map(String::from);
    let java = jdks.iter().map(|jdk| format!("Over {jdk}"));
    let mut rows: Vec<Vec<String>> = vec![headings.into_iter().chain(java).collect()];
    for result in results {
        let (peer, time) = result.typical.fastest_peer;
        let missed = if result.meets_goal() == Some(false) { ", missed" } else { "" };
        let cells = [
            title(result),
            nanoseconds(result.typical.ours),
            format!("{}, {peer}", nanoseconds(time)),
            ratio(result.over_peer),
            result.row.goal.map_or_else(String::new, |goal| format!("{goal:.2}{missed}")),
        ];
        let java = result.over_java.iter().map(|spread| spread.map_or_else(String::new, ratio));
        rows.push(cells.into_iter().chain(java).collect());
    }
    format!("{}\n\n{}", markdown::table(&rows).trim_end(), totals(results))
}

fn totals(results: &[Measured]) -> String {
    let ratios = || results.iter().map(Measured::ratio);
    let over = |limit: f64| ratios().filter(|&ratio| ratio >= limit + 0.005).count();
    let mean = (ratios().map(f64::ln).sum::<f64>() / results.len() as f64).exp();
    format!(
        "Of {} ratios, {} are over 1.05 and {} over 1.10. Their geometric mean is {mean:.2}.",
        results.len(),
        over(1.05),
        over(1.10)
    )
}

/// The median, and the range if the runs differ.
fn ratio(spread: Spread) -> String {
    let [least, median, most] =
        [spread.least, spread.median, spread.most].map(|ratio| format!("{ratio:.2}"));
    if least == most { median } else { format!("{median} ({least} to {most})") }
}

fn title(result: &Measured) -> String {
    match result.race.call.split_once(' ') {
        Some((_, worst)) if result.row.races.len() > 1 => format!("{} ({worst})", result.row.title),
        _ => result.row.title.clone(),
    }
}

/// Three significant digits, or the whole number.
fn nanoseconds(time: f64) -> String {
    let decimals = usize::from(time < 10.0) + usize::from(time < 100.0);
    format!("{time:.decimals$}")
}
