// SPDX-License-Identifier: GPL-2.0-only

//! The requests of `dcbnl`. IEEE's take effect at once, and CEE's with their commit.

use super::*;
use crate::{
    callback::{callbacks, Call},
    sys::{self, net_device},
};
use core::{mem::MaybeUninit, slice};
use kernel::error::to_result;

pub(crate) const OPS: &sys::dcbnl_rtnl_ops = &sys::dcbnl_rtnl_ops {
    getdcbx: Some(get_mode),
    setdcbx: Some(set_mode),
    ieee_getets: Some(get_ets),
    ieee_setets: Some(set_ets),
    ieee_peer_getets: Some(get_peers_ets),
    ieee_getpfc: Some(get_pfc),
    ieee_setpfc: Some(set_pfc),
    ieee_peer_getpfc: Some(get_peers_pfc),
    ieee_setapp: Some(add_app),
    ieee_delapp: Some(remove_app),
    getstate: Some(cee_state),
    setstate: Some(cee_set_state),
    setall: Some(cee_commit),
    getpermhwaddr: Some(cee_address),
    getcap: Some(cee_capability),
    getnumtcs: Some(cee_classes),
    setnumtcs: Some(cee_set_classes),
    getpgtccfgtx: Some(cee_group),
    setpgtccfgtx: Some(cee_set_group),
    getpgbwgcfgtx: Some(cee_share),
    setpgbwgcfgtx: Some(cee_set_share),
    getpgtccfgrx: Some(cee_rx_group),
    setpgtccfgrx: Some(cee_set_rx_group),
    getpgbwgcfgrx: Some(cee_rx_share),
    setpgbwgcfgrx: Some(cee_set_rx_share),
    getpfccfg: Some(cee_pfc),
    setpfccfg: Some(cee_set_pfc),
    getpfcstate: Some(cee_pfc_state),
    setpfcstate: Some(cee_set_pfc_state),
    getapp: Some(cee_app),
    setapp: Some(cee_set_app),
    getfeatcfg: Some(cee_feature),
    setfeatcfg: Some(cee_set_feature),
    peer_getappinfo: Some(cee_peers_app_count),
    peer_getapptable: Some(cee_peers_apps),
    cee_peer_getpg: Some(cee_peers_groups),
    cee_peer_getpfc: Some(cee_peers_pfc),
    // SAFETY: The other fields are optional functions.
    ..unsafe { MaybeUninit::zeroed().assume_init() }
};

/// What CEE's requests return in place of an errno.
const FAILED: u8 = 1;

/// Settings that are not to be had show as off.
fn view(call: Call<'_>, view: View) -> Settings {
    call.ops.dcb(view).unwrap_or_default()
}

fn in_force(call: Call<'_>) -> Settings {
    view(call, View::Operational)
}

/// Only the callbacks of this file have a `Call` to give.
fn swap_staged(call: Call<'_>, new: Option<Settings>) -> Option<Settings> {
    // SAFETY: Each of those callbacks holds RTNL, which guards the value.
    unsafe { call.shared.dcb.staged.get().replace(new) }
}

/// Keeps a change until the next commit.
fn stage(call: Call<'_>, change: impl FnOnce(&mut Settings) -> Result) -> Result {
    let staged = swap_staged(call, None);
    let mut settings = staged.map_or_else(|| call.ops.dcb(View::Host), Ok)?;
    let outcome = change(&mut settings);
    swap_staged(call, outcome.map_or(staged, |()| Some(settings)));
    outcome
}

/// Commits a change, and those that are staged.
fn commit(call: Call<'_>, change: impl FnOnce(&mut Settings) -> Result) -> Result {
    let staged = swap_staged(call, None);
    let outcome = staged
        .map_or_else(|| call.ops.dcb(View::Host), Ok)
        .and_then(|mut settings| {
            change(&mut settings)?;
            call.ops.set_dcb(&settings, &mut call.why(None))
        });
    // The next request may come before the driver hears of the results.
    outcome
        .map(|()| call.shared.dcb.show_mode(in_force(call).mode))
        .inspect_err(|_| _ = swap_staged(call, staged))
}

/// As [`commit`], for a change that means nothing while DCB is off.
fn commit_in_mode(call: Call<'_>, change: impl FnOnce(&mut Settings) -> Result) -> Result {
    commit(call, |settings| {
        let message = fmt!("DCB is off; choose a mode with `dcb dcbx set` first");
        call.why(None)
            .require(settings.mode != Mode::default(), message)?;
        change(settings)
    })
}

fn status(outcome: Result) -> u8 {
    outcome.map_or(FAILED, |()| 0)
}

fn entry(table: &mut [u8; PRIORITIES], index: c_int) -> Result<&mut u8> {
    table.get_mut(index as usize).ok_or(EINVAL)
}

