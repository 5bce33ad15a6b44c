// SPDX-License-Identifier: GPL-2.0-only

//! The settings of DCB, in the MFW's terms. Free of I/O.

use kernel::prelude::*;
use knet::{
    dcb::{App, Ets, Feature, Mode, Pfc, Selector, Settings, PRIORITIES},
    Explanation,
};
use qed_hsi::{mfw::*, Field};

const SELECTORS: [(Selector, u32); 4] = [
    (Selector::EtherType, DCBX_APP_SF_IEEE_ETHTYPE),
    (Selector::Tcp, DCBX_APP_SF_IEEE_TCP_PORT),
    (Selector::Udp, DCBX_APP_SF_IEEE_UDP_PORT),
    (Selector::Port, DCBX_APP_SF_IEEE_TCP_UDP_PORT),
];

/// The traffic class of each priority: a nibble each, the first in the highest.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClassTable(pub(crate) u32);

impl ClassTable {
    /// The whole nibble, in which CEE has a value for strict priority.
    fn group_of(self, priority: u8) -> u8 {
        let nibble = u32::from(!priority & 7);
        ((self.0 >> (nibble << 2)) & 0xf) as u8
    }

    pub(crate) fn class_of(self, priority: u8) -> u8 {
        self.group_of(priority) & 7
    }
}

/// The bits that say whether a feature is enabled, and whether the host is willing.
type FeatureBits = [Field<u32>; 2];
const ETS: FeatureBits = [DCBX_ETS_ENABLED, DCBX_ETS_WILLING];
const PFC: FeatureBits = [DCBX_PFC_ENABLED, DCBX_PFC_WILLING];
const APP: FeatureBits = [DCBX_APP_ENABLED, DCBX_APP_WILLING];

fn feature([enabled, willing]: FeatureBits, flags: u32) -> Feature {
    Feature {
        enabled: enabled.is_set(flags),
        willing: willing.is_set(flags),
    }
}

fn flags([enabled, willing]: FeatureBits, feature: Feature) -> u32 {
    enabled.flag(feature.enabled) | willing.flag(feature.willing)
}

/// A byte for each class, the first in the highest of a dword.
fn bytes(table: [u32; 2]) -> [u8; PRIORITIES] {
    zerocopy::transmute!(table.map(u32::to_be))
}

fn dwords(bytes: [u8; PRIORITIES]) -> [u32; 2] {
    let table: [u32; 2] = zerocopy::transmute!(bytes);
    table.map(u32::from_be)
}

/// An entry of the application table. CEE, and IEEE in an old MFW, do not tell TCP from UDP.
pub(super) fn app(entry: u32, ieee: bool) -> Option<App> {
    let selector = match (DCBX_APP_SF_IEEE.get(entry), DCBX_APP_SF.get(entry)) {
        (kind, _) if ieee && kind != DCBX_APP_SF_IEEE_RESERVED => {
            SELECTORS.iter().find(|(_, code)| *code == kind)?.0
        }
        (_, DCBX_APP_SF_ETHTYPE) => Selector::EtherType,
        (_, DCBX_APP_SF_PORT) => Selector::Port,
        _ => return None,
    };
    Some(App {
        selector,
        protocol: DCBX_APP_PROTOCOL_ID.get(entry) as u16,
        priorities: DCBX_APP_PRI_MAP.get(entry) as u8,
    })
}

fn app_entry(app: &App, ieee: bool) -> u32 {
    let kind = SELECTORS
        .iter()
        .find(|(selector, _)| ieee && *selector == app.selector);
    DCBX_APP_SF_IEEE.val(kind.map_or(DCBX_APP_SF_IEEE_RESERVED, |(_, code)| *code))
        | DCBX_APP_SF.val(if app.selector == Selector::EtherType {
            DCBX_APP_SF_ETHTYPE
        } else {
            DCBX_APP_SF_PORT
        })
        | DCBX_APP_PROTOCOL_ID.val(app.protocol.into())
        | DCBX_APP_PRI_MAP.val(app.priorities.into())
}

