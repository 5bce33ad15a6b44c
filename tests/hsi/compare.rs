// SPDX-License-Identifier: GPL-2.0-only

//! Has a C compiler work out every size, offset, mask and constant of hsi/ from the kernel's
//! source, which is at `$QED_LINUX_SOURCE`, and compares the two.

use std::collections::HashMap;
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use Fact::*;

const QED: &str = "drivers/net/ethernet/qlogic/qed";
const QEDR: &str = "drivers/infiniband/hw/qedr";
const SHARED: &str = "include/linux/qed";

/// In the order in which they depend on each other.
const HEADERS: &[(&str, &str)] = &[
    (SHARED, "common_hsi.h"),
    (SHARED, "storage_common.h"),
    (SHARED, "tcp_common.h"),
    (SHARED, "fcoe_common.h"),
    (SHARED, "eth_common.h"),
    (SHARED, "iscsi_common.h"),
    (SHARED, "nvmetcp_common.h"),
    (SHARED, "iwarp_common.h"),
    (SHARED, "rdma_common.h"),
    (SHARED, "roce_common.h"),
    (QED, "qed_hsi.h"),
    (QED, "qed_iro_hsi.h"),
    (QED, "qed_mfw_hsi.h"),
    (QED, "qed_reg_addr.h"),
    (QEDR, "qedr_hsi_rdma.h"),
];

