// SPDX-License-Identifier: GPL-2.0-only

//! Vector 0. Its interrupt serves what it can, and a thread the rest: attentions and floods of events.
//!
//! Handlers in the thread may take mutexes and allocate. They must not wait for a ramrod, as the
//! vector is masked meanwhile, nor take a lock that is held across one.

use super::{
    attention::{AttentionHandler, Attentions},
    Interrupts,
};
use crate::{
    health::Text,
    hw::{HaltObserver, Observing},
};
use kbase::{
    irq::{Irq, ThreadedHandler},
    NoIo,
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic, Relaxed, Release},
        Arc,
    },
};
use qed_hsi::{common::*, reg};

struct Vector {
    interrupts: Arc<Interrupts>,
    attentions: Attentions,
    /// Set from the interrupt that wakes the thread until that is done.
    with_thread: Atomic<bool>,
}

impl ThreadedHandler for Vector {
    fn hard(&self) -> bool {
        // If there is news, the chip interrupts again when the thread unmasks.
        if self.with_thread.load(Acquire) {
            return false;
        }
        let block = &self.interrupts.default_block;
        block.mask();
        block.update();
        let remains = self.interrupts.indexes.serve(block) || self.attentions.news().is_some();
        if remains {
            self.with_thread.store(true, Relaxed);
        } else {
            block.unmask();
        }
        remains
    }

    fn thread(&self) {
        // No ramrod completes meanwhile, and storage over this port may be waiting for one.
        let _no_io = NoIo::enter();
        let interrupts = &self.interrupts;
        let block = &interrupts.default_block;
        if interrupts.hw.check_running().is_err() {
            return;
        }

        let attentions = self.attentions.handle();
        interrupts.indexes.finish();
        if let Some(count) = attentions {
            block.acknowledge_attentions(count);
        }
        self.with_thread.store(false, Release);
        block.unmask();
    }
}

impl HaltObserver for Vector {
    fn describe(&self, out: &mut Text) {
        let state = match (
            self.with_thread.load(Relaxed),
            self.interrupts.default_block.has_news(),
        ) {
            (true, _) => "is with its thread",
            (false, true) => "has news that no interrupt has brought",
            (false, false) => "has been read to its end",
        };
        out.add("interrupts", fmt!("the slow path's status block {state}"));
    }
}

/// Vector 0, requested. It holds memory that the device writes until it is unloaded or halted.
pub(crate) struct SlowPath {
    _observing: Observing,
    pub(crate) irq: Irq,
    vector: Arc<Vector>,
}

impl SlowPath {
    pub(crate) fn new(
        interrupts: &Arc<Interrupts>,
        handler: Arc<dyn AttentionHandler>,
    ) -> Result<Self> {
        let vector = Vector {
            interrupts: interrupts.clone(),
            attentions: Attentions::new(&interrupts.hw, handler)?,
            with_thread: Atomic::new(false),
        };
        let vector = Arc::new(vector, GFP_KERNEL)?;
        let name = interrupts.hw.pci.name();
        let vectors = &interrupts.vectors;
        let irq = vectors.request_threaded(
            interrupts.vector(0),
            fmt!("qed_rs-{}-slow", name),
            vector.clone(),
        )?;
        let _observing = interrupts.hw.observe(vector.clone())?;
        Ok(Self {
            _observing,
            irq,
            vector,
        })
    }

    /// Tells the chip where to report attentions.
    pub(crate) fn place_attention_block(&self) {
        self.vector.attentions.place();
    }

    /// Lets the function interrupt, on any vector.
    pub(crate) fn enable(&self) {
        self.vector.attentions.enable();
        let configuration = IGU_PF_CONF_FUNC_EN | IGU_PF_CONF_MSI_MSIX_EN | IGU_PF_CONF_ATTN_BIT_EN;
        self.vector
            .interrupts
            .hw
            .write(reg::IGU_REG_PF_CONFIGURATION, configuration);
    }

    pub(crate) fn disable(&self) {
        self.vector
            .interrupts
            .hw
            .write(reg::IGU_REG_PF_CONFIGURATION, 0);
        self.vector.attentions.disable();
        self.irq.synchronize();
    }
}
