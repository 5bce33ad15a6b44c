// SPDX-License-Identifier: GPL-2.0-only

//! A record of what the driver tells the chip. Documentation/model.md gives the format.

use std::fmt;
use std::io::{self, Write};

#[derive(Default)]
pub struct Trace {
    sink: Option<Box<dyn Write + Send>>,
    error: Option<io::Error>,
}

impl Trace {
    pub fn new(sink: impl Write + Send + 'static) -> Self {
        Self {
            sink: Some(Box::new(io::BufWriter::new(sink))),
            error: None,
        }
    }

    pub fn is_on(&self) -> bool {
        self.sink.is_some()
    }

    pub fn line(&mut self, line: fmt::Arguments<'_>) {
        self.attempt(|sink| writeln!(sink, "{line}"));
    }

    pub fn flush(&mut self) {
        self.attempt(|sink| sink.flush());
    }

    /// Flushes, and reports the first error since the start.
    pub fn finish(&mut self) -> io::Result<()> {
        self.flush();
        self.error.take().map_or(Ok(()), Err)
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if let Some(Err(error)) = self.sink.as_mut().map(|sink| action(sink)) {
            self.sink = None;
            self.error = Some(error);
        }
    }
}

/// Shows bytes as little-endian dwords, each after a space.
pub struct Dwords<'a>(pub &'a [u8]);

impl fmt::Display for Dwords<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        dwords(self.0).try_for_each(|dword| write!(f, " {dword:x}"))
    }
}

pub fn dwords(bytes: &[u8]) -> impl Iterator<Item = u32> + '_ {
    bytes
        .chunks_exact(4)
        .map(|b| u32::from_le_bytes([b[0], b[1], b[2], b[3]]))
}
