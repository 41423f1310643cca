//! The ratios as a bar chart.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use crate::summary::Measured;

const FONT: &str = "sans-serif";
const MET: RGBColor = RGBColor(66, 133, 191);
const MISSED: RGBColor = RGBColor(230, 145, 56);

pub fn draw(results: &[Measured], path: &Path) -> Result<()> {
    let results: Vec<&Measured> = results.iter().rev().collect();
    let widest = results.iter().map(|result| result.ratio()).fold(1.4, f64::max) + 0.1;
    let page = SVGBackend::new(path, (940, 90 + 20 * results.len() as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    let caption = "jmm's time over the fastest Rust peer's. A tick is a goal; orange missed it.";
    let mut chart = ChartBuilder::on(&page)
        .caption(caption, (FONT, 18))
        .margin(12)
        .x_label_area_size(24)
        .y_label_area_size(330)
        .build_cartesian_2d(0.0..widest, (0..results.len() - 1).into_segmented())?;
    let title = |line: &SegmentValue<usize>| match line {
        SegmentValue::CenterOf(line) => results[*line].row.title.clone(),
        _ => String::new(),
    };
    (chart.configure_mesh().disable_y_mesh().light_line_style(TRANSPARENT))
        .y_labels(results.len())
        .y_label_formatter(&title)
        .label_style((FONT, 14))
        .draw()?;
    for (line, result) in results.iter().enumerate() {
        let (bottom, top) = (SegmentValue::Exact(line), SegmentValue::Exact(line + 1));
        let colour = if result.meets_goal() == Some(false) { MISSED } else { MET };
        let mut bar =
            Rectangle::new([(0.0, bottom.clone()), (result.ratio(), top.clone())], colour.filled());
        bar.set_margin(4, 4, 0, 0);
        chart.draw_series([bar])?;
        let tick =
            |goal: f64| PathElement::new([(goal, bottom), (goal, top)], BLACK.stroke_width(2));
        chart.draw_series(result.row.goal.map(tick))?;
    }
    Ok(page.present()?)
}
