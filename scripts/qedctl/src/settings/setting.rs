// SPDX-License-Identifier: GPL-2.0-only

//! One `NAME=VALUE`, as people type it.

use anyhow::{ensure, Context, Error, Result};
use std::{fmt, str::FromStr};

/// The one setting that is no devlink parameter.
pub const TOS: &str = "tos";
/// A port runs at most one of these.
pub const TRANSPORTS: [&str; 2] = ["enable_roce", "enable_iwarp"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Flag(bool),
    Number(u64),
}

impl Value {
    pub fn is_on(self) -> bool {
        matches!(self, Self::Flag(true) | Self::Number(1))
    }

    fn parse(typed: &str) -> Option<Self> {
        let unquote = |quote| typed.strip_prefix(quote)?.strip_suffix(quote);
        let word = unquote('"').or(unquote('\'')).unwrap_or(typed);
        match &*word.trim().to_lowercase() {
            "true" | "yes" | "on" => Some(Self::Flag(true)),
            "false" | "no" | "off" => Some(Self::Flag(false)),
            number => match number.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).ok().map(Self::Number),
                None => number.parse().ok().map(Self::Number),
            },
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub name: String,
    pub value: Value,
}

/// A name as devlink spells it.
pub fn plain_name(typed: &str) -> String {
    match typed.trim().to_lowercase().replace('-', "_") {
        // Linux's name for it.
        name if name == "default_roce_tos" => TOS.into(),
        name => name,
    }
}

impl Setting {
    /// The type of service, if that is what it sets.
    pub fn tos(&self) -> Option<u8> {
        match self.value {
            Value::Number(number) if self.name == TOS => number.try_into().ok(),
            _ => None,
        }
    }

    /// If it turns a transport on, the setting that turns the other one off.
    pub fn implied(&self) -> Option<Self> {
        let index = TRANSPORTS.iter().position(|name| *name == self.name)?;
        self.value.is_on().then(|| Self {
            name: TRANSPORTS[1 - index].into(),
            value: Value::Flag(false),
        })
    }

    /// Fails if the two turn on both transports.
    pub fn check_beside(&self, other: &Self) -> Result<()> {
        let is_rival = self.implied().is_some_and(|off| off.name == other.name);
        ensure!(
            !(is_rival && other.value.is_on()),
            "a port runs RoCE or iWARP, not both, and {} is on",
            other.name
        );
        Ok(())
    }
}

impl FromStr for Setting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_name = |name: &str| {
            let mut letters = name.chars();
            !name.is_empty() && letters.all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let (name, value) = (text.split_once('='))
            .map(|(name, value)| (plain_name(name), value.trim()))
            .filter(|(name, _)| is_name(name))
            .with_context(|| format!("{:?} is not NAME=VALUE", text.trim()))?;
        let value = Value::parse(value)
            .with_context(|| format!("{name}: {value:?} is not true, false or a whole number"))?;
        let setting = Self { name, value };
        ensure!(
            setting.name != TOS || setting.tos().is_some(),
            "{TOS} must be from 0 to 255"
        );
        Ok(setting)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.name, self.value)
    }
}

/// The settings of a command line. The shell makes three words of `NAME = VALUE`.
pub fn from_arguments(words: &[String]) -> Result<Vec<Setting>> {
    let mut texts: Vec<String> = Vec::new();
    for word in words {
        match texts.last_mut() {
            Some(last) if last.ends_with('=') || word.starts_with('=') => last.push_str(word),
            _ => texts.push(word.clone()),
        }
    }
    let mut settings: Vec<Setting> = Vec::new();
    for text in texts {
        let setting: Setting = text.parse()?;
        (settings.iter()).try_for_each(|earlier| setting.check_beside(earlier))?;
        settings.retain(|earlier| earlier.name != setting.name);
        settings.push(setting);
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        match from_arguments(&Vec::from_iter(line.split(' ').map(String::from))) {
            Ok(settings) => Vec::from_iter(settings.iter().map(Setting::to_string)).join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_setting_may_be_typed_in_any_usual_way() {
        for typed in [
            "TOS=104",
            "tos = 0x68",
            "tos= 0104",
            "tos ='104'",
            "tos=1 tos=104",
        ] {
            assert_eq!(read(typed), "tos=104", "{typed}");
        }
        assert_eq!(
            read("Enable-iWARP=Yes enable_roce=\"OFF\" default_roce_tos=8"),
            "enable_iwarp=true enable_roce=false tos=8"
        );
    }

    #[test]
    fn what_is_no_setting_is_refused_with_its_cause() {
        for (typed, cause) in [
            ("tos 104", r#""tos" is not NAME=VALUE"#),
            ("=1", r#""=1" is not NAME=VALUE"#),
            ("a\nb=1", r#""a\nb=1" is not NAME=VALUE"#),
            ("tos=256", "tos must be from 0 to 255"),
            ("tos=on", "tos must be from 0 to 255"),
            ("a=", r#"a: "" is not true, false or a whole number"#),
            ("a=-1", r#"a: "-1" is not true, false or a whole number"#),
            (
                "a=1,000",
                r#"a: "1,000" is not true, false or a whole number"#,
            ),
            (
                "enable_roce=1 enable_iwarp=on",
                "a port runs RoCE or iWARP, not both, and enable_roce is on",
            ),
        ] {
            assert_eq!(read(typed), cause);
        }
    }
}
