// SPDX-License-Identifier: GPL-2.0-only

//! What the port and its switch have agreed by DCBX: priorities, and their traffic classes.
//!
//! The MFW negotiates, and has the MAC pause the classes whose priorities have
//! flow control. It is for the driver to send each kind of traffic in the right class.

use qed_hsi::mfw::*;

use super::dcb_settings::{self, ClassTable};
use knet::dcb::Selector;

/// What an entry of the application table applies to.
type Protocol = (Selector, u16);
const ROCE_V1: Protocol = (Selector::EtherType, 0x8915);
const ROCE_V2: Protocol = (Selector::Udp, 4791);
const FCOE: Protocol = (Selector::EtherType, 0x8906);
const ISCSI: Protocol = (Selector::Tcp, 3260);
const DEFAULT: Protocol = (Selector::EtherType, 0);

/// Where one kind of traffic goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AppPriority {
    /// The firmware is to tag the traffic with `priority`.
    pub(crate) enforced: bool,
    pub(crate) priority: u8,
    pub(crate) class: u8,
}

pub(crate) struct DcbxResults {
    pub(crate) is_operating: bool,
    /// One bit for each priority that has flow control.
    pub(crate) lossless: u8,
    /// All zero unless DCBX is in operation.
    pub(crate) table: ClassTable,
    pub(crate) ethernet: AppPriority,
    pub(crate) roce_v1: AppPriority,
    pub(crate) roce_v2: AppPriority,
    pub(crate) fcoe: AppPriority,
    pub(crate) iscsi: AppPriority,
    /// The class of all RoCE traffic, if the switch names a priority for it.
    pub(crate) roce_class: Option<u8>,
    pub(crate) out_of_order_class: Option<u8>,
}

impl DcbxResults {
    /// Traffic that the table does not name has `default_class`.
    pub(super) fn new(results: &DcbxMib, default_class: u8) -> Self {
        let DcbxFeatures { ets, app, pfc, .. } = &results.features;
        let version = DCBX_CONFIG_VERSION.get(results.flags);
        let operating = version != DCBX_CONFIG_VERSION_DISABLED;
        let ieee = version == DCBX_CONFIG_VERSION_IEEE;
        let table = ClassTable(ets.pri_tc_tbl[0]);

        // The last entry counts, with the lowest of its priorities.
        let named = |protocols: &[Protocol]| {
            let count = DCBX_APP_NUM_ENTRIES.get(app.flags) as usize;
            let entries = app.app_pri_tbl.iter().take(count).map(|app| app.entry);
            let priorities = entries
                .filter_map(|entry| dcb_settings::app(entry, ieee))
                .filter(|app| {
                    protocols.iter().any(|&(selector, number)| {
                        let is_either_port =
                            app.selector == Selector::Port && selector != Selector::EtherType;
                        app.protocol == number && (app.selector == selector || is_either_port)
                    })
                })
                .map(|app| app.priorities)
                .rfind(|&priorities| priorities != 0)?;
            let priority = priorities.trailing_zeros() as u8;
            Some(AppPriority {
                enforced: true,
                priority,
                class: table.class_of(priority),
            })
        };
        let default = |enforced| AppPriority {
            enforced,
            ..named(&[DEFAULT]).unwrap_or(AppPriority {
                class: default_class,
                ..AppPriority::default()
            })
        };
        let app = |selector| named(&[selector]).unwrap_or(default(operating));
        let out_of_order = DCBX_OOO_TC.get(ets.flags) as u8;
        Self {
            is_operating: operating,
            lossless: DCBX_PFC_PRI_EN_BITMAP.get(*pfc) as u8,
            table: if operating { table } else { ClassTable(0) },
            ethernet: default(false),
            roce_v1: app(ROCE_V1),
            roce_v2: app(ROCE_V2),
            fcoe: app(FCOE),
            iscsi: app(ISCSI),
            roce_class: named(&[ROCE_V1, ROCE_V2]).map(|app| app.class),
            out_of_order_class: (out_of_order != 0).then_some(out_of_order),
        }
    }
}
