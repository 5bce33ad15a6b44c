// SPDX-License-Identifier: GPL-2.0-only

//! What `tc` can offload: `mqprio`'s traffic classes, and `flower`'s rules.

use crate::{
    callback::{callbacks, Call},
    flows,
    sys::{self, net_device},
    RuleId,
};
use kbase::cfi;
use kernel::{error::to_result, prelude::*};

/// # Safety
///
/// The callback holds RTNL, and `request` is its argument.
unsafe fn set_classes(call: Call<'_>, request: &mut sys::tc_mqprio_qopt_offload) -> Result {
    // SAFETY: It is null, or the request's.
    let why = &mut call.why(unsafe { request.extack.as_mut() });
    let (dev, classes, most) = (
        call.dev(),
        request.qopt.num_tc,
        call.shared.config.max_classes,
    );
    why.require(
        classes <= most,
        fmt!("The port has at most {most} traffic classes"),
    )?;
    let is_plain = request.mode == 0 && request.shaper == 0 && request.preemptible_tcs == 0;
    why.require(
        is_plain,
        fmt!("Only mode dcb is offloaded, with no shaper and no preemption"),
    )?;
    request.qopt.hw = sys::RS_NET_MQPRIO_OFFLOAD;
    // SAFETY: The device is valid, and the callback holds RTNL.
    unsafe {
        // Until the new classes have their queues, all packets go to any queue.
        let shown = sys::rs_net_classes(dev);
        sys::netdev_set_num_tc(dev, 0);
        let outcome = call.change_queues(why, |queues| queues.classes = classes.max(1));
        match (outcome, classes) {
            (Ok(()), 0) => sys::netdev_reset_tc(dev),
            (Ok(()), _) => sys::rs_net_set_classes(dev, classes, call.ops.queues().pairs),
            (Err(_), _) => _ = sys::netdev_set_num_tc(dev, shown),
        }
        outcome.inspect(|()| {
            call.shared
                .offloads_classes
                .store(classes > 0, kernel::sync::atomic::Relaxed)
        })
    }
}

/// # Safety
///
/// Only the stack calls this, for a block that [`set_up`] has bound to `dev`.
unsafe extern "C" fn change_filter(
    kind: cfi::tc_setup_type,
    request: *mut c_void,
    dev: *mut c_void,
) -> c_int {
    kernel::error::from_result(|| {
        let (dev, request) = (dev.cast(), request.cast::<sys::flow_cls_offload>());
        // SAFETY: The argument is what `kind` says, and the callback's own until it returns. The
        // block is unbound before the device is unregistered.
        let (call, request) = unsafe {
            if kind.0 != sys::tc_setup_type_TC_SETUP_CLSFLOWER
                || !sys::rs_net_can_offload(dev, request)
            {
                return Err(EOPNOTSUPP);
            }
            (Call::new(dev), &*request)
        };
        // SAFETY: It is null, or the request's.
        let why = &mut call.why(unsafe { request.common.extack.as_mut() });
        let id = RuleId::Flower(request.cookie);
        match request.command {
            sys::flow_cls_command_FLOW_CLS_REPLACE => {
                flows::check_ability(call, why)?;
                let mut spec = sys::ethtool_rx_flow_spec::default();
                // SAFETY: It is a request to add a rule.
                if !unsafe { sys::rs_net_flower_spec(request, &mut spec) } {
                    let message = fmt!(
                        "Only rules that drop, by protocol, addresses and ports, are offloaded"
                    );
                    return Err(why.fail(EOPNOTSUPP, message));
                }
                spec.ring_cookie = flows::DROP;
                flows::add_rule(call, id, &spec, why)
            }
            sys::flow_cls_command_FLOW_CLS_DESTROY => call.ops.remove_rule(id),
            _ => Err(EOPNOTSUPP),
        }
        .map(|()| 0)
    })
}

callbacks! {
    pub(crate) fn set_up(call, kind: cfi::tc_setup_type, request: *mut c_void) -> Result {
        let on_filter = cfi::as_generated(change_filter as unsafe extern "C" fn(_, _, _) -> _);
        // SAFETY: The request is what `kind` says, and the callback's own. That of mqprio holds RTNL.
        unsafe {
            match kind.0 {
                sys::tc_setup_type_TC_SETUP_QDISC_MQPRIO => set_classes(call, &mut *request.cast()),
                sys::tc_setup_type_TC_SETUP_BLOCK => {
                    to_result(sys::rs_net_bind_block(call.dev(), request.cast(), Some(on_filter)))
                }
                _ => Err(EOPNOTSUPP),
            }
        }
    }
}
