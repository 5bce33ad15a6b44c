// SPDX-License-Identifier: GPL-2.0-only

//! Cards: by name, from a seed, and from a profile.

use qed_model::settings::{harsh, Settings};

const REPORT: &str = "\
# qedctl 0.1.0
[2.1] qed_rs 0000:03:00.0: dump: profile: profile-version=1

```
Profile-Version = 1\r
chip=BB # a comment
 ports = 4

mfw_version=8.15.3.0
end
```
ports=1
";

fn refusal(text: &str) -> String {
    let mut settings = Settings::default();
    let error = settings.apply_profile(text).unwrap_err();
    assert_eq!(settings.board.ports, Settings::default().board.ports);
    format!("{error:#}")
}

#[test]
fn a_profile_is_found_in_a_report() {
    let mut settings = Settings::default();
    settings.apply_profile(REPORT).unwrap();
    assert_eq!(
        (settings.board.ports, settings.board.mfw.version),
        (4, 0x080f_0300)
    );
}

#[test]
fn a_damaged_profile_changes_nothing_and_names_the_line() {
    for (good, bad, cause) in [
        (
            "Version = 1",
            "Version = 2",
            "line 5: only version 1 is known",
        ),
        (
            "chip=BB",
            "chip=cc",
            "line 6, 'chip=cc': expected one of ah, bb",
        ),
        (
            "chip=BB",
            "drop=50",
            "line 6, 'drop=50': a profile has no key 'drop'",
        ),
        (
            "chip=BB",
            "ports=2",
            "line 7, 'ports = 4': line 6 has the same key",
        ),
        (
            "end\n```\nports=1",
            "",
            "it is cut off after line 9: no line says 'end'",
        ),
        (
            "Profile-Version",
            "Profile",
            "no line says profile-version=1",
        ),
    ] {
        assert_eq!(refusal(&REPORT.replace(good, bad)), cause);
    }
}

#[test]
fn each_seed_draws_its_own_settings_and_all_are_valid() {
    for seed in 0..200 {
        assert_eq!(harsh::draw(seed), harsh::draw(seed));
        assert_ne!(harsh::draw(seed)[1..], harsh::draw(seed + 1)[1..]);
        let mut settings = Settings::default();
        for setting in harsh::draw(seed) {
            settings.apply(&setting).unwrap();
        }
    }
}
