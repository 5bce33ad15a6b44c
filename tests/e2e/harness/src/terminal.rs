// SPDX-License-Identifier: GPL-2.0-only

//! Joins the user's terminal to a prompt in the guest.

use anyhow::Result;
use std::{
    io::{self, IsTerminal, Read, Write},
    os::unix::net::UnixStream,
    process::{Command, Stdio},
    thread,
};

/// Passes keys to the guest as they are typed, and restores the terminal on drop.
pub struct Keyboard {
    saved_modes: Option<String>,
}

impl Keyboard {
    pub fn attach(mut guest: UnixStream) -> Result<Self> {
        let mut saved_modes = None;
        if io::stdin().is_terminal() {
            saved_modes = Some(stty(&["--save"])?);
            stty(&["raw", "-echo"])?;
        }
        thread::spawn(move || {
            io::copy(&mut io::stdin(), &mut guest)?;
            guest.write_all(b"\nexit\n")
        });
        Ok(Self { saved_modes })
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some(modes) = &self.saved_modes {
            // It fails only if the terminal has gone.
            let _ = stty(&[modes.trim()]);
        }
    }
}

fn stty(arguments: &[&str]) -> Result<String> {
    let mut stty = Command::new("stty");
    let output = stty.args(arguments).stdin(Stdio::inherit()).output()?;
    Ok(String::from_utf8(output.stdout)?)
}

/// Shows the guest's output as it comes, whole lines or not.
pub fn show(mut guest: UnixStream) -> io::Result<()> {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = guest.read(&mut buffer) {
        io::stdout().write_all(&buffer[..length])?;
        io::stdout().flush()?;
    }
    Ok(())
}
