// SPDX-License-Identifier: GPL-2.0-only

//! `qed-report FOLDER PART...`: reads what tests/bench/run.sh has left there, and reports beside it.

mod formats;
mod profile;
mod results;

use anyhow::{Context, Result};
use results::Row;
use std::{env, fs, path::PathBuf};

fn main() -> Result<()> {
    let folder = env::args().nth(1);
    let folder = PathBuf::from(folder.context("usage: qed-report FOLDER PART...")?);
    let read = |kind| -> Result<String> {
        let names = env::args().skip(2).map(|part| format!("{part}.{kind}"));
        names
            .map(|name| fs::read_to_string(folder.join(&name)).context(name))
            .collect()
    };
    let mut rows = results::collect(&read("txt")?, &read("samples")?)?;
    // The counts of instructions come first, the worst at the top.
    let rank = |row: &Row| {
        row.ratio()
            .filter(|_| row.counts_instructions())
            .unwrap_or(0.0)
    };
    rows.sort_by(|a, b| rank(b).total_cmp(&rank(a)));

    let table = formats::table(&rows);
    print!("{table}");
    for (name, text) in [
        ("table.md", table),
        ("profiles.txt", formats::profiles(&rows)),
        ("results.json", formats::json(&rows)),
        ("chart.svg", formats::chart(&rows)),
    ] {
        fs::write(folder.join(name), text).context(name)?;
    }
    println!(
        "\nThe table, profiles, JSON and a chart are in {}",
        folder.display()
    );
    Ok(())
}
