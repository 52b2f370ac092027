//! A bar for each row: our speed as a multiple of stock's, on a logarithmic scale.

use svg::node::element::{Rectangle, Text};
use svg::{Document, Node};

use super::outcome::Outcome;

const WIDTH: f64 = 760.0;
const LINE: f64 = 16.0;
const LABELS: f64 = 180.0;
const MARGIN: f64 = 56.0;

pub fn render(outcomes: &[Outcome]) -> String {
    let bars: Vec<_> = outcomes.iter().filter_map(|of| Some((of, of.times_stock()?))).collect();
    let doublings = || bars.iter().flat_map(|(of, ratio)| [ratio.log2(), of.target.log2()]);
    let least = doublings().fold(-1.0, f64::min).floor();
    let most = doublings().fold(1.0, f64::max).ceil();
    let x = |ratio: f64| {
        (LABELS + (ratio.log2() - least) / (most - least) * (WIDTH - LABELS - MARGIN)).round()
    };
    let plot_height = bars.len() as f64 * LINE;
    let height = MARGIN + plot_height + LINE;

    let mut chart = Document::new()
        .set("viewBox", (0, 0, WIDTH, height))
        .set("font-family", "sans-serif")
        .set("font-size", 11)
        .add(block(0.0, 0.0, WIDTH, height, "white"));
    let title =
        "Speed as a multiple of libuv's. A black mark is the target; orange is short of it.";
    chart.append(label(title, WIDTH / 2.0, 20.0, "middle").set("font-size", 13));
    for doubling in least as i32..=most as i32 {
        let ratio = 2_f64.powi(doubling);
        let colour = if doubling == 0 { "#777" } else { "#ddd" };
        chart.append(block(x(ratio), MARGIN - 4.0, 1.0, plot_height + 4.0, colour));
        chart.append(label(&format!("{ratio}x"), x(ratio), MARGIN - 10.0, "middle"));
    }
    for (index, &(outcome, ratio)) in bars.iter().enumerate() {
        let top = MARGIN + index as f64 * LINE;
        let (left, right) = (x(ratio.min(1.0)), x(ratio.max(1.0)));
        let colour = if outcome.meets_target() == Some(true) { "#2a7ab0" } else { "#e08a2e" };
        chart.append(label(&outcome.row.name(), LABELS - 8.0, top + 11.0, "end"));
        chart.append(block(left, top + 2.0, right - left, LINE - 4.0, colour));
        chart.append(block(x(outcome.target), top + 1.0, 2.0, LINE - 2.0, "black"));
        let after = right.max(x(outcome.target)) + 6.0;
        chart.append(label(&format!("{ratio:.2}x"), after, top + 11.0, "start"));
    }
    chart.to_string() + "\n"
}

fn block(x: f64, y: f64, width: f64, height: f64, colour: &str) -> Rectangle {
    let placed = Rectangle::new().set("x", x).set("y", y);
    placed.set("width", width).set("height", height).set("fill", colour)
}

fn label(text: &str, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(text).set("x", x).set("y", y).set("text-anchor", anchor)
}
