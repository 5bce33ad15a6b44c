// SPDX-License-Identifier: GPL-2.0-only

//! A port's devlink parameters, whichever the driver has.

use super::setting::{Setting, Value, TRANSPORTS};
use crate::{
    port::Port,
    program::{self, elements},
};
use anyhow::{anyhow, bail, Context, Result};
use std::collections::BTreeMap;

pub type Values = BTreeMap<String, Value>;

/// Changes that are dropped without a reload are taken back.
pub struct Parameters {
    device: String,
    /// As found, or as of the last reload.
    settled: Values,
    /// What the next reload would apply.
    pending: Values,
}

fn parse(parameter: &serde_json::Value) -> Option<(String, Value)> {
    let mut values = elements(&parameter["values"]);
    let value = &values.find(|value| value["cmode"] == "driverinit")?["value"];
    let value = (value.as_bool().map(Value::Flag)).or(value.as_u64().map(Value::Number))?;
    Some((parameter["name"].as_str()?.into(), value))
}

/// Without the error number that devlink adds to the driver's own words.
fn cause(complaint: &[u8]) -> String {
    let complaint = String::from_utf8_lossy(complaint);
    let first = complaint.lines().next().unwrap_or("devlink failed");
    first
        .trim_start_matches("Error: ")
        .trim_end_matches('.')
        .into()
}

fn devlink(arguments: &[&str]) -> Result<()> {
    let output = program::command("devlink", arguments).output();
    let output = output.context("cannot run devlink")?;
    match output.status.success() {
        true => Ok(()),
        false => Err(anyhow!(cause(&output.stderr))),
    }
}

impl Parameters {
    pub fn of(port: &Port) -> Result<Self> {
        let device = format!("pci/{port}");
        let json = program::json("devlink", &["-j", "dev", "param", "show", &device])?;
        let settled = Values::from_iter(elements(&json["param"][&device]).filter_map(parse));
        Ok(Self {
            device,
            pending: settled.clone(),
            settled,
        })
    }

    pub fn values(&self) -> &Values {
        &self.pending
    }

    pub fn have_changed(&self) -> bool {
        self.pending != self.settled
    }

    pub fn enable_rdma(&self) -> bool {
        let is_on = |name: &&str| self.pending.get(*name).is_some_and(|value| value.is_on());
        TRANSPORTS.iter().any(is_on)
    }

    /// The value in its parameter's type. Only `propose` finds out whether it is in range.
    pub fn typed(&self, Setting { name, value }: &Setting) -> Result<Value> {
        Ok(match (self.pending.get(name), *value) {
            (None, _) => bail!("{name} is no setting; `qedctl show PORT` lists them"),
            (Some(Value::Flag(_)), Value::Number(2..)) => bail!("{name} must be true or false"),
            (Some(Value::Flag(_)), value) => Value::Flag(value.is_on()),
            (Some(Value::Number(_)), Value::Flag(_)) => bail!("{name} must be a number"),
            (Some(Value::Number(_)), value) => value,
        })
    }

    fn put(&mut self, setting: &Setting) -> Result<()> {
        let (name, value) = (&setting.name, self.typed(setting)?);
        if self.pending.get(name) != Some(&value) {
            let (device, text) = (&self.device, &value.to_string());
            let set = ["dev", "param", "set", device, "cmode", "driverinit"];
            devlink(&[&set[..], &["name", name, "value", text]].concat())?;
            self.pending.insert(name.clone(), value);
        }
        Ok(())
    }

    /// Has the driver check a value and keep it for the next reload. A refusal changes nothing.
    pub fn propose(&mut self, setting: &Setting) -> Result<()> {
        let before = self.pending.clone();
        let mut steps = setting.implied().into_iter().chain([setting.clone()]);
        let outcome = steps.try_for_each(|step| self.put(&step));
        if outcome.is_err() {
            self.return_to(&before)?;
        }
        outcome
    }

    fn return_to(&mut self, values: &Values) -> Result<()> {
        let mut values = Vec::from_iter(values.clone());
        // The driver refuses a transport while the other is on.
        values.sort_by_key(|(_, value)| value.is_on());
        (values.into_iter()).try_for_each(|(name, value)| self.put(&Setting { name, value }))
    }

    /// If the port does not start with the new values, it gets the old ones again.
    pub fn reload(&mut self) -> Result<()> {
        let Err(error) = devlink(&["dev", "reload", &self.device]) else {
            self.settled = self.pending.clone();
            return Ok(());
        };
        let went_back = (self.return_to(&self.settled.clone()))
            .and_then(|()| devlink(&["dev", "reload", &self.device]));
        Err(error.context(match went_back {
            Ok(()) => "the reload failed, so the port keeps its earlier settings",
            Err(_) => "the reload failed, also with the earlier settings",
        }))
    }
}

impl Drop for Parameters {
    fn drop(&mut self) {
        if let Err(error) = self.return_to(&self.settled.clone()) {
            eprintln!("qedctl: cannot take a change back: {error:#}");
        }
    }
}
