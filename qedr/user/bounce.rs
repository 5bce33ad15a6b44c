// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Joins buffers of a send that has more than a WQE holds, by copying them.
//!
//! Few programs need that, so the memory for it is registered when it is first needed, and then kept.

use crate::receive::MAX_SGES;
use qed_queue::send;
use std::collections::VecDeque;
use verbs_common::{errors::EINVAL, Result, Sge};
use verbs_provider::{Buffer, Domain};

/// The most bytes that are copied for one request.
const LIMIT: u32 = 1 << 20;

pub(crate) struct Bouncer {
    domain: Domain,
    /// Oldest first, each with the number of the request that it was last used for.
    buffers: VecDeque<(Buffer, u16)>,
}

impl Bouncer {
    pub(crate) fn new(domain: Domain) -> Self {
        Self {
            domain,
            buffers: VecDeque::new(),
        }
    }

    /// The SGEs that stand for `sges` in the request with the number `next`. The `outstanding`
    /// requests before that one have not completed.
    pub(crate) fn join(
        &mut self,
        sges: &[Sge],
        next: u16,
        outstanding: u32,
    ) -> Result<[Sge; MAX_SGES as usize]> {
        let count = sges
            .len()
            .checked_sub(const { MAX_SGES as usize - 1 })
            .ok_or(EINVAL)?;
        let runs = sges
            .windows(count)
            .map(|run| (send::length(run).unwrap_or(u32::MAX), run));
        let (start, (length, run)) = runs
            .enumerate()
            .min_by_key(|(_, (length, _))| *length)
            .ok_or(EINVAL)?;
        if length > LIMIT {
            return Err(EINVAL);
        }

        // A number so old that it has wrapped only makes a free buffer seem busy.
        let is_free = |(_, user): &(Buffer, u16)| {
            !(1..=outstanding).contains(&next.wrapping_sub(*user).into())
        };
        let oldest = self
            .buffers
            .front()
            .is_some_and(is_free)
            .then(|| self.buffers.pop_front())
            .flatten();
        let mut buffer = match oldest.filter(|(buffer, _)| buffer.capacity() >= length as usize) {
            Some((buffer, _)) => buffer,
            None => self.domain.buffer(length.next_power_of_two() as usize)?,
        };
        let joined = buffer.gather(run, length);
        self.buffers.push_back((buffer, next));

        let (joined, mut rest) = (
            joined?,
            sges.iter()
                .take(start)
                .chain(sges.iter().skip(start).skip(count)),
        );
        Ok(std::array::from_fn(|index| match index == start {
            true => joined,
            false => rest.next().copied().unwrap_or_default(),
        }))
    }
}
