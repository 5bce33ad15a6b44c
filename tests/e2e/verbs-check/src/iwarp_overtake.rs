// SPDX-License-Identifier: GPL-2.0-only

//! While the firmware sits on one accept's ramrod, nothing else waits for it.

use crate::{
    endpoint::{Device, Queues, READS},
    faults::set_model,
    iwarp::{
        accept, call, expect_data, expect_no_event, idle_qp, listen, take_request, ACCEPT_DATA,
    },
};
use anyhow::{ensure, Context, Result};
use std::{net::SocketAddrV4, process::Command};
use userverbs::CmEventKind as Kind;

pub fn run(device: &Device, address: SocketAddrV4) -> Result<()> {
    let (queues, listener) = (Queues::new(device)?, listen(address)?);
    let [slow_caller, slow_answerer, caller, answerer] = [(); 4].map(|()| idle_qp(&queues));
    let (slow_caller, slow_answerer, caller, answerer) =
        (slow_caller?, slow_answerer?, caller?, answerer?);

    let slow_call = call(&slow_caller, address)?;
    let request = take_request(&listener)?;
    set_model("ramrod-delay=1")?;
    request.accept(&slow_answerer, READS, ACCEPT_DATA)?;

    slow_answerer.query()?;
    let statistics = Command::new("rdma").args(["statistic", "show"]).output()?;
    ensure!(
        statistics.status.success(),
        "rdma statistic: {statistics:?}"
    );
    let quick_call = call(&caller, address)?;
    let _quick_answer = accept(&answerer, take_request(&listener)?)?;
    expect_data(&quick_call, Kind::Established, ACCEPT_DATA)?;

    expect_no_event(&slow_call).context("the delayed accept came first")?;
    expect_data(&slow_call, Kind::Established, ACCEPT_DATA).map(drop)
}
