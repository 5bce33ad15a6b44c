// SPDX-License-Identifier: GPL-2.0-only

//! Which file of a crate names something that which other file defines.

use anyhow::{Context, Result};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::Path,
};
use syn::{
    visit::{self, Visit},
    ItemMod, ItemUse, UseTree,
};

/// A module's path from the root of its crate.
pub type Module = Vec<String>;

/// What one file declares and names. Paths are as it writes them.
#[derive(Default)]
struct File {
    children: Vec<String>,
    paths: Vec<Vec<String>>,
    /// The path behind each name that it imports.
    aliases: BTreeMap<String, Vec<String>>,
}

impl File {
    fn add_use(&mut self, mut path: Vec<String>, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.add_use(path.clone(), it))
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(it) => (&it.ident, &it.ident),
            UseTree::Rename(it) => (&it.ident, &it.rename),
        };
        let alias = if alias == "self" {
            path.last().cloned().unwrap_or_default()
        } else {
            alias.to_string()
        };
        path.push(name.to_string());
        self.aliases.insert(alias, path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    /// A module with a `#[path]` is a test, or a file that several crates share.
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if item.content.is_none() && !item.attrs.iter().any(|it| it.path().is_ident("path")) {
            self.children.push(item.ident.to_string());
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(
                path.segments
                    .iter()
                    .map(|it| it.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }
}

pub struct Crate(BTreeMap<Module, File>);

impl Crate {
    pub fn read(root: &Path, read: &dyn Fn(&Path) -> io::Result<String>) -> Result<Self> {
        let (mut files, mut due) = (BTreeMap::new(), vec![(Module::new(), root.to_owned())]);
        while let Some((module, path)) = due.pop() {
            let mut file = File::default();
            let parse = || -> Result<_> { Ok(syn::parse_file(&read(&path)?)?) };
            file.visit_file(&parse().with_context(|| path.display().to_string())?);
            for name in &file.children {
                let child = [&module[..], std::slice::from_ref(name)].concat();
                let path = root.with_file_name(child.join("/") + ".rs");
                due.push((child, path));
            }
            files.insert(module, file);
        }
        Ok(Self(files))
    }

    /// Each pair of a module and another that it uses.
    pub fn imports(&self) -> BTreeSet<(Module, Module)> {
        let paths = self
            .0
            .iter()
            .flat_map(|(from, file)| file.paths.iter().map(move |path| (from, path)));
        paths
            .map(|(from, path)| {
                (
                    from.clone(),
                    self.resolve(from.clone(), path).unwrap_or_else(|at| at),
                )
            })
            .collect()
    }

    /// The module that `path` names in `at`, or as an error the module that has the item that it names.
    /// Another crate's item counts as its importer's.
    fn resolve(&self, mut at: Module, path: &[String]) -> Result<Module, Module> {
        for name in path {
            let file = &self.0[&at];
            match (name.as_str(), file.aliases.get(name)) {
                ("crate", _) => at.clear(),
                ("super", _) => _ = at.pop(),
                ("self", _) => {}
                _ if file.children.contains(name) => at.push(name.clone()),
                (_, Some(original)) if original.first() != Some(name) => {
                    at = self.resolve(at, original)?
                }
                _ => return Err(at),
            }
        }
        Ok(at)
    }
}
