// SPDX-License-Identifier: GPL-2.0-only

//! What outlasts a load of the function: the evidence of its faults, and the reset that is owed.
//!
//! Recording allocates nothing, since a halt must not wait for memory.

mod journal;
mod text;

use kbase::work::Work;
use kernel::{
    device::Device,
    fmt, new_mutex, new_spinlock,
    prelude::*,
    sync::{Arc, Mutex, SetOnce, SpinLock},
};

pub(crate) use journal::{Entry, Journal};
pub(crate) use text::Text;

const PROFILE_BYTES: usize = 2 << 10;
pub(crate) const DUMP_BYTES: usize = 24 << 10;

/// A reset that has to come before the function may do DMA again. A later one covers the earlier.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reset {
    #[default]
    None,
    Function,
    /// The MFW has announced that it resets the chip.
    Announced,
    /// Of the whole chip, which we have to ask for.
    Chip,
}

/// What the next load has to know of the last.
#[derive(Clone, Copy, Default)]
pub(crate) struct ResetState {
    pub(crate) owed: Reset,
    /// The MFW's count of chip resets at that load.
    pub(crate) chip_resets: Option<u32>,
    /// The MFW resets the function at each load.
    pub(crate) mfw_resets: bool,
    /// The storms have left a request unanswered.
    pub(crate) storms_were_silent: bool,
}

#[pin_data]
pub(crate) struct Health {
    /// A halt schedules this.
    pub(crate) recovery: Work,
    pub(crate) journal: Journal,
    /// Whether the first load has got the port's PTP clock.
    pub(crate) had_clock: SetOnce<bool>,
    #[pin]
    pub(crate) resets: SpinLock<ResetState>,
    /// The adapter's answers at the latest load, as settings of the lab's model.
    #[pin]
    profile: Mutex<Text>,
    /// The adapter as it was at the latest halt.
    #[pin]
    dump: Mutex<Text>,
}

impl Health {
    pub(crate) fn new(recovery: Work) -> Result<Arc<Self>> {
        let health = try_pin_init!(Self {
            recovery,
            journal: Journal::new()?,
            had_clock: SetOnce::new(),
            resets <- new_spinlock!(ResetState::default()),
            profile <- new_mutex!(Text::new(PROFILE_BYTES)?),
            dump <- new_mutex!(Text::new(DUMP_BYTES)?),
        });
        Arc::pin_init(health, GFP_KERNEL)
    }

    pub(crate) fn owe(&self, reset: Reset) {
        let mut resets = self.resets.lock();
        resets.owed = resets.owed.max(reset);
    }

    pub(crate) fn begin_profile(&self) {
        self.profile.lock().clear();
        self.note(fmt!("profile-version=1"));
    }

    /// Adds a `KEY=VALUE` to the profile.
    pub(crate) fn note(&self, setting: fmt::Arguments<'_>) {
        self.profile.lock().add("profile", setting);
    }

    /// Adds the profile and the journal.
    pub(crate) fn describe(&self, out: &mut Text) {
        out.append(&self.profile.lock());
        out.add("profile", fmt!("end"));
        self.journal.describe(out);
    }

    /// Replaces the dump by what `describe` adds, and what [`Health::describe`] does.
    pub(crate) fn take_dump(&self, describe: impl FnOnce(&mut Text)) {
        let mut dump = self.dump.lock();
        dump.clear();
        describe(&mut dump);
        self.describe(&mut dump);
    }

    /// A copy, so that a halt never waits for its reader. Empty if there has been no halt.
    pub(crate) fn dump(&self) -> Result<Text> {
        let mut copy = Text::new(DUMP_BYTES)?;
        copy.append(&self.dump.lock());
        Ok(copy)
    }

    /// Logs the lines of the dump whose topic is `wanted`.
    pub(crate) fn log_dump(&self, device: &Device, wanted: impl Fn(&str) -> bool) {
        for (topic, line) in self.dump.lock().lines().filter(|(topic, _)| wanted(topic)) {
            dev_info!(device, "dump: {topic}: {line}\n");
        }
    }

    /// A failed probe leaves no devlink entry to ask, so all that is known goes to the log.
    pub(crate) fn log_failed_probe(&self, device: &Device) {
        if self.dump.lock().is_empty() {
            self.take_dump(|_| {});
        }
        self.log_dump(device, |_| true);
    }
}