fn priority_bit(priority: c_int) -> Result<u8> {
    1u8.checked_shl(priority as u32).ok_or(EINVAL)
}

impl Settings {
    /// Gives the traffic these priorities. With none, it leaves the table.
    fn set_app(&mut self, call: Call<'_>, app: App) -> Result {
        let is_same =
            |other: &App| (other.selector, other.protocol) == (app.selector, app.protocol);
        for slot in &mut self.apps {
            slot.take_if(|other| is_same(other));
        }
        if app.priorities != 0 {
            let free = self.apps.iter_mut().find(|slot| slot.is_none());
            let full = || {
                call.why(None)
                    .fail(EBUSY, fmt!("The table has only {MAX_APPS} entries"))
            };
            *free.ok_or_else(full)? = Some(app);
            self.app.enabled = true;
        }
        Ok(())
    }

    fn feature(&mut self, id: c_int) -> Result<&mut Feature> {
        match id as u32 {
            sys::dcbnl_featcfg_attrs_DCB_FEATCFG_ATTR_PG => Ok(&mut self.ets.feature),
            sys::dcbnl_featcfg_attrs_DCB_FEATCFG_ATTR_PFC => Ok(&mut self.pfc.feature),
            sys::dcbnl_featcfg_attrs_DCB_FEATCFG_ATTR_APP => Ok(&mut self.app),
            _ => Err(EINVAL),
        }
    }

    fn classes(&mut self, id: c_int) -> Result<&mut u8> {
        match id as u32 {
            sys::dcbnl_numtcs_attrs_DCB_NUMTCS_ATTR_PG => Ok(&mut self.ets.classes),
            sys::dcbnl_numtcs_attrs_DCB_NUMTCS_ATTR_PFC => Ok(&mut self.pfc.classes),
            _ => Err(EINVAL),
        }
    }
}

type ListChange = unsafe extern "C" fn(*mut net_device, *mut sys::dcb_app) -> c_int;

/// Changes the stack's own list, from which `dcb app show` reads, and then the adapter's table.
fn change_app(
    call: Call<'_>,
    app: &mut sys::dcb_app,
    change: ListChange,
    undo: ListChange,
) -> Result {
    let why = &mut call.why(None);
    let selector = match app.selector {
        sys::RS_NET_APP_ETHERTYPE => Selector::EtherType,
        sys::RS_NET_APP_STREAM => Selector::Tcp,
        sys::RS_NET_APP_DGRAM => Selector::Udp,
        sys::RS_NET_APP_ANY => Selector::Port,
        _ => {
            return Err(why.fail(
                EINVAL,
                fmt!("The adapter picks traffic only by EtherType or port"),
            ))
        }
    };
    why.require(
        usize::from(app.priority) < PRIORITIES,
        fmt!("A priority must be from 0 to 7"),
    )?;
    // SAFETY: Both are functions of the stack's list, for a valid device and entry.
    unsafe {
        to_result(change(call.dev(), app))?;
        let (protocol, priorities) = (app.protocol, sys::dcb_ieee_getapp_mask(call.dev(), app));
        commit_in_mode(call, |settings| {
            settings.set_app(
                call,
                App {
                    selector,
                    protocol,
                    priorities,
                },
            )
        })
        .inspect_err(|_| _ = undo(call.dev(), app))
    }
}

fn show_ets(ets: Ets, out: &mut sys::ieee_ets) {
    (out.willing, out.cbs, out.ets_cap) = (ets.feature.willing.into(), ets.cbs.into(), ets.classes);
    (out.prio_tc, out.tc_tx_bw, out.tc_tsa) = (ets.class_of, ets.shares, ets.algorithms);
}

/// CEE does not tell TCP from UDP.
fn cee_selector(kind: u8) -> Selector {
    if kind == sys::RS_NET_APP_CEE_ETHERTYPE {
        Selector::EtherType
    } else {
        Selector::Port
    }
}

fn cee_kind(selector: Selector) -> u8 {
    if selector == Selector::EtherType {
        sys::RS_NET_APP_CEE_ETHERTYPE
    } else {
        sys::RS_NET_APP_CEE_PORT
    }
}