pub(super) fn decode(mib: &DcbxMib) -> Settings {
    let DcbxFeatures {
        ets,
        pfc,
        app: table,
    } = &mib.features;
    let has = |bit| DCBX_CONFIG_VERSION.get(mib.flags) & bit != 0;
    let mode = Mode {
        ieee: has(DCBX_CONFIG_VERSION_IEEE),
        cee: has(DCBX_CONFIG_VERSION_CEE),
        is_static: has(DCBX_CONFIG_VERSION_STATIC),
    };
    let mut entries = table
        .app_pri_tbl
        .iter()
        .take(DCBX_APP_NUM_ENTRIES.get(table.flags) as usize);
    let [class_of] = ets.pri_tc_tbl;
    Settings {
        mode,
        ets: Ets {
            feature: feature(ETS, ets.flags),
            cbs: DCBX_ETS_CBS.is_set(ets.flags),
            classes: match DCBX_ETS_MAX_TCS.get(ets.flags) {
                // DCBX has three bits for it.
                0 if DCBX_ETS_ENABLED.is_set(ets.flags) => PRIORITIES as u8,
                classes => classes as u8,
            },
            class_of: core::array::from_fn(|priority| {
                ClassTable(class_of).group_of(priority as u8)
            }),
            shares: bytes(ets.tc_bw_tbl),
            algorithms: bytes(ets.tc_tsa_tbl),
        },
        pfc: Pfc {
            feature: feature(PFC, *pfc),
            classes: DCBX_PFC_CAPS.get(*pfc) as u8,
            priorities: DCBX_PFC_PRI_EN_BITMAP.get(*pfc) as u8,
        },
        app: feature(APP, table.flags),
        apps: core::array::from_fn(|_| app(entries.next()?.entry, mode.ieee)),
    }
}

/// The class for out-of-order segments stays as it is in `in_force`.
pub(super) fn encode(settings: &Settings, in_force: &DcbxFeatures) -> DcbxLocalParams {
    let Settings {
        mode,
        ets,
        pfc,
        app,
        apps,
    } = settings;
    let bit = |is_set, bit| {
        if is_set {
            bit
        } else {
            DCBX_CONFIG_VERSION_DISABLED
        }
    };
    let mut entries = apps.iter().flatten().map(|app| app_entry(app, mode.ieee));
    DcbxLocalParams {
        config: bit(mode.ieee, DCBX_CONFIG_VERSION_IEEE)
            | bit(mode.cee, DCBX_CONFIG_VERSION_CEE)
            | bit(mode.is_static, DCBX_CONFIG_VERSION_STATIC),
        flags: 0,
        features: DcbxFeatures {
            ets: DcbxEtsFeature {
                flags: flags(ETS, ets.feature)
                    | DCBX_ETS_CBS.flag(ets.cbs)
                    | DCBX_ETS_MAX_TCS.val(ets.classes.into())
                    | DCBX_OOO_TC.val(DCBX_OOO_TC.get(in_force.ets.flags)),
                pri_tc_tbl: [ets
                    .class_of
                    .iter()
                    .fold(0, |table, &class| table << 4 | u32::from(class))],
                tc_bw_tbl: dwords(ets.shares),
                tc_tsa_tbl: dwords(ets.algorithms),
            },
            pfc: flags(PFC, pfc.feature)
                | DCBX_PFC_CAPS.val(pfc.classes.into())
                | DCBX_PFC_PRI_EN_BITMAP.val(pfc.priorities.into()),
            app: DcbxAppPriorityFeature {
                flags: flags(APP, *app) | DCBX_APP_NUM_ENTRIES.val(entries.clone().count() as u32),
                app_pri_tbl: core::array::from_fn(|_| DcbxAppPriorityEntry {
                    entry: entries.next().unwrap_or(0),
                }),
            },
        },
    }
}

/// Says why the settings do not suit a port with so many traffic `classes`.
pub(crate) fn check(
    settings: &Settings,
    before: &Settings,
    classes: u8,
    why: &mut Explanation<'_>,
) -> Result {
    let Settings { mode, ets, pfc, .. } = settings;
    // What does not change may be the switch's, and is taken as it is.
    let old = &before.ets;
    let is_class =
        |&class: &u8| class < classes || mode.cee && u32::from(class) == DCBX_CEE_STRICT_PRIORITY;
    why.require(
        ets.class_of == old.class_of || ets.class_of.iter().all(is_class),
        fmt!("A traffic class must be below {classes}"),
    )?;
    let fits = usize::from(ets.classes.max(pfc.classes)) <= PRIORITIES
        || (ets.classes, pfc.classes) == (old.classes, before.pfc.classes);
    why.require(
        fits,
        fmt!("There can be at most {PRIORITIES} traffic classes"),
    )?;
    let is_known = ets
        .algorithms
        .iter()
        .all(|&it| u32::from(it) <= DCBX_ETS_TSA_ETS);
    why.require(
        is_known || ets.algorithms == old.algorithms,
        fmt!("A class's algorithm must be strict, CBS or ETS"),
    )?;
    let total: u32 = ets.shares.iter().map(|&share| u32::from(share)).sum();
    why.require(
        matches!(total, 0 | 100) || ets.shares == old.shares,
        fmt!("The classes' shares must add up to 100"),
    )
}
