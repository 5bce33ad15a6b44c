// SPDX-License-Identifier: GPL-2.0-only

//! A file of settings. It is kept as bytes, so that a change leaves all else as people wrote it.

use super::setting::{plain_name, Setting};
use crate::store;
use anyhow::{ensure, Result};
use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// A setting, and the file and line that it stands in.
pub struct Entry {
    pub setting: Setting,
    pub origin: String,
}

#[derive(Default)]
pub struct Contents {
    /// By name.
    pub entries: BTreeMap<String, Entry>,
    /// One for each line that is left out.
    pub complaints: Vec<String>,
}

pub struct SettingsFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl SettingsFile {
    fn new(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let name = path.display();
        ensure!(!bytes.contains(&0), "{name} is not UTF-8; save it as that");
        let path = path.into();
        Ok(Self { path, bytes })
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::new(path, store::read(path)?)
    }

    pub fn save(&self) -> Result<()> {
        store::write(&self.path, &self.bytes)
    }

    /// Where each line is, without its comment and its ending.
    fn lines(&self) -> Vec<Range<usize>> {
        let mut start = if self.bytes.starts_with(BOM) {
            BOM.len()
        } else {
            0
        };
        let mut lines = Vec::new();
        for line in self.bytes[start..].split_inclusive(|byte| b"\r\n".contains(byte)) {
            let ends_crlf = line == b"\n" && self.bytes[..start].ends_with(b"\r");
            if !ends_crlf {
                let length = line.iter().position(|byte| b"#;\r\n".contains(byte));
                lines.push(start..start + length.unwrap_or(line.len()));
            }
            start += line.len();
        }
        lines
    }

    /// Lays its good lines over `contents`. Of two with one name, the later counts.
    pub fn read_into(&self, contents: &mut Contents) {
        let mut own = BTreeMap::<String, Entry>::new();
        for (number, line) in (1..).zip(self.lines()) {
            let text = String::from_utf8_lossy(&self.bytes[line]);
            if text.trim().is_empty() {
                continue;
            }
            let origin = format!("{}:{number}", self.path.display());
            let checked = text.parse().and_then(|setting: Setting| {
                if let Some(rival) = setting.implied().and_then(|off| own.get(&off.name)) {
                    setting.check_beside(&rival.setting)?;
                }
                Ok(setting)
            });
            match checked {
                Ok(setting) => drop(own.insert(setting.name.clone(), Entry { setting, origin })),
                Err(error) => contents.complaints.push(format!("{origin}: {error}")),
            }
        }
        for off in own.values().filter_map(|entry| entry.setting.implied()) {
            contents.entries.remove(&off.name);
        }
        contents.entries.extend(own);
    }

    /// Changes the value in each line of that name. Returns whether there is one.
    fn replace(&mut self, setting: &Setting) -> bool {
        let (mut new, mut copied) = (Vec::new(), 0);
        for line in self.lines() {
            let bytes = &self.bytes[line.clone()];
            let Some(equals) = bytes.iter().position(|byte| *byte == b'=') else {
                continue;
            };
            if plain_name(&String::from_utf8_lossy(&bytes[..equals])) == setting.name {
                let value = bytes[equals + 1..].trim_ascii_start();
                let start = line.end - value.len();
                new.extend(&self.bytes[copied..start]);
                new.extend(setting.value.to_string().bytes());
                copied = start + value.trim_ascii_end().len();
            }
        }
        self.bytes.splice(..copied, new);
        copied > 0
    }

    pub fn set(&mut self, setting: &Setting) {
        if let Some(off) = setting.implied() {
            self.set(&off);
        }
        if self.replace(setting) {
            return;
        }
        let has = |ending: &&[u8]| self.bytes.windows(ending.len()).any(|part| part == *ending);
        let endings = [&b"\r\n"[..], b"\r"];
        let ending = endings.into_iter().find(has).unwrap_or(b"\n");
        let text = self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes);
        if text.last().is_some_and(|last| !b"\r\n".contains(last)) {
            self.bytes.extend(ending);
        }
        let Setting { name, value } = setting;
        self.bytes.extend(format!("{name} = {value}").bytes());
        self.bytes.extend(ending);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(bytes: impl AsRef<[u8]>) -> SettingsFile {
        SettingsFile::new(Path::new("f"), bytes.as_ref().into()).unwrap()
    }

