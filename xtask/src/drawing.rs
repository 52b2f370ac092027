//! The shapes that the pictures in the docs are made of.

use svg::node::element::{Rectangle, Text};

pub fn block(x: f64, y: f64, width: f64, height: f64, colour: &str) -> Rectangle {
    let placed = Rectangle::new().set("x", x).set("y", y);
    placed.set("width", width).set("height", height).set("fill", colour)
}

pub fn label(text: &str, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(text).set("x", x).set("y", y).set("text-anchor", anchor)
}
