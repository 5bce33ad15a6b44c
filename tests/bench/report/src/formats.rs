// SPDX-License-Identifier: GPL-2.0-only

//! The results, for people and for programs.

use crate::results::{Row, Side};
use serde_json::json;

const PROFILE_LINES: usize = 40;

fn cell(side: &Side) -> String {
    let Some(median) = side.median() else {
        return String::new();
    };
    let mut text = format!(
        "{median:.*}",
        usize::from(median.fract() != 0.0 && median < 100.0)
    );
    if side.samples.len() > 1 {
        text += &format!(" ±{:.0}%", 50.0 * side.range() / median);
    }
    if let Some(own) = side.own() {
        text += &format!(" ({own:.0})");
    }
    text
}

pub fn table(rows: &[Row]) -> String {
    let lines = rows.iter().map(|row| {
        let unit = if row.counts_instructions() {
            "Instructions: "
        } else {
            ""
        };
        let (c, rust) = (cell(&row.c), cell(&row.rust));
        let [ratio, own] = [row.ratio(), row.own_ratio()]
            .map(|ratio| ratio.map_or(String::new(), |ratio| format!("{ratio:.2}")));
        format!("| {unit}{} | {c} | {rust} | {ratio} | {own} |\n", row.name)
    });
    let heading =
        "| Measure | C | Rust | Rust / C | Own share |\n|---|---|---|---|---|\n".to_owned();
    let in_the_kernel = rows.iter().filter(|row| row.own_ratio().is_some());
    let logs = Vec::from_iter(in_the_kernel.filter_map(|row| Some(row.ratio()?.ln())));
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    let summary = format!(
        "\nThe geometric mean of the kernel's {} ratios is {mean:.2}.\n",
        logs.len()
    );
    [heading]
        .into_iter()
        .chain(lines)
        .chain((!logs.is_empty()).then_some(summary))
        .collect()
}

pub fn profiles(rows: &[Row]) -> String {
    let mut text = String::new();
    for row in rows.iter().filter(|row| row.counts_instructions()) {
        for (driver, side) in [("C", &row.c), ("Rust", &row.rust)] {
            text += &format!("\n{}: {driver}\n", row.name);
            let mut functions = Vec::from_iter(&side.profile.0);
            functions.sort_by(|a, b| b.1.total_cmp(a.1));
            for (heading, is_own) in [("  its own", true), ("  the rest", false)] {
                text += &format!("{heading}\n");
                let part = functions.iter().filter(|((own, _), _)| *own == is_own);
                for ((_, name), count) in part.take(PROFILE_LINES) {
                    text += &format!("{count:12.1} {name}\n");
                }
            }
        }
    }
    text
}

pub fn json(rows: &[Row]) -> String {
    let side = |side: &Side| json!({ "samples": side.samples, "median": side.median(), "driver_instructions": side.own() });
    let rows = rows.iter().map(|row| {
        json!({ "name": row.name, "c": side(&row.c), "rust": side(&row.rust), "ratio": row.ratio() })
    });
    format!("{:#}\n", serde_json::Value::from_iter(rows))
}

/// A bar for each count of instructions, against a line at the C driver's.
pub fn chart(rows: &[Row]) -> String {
    const LEFT: f64 = 440.0;
    const C_WIDTH: f64 = 240.0;
    let counts = rows.iter().filter(|row| row.counts_instructions());
    let (mut bars, mut y) = (String::new(), 40);
    for (name, ratio) in counts.filter_map(|row| Some((&row.name, row.ratio()?))) {
        let (width, text_y) = (C_WIDTH * ratio, y + 13);
        bars += &format!(
            "<text x='{}' y='{text_y}' text-anchor='end'>{name}</text>\
             <rect x='{LEFT}' y='{y}' width='{width:.0}' height='16' fill='#4a7ab5'/>\
             <text x='{}' y='{text_y}' fill='white'>{ratio:.2}</text>\n",
            LEFT - 8.0,
            LEFT + 4.0
        );
        y += 24;
    }
    let c = LEFT + C_WIDTH;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='900' height='{y}' font-family='sans-serif' \
         font-size='13'><rect width='100%' height='100%' fill='white'/>\n\
         <text x='8' y='18'>Instructions of the Rust driver and its provider on the emulated adapter; less is better</text>\n\
         {bars}<path d='M{c} 34V{y}' stroke='black'/>\
         <text x='{c}' y='30' text-anchor='middle'>C driver</text></svg>\n"
    )
}
