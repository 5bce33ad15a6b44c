// SPDX-License-Identifier: GPL-2.0-only

//! What the settings that lose, reorder or repeat frames share.

use std::time::Duration;

/// How long a frame waits for another to overtake it.
pub const LONGEST_HOLD: Duration = Duration::from_millis(3);

/// Whether something that happens `percent` of the time happens now.
pub fn happens(random: &mut fastrand::Rng, percent: f64) -> bool {
    percent > 0.0 && random.f64() * 100.0 < percent
}