enum Fact {
    Constant(&'static str, u64),
    /// Mask and shift.
    Field(&'static str, u64, u32),
    Iro(&'static str, qed_hsi::iro::Iro),
    Size(&'static str, usize),
    /// Offset and size.
    Member(&'static str, &'static str, usize, usize),
}

const fn member_size<T, M>(_: fn(&T) -> &M) -> usize {
    size_of::<M>()
}

static FACTS: &[Fact] = include!(concat!(env!("OUT_DIR"), "/facts.rs"));

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|why| panic!("{}: {why}", path.display()))
}

/// The headers in full, the IRO table, and the macros of the driver's other files.
fn declarations() -> String {
    let linux = env::var_os("QED_LINUX_SOURCE").expect("QED_LINUX_SOURCE names the Linux source");
    let linux = PathBuf::from(linux);
    let mut c = String::from(include_str!("prelude.h"));
    for (folder, name) in HEADERS {
        let text = read(&linux.join(folder).join(name));
        c.extend((text.split_inclusive('\n')).filter(|line| !line.starts_with("#include")));
    }
    let init_ops = read(&linux.join(QED).join("qed_init_ops.c"));
    let table = &init_ops[init_ops.find("static const u32 iro_arr[]").unwrap()..];
    c += table.split_inclusive(';').next().unwrap();
    for folder in [QED, QEDR, SHARED] {
        let files = fs::read_dir(linux.join(folder)).unwrap();
        let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
        files.sort();
        for file in files {
            add_macros(&mut c, &read(&file));
        }
    }
    c
}

fn add_macros(c: &mut String, source: &str) {
    for line in source.replace("\\\n", " ").lines() {
        // A comment may run on into the next line.
        let line = line.split("/*").next().unwrap();
        if let ["#define", name, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            let name = name.split('(').next().unwrap();
            if !name.contains(char::is_lowercase) {
                *c += &format!("\n#ifndef {name}\n{line}\n#endif\n");
            }
        }
    }
}

/// From `FooBar` to `struct foo_bar`.
fn c_types(c: &str) -> HashMap<String, String> {
    let definition = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [kind @ ("struct" | "union"), name, "{"] => {
            let words = name.split('_').filter(|word| !word.is_empty());
            let camel = words.map(|word| word[..1].to_uppercase() + &word[1..]);
            Some((camel.collect(), format!("{kind} {name}")))
        }
        _ => None,
    };
    c.lines().filter_map(definition).collect()
}

/// C expressions, each with the value that hsi/ gives it.
fn claims(c: &str, facts: &[Fact]) -> Vec<(String, u64)> {
    let types = c_types(c);
    let c_type = |name: &str| types.get(name).unwrap_or_else(|| panic!("C has no {name}"));
    let mut claims = Vec::new();
    for fact in facts {
        match *fact {
            // C's `int` constants are bit patterns to hsi/.
            Constant(name, value) if value >> 32 == 0 => {
                claims.push((
                    format!("({name}) < 0 ? (u32)({name}) : (u64)({name})"),
                    value,
                ));
            }
            Constant(name, value) => claims.push((name.into(), value)),
            Field(name, mask, shift) => {
                claims.push((format!("FIELD_SHIFT_{name}"), shift.into()));
                // The management firmware's masks are shifted into place; the others are not.
                let in_place = format!(
                    "({name}_MASK) & 1 ? (u64)({name}_MASK) << {shift} : (u32)({name}_MASK)"
                );
                claims.push((in_place, mask << shift));
            }
            Iro(name, iro) => {
                let members = [("base", iro.base), ("m1", iro.m1.into())];
                let more = [("m2", iro.m2.into()), ("size", iro.size.into())];
                claims.extend(members.into_iter().chain(more).map(|(member, value)| {
                    (
                        format!("((struct iro *)iro_arr)[{name}].{member}"),
                        value.into(),
                    )
                }));
            }
            Size(name, size) => claims.push((format!("sizeof({})", c_type(name)), size as u64)),
            Member(name, member, offset, size) => {
                let of = c_type(name);
                claims.push((format!("offsetof({of}, {member})"), offset as u64));
                claims.push((format!("sizeof((({of} *)0)->{member})"), size as u64));
            }
        }
    }
    claims
}

/// Describes the facts on which C disagrees. `name` is for the files that this leaves behind.
fn disagreements(name: &str, facts: &[Fact]) -> Vec<String> {
    let mut c = declarations();
    let claims = claims(&c, facts);
    for fact in facts {
        if let Field(name, ..) = fact {
            c += &format!(
                "#ifdef {name}_SHIFT\n#define FIELD_SHIFT_{name} {name}_SHIFT\n\
                 #else\n#define FIELD_SHIFT_{name} {name}_OFFSET\n#endif\n"
            );
        }
    }
    c += "int main(void) {\n";
    for (expression, _) in &claims {
        c += &format!("printf(\"%llu\\n\", (unsigned long long)({expression}));\n");
    }
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let source = program.with_extension("c");
    fs::write(&source, c + "}\n").unwrap();
    let compiler = Command::new("gcc")
        .arg("-w")
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .output();
    let compiler = compiler.expect("gcc is installed");
    assert!(
        compiler.status.success(),
        "{}",
        String::from_utf8_lossy(&compiler.stderr)
    );

    let output = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), claims.len());
    let pairs = claims.iter().zip(output.lines());
    pairs
        .filter(|((_, ours), theirs)| ours.to_string() != *theirs)
        .map(|((expression, ours), theirs)| format!("{expression} is {theirs}, not {ours}"))
        .collect()
}

#[test]
fn every_item_agrees_with_the_kernel() {
    assert!(FACTS.len() > 1000, "only {} items were found", FACTS.len());
    assert_eq!(disagreements("hsi", FACTS), [""; 0]);
}

#[test]
fn each_kind_of_mistake_is_found() {
    let mut iro = qed_hsi::iro::IRO_TSTORM_LL2_RX_PRODS_GTT;
    iro.m1 += 1;
    let wrong = [
        Constant("RDMA_RING_PAGE_SIZE", 8192),
        Field("RDMA_CQE_COMMON_TYPE", 0x7, 1),
        Iro("IRO_TSTORM_LL2_RX_PRODS_GTT", iro),
        Size("RdmaCqe", 64),
        Member("RdmaSqSge", "addr", 8, 8),
        Member("RdmaSqSge", "length", 0, 2),
    ];
    assert_eq!(disagreements("wrong", &wrong).len(), wrong.len());
}
