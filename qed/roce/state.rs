// SPDX-License-Identifier: GPL-2.0-only

//! The state machine of a RoCE queue pair, free of I/O.
//!
//! To the firmware a QP is two connections: a responder, which exists from `Rtr` on, and a
//! requester, which exists from `Rts` on. A change of state is at most one ramrod to each,
//! after any that create one of them only to move it to the error state.

use kbase::refuse;
use kernel::prelude::*;
use qed_ops::{MacAddr, Path, QpChange, QpNumber, QpState, RemoteAccess, RoceFlavor};

/// One of a QP's two connections. The value is the offset of its CID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    Responder = 0,
    Requester = 1,
}

/// What a ramrod does to a half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Create,
    /// Changes attributes, and lets a drained requester send again.
    Update,
    /// Changes attributes, and stops the requester from starting new work.
    Drain,
    Fail,
    Destroy,
}

/// One ramrod.
pub(crate) type Step = (Action, Half);

/// A set of halves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Halves {
    pub(crate) responder: bool,
    pub(crate) requester: bool,
}

impl Halves {
    fn of(&mut self, half: Half) -> &mut bool {
        match half {
            Half::Responder => &mut self.responder,
            Half::Requester => &mut self.requester,
        }
    }
}

/// What the consumer has set so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct QpSettings {
    pub(crate) access: RemoteAccess,
    pub(crate) pkey: u16,
    pub(crate) path: Path,
    pub(crate) mtu: u16,
    pub(crate) destination_qp: u32,
    pub(crate) rq_psn: u32,
    pub(crate) sq_psn: u32,
    pub(crate) ird: u8,
    pub(crate) ord: u8,
    pub(crate) ack_timeout_ms: u32,
    pub(crate) retry_count: u8,
    pub(crate) rnr_retry_count: u8,
    pub(crate) min_rnr_timer: u8,
}

impl QpSettings {
    fn with(&self, change: &QpChange) -> Self {
        Self {
            access: change.access.unwrap_or(self.access),
            pkey: change.pkey.unwrap_or(self.pkey),
            path: change.path.unwrap_or(self.path),
            mtu: change.mtu.unwrap_or(self.mtu),
            destination_qp: change.destination_qp.map_or(self.destination_qp, |qp| qp.0),
            rq_psn: change.rq_psn.unwrap_or(self.rq_psn),
            sq_psn: change.sq_psn.unwrap_or(self.sq_psn),
            ird: change.ird.unwrap_or(self.ird),
            ord: change.ord.unwrap_or(self.ord),
            ack_timeout_ms: change.ack_timeout_ms.unwrap_or(self.ack_timeout_ms),
            retry_count: change.retry_count.unwrap_or(self.retry_count),
            rnr_retry_count: change.rnr_retry_count.unwrap_or(self.rnr_retry_count),
            min_rnr_timer: change.min_rnr_timer.unwrap_or(self.min_rnr_timer),
        }
    }

    /// For the halves of a QP that fails before it has had a peer: the QP `own` on the port with
    /// these addresses is its own peer, and has no rights.
    pub(crate) fn looped_back(mac: MacAddr, guid: [u8; 8], own: QpNumber) -> Self {
        const LINK_LOCAL: u128 = 0xfe80 << 112;
        let gid = (LINK_LOCAL | u128::from(u64::from_be_bytes(guid))).to_be_bytes();
        Self {
            path: Path {
                source_gid: gid,
                destination_gid: gid,
                source_mac: mac,
                destination_mac: mac,
                ..Default::default()
            },
            pkey: 0xffff,
            mtu: 256,
            destination_qp: own.0,
            ..Default::default()
        }
    }

    /// Switches mark only the packets that say they can take it. RoCE v1 has no such field.
    pub(crate) fn allow_ecn(&mut self) {
        const ECN: u8 = 0b11;
        const ECT_0: u8 = 0b10;
        if self.path.flavor != RoceFlavor::V1 && self.path.traffic_class & ECN == 0 {
            self.path.traffic_class |= ECT_0;
        }
    }

    pub(crate) fn has_peer(&self) -> bool {
        self.mtu != 0
    }

    /// What no ramrod can change once a half exists.
    fn fixed(&self) -> impl PartialEq {
        let path = &self.path;
        let link = (path.source_mac, path.destination_mac, path.vlan_tci);
        (path.flavor, link, self.destination_qp)
    }
}

/// A QP between two changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    /// The halves that it can have. An XRC QP has only one.
    halves: Halves,
    pub(crate) state: QpState,
    pub(crate) settings: QpSettings,
    /// The halves that exist in the firmware.
    pub(crate) live: Halves,
}

/// A legal change: the ramrods to run in order, and the QP once all have succeeded.
pub(crate) struct Plan {
    steps: [Option<Step>; 4],
    pub(crate) next: Machine,
}

impl Plan {
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> + '_ {
        self.steps.iter().flatten().copied()
    }
}

impl Machine {
    pub(crate) fn new(halves: Halves) -> Self {
        Self {
            halves,
            state: QpState::Reset,
            settings: QpSettings::default(),
            live: Halves::default(),
        }
    }

    /// Works out how to make `change`, or refuses it with `EINVAL`.
    pub(crate) fn plan(&self, change: &QpChange) -> Result<Plan> {
        let state = change.state.unwrap_or(self.state);
        let [first, second] = steps(self.state, state).ok_or(EINVAL)?;
        let creates = state == QpState::Error && change.create_missing;
        let create = |half| creates.then_some((Action::Create, half));
        let wanted = [
            create(Half::Responder),
            create(Half::Requester),
            first,
            second,
        ];
        let settings = match state {
            QpState::Reset => QpSettings::default(),
            _ => self.settings.with(change),
        };
        let mut next = Self {
            state,
            settings,
            ..*self
        };
        self.check(&next)?;

        let mut halves = self.halves;
        let steps = wanted.map(|step| {
            let (action, half) = step?;
            let live = next.live.of(half);
            let applies = match action {
                Action::Create => !*live && *halves.of(half),
                _ => *live,
            };
            *live = (*live || applies) && action != Action::Destroy;
            applies.then_some((action, half))
        });
        Ok(Plan { steps, next })
    }

    fn check(&self, next: &Self) -> Result {
        let new = &next.settings;
        let is_connected = matches!(next.state, QpState::Rtr | QpState::Rts | QpState::Sqd);
        if is_connected && !matches!(new.mtu, 256 | 512 | 1024 | 2048 | 4096) {
            return Err(refuse!(EINVAL, "the path MTU is {}", new.mtu));
        }
        if is_connected && self.live != Halves::default() && new.fixed() != self.settings.fixed() {
            return Err(refuse!(
                EINVAL,
                "a connected QP's peer, VLAN and RoCE version are fixed"
            ));
        }
        Ok(())
    }
}

/// The ramrods for a QP with both halves, or `None` if there is no such transition.
fn steps(from: QpState, to: QpState) -> Option<[Option<Step>; 2]> {
    use {Action::*, Half::*, QpState::*};
    let both = |action| [Some((action, Responder)), Some((action, Requester))];
    Some(match (from, to) {
        (_, Reset) => both(Destroy),
        (_, Error) => both(Fail),
        (Reset | Init, Init) => [None, None],
        (Init, Rtr) => [Some((Create, Responder)), None],
        (Rtr, Rts) => [Some((Create, Requester)), Some((Update, Responder))],
        (Rts | Sqd, Rts) => both(Update),
        (Rts, Sqd) => [Some((Drain, Requester)), None],
        (Sqd, Sqd) => [Some((Update, Responder)), Some((Drain, Requester))],
        _ => return None,
    })
}
