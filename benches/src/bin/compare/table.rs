//! The results as a Markdown table.

use tabled::builder::Builder;
use tabled::settings::Style;

use crate::hotspot::Jdk;
use crate::measure::Measured;

pub fn render(results: &[Measured], jdks: &[Jdk]) -> String {
    let mut table = Builder::new();
    let headings = ["Workload", "jmm, ns", "Fastest peer, ns", "Ratio", "Goal"].map(String::from);
    table.push_record(headings.into_iter().chain(jdks.iter().map(|jdk| format!("Over {jdk}"))));
    for result in results {
        let (peer, time) = result.fastest_peer;
        let missed = if result.meets_goal() == Some(false) { ", missed" } else { "" };
        let cells = [
            title(result),
            nanoseconds(result.ours),
            format!("{}, {peer}", nanoseconds(time)),
            format!("{:.2}", result.ratio()),
            result.row.goal.map_or_else(String::new, |goal| format!("{goal:.2}{missed}")),
        ];
        let java = (result.over_java.iter())
            .map(|ratio| ratio.map_or_else(String::new, |ratio| format!("{ratio:.2}")));
        table.push_record(cells.into_iter().chain(java));
    }
    table.build().with(Style::markdown()).to_string()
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
