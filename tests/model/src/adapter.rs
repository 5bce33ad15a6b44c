// SPDX-License-Identifier: GPL-2.0-only

//! What QEMU sees as one PCI function: a [`Function`], or the two that are the engines of a 100G port.

use std::fs::File;
use std::time::Instant;

use crate::function::Function;
use crate::pci::REGISTER_BAR_SIZE;

/// The engines have half of each BAR, and take the vectors in turn. The first has the port.
pub struct Adapter {
    pub first: Function,
    pub second: Option<Function>,
}

impl Adapter {
    pub fn engines(&mut self) -> impl Iterator<Item = &mut Function> {
        [&mut self.first].into_iter().chain(&mut self.second)
    }

    /// The engine that has `offset` of a BAR whose halves have `half` bytes, and the offset there.
    fn owner(&mut self, offset: u32, half: u32) -> (&mut Function, u32) {
        match &mut self.second {
            Some(second) if offset >= half => (second, offset - half),
            _ => (&mut self.first, offset),
        }
    }

    pub fn register_bar_read(&mut self, offset: u32, data: &mut [u8]) {
        let (engine, offset) = self.owner(offset, REGISTER_BAR_SIZE as u32);
        engine.register_bar_read(offset, data);
    }

    pub fn register_bar_write(&mut self, offset: u32, data: &[u8]) {
        let (engine, offset) = self.owner(offset, REGISTER_BAR_SIZE as u32);
        engine.register_bar_write(offset, data);
    }

    pub fn doorbell_bar_write(&mut self, offset: u32, data: &[u8]) {
        let (engine, offset) = self.owner(offset, self.first.chip.settings.engine_doorbell_size());
        engine.doorbell_bar_write(offset, data);
    }

    pub fn connect_vector(&mut self, vector: u32, eventfd: Option<File>) {
        match &mut self.second {
            Some(second) if vector % 2 == 1 => second.connect_vector(vector / 2, eventfd),
            Some(_) => self.first.connect_vector(vector / 2, eventfd),
            None => self.first.connect_vector(vector, eventfd),
        }
    }

    /// A setting goes to both engines, and a counter is their sum. `get second-COUNTER` reads the
    /// second alone.
    pub fn control(&mut self, request: &str) -> String {
        let Some(second) = &mut self.second else {
            return self.first.control(request);
        };
        if let Some(counter) = request.trim().strip_prefix("get second-") {
            return second.control(&format!("get {counter}"));
        }
        let reply = self.first.control(request);
        match reply
            .strip_prefix("ok ")
            .zip(request.trim().split_once(' '))
        {
            Some((_, (_, counter))) => {
                let counts = [&self.first, second].map(|engine| engine.get(counter).unwrap_or(0));
                format!("ok {}", counts[0] + counts[1])
            }
            None if reply == "ok" => second.control(request),
            None => reply,
        }
    }

    /// Passes on what each engine has left for the other.
    pub fn settle(&mut self) {
        let Self {
            first,
            second: Some(second),
        } = self
        else {
            return;
        };
        loop {
            if let Some(handover) = first.for_other_engine.pop_front() {
                second.take_over(handover);
            } else if let Some(handover) = second.for_other_engine.pop_front() {
                first.take_over(handover);
            } else if std::mem::replace(&mut second.chip.wire_congested, first.chip.wire_congested)
                && !first.chip.wire_congested
            {
                second.poll();
            } else {
                return;
            }
        }
    }

    pub fn next_due(&mut self) -> Option<Instant> {
        self.engines().filter_map(|engine| engine.next_due()).min()
    }
}