callbacks! {
    fn get_mode(call) -> u8 {
        call.shared.dcb.mode.load(Relaxed) as u8
    }

    fn set_mode(call, bits: u8) -> u8 {
        let mode = Mode { ieee: bits & IEEE != 0, cee: bits & CEE != 0, is_static: bits & STATIC != 0 };
        status(commit(call, |settings| {
            settings.mode = mode;
            let message = fmt!("The DCBX mode must be ieee, cee or static");
            call.why(None).require(mode != Mode::default(), message)
        }))
    }

    fn get_ets(call, out: &mut sys::ieee_ets) -> Result {
        call.ops.dcb(View::Operational).map(|settings| show_ets(settings.ets, out))
    }

    fn get_peers_ets(call, out: &mut sys::ieee_ets) -> Result {
        call.ops.dcb(View::Peer).map(|settings| show_ets(settings.ets, out))
    }

    fn set_ets(call, new: &mut sys::ieee_ets) -> Result {
        commit_in_mode(call, |settings| {
            settings.ets = Ets {
                feature: Feature { enabled: true, willing: new.willing != 0 },
                cbs: new.cbs != 0,
                classes: new.ets_cap,
                class_of: new.prio_tc,
                shares: new.tc_tx_bw,
                algorithms: new.tc_tsa,
            };
            Ok(())
        })
    }

    fn get_pfc(call, out: &mut sys::ieee_pfc) -> Result {
        let pfc = call.ops.dcb(View::Operational)?.pfc;
        (out.pfc_cap, out.pfc_en) = (pfc.classes, pfc.priorities);
        Ok(())
    }

    fn get_peers_pfc(call, out: &mut sys::ieee_pfc) -> Result {
        let pfc = call.ops.dcb(View::Peer)?.pfc;
        (out.pfc_cap, out.pfc_en) = (pfc.classes, pfc.priorities);
        Ok(())
    }

    fn set_pfc(call, new: &mut sys::ieee_pfc) -> Result {
        commit_in_mode(call, |Settings { pfc, .. }| {
            (pfc.classes, pfc.priorities) = (new.pfc_cap, new.pfc_en);
            pfc.feature.enabled |= new.pfc_en != 0;
            Ok(())
        })
    }

    fn add_app(call, app: &mut sys::dcb_app) -> Result {
        change_app(call, app, sys::dcb_ieee_setapp, sys::dcb_ieee_delapp)
    }

    fn remove_app(call, app: &mut sys::dcb_app) -> Result {
        change_app(call, app, sys::dcb_ieee_delapp, sys::dcb_ieee_setapp)
    }

    fn cee_state(call) -> u8 {
        (in_force(call).mode != Mode::default()).into()
    }

    fn cee_set_state(call, on: u8) -> u8 {
        status(stage(call, |Settings { mode, .. }| {
            match on {
                0 => *mode = Mode::default(),
                _ => mode.cee |= *mode == Mode::default(),
            }
            Ok(())
        }))
    }

    fn cee_commit(call) -> u8 {
        status(commit(call, |_| Ok(())))
    }

    fn cee_address(call, out: *mut u8) {
        // SAFETY: The stack passes room for the longest hardware address.
        unsafe { out.cast::<crate::Mac>().write(call.shared.config.mac) };
    }

    fn cee_capability(_call, id: c_int, out: &mut u8) -> u8 {
        /// One bit for each number of classes that there can be.
        const EIGHT_CLASSES: u8 = 0x80;
        *out = match id as u32 {
            sys::dcbnl_cap_attrs_DCB_CAP_ATTR_PG
            | sys::dcbnl_cap_attrs_DCB_CAP_ATTR_PFC
            | sys::dcbnl_cap_attrs_DCB_CAP_ATTR_UP2TC
            | sys::dcbnl_cap_attrs_DCB_CAP_ATTR_GSP => 1,
            sys::dcbnl_cap_attrs_DCB_CAP_ATTR_PG_TCS
            | sys::dcbnl_cap_attrs_DCB_CAP_ATTR_PFC_TCS => EIGHT_CLASSES,
            sys::dcbnl_cap_attrs_DCB_CAP_ATTR_DCBX => IEEE | CEE | STATIC,
            _ => return FAILED,
        };
        0
    }

    fn cee_classes(call, id: c_int, out: &mut u8) -> Result {
        in_force(call).classes(id).map(|classes| *out = *classes)
    }

    fn cee_set_classes(call, id: c_int, count: u8) -> Result {
        stage(call, |settings| settings.classes(id).map(|classes| *classes = count))
    }

    fn cee_group(
        call,
        priority: c_int,
        _strict: &mut u8,
        group: &mut u8,
        _share: &mut u8,
        _priorities: &mut u8,
    ) {
        *group = entry(&mut in_force(call).ets.class_of, priority).map_or(0, |class| *class);
    }

    fn cee_set_group(call, priority: c_int, _strict: u8, group: u8, _share: u8, _priorities: u8) {
        if group != sys::RS_NET_DCB_UNDEFINED {
            let _ = stage(call, |it| entry(&mut it.ets.class_of, priority).map(|to| *to = group));
        }
    }

    fn cee_share(call, group: c_int, out: &mut u8) {
        *out = entry(&mut in_force(call).ets.shares, group).map_or(0, |share| *share);
    }

    fn cee_set_share(call, group: c_int, share: u8) {
        let _ = stage(call, |it| entry(&mut it.ets.shares, group).map(|to| *to = share));
    }

    // Receiving has no groups, but without these the stack refuses requests for sending's too.
    fn cee_rx_group(
        _call,
        _priority: c_int,
        strict: &mut u8,
        group: &mut u8,
        share: &mut u8,
        priorities: &mut u8,
    ) {
        (*strict, *group, *share, *priorities) = (0, 0, 0, 0);
    }

    fn cee_set_rx_group(_call, _priority: c_int, _strict: u8, _group: u8, _share: u8, _map: u8) {}

    fn cee_rx_share(_call, _group: c_int, out: &mut u8) {
        *out = 0;
    }

    fn cee_set_rx_share(_call, _group: c_int, _share: u8) {}

    fn cee_pfc(call, priority: c_int, out: &mut u8) {
        *out = priority_bit(priority).is_ok_and(|bit| in_force(call).pfc.priorities & bit != 0).into();
    }

    fn cee_set_pfc(call, priority: c_int, on: u8) {
        let _ = stage(call, |Settings { pfc, .. }| {
            let bit = priority_bit(priority)?;
            pfc.priorities = pfc.priorities & !bit | if on != 0 { bit } else { 0 };
            Ok(())
        });
    }

    fn cee_pfc_state(call) -> u8 {
        in_force(call).pfc.feature.enabled.into()
    }

    fn cee_set_pfc_state(call, on: u8) {
        let _ = stage(call, |settings| {
            settings.pfc.feature.enabled = on != 0;
            Ok(())
        });
    }

    fn cee_app(call, kind: u8, protocol: u16) -> Result<c_int> {
        let mut apps = in_force(call).apps.into_iter().flatten();
        let app = apps.find(|app| (cee_kind(app.selector), app.protocol) == (kind, protocol));
        Ok(app.ok_or(EINVAL)?.priorities.into())
    }

    fn cee_set_app(call, kind: u8, protocol: u16, priorities: u8) -> Result {
        let app = App { selector: cee_selector(kind), protocol, priorities };
        stage(call, |settings| settings.set_app(call, app))
    }

    fn cee_feature(call, id: c_int, out: &mut u8) -> u8 {
        status(in_force(call).feature(id).map(|feature| {
            *out = if feature.enabled { sys::RS_NET_FEATURE_ON } else { sys::RS_NET_FEATURE_ERROR };
        }))
    }

    fn cee_set_feature(call, id: c_int, flags: u8) -> u8 {
        let enabled = flags & sys::RS_NET_FEATURE_ON != 0;
        let new = Feature { enabled, willing: flags & sys::RS_NET_FEATURE_WILLING != 0 };
        status(stage(call, |settings| settings.feature(id).map(|feature| *feature = new)))
    }

    fn cee_peers_app_count(call, out: &mut sys::dcb_peer_app_info, count: &mut u16) -> Result {
        let peer = call.ops.dcb(View::Peer)?;
        (out.willing, *count) = (peer.app.willing.into(), peer.apps.iter().flatten().count() as u16);
        call.shared.dcb.peers_apps.store((*count).into(), Relaxed);
        Ok(())
    }

    fn cee_peers_apps(call, table: *mut sys::dcb_app) -> Result {
        let len = call.shared.dcb.peers_apps.load(Relaxed);
        let mut apps = call.ops.dcb(View::Peer)?.apps.into_iter().flatten();
        // SAFETY: The stack passes room for as many as it has just been told of, under RTNL.
        let places = unsafe { slice::from_raw_parts_mut(table.cast::<MaybeUninit<_>>(), len) };
        for place in places {
            // The switch may have shortened its table since.
            let app = apps.next().ok_or(EAGAIN)?;
            let (selector, priority) = (cee_kind(app.selector), app.priorities.trailing_zeros() as u8);
            place.write(sys::dcb_app { selector, priority, protocol: app.protocol });
        }
        Ok(())
    }

    fn cee_peers_groups(call, out: &mut sys::cee_pg) -> Result {
        let ets = call.ops.dcb(View::Peer)?.ets;
        (out.willing, out.pg_bw, out.prio_pg) = (ets.feature.willing.into(), ets.shares, ets.class_of);
        Ok(())
    }

    fn cee_peers_pfc(call, out: &mut sys::cee_pfc) -> Result {
        let pfc = call.ops.dcb(View::Peer)?.pfc;
        (out.pfc_en, out.tcs_supported) = (pfc.priorities, pfc.classes);
        Ok(())
    }
}
