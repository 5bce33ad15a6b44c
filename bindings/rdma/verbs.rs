// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks in `ib_device_ops`. Each unpacks its arguments, and calls the [`Provider`].

mod ah;
mod context;
mod counters;
mod cq;
mod details;
mod device;
mod domain;
mod iw_connect;
mod iw_listen;
mod iw_qp;
mod mr;
mod mw;
mod qp;
mod srq;

use crate::{iw::IwProvider, mmap, provider::Provider, sys};

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    device::install::<P>(ops);
    counters::install::<P>(ops);
    details::install::<P>(ops);
    context::install::<P>(ops);
    mmap::install(ops);
    domain::install_pd::<P>(ops);
    cq::install::<P>(ops);
    qp::install::<P>(ops);
    srq::install::<P>(ops);
    ah::install::<P>(ops);
    mr::install::<P>(ops);
    mw::install::<P>(ops);
}

pub(crate) fn install_roce<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.query_pkey = Some(device::query_pkey);
    domain::install_xrcd::<P>(ops);
}

pub(crate) fn install_iwarp<P: IwProvider>(ops: &mut sys::ib_device_ops) {
    ops.query_gid = Some(device::query_gid::<P>);
    iw_qp::install::<P>(ops);
    iw_connect::install::<P>(ops);
    iw_listen::install::<P>(ops);
}
