// SPDX-License-Identifier: GPL-2.0-only

//! Receive-side scaling: a hash of a frame's addresses and ports picks its queue.

use qed_hsi::eth::*;

use crate::chip::Chip;
use crate::packet::{Ip, TCP, UDP};
use crate::resources::Resource;
use crate::violation::Result;

#[derive(Clone, Copy)]
pub struct Hash {
    pub kind: u8,
    pub value: u32,
}

#[derive(Default)]
pub struct Rss {
    enabled: bool,
    capabilities: u16,
    key: [u32; 10],
    table: Vec<u16>,
}

impl Rss {
    pub fn update(&mut self, chip: &Chip, config: &EthVportRssConfig) -> Result {
        chip.granted(Resource::RssEngine, config.rss_id)?;
        self.enabled = config.rss_mode == ETH_VPORT_RSS_MODE_REGULAR;
        if config.update_rss_capabilities != 0 {
            self.capabilities = config.capabilities.get();
        }
        if config.update_rss_key != 0 {
            self.key = config.rss_key.map(u32::from);
        }
        if config.update_rss_ind_table != 0 {
            let entries = config
                .indirection_table
                .iter()
                .take(1 << config.tbl_size.min(7));
            self.table = entries.map(|queue| queue.get()).collect();
            self.table
                .iter()
                .try_for_each(|&queue| chip.granted(Resource::L2Queue, queue).map(drop))?;
        }
        Ok(())
    }

    pub fn hash(&self, frame: &[u8], ip: Option<&Ip>) -> Option<Hash> {
        let ip = ip.filter(|_| self.enabled)?;
        let by_ports = ip.checksum_field(frame).and(match (ip.v6, ip.protocol) {
            (false, TCP) => Some((
                ETH_VPORT_RSS_CONFIG_IPV4_TCP_CAPABILITY,
                RSS_HASH_TYPE_TCP_IPV4,
                4,
            )),
            (false, UDP) => Some((
                ETH_VPORT_RSS_CONFIG_IPV4_UDP_CAPABILITY,
                RSS_HASH_TYPE_UDP_IPV4,
                4,
            )),
            (true, TCP) => Some((
                ETH_VPORT_RSS_CONFIG_IPV6_TCP_CAPABILITY,
                RSS_HASH_TYPE_TCP_IPV6,
                4,
            )),
            (true, UDP) => Some((
                ETH_VPORT_RSS_CONFIG_IPV6_UDP_CAPABILITY,
                RSS_HASH_TYPE_UDP_IPV6,
                4,
            )),
            _ => None,
        });
        let by_addresses = match ip.v6 {
            false => (ETH_VPORT_RSS_CONFIG_IPV4_CAPABILITY, RSS_HASH_TYPE_IPV4, 0),
            true => (ETH_VPORT_RSS_CONFIG_IPV6_CAPABILITY, RSS_HASH_TYPE_IPV6, 0),
        };
        let (_, kind, port_bytes) = (by_ports.into_iter().chain([by_addresses]))
            .find(|(capability, ..)| capability.is_set(self.capabilities))?;
        let input = [&frame[ip.addresses()], &frame[ip.transport..][..port_bytes]].concat();
        Some(Hash {
            kind,
            value: toeplitz(&self.key, &input),
        })
    }

    pub fn queue(&self, hash: u32) -> Option<u16> {
        Some(self.table[(hash as usize).checked_rem(self.table.len())?])
    }
}

fn toeplitz(key: &[u32; 10], input: &[u8]) -> u32 {
    let set_bits = (0..8 * input.len()).filter(|bit| input[bit / 8] & (0x80 >> (bit % 8)) != 0);
    set_bits.fold(0, |hash, bit| {
        let key_bits = (u64::from(key[bit / 32]) << 32) | u64::from(key[bit / 32 + 1]);
        hash ^ (key_bits << (bit % 32) >> 32) as u32
    })
}

#[cfg(test)]
mod tests {
    /// The first example of Microsoft's "Verifying the RSS hash calculation".
    #[test]
    fn the_hash_is_toeplitz() {
        let key = [
            0x6d5a56da, 0x255b0ec2, 0x4167253d, 0x43a38fb0, 0xd0ca2bcb, 0xae7b30b4, 0x77cb2da3,
            0x8030f20c, 0x6a42b73b, 0xbeac01fa,
        ];
        let flow = [66, 9, 149, 187, 161, 142, 100, 80, 0x0a, 0xea, 0x06, 0xe6];
        assert_eq!(super::toeplitz(&key, &flow[..8]), 0x323e8fc2);
        assert_eq!(super::toeplitz(&key, &flow), 0x51ccc178);
    }
}
