// SPDX-License-Identifier: GPL-2.0-only

//! Draws a card, and a way for it to behave, that a driver has to take without a reset.

use fastrand::Rng;

/// Each line is a key and its choices.
const CHOICES: &[&str] = &[
    "mfw old new",
    "load engine port function",
    "flr present absent",
    "window clean stale",
    "registers cleared kept",
    "link-flap no yes",
    "link-delay 0 300ms 3s",
    "mcp-latency 50us 2ms 15ms",
    "ramrod-latency 20us 200us 2ms",
    "ramrod-jitter 30us 500us 3ms",
    "destroy-latency 1ms 20ms 200ms",
    "flush-latency 0 1ms 20ms",
    "close-latency 0 5ms 200ms",
    "time-wait 0 100ms 4s",
    "qm-latency 0 1ms",
    "doorbell-drain 0 5ms",
    "coalesce 0 50us 1ms",
    "placement-step 0 1 7 22",
    "noise 100ms 500ms 2s",
];

/// The settings for `seed`, in the order in which to apply them.
pub fn draw(seed: u64) -> Vec<String> {
    let mut random = Rng::with_seed(seed);
    let cards = [("ql41-2port", 2), ("ql41-npar", 16), ("ql45-2port", 2)];
    let (card, functions) = cards[random.usize(..cards.len())];
    let mut settings = vec![
        format!("seed={seed}"),
        format!("card={card}"),
        format!("function={}", random.u32(..functions)),
    ];
    if card == "ql41-2port" && random.bool() {
        settings.push("vfs=96".into());
    }
    for line in CHOICES {
        let words: Vec<_> = line.split(' ').collect();
        settings.push(format!(
            "{}={}",
            words[0],
            words[random.usize(1..words.len())]
        ));
    }
    settings
}

/// The seed, if `setting` is `harsh=SEED`.
pub fn seed_of(setting: &str) -> Option<u64> {
    let (_, value) = super::split(setting)
        .ok()
        .filter(|(key, _)| key == "harsh")?;
    value.parse().ok()
}