    /// The settings with their lines, and then the complaints.
    fn read(layers: &[&str]) -> Vec<String> {
        let mut contents = Contents::default();
        for text in layers {
            file(text).read_into(&mut contents);
        }
        let entries = contents.entries.values();
        let entries = entries.map(|entry| format!("{} {}", entry.origin, entry.setting));
        entries.chain(contents.complaints.clone()).collect()
    }

    fn set(bytes: impl AsRef<[u8]>, setting: &str) -> Vec<u8> {
        let mut file = file(bytes);
        file.set(&setting.parse().unwrap());
        file.bytes
    }

    #[test]
    fn version_1_is_read_as_it_was_stored() {
        assert_eq!(
            read(&["enable_iwarp = true\ndcqcn_cnp_dscp = 48\ntos = 104\n"]),
            [
                "f:2 dcqcn_cnp_dscp=48",
                "f:1 enable_iwarp=true",
                "f:3 tos=104"
            ]
        );
    }

    #[test]
    fn any_case_spacing_or_line_ending_is_read() {
        for text in [
            "a=true\n\n# a=1\ntos=104\n",
            "\u{feff}A = On\r\n\r\n; a=1\r\n\tTOS\t=\t104 # storage\r\n",
            "a=\"yes\";\r \r#\r\u{a0}tos\u{a0}=\u{a0}0X68",
            "a=true\r\n\n\rtos=104\n",
        ] {
            assert_eq!(read(&[text]), ["f:1 a=true", "f:4 tos=104"], "{text:?}");
        }
    }

    #[test]
    fn a_bad_line_is_named_and_the_good_ones_count() {
        assert_eq!(
            read(&["tos=8\r\ntos: 9\r\nenable_roce=1\r\nenable_iwarp=1\r\ntos=999\r\na=1\r\na=2"]),
            [
                "f:7 a=2",
                "f:3 enable_roce=1",
                "f:1 tos=8",
                r#"f:2: "tos: 9" is not NAME=VALUE"#,
                "f:4: a port runs RoCE or iWARP, not both, and enable_roce is on",
                "f:5: tos must be from 0 to 255",
            ]
        );
    }

    #[test]
    fn a_later_file_overrides_values_and_the_transport() {
        assert_eq!(
            read(&["a=1\nb=1\nenable_iwarp=on", "enable_roce=on\nb=2"]),
            ["f:1 a=1", "f:2 b=2", "f:1 enable_roce=true"]
        );
    }

    #[test]
    fn a_change_touches_only_the_value() {
        assert_eq!(
            set(
                b"\xef\xbb\xbf TOS\t= 1  # f\xfcr NVMe\r\n#tos=2\r\noops\r\ntos=x",
                "tos=104"
            ),
            b"\xef\xbb\xbf TOS\t= 104  # f\xfcr NVMe\r\n#tos=2\r\noops\r\ntos=104"
        );
        assert_eq!(set("tos=# none\n", "tos=4"), b"tos=4# none\n");
    }

    #[test]
    fn a_new_line_ends_as_the_others_do() {
        assert_eq!(set("", "tos=4"), b"tos = 4\n");
        assert_eq!(set("# a\r\n# b", "tos=4"), b"# a\r\n# b\r\ntos = 4\r\n");
        assert_eq!(set("# a\r", "tos=4"), b"# a\rtos = 4\r");
    }

    #[test]
    fn turning_a_transport_on_turns_the_other_off() {
        assert_eq!(
            set("enable_roce=on\n", "enable_iwarp=on"),
            b"enable_roce=false\nenable_iwarp = true\n"
        );
        assert_eq!(
            set("", "enable_roce=1"),
            b"enable_iwarp = false\nenable_roce = 1\n"
        );
    }

    #[test]
    fn utf_16_is_neither_read_nor_changed() {
        let opened = SettingsFile::new(Path::new("f"), b"\xff\xfea\0=\x001\0".into());
        assert_eq!(
            opened.err().unwrap().to_string(),
            "f is not UTF-8; save it as that"
        );
    }
}
