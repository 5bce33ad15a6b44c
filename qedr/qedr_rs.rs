// SPDX-License-Identifier: GPL-2.0-only

//! The RDMA device of a Marvell/QLogic FastLinQ adapter.
//!
//! It binds to the auxiliary device that `qed_rs` creates, and sees that module only through
//! [`qed_ops`]. User space drives it with our provider or the stock `libqedr`.

#![forbid(unsafe_code)]
#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod adapter;
mod ah;
mod bar;
mod binding;
mod context;
mod cq;
mod datagram;
mod doorbell;
mod iw_cm;
mod mr;
mod path;
mod provider;
mod qp;

mod quota;
mod ring;
mod srq;
mod user_pages;
mod user_record;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/channel.rs"]
mod channel_tests;
#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/queue_entries.rs"]
mod queue_entries_tests;
#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/work_queue.rs"]
mod work_queue_tests;

use binding::Binding;
use kernel::{auxiliary, device::Core, prelude::*};

struct QedrDriver;

kernel::auxiliary_device_table!(
    AUX_TABLE,
    <QedrDriver as auxiliary::Driver>::IdInfo,
    [(
        auxiliary::DeviceId::new(qed_ops::AUX_MODULE, qed_ops::AUX_NAME),
        ()
    )]
);

impl auxiliary::Driver for QedrDriver {
    type IdInfo = ();
    type Data<'bound> = Binding;

    const ID_TABLE: auxiliary::IdTable<Self::IdInfo> = &AUX_TABLE;

    fn probe<'bound>(
        adev: &'bound auxiliary::Device<Core<'_>>,
        _info: &'bound Self::IdInfo,
    ) -> impl PinInit<Binding, Error> + 'bound {
        Binding::new(&*qed_ops::function_of(adev)?)
    }
}

kernel::module_auxiliary_driver! {
    type: QedrDriver,
    name: "qedr_rs",
    description: "Marvell/QLogic FastLinQ RDMA driver",
    license: "GPL v2",
}
