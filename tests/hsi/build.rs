// SPDX-License-Identifier: GPL-2.0-only

//! Lists the items of hsi/, as expressions whose values the compiler then supplies.

use std::path::Path;
use std::{env, fs};

use syn::ext::IdentExt;
use syn::{Item, Type, Visibility};

fn items(file: &Path) -> Vec<Item> {
    println!("cargo::rerun-if-changed={}", file.display());
    let text = fs::read_to_string(file).unwrap_or_else(|why| panic!("{}: {why}", file.display()));
    syn::parse_file(&text).expect("hsi/ is valid Rust").items
}

fn type_name(of: &Type) -> String {
    match of {
        Type::Path(of) => of.path.segments[0].ident.to_string(),
        _ => String::new(),
    }
}

/// `module` is the public one, which re-exports those below it.
fn list(file: &Path, module: &str, facts: &mut Vec<String>) {
    for item in items(file) {
        match item {
            Item::Mod(child) => {
                let file = file.with_extension("").join(format!("{}.rs", child.ident));
                list(&file, module, facts);
            }
            Item::Const(item) => {
                let (name, path) = (&item.ident, format!("qed_hsi::{module}::{}", item.ident));
                facts.push(match type_name(&item.ty).as_str() {
                    "Field" => format!("Field(\"{name}\", {path}.mask as u64, {path}.shift)"),
                    "Iro" => format!("Iro(\"{name}\", {path})"),
                    _ => format!("Constant(\"{name}\", {path} as u64)"),
                });
            }
            Item::Type(item) => {
                let name = item.ident;
                facts.push(format!(
                    "Size(\"{name}\", size_of::<qed_hsi::{module}::{name}>())"
                ));
            }
            // Structures without `repr` are the crate's own, and mirror nothing.
            Item::Struct(item) if item.attrs.iter().any(|attr| attr.path().is_ident("repr")) => {
                let (name, path) = (&item.ident, format!("qed_hsi::{module}::{}", item.ident));
                facts.push(format!("Size(\"{name}\", size_of::<{path}>())"));
                for field in item.fields.iter().filter_map(|field| field.ident.as_ref()) {
                    let plain = field.unraw().to_string();
                    if !plain.starts_with("padding_") {
                        facts.push(format!(
                            "Member(\"{name}\", \"{plain}\", offset_of!({path}, {field}), \
                             member_size(|of: &{path}| &of.{field}))"
                        ));
                    }
                }
            }
            _ => {}
        }
    }
}

fn main() {
    let (hsi, mut facts) = (Path::new("../../hsi"), Vec::new());
    for item in items(&hsi.join("qed_hsi.rs")) {
        match item {
            Item::Mod(module) if matches!(module.vis, Visibility::Public(_)) => {
                let name = module.ident.to_string();
                list(&hsi.join(format!("{name}.rs")), &name, &mut facts);
            }
            _ => {}
        }
    }
    let out = Path::new(&env::var("OUT_DIR").expect("cargo sets it")).join("facts.rs");
    fs::write(out, format!("&[\n{}\n]", facts.join(",\n"))).expect("OUT_DIR is writable");
}
