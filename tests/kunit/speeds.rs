// SPDX-License-Identifier: GPL-2.0-only

//! An administrator's speeds, as the MFW gets them.

use super::{set_speed, speed};
use kernel::prelude::*;
use knet::{Speed, Speeds};
use qed_hsi::mfw::*;

fn request(choice: Speed, extended: bool) -> EthPhyCfg {
    let mut phy = EthPhyCfg::default();
    set_speed(&mut phy, choice, extended);
    phy
}

#[kunit_tests(qed_rs_speeds)]
mod suite {
    use super::*;

    #[test]
    fn a_negotiation_offers_each_speed() {
        let choice = Speed::Negotiated(Speeds::such_that(|mbps| [10_000, 25_000].contains(&mbps)));
        let phy = request(choice, true);
        assert_eq!((phy.speed, phy.adv_speed), (0, 0xa));
        assert_eq!(
            phy.extended_speed,
            ETH_EXT_SPEED_NONE | ETH_EXT_ADV_SPEED_10G | ETH_EXT_ADV_SPEED_25G
        );
        assert_eq!(speed(&phy), choice);
    }

    #[test]
    fn a_forced_speed_is_the_only_one() {
        let phy = request(Speed::Forced(40_000), true);
        assert_eq!((phy.speed, phy.adv_speed), (40_000, 0x10));
        assert_eq!(
            phy.extended_speed,
            ETH_EXT_SPEED_40G | ETH_EXT_ADV_SPEED_40G
        );
    }

    #[test]
    fn older_firmware_gets_no_extended_mask() {
        assert_eq!(request(Speed::Forced(25_000), false).extended_speed, 0);
    }
}
