// SPDX-License-Identifier: GPL-2.0-only

//! Fails if the files of a crate import each other in a cycle.
//!
//! Each argument is the root file of a crate. A file counts as one with the modules below it, so a
//! parent and its own children may use each other, but no two siblings may.

mod imports;

use anyhow::{ensure, Result};
use imports::{Crate, Module};
use petgraph::{algo::tarjan_scc, graphmap::DiGraphMap};
use std::{env, path::Path};

/// One line for each import that is part of a cycle.
fn cycles(modules: &Crate) -> Vec<String> {
    let imports = modules.imports();
    let mut siblings = DiGraphMap::<&[String], (&Module, &Module)>::new();
    for (from, to) in &imports {
        if let Some(depth) = from.iter().zip(to).position(|(a, b)| a != b) {
            siblings.add_edge(&from[..=depth], &to[..=depth], (from, to));
        }
    }
    let groups = tarjan_scc(&siblings);
    let is_in_cycle = |a, b| groups.iter().any(|it| it.contains(&a) && it.contains(&b));
    let edges = siblings.all_edges().filter(|&(a, b, _)| is_in_cycle(a, b));
    edges
        .map(|(.., (from, to))| format!("{} uses {}", from.join("::"), to.join("::")))
        .collect()
}

fn main() -> Result<()> {
    for root in env::args().skip(1) {
        let cycles = cycles(&Crate::read(Path::new(&root), &|file| {
            std::fs::read_to_string(file)
        })?);
        ensure!(
            cycles.is_empty(),
            "{root} has an import cycle:\n{}",
            cycles.join("\n")
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cycles of a crate whose `a.rs` has a child `inner`, and whose root exports `b::Thing`.
    fn of(a: &str, inner: &str, b: &str) -> Vec<String> {
        let read = |file: &Path| {
            Ok(match file.to_str().unwrap() {
                "root.rs" => "mod a; mod b; pub use b::Thing;".into(),
                "a.rs" => format!("mod inner; {a}"),
                "a/inner.rs" => inner.into(),
                _ => b.into(),
            })
        };
        cycles(&Crate::read(Path::new("root.rs"), &read).unwrap())
    }

    #[test]
    fn a_parent_and_its_child_may_use_each_other() {
        assert!(of("use inner::X;", "use super::Y; use crate::b::Z;", "").is_empty());
    }

    #[test]
    fn a_cycle_is_found_however_the_import_is_written() {
        for inner in [
            "use crate::b::X;",
            "use crate::{b::{self}};",
            "use super::super::b::*;",
            "use crate::Thing as Other;",
            "fn f() { crate::b::g() }",
        ] {
            assert_eq!(
                of("", inner, "use crate::a::Y;"),
                ["a::inner uses b", "b uses a"],
                "{inner}"
            );
        }
    }
}
