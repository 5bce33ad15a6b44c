// SPDX-License-Identifier: GPL-2.0-only

//! `dcbnl`'s requests to a port. The MFW negotiates with the switch, and [`crate::function`] follows
//! the results.

use super::Port;
use crate::{
    function::{Change, Function, Watch},
    mcp::dcb_settings,
};
use kernel::{prelude::*, time::Delta};
use knet::{
    dcb::{Dcb, Settings, View},
    Explanation, Interface,
};

/// `dcb` reads the settings in force before each change, so it must find its last one there.
const PATIENCE: Delta = Delta::from_secs(1);

/// Keeps the mode that `interface` shows up to date, until the result is dropped.
pub(super) fn follow_mode(function: &Function, interface: &Interface) -> Result<Watch> {
    let (mcp, interface) = (function.mcp.clone(), interface.clone());
    let show = move || _ = mcp.dcb(false).map(|it| interface.show_dcb_mode(it.mode));
    let again = show.clone();
    let watch = function.monitor.watch(move |change| {
        if matches!(change, Change::Dcbx) {
            again();
        }
    })?;
    show();
    Ok(watch)
}

impl Dcb for Port {
    fn dcb(&self, view: View) -> Result<Settings> {
        let state = self.change().0;
        match (view, &state.settings.dcb, state.function()) {
            (View::Peer, _, function) => function.ok_or(ENETDOWN)?.mcp.dcb(true),
            (View::Host, Some(own), _) | (_, Some(own), None) => Ok(**own),
            (_, _, function) => function.ok_or(ENETDOWN)?.mcp.dcb(false),
        }
    }

    fn set_dcb(&self, settings: &Settings, why: &mut Explanation<'_>) -> Result {
        let before = self.dcb(View::Host)?;
        let state = &mut self.change().0;
        dcb_settings::check(settings, &before, state.board.classes, why)?;
        let kept = KBox::new(*settings, GFP_KERNEL)?;
        state
            .function()
            .map_or(Ok(()), |function| function.mcp.set_dcb(settings, PATIENCE))?;
        state.settings.dcb = Some(kept);
        Ok(())
    }
}
